// Package graph runs graphs of dependent work. It is the one executor behind
// sequences, traces, schedules and the GPU workloads, which only build graphs.
//
// A Program is a graph of nodes, each of which computes, sends, receives or calls a
// machine once the nodes that it depends on have ended. Ranks that do the same share
// one Program, a repeat is not unrolled, and a rank keeps state only for the nodes that
// are partly ready. So memory follows the programs, and not ranks times steps.
package graph

import (
	"fmt"
	"iter"
	"slices"

	"simrun/sim"
)

// An ID names a node of a program. Zero names none.
type ID int32

// An Op is what a node does.
type Op uint8

const (
	// Join takes no time.
	Join Op = iota
	// Compute occupies the node's Lane for its Time.
	Compute
	// Kernel occupies the GPU for its Time, once the host has launched it.
	Kernel
	// Send ends when its message has left. The k-th Send to a Peer with one Tag is
	// received by that peer's k-th Recv with the Tag.
	Send
	// Recv ends when its message has arrived.
	Recv
	// Call runs a machine on a group. All members give it the same Tag, and one that no
	// other call on the group has at the same time.
	Call
	// Pause takes its Time and occupies nothing, so no noise lengthens it. Give it a Lane
	// that is idle when it begins.
	Pause
	// Await takes no time. Its k-th run ends once the node that Builder.Signal gave it has
	// ended k times, which lets one Repeat follow another round by round.
	Await
	// Repeat heads the nodes that Builder.Repeat repeats.
	Repeat
	repeatEnd
)

// A Mode adjusts a node.
type Mode uint8

const (
	// Relative counts the Peer from the rank itself, so that ranks can share the node.
	Relative Mode = 1 << iota
	// Detached ends a Send as soon as it is issued.
	Detached
	// Foreseen releases a Compute's dependants when it starts, to begin when it ends.
	// Among simultaneous events, that is LogGOPSim's order.
	Foreseen
	// Combines has the receiver of a Send add the bytes to its own.
	Combines
	// Gated hands a node that is ready to the Run's Gate.
	Gated
	startAwaited
)

// A Node is one piece of work.
type Node struct {
	// Amount is a Time, the Size of a message, or how often a Repeat runs.
	Amount int64
	Tag    int64
	// Peer is the other end of a message, or the builder's own number for a Call.
	Peer int32
	// Name is its place in the Run's Names and in a Profile, and Line is where a file
	// has it. Either may be zero.
	Name, Line int32

	needs, edges int32 // how many dependencies, and where its dependants begin

	Op   Op
	Mode Mode
	// Lane is the processor that does the work, and Channel that of a message.
	Lane, Channel uint8
}

// Time returns the length of a Compute, a Kernel or a Pause.
func (n *Node) Time() sim.Time { return sim.Time(n.Amount) }

// Size returns the length of a message.
func (n *Node) Size() sim.Bytes { return sim.Bytes(n.Amount) }

func (n *Node) peerOf(rank int) int {
	if n.Mode&Relative != 0 {
		return rank + int(n.Peer)
	}
	return int(n.Peer)
}

// Describe names a rank's node in a message.
func (n *Node) Describe(rank int) string {
	text := "a step"
	switch n.Op {
	case Send:
		text = fmt.Sprintf(`"send %db to %d tag %d"`, n.Amount, n.peerOf(rank), n.Tag)
	case Recv:
		text = fmt.Sprintf(`"recv %db from %d tag %d"`, n.Amount, n.peerOf(rank), n.Tag)
	case Compute, Kernel:
		text = fmt.Sprintf(`"calc of %v"`, n.Time())
	}
	if n.Line > 0 {
		text += fmt.Sprint(" on line ", n.Line)
	}
	return text
}

// An edge is a dependant's ID, above a bit that is set if it waits only for the start.
type edge int32

func (e edge) dependant() ID { return ID(e >> 1) }
func (e edge) onStart() bool { return e&1 != 0 }

// A Program is the work of one rank or of many. It is read-only.
type Program struct {
	// nodes begins with a Join on which all roots depend, and ends with one that only
	// marks the end of the edges.
	nodes []Node
	edges []edge
	lanes int
}

// Len returns the number of nodes, whose IDs count from 1.
func (p *Program) Len() int { return len(p.nodes) - 2 }

// Node returns one of them.
func (p *Program) Node(id ID) *Node { return &p.nodes[id] }

func (p *Program) dependants(id ID) []edge { return p.edges[p.nodes[id].edges:p.nodes[id+1].edges] }

// Dependants yields the nodes that wait for one.
func (p *Program) Dependants(id ID) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for _, e := range p.dependants(id) {
			if !yield(e.dependant()) {
				return
			}
		}
	}
}

// Equal reports whether two programs do the same.
func (p *Program) Equal(other *Program) bool {
	return slices.Equal(p.nodes, other.nodes) && slices.Equal(p.edges, other.edges)
}

// Clone returns a copy, whose nodes' Amounts may be changed until it is run.
func (p *Program) Clone() *Program { return &Program{slices.Clone(p.nodes), p.edges, p.lanes} }

// A Graph has a program for each member of the group that runs it. Any number of simulations can share it.
type Graph []*Program
