package collective

import "simrun/patterns"

// treeAllreduce reduces up a tree and broadcasts down it, as SST's pattern does.
type treeAllreduce struct {
	tree   Tree
	buffer patterns.Span
	// A barrier computes nothing, and a rank leaves it without waiting for its
	// releases to go out.
	barrier bool
}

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
		combine(c, t.buffer.Size)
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
	each := gpu.Combine.Time(t.buffer.Size) > 0
	for i := range children {
		if recv := c.Recv(t.tree.Child(c.Member(), i), gathering); each {
			recv.Notify(0)
			c.State().A++
		}
	}
	compute(c, gpu.Copy.Time(t.buffer.Size))
}
