package graph

import (
	"cmp"

	"simrun/patterns"
	"simrun/sim"
	"simrun/topology/network"
)

// A Machine runs a graph. If its Run has Names, explanations and timelines go by them.
// A *Run is one, and so is any machine that embeds a Run.
type Machine interface {
	patterns.Machine
	Executor() *Run
}

// Executor implements Machine.
func (r *Run) Executor() *Run { return r }

// A Step is one run of a node on one rank.
type Step struct {
	Rank int
	*Node
	// Start is when a computation had its lane, and when anything else was issued.
	Start, End sim.Time
	// Cause is the ID of the network.Activity that ended it.
	Cause uint64
}

// Computes reports whether the node occupies its lane.
func (n *Node) Computes() bool { return n.Op == Compute || n.Op == Kernel }

// Processor returns the lane of a computation.
func (n *Node) Processor() uint8 {
	if n.Op == Kernel {
		return network.DeviceLane
	}
	return n.Lane
}

// NameOf returns a node's name, or else the word for what it does.
func (r *Run) NameOf(n *Node) string {
	var name string
	if int(n.Name) < len(r.Names) {
		name = r.Names[n.Name]
	}
	return cmp.Or(name, [...]string{Compute: "compute", Kernel: "compute", Send: "send", Recv: "receive", Call: "call", Pause: "pause", Repeat: "repeat"}[n.Op])
}

// Follow has each step reported when it ends, beside what the Watcher is told. Joins are
// left out, and so are Repeats with no name.
func (r *Run) Follow(report func(Step)) {
	r.follower = &follower{report, map[place]sim.Time{}, map[place]sim.Time{}}
}

type follower struct {
	report func(Step)
	began  map[place]sim.Time
	// free holds when each lane's last computation ended.
	free map[place]sim.Time
}

func (r *Run) began(c *patterns.Context, id ID, n *Node, at sim.Time) {
	at = max(at, c.Instant())
	if r.Watcher != nil {
		r.Watcher.Began(c, id, n, at)
	}
	if r.follower != nil {
		r.follower.began[place{int32(c.Rank()), id}] = at
	}
}

func (r *Run) ended(c *patterns.Context, id ID, n *Node, at sim.Time) {
	at = max(at, c.Instant())
	if r.Watcher != nil {
		r.Watcher.Ended(c, id, n, at)
	}
	f := r.follower
	if f == nil {
		return
	}
	key := place{int32(c.Rank()), id}
	s := Step{c.Rank(), n, f.began[key], at, c.Cause()}
	delete(f.began, key)
	if lane := (place{key.rank, ID(n.Processor())}); n.Computes() {
		s.Start, f.free[lane] = max(s.Start, f.free[lane]), at
	}
	if n.Op != Repeat || int(n.Name) < len(r.Names) && r.Names[n.Name] != "" {
		f.report(s)
	}
}

// A Namer numbers the names of nodes. The zero value is ready.
type Namer struct {
	// Names is for the Run. Its first is the empty one.
	Names   []string
	numbers map[string]int32
}

// Of returns the Name for a node.
func (n *Namer) Of(name string) int32 {
	if n.numbers == nil {
		n.Names, n.numbers = []string{""}, map[string]int32{"": 0}
	}
	number, known := n.numbers[name]
	if !known {
		number = int32(len(n.Names))
		n.Names, n.numbers[name] = append(n.Names, name), number
	}
	return number
}

// OfBytes is Of that allocates nothing for a known name.
func (n *Namer) OfBytes(name []byte) int32 {
	if number, known := n.numbers[string(name)]; known {
		return number
	}
	return n.Of(string(name))
}
