// Package goal reads and replays schedules in GOAL, LogGOPSim's text format:
// for each rank, a graph of sends, receives and computations.
package goal

import (
	"fmt"

	"simrun/sim"
)

// A Schedule is a GOAL file, ready to be replayed any number of times.
type Schedule struct {
	ops   []operation // rank by rank, in file order, and then one to end the edges
	first []int32     // each rank's first operation, and then the end
	edges []edge      // by the operation depended on
	// A stream is the messages of one source, destination and tag.
	streams      int32
	messages     int
	lanes, ports int
	// What the schedule uses decides which indexes the matching keeps.
	anySource, anyRecvTag, anySendTag bool
}

type kind uint8

const (
	send kind = iota
	recv
	calc
)

// wildcard stands for any source or any tag.
const wildcard = -1

type operation struct {
	amount   int64 // bytes, or picoseconds
	tag      int64
	peer     int32
	stream   int32
	needs    int32 // how many dependencies
	edges    int32 // the first of its dependants
	line     int32
	kind     kind
	cpu, nic uint8
}

type edge struct {
	dependant int32
	onStart   bool // irequires
}

// Ranks returns the number of ranks.
func (s *Schedule) Ranks() int { return len(s.first) - 1 }

// Messages returns the number of sends.
func (s *Schedule) Messages() int { return s.messages }

// Operations returns the number of sends, receives and computations.
func (s *Schedule) Operations() int { return len(s.ops) - 1 }

func (o *operation) String() string {
	var text string
	switch o.kind {
	case send:
		text = fmt.Sprintf("send %db to %d tag %d", o.amount, o.peer, o.tag)
	case recv:
		text = fmt.Sprintf("recv %db from %d tag %d", o.amount, o.peer, o.tag)
	case calc:
		text = "calc of " + sim.Time(o.amount).String()
	}
	return fmt.Sprintf("%q on line %d", text, o.line)
}
