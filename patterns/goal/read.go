package goal

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"simrun/patterns"
	"simrun/patterns/graph"
	"simrun/sim"
)

// Read parses a schedule whose calc values count in the given unit.
func Read(r io.Reader, unit sim.Time) (*Schedule, error) {
	p := &parser{s: &Schedule{}, unit: max(unit, 1)}
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 1<<16), 1<<20)
	for lines.Scan() {
		p.line++
		p.begin(lines.Bytes())
		for word := p.next(); word != nil && p.err == nil; word = p.next() {
			p.statement(word)
		}
		if p.err != nil {
			return nil, fmt.Errorf("line %d: %w", p.line, p.err)
		}
	}
	switch {
	case lines.Err() != nil:
		return nil, fmt.Errorf("line %d: %w", p.line+1, lines.Err())
	case p.inComment:
		return nil, errors.New(`the file ends inside a comment; close it with "*/"`)
	case p.ranks == 0:
		return nil, errors.New(`the file is empty; a schedule begins with "num_ranks"`)
	case p.inBlock:
		return nil, fmt.Errorf(`the file ends inside the block of rank %d; close it with "}"`, len(p.s.graph))
	case len(p.s.graph) < p.ranks:
		return nil, fmt.Errorf("num_ranks is %d, but the file ends before the block of rank %d", p.ranks, len(p.s.graph))
	}
	return p.s, nil
}

type parser struct {
	words
	s       *Schedule
	unit    sim.Time
	line    int32
	ranks   int
	inBlock bool
	labels  names
	block   graph.Builder
	nodes   int // in the block
}

func (p *parser) statement(word []byte) {
	switch {
	case p.ranks == 0:
		if string(word) != "num_ranks" {
			p.fail(`"num_ranks"`, word)
		}
		p.ranks = int(p.number(p.next(), "a number of ranks", 1, patterns.MaxRanks))
	case !p.inBlock:
		p.openBlock(word)
	case string(word) == "}":
		p.closeBlock()
	default:
		p.inside(word)
	}
}

func (p *parser) openBlock(word []byte) {
	rank := len(p.s.graph)
	if rank == p.ranks {
		p.fail(fmt.Sprintf("the end of the file, since num_ranks is %d", p.ranks), word)
	} else if string(word) != "rank" {
		p.fail(fmt.Sprintf(`"rank %d {"`, rank), word)
	}
	word = p.next()
	if p.number(word, "a rank", 0, int64(p.ranks-1)) != int64(rank) {
		p.fail(fmt.Sprintf("rank %d, since the blocks come in order", rank), word)
	}
	p.expect("{")
	p.inBlock = true
}

func (p *parser) inside(first []byte) {
	second := p.next()
	switch string(second) {
	case ":":
		p.labels.define(first, graph.ID(p.nodes+1)) // the first definition counts
		p.operation(p.next(), p.next())
	case "requires", "irequires":
		dependant, on := p.lookUp(first), p.lookUp(p.next())
		if p.err == nil {
			onStart := second[0] == 'i'
			p.block.Depend(dependant, on, onStart)
			p.s.awaitsPosting = p.s.awaitsPosting || onStart && p.block.Node(on).Op == graph.Recv
		}
	default:
		p.operation(first, second)
	}
}

func (p *parser) lookUp(name []byte) graph.ID {
	op, ok := p.labels.find(name)
	if !ok {
		p.fail("a label defined earlier in this block", name)
	}
	return op
}

func (p *parser) operation(verb, amount []byte) {
	s, op := p.s, graph.Node{Line: p.line}
	switch string(verb) {
	case "calc":
		op.Op, op.Mode = graph.Compute, graph.Foreseen
		op.Amount = p.number(amount, "a duration", 0, int64(sim.EndOfTime/p.unit)) * int64(p.unit)
	case "send":
		op.Op, op.Amount = graph.Send, p.size(amount)
		p.expect("to")
		op.Peer = int32(p.number(p.next(), "a rank", 0, int64(p.ranks-1)))
	case "recv":
		op.Op, op.Amount = graph.Recv, p.size(amount)
		p.expect("from")
		op.Peer = int32(p.number(p.next(), "a rank", wildcard, int64(p.ranks-1)))
	default:
		p.fail(`"send", "recv", "calc", a dependency or "}"`, verb)
	}
	closed := p.options(&op)
	s.lanes, s.ports = max(s.lanes, int(op.Lane)+1), max(s.ports, int(op.Channel)+1)
	switch op.Op {
	case graph.Recv:
		s.anySource, s.anyRecvTag = s.anySource || op.Peer == wildcard, s.anyRecvTag || op.Tag == wildcard
		s.receives++
	case graph.Send:
		s.anySendTag = s.anySendTag || op.Tag == wildcard
		s.sends++
	}
	if s.operations == graph.MaxNodes {
		p.err = fmt.Errorf("the schedule passes the limit of %d operations", graph.MaxNodes)
	}
	s.operations++
	p.nodes = int(p.block.Add(op))
	if closed {
		p.closeBlock()
	}
}

func (p *parser) size(word []byte) int64 {
	digits, joined := bytes.CutSuffix(word, []byte("b"))
	size := p.number(digits, `a size like "8b", in bytes`, 0, int64(sim.MaxBytes))
	if !joined {
		p.expect("b")
	}
	return size
}

// options reads the rest of an operation's line, and says if it ends the block.
func (p *parser) options(op *graph.Node) bool {
	for word := p.next(); word != nil; word = p.next() {
		switch {
		case string(word) == "tag" && op.Op != graph.Compute:
			op.Tag = p.number(p.next(), "a tag", wildcard, math.MaxInt64)
		case string(word) == "cpu":
			op.Lane = uint8(p.number(p.next(), "a cpu", 0, math.MaxUint8))
		case string(word) == "nic" && op.Op != graph.Compute:
			op.Channel = uint8(p.number(p.next(), "a nic", 0, math.MaxUint8))
		case string(word) == "}":
			return true
		default:
			p.fail(`"tag", "cpu", "nic" or the end of the line`, word)
		}
	}
	return false
}

func (p *parser) closeBlock() {
	program, err := p.block.Program()
	p.s.graph, p.err = append(p.s.graph, program), cmp.Or(p.err, err)
	p.nodes, p.inBlock = 0, false
	p.labels.forget()
}
