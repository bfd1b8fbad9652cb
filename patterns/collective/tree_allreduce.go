package collective

import (
	"simrun/patterns"
	"simrun/sim"
)

// treeAllreduce reduces up a tree and broadcasts down it, as SST's pattern does.
type treeAllreduce struct {
	tree   Tree
	buffer patterns.Span
	// A barrier has no local costs, and a rank leaves it without waiting for its
	// releases to go out.
	barrier bool
}

func treeBarrier(size sim.Bytes) patterns.Machine {
	return &treeAllreduce{buffer: patterns.Span{Size: size}, barrier: true}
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
	if w.Reason == patterns.Begin {
		t.gather(c, children)
	}
	if c.Waiting() || s.Step == releasing {
		return
	}
	if s.Step == gathering && me != 0 {
		s.Step = awaitingResult
		parent := t.tree.Parent(me)
		send := c.Send(parent, gathering, t.buffer.Size)
		if !t.barrier {
			send.Carry(t.buffer, patterns.Combine)
		}
		send.Detach()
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

// gather posts the receives, and copies the rank's own buffer to add them to.
func (t *treeAllreduce) gather(c *patterns.Context, children int) {
	if children == 0 && c.Size() > 1 {
		return
	}
	for i := range children {
		c.Recv(t.tree.Child(c.Member(), i), gathering)
	}
	if d := c.Topology().Cluster.GPU.Copy.Time(t.buffer.Size); d > 0 && !t.barrier {
		c.Compute(d)
	}
}
