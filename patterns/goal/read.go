package goal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"simrun/patterns"
	"simrun/sim"
)

// Read parses a schedule whose calc values count in the given unit.
func Read(r io.Reader, unit sim.Time) (*Schedule, error) {
	p := &parser{s: &Schedule{}, unit: max(unit, 1)}
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 1<<16), 1<<20)
	for lines.Scan() {
		p.line++
		p.rest = lines.Bytes()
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
		return nil, fmt.Errorf(`the file ends inside the block of rank %d; close it with "}"`, len(p.s.first)-1)
	case len(p.s.first) < p.ranks:
		return nil, fmt.Errorf("num_ranks is %d, but the file ends before the block of rank %d", p.ranks, len(p.s.first))
	}
	s := p.s
	s.first = append(s.first, int32(len(s.ops)))
	s.ops = append(s.ops, operation{edges: int32(len(s.edges))})
	return s, nil
}

type dependency struct {
	on int32
	edge
}

type parser struct {
	words
	s            *Schedule
	unit         sim.Time
	line         int32
	ranks        int
	inBlock      bool
	labels       names
	streams      names
	dependencies []dependency // of the block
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
	rank := len(p.s.first)
	if rank == p.ranks {
		p.fail(fmt.Sprintf("the end of the file, since num_ranks is %d", p.ranks), word)
	} else if string(word) != "rank" {
		p.fail(fmt.Sprintf(`"rank %d {"`, rank), word)
	}
	if word = p.next(); p.number(word, "a rank", 0, int64(p.ranks-1)) != int64(rank) {
		p.fail(fmt.Sprintf("rank %d, since the blocks come in order", rank), word)
	}
	p.expect("{")
	p.inBlock = true
	p.s.first = append(p.s.first, int32(len(p.s.ops)))
}

func (p *parser) inside(first []byte) {
	second := p.next()
	switch string(second) {
	case ":":
		p.labels.define(first, int32(len(p.s.ops))) // the first definition counts
		p.operation(p.next(), p.next())
	case "requires", "irequires":
		dependant, on := p.lookUp(first), p.lookUp(p.next())
		if p.err == nil {
			p.dependencies = append(p.dependencies, dependency{on, edge{dependant, second[0] == 'i'}})
		}
	default:
		p.operation(first, second)
	}
}

func (p *parser) lookUp(name []byte) int32 {
	op, ok := p.labels.find(name)
	if !ok {
		p.fail("a label defined earlier in this block", name)
	}
	return op
}

func (p *parser) operation(verb, amount []byte) {
	s, op := p.s, operation{line: p.line}
	switch string(verb) {
	case "calc":
		op.kind = calc
		op.amount = p.number(amount, "a duration", 0, int64(sim.EndOfTime/p.unit)) * int64(p.unit)
	case "send":
		op.kind, op.amount = send, p.size(amount)
		p.expect("to")
		op.peer = int32(p.number(p.next(), "a rank", 0, int64(p.ranks-1)))
	case "recv":
		op.kind, op.amount = recv, p.size(amount)
		p.expect("from")
		op.peer = int32(p.number(p.next(), "a rank", wildcard, int64(p.ranks-1)))
	default:
		p.fail(`"send", "recv", "calc", a dependency or "}"`, verb)
	}
	closed := p.options(&op)
	s.lanes, s.ports = max(s.lanes, int(op.cpu)+1), max(s.ports, int(op.nic)+1)
	switch op.kind {
	case recv:
		s.anySource, s.anyRecvTag = s.anySource || op.peer == wildcard, s.anyRecvTag || op.tag == wildcard
	case send:
		s.anySendTag = s.anySendTag || op.tag == wildcard
		s.messages++
		op.stream = p.stream(&op)
	}
	if len(s.ops) == maxOperations {
		p.err = fmt.Errorf("the schedule passes the limit of %d operations", maxOperations)
	}
	s.ops = sim.Extend(s.ops)
	s.ops[len(s.ops)-1] = op
	if closed {
		p.closeBlock()
	}
}

const maxOperations = 1 << 30

func (p *parser) size(word []byte) int64 {
	digits, joined := bytes.CutSuffix(word, []byte("b"))
	size := p.number(digits, `a size like "8b", in bytes`, 0, int64(sim.MaxBytes))
	if !joined {
		p.expect("b")
	}
	return size
}

// options reads the rest of an operation's line, and says if it ends the block.
func (p *parser) options(op *operation) bool {
	for word := p.next(); word != nil; word = p.next() {
		switch {
		case string(word) == "tag" && op.kind != calc:
			op.tag = p.number(p.next(), "a tag", wildcard, math.MaxInt64)
		case string(word) == "cpu":
			op.cpu = uint8(p.number(p.next(), "a cpu", 0, math.MaxUint8))
		case string(word) == "nic" && op.kind != calc:
			op.nic = uint8(p.number(p.next(), "a nic", 0, math.MaxUint8))
		case string(word) == "}":
			return true
		default:
			p.fail(`"tag", "cpu", "nic" or the end of the line`, word)
		}
	}
	return false
}

// stream numbers the messages of this rank by destination and tag. The destination
// is relative, so that the blocks of a symmetric schedule repeat their names.
func (p *parser) stream(op *operation) int32 {
	var name [12]byte
	binary.LittleEndian.PutUint32(name[:], uint32(op.peer-int32(len(p.s.first))))
	binary.LittleEndian.PutUint64(name[4:], uint64(op.tag))
	stream := p.streams.define(name[:], p.s.streams)
	if stream == p.s.streams {
		p.s.streams++
	}
	return stream
}

// closeBlock files the block's dependencies under the operations depended on,
// keeping their order.
func (p *parser) closeBlock() {
	s := p.s
	ops := s.ops[s.first[len(s.first)-1]:]
	for _, d := range p.dependencies {
		s.ops[d.on].edges++
		s.ops[d.dependant].needs++
		s.edges = sim.Extend(s.edges)
	}
	end := int32(len(s.edges) - len(p.dependencies))
	for i := range ops {
		end += ops[i].edges
		ops[i].edges = end
	}
	for i := len(p.dependencies) - 1; i >= 0; i-- {
		d := p.dependencies[i]
		s.ops[d.on].edges--
		s.edges[s.ops[d.on].edges] = d.edge
	}
	p.dependencies, p.inBlock = p.dependencies[:0], false
	p.labels.forget()
	p.streams.forget()
}
