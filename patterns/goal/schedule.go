// Package goal reads and replays schedules in GOAL, LogGOPSim's text format:
// for each rank, a graph of sends, receives and computations.
package goal

import (
	"simrun/patterns"
	"simrun/patterns/graph"
)

// A Schedule is a GOAL file, ready to be replayed any number of times.
type Schedule struct {
	graph                       graph.Graph
	operations, sends, receives int
	lanes, ports                int
	// What the schedule uses decides how its messages are matched.
	anySource, anyRecvTag, anySendTag, awaitsPosting bool
}

// wildcard stands for any source or any tag.
const wildcard = -1

// Ranks returns the number of ranks.
func (s *Schedule) Ranks() int { return len(s.graph) }

// Messages returns the number of sends.
func (s *Schedule) Messages() int { return s.sends }

// Operations returns the number of sends, receives and computations.
func (s *Schedule) Operations() int { return s.operations }

// Machine returns a machine for one replay, on a job of s.Ranks() ranks.
//
// The engine pairs sends with receives in the order of their issue. That is GOAL's order
// unless there are wildcards, several processors or NICs, or messages that nobody takes.
func (s *Schedule) Machine() patterns.Machine {
	if s.anySource || s.anyRecvTag || s.anySendTag || s.awaitsPosting || s.lanes > 1 || s.ports > 1 || s.sends != s.receives {
		return newMatcher(s)
	}
	return &graph.Run{Graph: s.graph}
}
