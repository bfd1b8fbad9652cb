package collective

import (
	"simrun/patterns"
	"simrun/sim"
)

// treeAllreduce reduces up a tree and broadcasts down it, as SST's pattern does.
type treeAllreduce struct {
	tree   Tree
	buffer patterns.Span
	free   bool // of local costs
	// A rank leaves a barrier without waiting for its releases to go out.
	barrier bool
}

func treeBarrier(size sim.Bytes) patterns.Machine {
	return &treeAllreduce{buffer: patterns.Span{Size: size}, free: true, barrier: true}
}

func planTreeBarrier(j job) patterns.Machine { return treeBarrier(j.Size) }

const (
	gathering = iota
	awaitingResult
	releasing
)

func (t *treeAllreduce) String() string {
	if t.barrier {
		return "the tree barrier"
	}
	return "the " + t.tree.String() + " tree allreduce"
}

func (t *treeAllreduce) React(c *patterns.Context, w patterns.Wake) {
	s, me := c.State(), c.Member()
	children := t.tree.Children(me, c.Size())
	switch w.Reason {
	case patterns.Begin:
		t.gather(c, children)
	case patterns.Done:
		s.A--
		compute(c, c.Topology().Cluster.GPU.Combine.Time(t.buffer.Size))
	}
	if s.A > 0 || c.Waiting() || s.Step == releasing {
		return
	}
	if s.Step == gathering && me != 0 {
		s.Step = awaitingResult
		parent := t.tree.Parent(me)
		c.Send(parent, gathering, t.buffer.Size).Carry(t.buffer, patterns.Combine).Detach()
		c.Recv(parent, releasing)
		return
	}
	s.Step = releasing
	for i := children - 1; i >= 0; i-- {
		if send := c.Send(t.tree.Child(me, i), releasing, t.buffer.Size).Carry(t.buffer, patterns.Replace); t.barrier {
			send.Detach()
		}
	}
}

// gather posts the receives. If combining takes time, each contribution wakes
// the rank, and State.A counts those still to come.
func (t *treeAllreduce) gather(c *patterns.Context, children int) {
	if children == 0 && c.Size() > 1 {
		return
	}
	gpu := &c.Topology().Cluster.GPU
	each := !t.free && gpu.Combine.Time(t.buffer.Size) > 0
	for i := range children {
		if recv := c.Recv(t.tree.Child(c.Member(), i), gathering); each {
			recv.Notify(0)
			c.State().A++
		}
	}
	if !t.free {
		compute(c, gpu.Copy.Time(t.buffer.Size))
	}
}
