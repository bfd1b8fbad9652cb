// Package trace replays what the ranks of a job did. Its subpackages read one rank's file
// into a graph. This package pairs the ranks' collectives, stands in for the ranks that
// have no file, and runs the result.
package trace

import (
	"slices"
	"sync"

	"simrun/patterns/graph"
	"simrun/patterns/nccl"
	"simrun/sim"
	"simrun/topology/network"
)

// Limits of a trace.
const (
	MaxRanks = 1 << 20
	// MaxEvents bounds the events or nodes that are kept of one file.
	MaxEvents = 10_000_000
)

// The lanes of a rank. Collectives have the network's HostLane to themselves.
const (
	HostLane = network.CPULane
	// IdleLane is for pauses.
	IdleLane = HostLane + 1
	// streams counts the lanes of a GPU.
	streams = 1 + 256 - network.StreamLanes
)

// StreamLane returns the lane of a GPU's i-th stream. Past 129 they are shared.
func StreamLane(i int) uint8 {
	if i == 0 {
		return network.DeviceLane
	}
	return uint8(network.StreamLanes + (i-1)%(streams-1))
}

// An Operation is what a Call does.
type Operation = nccl.Operation

// Unknown is the Operation of a call of which the trace does not say enough.
const Unknown Operation = 255

// A Call is one rank's part in a collective. A message is a Scatter or a Gather on two
// ranks, from the lower or to it, of twice its size.
type Call struct {
	// Size is as nccl-tests counts it, or negative if it was not recorded.
	Size sim.Bytes
	// Start and End are as recorded, from the rank's Origin. With no clock, End is 0.
	Start, End sim.Time
	// Number is the same on all members, and rises within a group.
	Number int64
	// Group is a place in the rank's Groups.
	Group, Name int32
	Operation   Operation
	// Shard says that Size is to be multiplied by the members.
	Shard bool
}

// A Scope says who is in a group whose members are not listed.
type Scope uint8

// The scopes. Those of a node and a rail follow from the cluster.
const (
	Listed Scope = iota
	All
	Node
	Rail
	// Unclear is that of calls whose members cannot be told.
	Unclear
)

// A Group is a set of ranks whose calls pair up in order.
type Group struct {
	Name  string
	Scope Scope
	// Ranks are in order.
	Ranks []int
	// Channel is set for the messages one way between two ranks, and is the same at both ends.
	Channel uint64
	// Numbered says that the file gave each call its Number, so that some may be missing.
	Numbered bool
}

// Work is what one rank does, or many. The Peer of a Call node is its place in Calls.
// A Gated node waits until no other Gated node of its kind runs on the rank.
type Work struct {
	Program *graph.Program
	Calls   []Call
	// Sized holds the computations whose time follows from the GPU.
	Sized []Sized
}

// Sized is a computation that the trace gives in operations and bytes.
type Sized struct {
	ID           graph.ID
	Flops, Bytes float64
}

// A Rank is one file of a trace.
type Rank struct {
	File string
	Rank int
	// World is the size of the job, or 0 if the file does not say.
	World int
	*Work
	Groups []Group
	// Clocked says that Origin is when the rank began, in nanoseconds. The first node of
	// its Program is then a Pause, for the time by which others began before it.
	Clocked bool
	Origin  int64
	// Span is the recorded time from its beginning to the end of its last work, if known.
	Span sim.Time
	// Notes are cautions for the user.
	Notes []string
}

// Note adds a caution, once.
func (r *Rank) Note(text string) {
	if !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

// A Pool holds what the ranks of one trace share. Several readers may use it at once.
type Pool struct {
	mutex sync.Mutex
	names graph.Namer
	works map[uint64][]*Work
}

// Name returns the number of a name.
func (p *Pool) Name(text []byte) int32 {
	const longest = 1000
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.names.OfBytes(text[:min(len(text), longest)])
}

// Share returns an earlier Work that equals w, or else w.
func (p *Pool) Share(w *Work) *Work {
	var hash uint64
	for id := range graph.ID(w.Program.Len()) {
		n := w.Program.Node(id + 1)
		hash = sim.Hash(hash+uint64(n.Name), uint64(n.Amount))
	}
	for _, c := range w.Calls {
		hash = sim.Hash(hash+uint64(c.Size), uint64(c.Start))
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, other := range p.works[hash] {
		if w.Program.Equal(other.Program) && slices.Equal(w.Calls, other.Calls) && slices.Equal(w.Sized, other.Sized) {
			return other
		}
	}
	if p.works == nil {
		p.works = map[uint64][]*Work{}
	}
	p.works[hash] = append(p.works[hash], w)
	return w
}

// Message returns the group and the call of a message. Its key tells it from others
// between the same ranks.
func Message(name string, from, to int, key uint64, size sim.Bytes) (Group, Call) {
	c := Call{Operation: nccl.Scatter, Size: 2 * size}
	if from > to {
		c.Operation = nccl.Gather
	}
	g := Group{Name: name, Ranks: []int{min(from, to), max(from, to)}, Channel: sim.Hash(key, uint64(c.Operation)) | 1}
	if from == to {
		g.Ranks = g.Ranks[:1]
	}
	return g, c
}

// awaitsCalls reports whether any computation waits for a call, and whether there are both.
func (w *Work) awaitsCalls() (awaits, both bool) {
	p := w.Program
	reached, computes := make([]bool, p.Len()+1), false
	for id := graph.ID(1); int(id) <= p.Len(); id++ { // readers add nodes after those that they wait for
		n := p.Node(id)
		if n.Computes() && reached[id] {
			return true, true
		}
		computes = computes || n.Computes()
		for next := range p.Dependants(id) {
			reached[next] = reached[next] || reached[id] || n.Op == graph.Call
		}
	}
	return false, computes && len(w.Calls) > 0
}
