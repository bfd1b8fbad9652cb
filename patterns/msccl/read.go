// Package msccl reads a collective's schedule in the XML of MSCCL and RCCL, checks what it
// computes, and builds its graph for any size.
package msccl

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"simrun/patterns/collective"
	"simrun/patterns/nccl"
	"simrun/sim"
)

// Limits of a schedule.
const (
	MaxRanks = 1 << 14
	MaxSteps = 1 << 22
	// MaxChunks bounds the chunks of all buffers, and those that all steps handle.
	MaxChunks = 1 << 25
)

// A Schedule is read-only.
type Schedule struct {
	// Collective is the file's own word for what it computes.
	Name, Collective string
	Protocol         nccl.Protocol
	// Channels counts those that it uses.
	Channels int
	// Least and Most are the sizes that it says it serves. Most is 0 if there is no limit.
	Least, Most sim.Bytes

	chunks              int // in a rank's larger buffer
	inPlace, outOfPlace bool
	gpus                []gpu
	steps, sends        int
}

type gpu struct {
	scratch int
	blocks  []block
}

// A block is a thread block. A peer is -1 if it has none.
type block struct {
	send, receive, channel int
	steps                  []step
	line                   int
}

type step struct {
	action
	source, destination operand
	count               int
	// It first waits for a step of another block, unless that is -1.
	afterBlock, afterStep int
	publishes             bool
	line                  int
}

type operand struct {
	buffer byte
	offset int
}

// An action is what a type of step does. Its value is the sum of what it takes.
type action struct{ receives, readsSource, readsDestination, writes, sends bool }

var actions = map[string]action{
	"s":    {readsSource: true, sends: true},
	"r":    {receives: true, writes: true},
	"rcs":  {receives: true, writes: true, sends: true},
	"rrc":  {receives: true, readsSource: true, writes: true},
	"rrs":  {receives: true, readsSource: true, sends: true},
	"rrcs": {receives: true, readsSource: true, writes: true, sends: true},
	"cpy":  {readsSource: true, writes: true},
	"re":   {readsSource: true, readsDestination: true, writes: true},
	"nop":  {},
}

// Ranks returns the number of ranks.
func (s *Schedule) Ranks() int { return len(s.gpus) }

// Kind returns what it computes, unless its Collective has no stated result.
func (s *Schedule) Kind() (collective.Kind, bool) {
	for _, kind := range collective.Kinds() {
		if strings.ReplaceAll(kind.String(), "-", "") == strings.ReplaceAll(s.Collective, "_", "") && kind != collective.Barrier {
			return kind, true
		}
	}
	return 0, false
}

// An element keeps the first fault in its attributes.
type element struct {
	xml.StartElement
	err error
}

func (e *element) fail(format string, args ...any) {
	if e.err == nil {
		e.err = fmt.Errorf(format, args...)
	}
}

func (e *element) text(name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return strings.TrimSpace(a.Value)
		}
	}
	return ""
}

func (e *element) number(name string, least, most int) int {
	n, err := strconv.Atoi(e.text(name))
	if err != nil || n < least || n > most {
		e.fail("<%s> has %s=%.30q; write a whole number from %d to %d", e.Name.Local, name, e.text(name), least, most)
		return max(least, 0)
	}
	return n
}

func (e *element) numberOr(name string, least, most, fallback int) int {
	if e.text(name) == "" {
		return fallback
	}
	return e.number(name, least, most)
}

// A reader knows where in the schedule it is.
type reader struct {
	*Schedule
	rank  int
	block *block
	// path holds the names of the open elements, and seen the ranks that have had theirs.
	path  []string
	seen  []bool
	moved int
	ids   [][]int // of each rank's blocks
}

// Read reads a schedule. Check it before it is run.
func Read(text io.Reader) (*Schedule, error) {
	d, r := xml.NewDecoder(text), reader{}
	d.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil } // only a name could be other than ASCII
	for {
		token, err := d.Token()
		line, _ := d.InputPos()
		syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
		switch {
		case err == io.EOF: //nolint:errorlint // a wrapped one is no clean end
			return r.Schedule, r.finish()
		case errors.Is(err, io.ErrUnexpectedEOF) || isSyntax && strings.Contains(syntax.Msg, "unexpected EOF"):
			err = errors.New("the file is cut short")
		case isSyntax:
			err = errors.New(syntax.Msg)
		}
		switch token := token.(type) {
		case xml.StartElement:
			err = r.open(&element{StartElement: token}, line)
		case xml.EndElement:
			r.path = r.path[:len(r.path)-1]
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func (r *reader) open(e *element, line int) error {
	nesting := []string{"algo", "gpu", "tb", "step"}
	depth := len(r.path)
	r.path = append(r.path, e.Name.Local)
	if depth == len(nesting) || e.Name.Local != nesting[depth] || depth == 0 && r.Schedule != nil {
		return fmt.Errorf("<%.30s> has no place here; an MSCCL schedule is one <algo> of <gpu>, <tb> and <step>", e.Name.Local)
	}
	switch depth {
	case 0:
		r.readAlgorithm(e)
	case 1:
		r.rank = e.number("id", 0, len(r.gpus)-1)
		if r.seen[r.rank] {
			e.fail("there is a second <gpu> for rank %d", r.rank)
		}
		r.seen[r.rank], r.gpus[r.rank].scratch = true, e.numberOr("s_chunks", 0, MaxChunks, 0)
	case 2:
		r.readBlock(e, line)
	default:
		r.readStep(e, line)
	}
	if r.steps > MaxSteps || r.moved > MaxChunks {
		e.fail("the schedule passes the limit of %d steps and blocks, or of %d chunks in all steps", MaxSteps, MaxChunks)
	}
	return e.err
}

func (r *reader) readAlgorithm(e *element) {
	ranks := e.number("ngpus", 1, MaxRanks)
	r.Schedule = &Schedule{
		Name: e.text("name"), Collective: strings.ToLower(e.text("coll")), chunks: e.number("nchunksperloop", 1, MaxChunks), gpus: make([]gpu, ranks),
		Least: sim.Bytes(e.numberOr("minBytes", 0, 1<<63-1, 0)), Most: sim.Bytes(e.numberOr("maxBytes", 0, 1<<63-1, 0)),
	}
	r.inPlace = e.numberOr("inplace", 0, 1, 0) == 1
	r.outOfPlace = e.numberOr("outofplace", 0, 1, 0) == 1 || !r.inPlace
	r.seen, r.ids = make([]bool, ranks), make([][]int, ranks)
	r.Protocol = nccl.Protocol(1 + slices.Index([]string{"ll", "ll128", "simple"}, strings.ToLower(e.text("proto"))))
	if r.Protocol == 0 {
		e.fail(`proto is %.30q; write "Simple", "LL" or "LL128"`, e.text("proto"))
	}
	if _, known := r.Kind(); !known && !slices.Contains([]string{"custom", "gather", "scatter", "send", "recv", "alltoallv"}, r.Collective) {
		e.fail(`coll is %.30q; write such as "allreduce", "allgather", "reduce_scatter", "alltoall" or "custom"`, e.text("coll"))
	}
}

func (r *reader) readBlock(e *element, line int) {
	g, last := &r.gpus[r.rank], len(r.gpus)-1
	g.blocks = append(g.blocks, block{send: e.number("send", -1, last), receive: e.number("recv", -1, last), channel: e.number("chan", 0, 255), line: line})
	r.block, r.ids[r.rank] = &g.blocks[len(g.blocks)-1], append(r.ids[r.rank], e.number("id", 0, MaxSteps))
	r.steps++
	if r.block.send == r.rank || r.block.receive == r.rank {
		e.fail("a block of rank %d has that rank as its peer", r.rank)
	}
}

func (r *reader) readStep(e *element, line int) {
	a, known := actions[e.text("type")]
	if !known {
		e.fail(`a step has type=%.30q; write "s", "r", "rcs", "rrc", "rrs", "rrcs", "cpy", "re" or "nop"`, e.text("type"))
	}
	s := step{action: a, line: line, afterBlock: e.numberOr("depid", -1, MaxSteps, -1), publishes: e.numberOr("hasdep", 0, 1, 0) == 1}
	if e.number("s", 0, MaxSteps) != len(r.block.steps) {
		e.fail("step %d of a block has s=%q; number them from 0, in order", len(r.block.steps), e.text("s"))
	}
	operandOf := func(side string) operand {
		buffer := e.text(side + "buf")
		if buffer != "i" && buffer != "o" && buffer != "s" {
			e.fail(`a step has %sbuf=%.30q; write "i", "o" or "s"`, side, buffer)
			return operand{}
		}
		return operand{buffer[0], e.number(side+"off", 0, MaxChunks)}
	}
	if a.readsSource {
		s.source = operandOf("src")
	}
	if a.writes {
		s.destination = operandOf("dst")
	}
	if a != (action{}) {
		s.count = e.number("cnt", 0, MaxChunks)
	}
	if s.afterBlock >= 0 {
		s.afterStep = e.number("deps", 0, MaxSteps)
	}
	if a.sends && r.block.send < 0 || a.receives && r.block.receive < 0 {
		e.fail("a step of type %q is in a block with no peer for it", e.text("type"))
	}
	if a.sends {
		r.sends++
	}
	r.block.steps, r.steps, r.moved = append(r.block.steps, s), r.steps+1, r.moved+s.count
}

// finish orders the blocks by their ids, and has each step wait for one that publishes.
func (r *reader) finish() error {
	if r.Schedule == nil {
		return errors.New("it has no <algo>, so it is not an MSCCL schedule")
	}
	if rank := slices.Index(r.seen, false); rank >= 0 {
		return fmt.Errorf("rank %d is missing: ngpus is %d, and no <gpu> has that id", rank, len(r.gpus))
	}
	channels, chunks := map[int]bool{}, 0
	for rank := range r.gpus {
		g := &r.gpus[rank]
		ordered := make([]block, len(g.blocks))
		for i, id := range r.ids[rank] {
			if id >= len(ordered) || ordered[id].line != 0 {
				return fmt.Errorf("line %d: rank %d has a block with id %d; number its %d blocks from 0", g.blocks[i].line, rank, id, len(ordered))
			}
			ordered[id], channels[g.blocks[i].channel] = g.blocks[i], true
		}
		g.blocks, chunks = ordered, chunks+2*r.chunks+g.scratch
		if err := g.resolveWaits(); err != nil {
			return err
		}
	}
	r.Channels = cmp.Or(len(channels), 1)
	if chunks > MaxChunks {
		return fmt.Errorf("its buffers pass the limit of %d chunks in all", MaxChunks)
	}
	return nil
}

func (g *gpu) resolveWaits() error {
	// published holds, for each block and step, the next that publishes.
	published := make([][]int, len(g.blocks))
	for id, b := range g.blocks {
		for i, s := range b.steps {
			for s.publishes && len(published[id]) <= i {
				published[id] = append(published[id], i)
			}
		}
	}
	for _, b := range g.blocks {
		for i := range b.steps {
			switch s := &b.steps[i]; {
			case s.afterBlock < 0:
			case s.afterBlock >= len(g.blocks) || s.afterStep >= len(g.blocks[s.afterBlock].steps):
				return fmt.Errorf("line %d: the step waits for step %d of block %d, and there is none", s.line, s.afterStep, s.afterBlock)
			case s.afterStep >= len(published[s.afterBlock]):
				return fmt.Errorf(`line %d: the step would wait for ever for step %d of block %d, which needs hasdep="1"`, s.line, s.afterStep, s.afterBlock)
			default:
				s.afterStep = published[s.afterBlock][s.afterStep]
			}
		}
	}
	return nil
}
