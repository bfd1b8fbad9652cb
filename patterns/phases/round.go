package phases

import (
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
)

// A round is the machine of one decision. Reports go up a binomial tree, the first
// member decides, and the orders come down. Each message has the part of its subtree.
// It is called once for each way, with the way in State.A.
type round struct {
	// members holds their places in the run's group.
	members []int32
	group   patterns.Group
	// reports and orders hold the bytes of each member's subtree.
	reports, orders []sim.Bytes
	time            sim.Time
}

const tree = collective.Deep

// prepare takes the bytes of each of the run's ranks.
func (r *round) prepare(reports, orders []sim.Bytes, time sim.Time) {
	r.reports, r.orders, r.time = make([]sim.Bytes, len(r.members)), make([]sim.Bytes, len(r.members)), time
	for i := len(r.members) - 1; i >= 0; i-- {
		r.reports[i] += reports[r.members[i]]
		r.orders[i] += orders[r.members[i]]
		if i > 0 {
			r.reports[tree.Parent(i)] += r.reports[i]
			r.orders[tree.Parent(i)] += r.orders[i]
		}
	}
}

func (r *round) String() string { return "the balancing decision" }

const (
	up = iota
	down
)

// React takes in what comes from one side of the tree, and then passes it on.
func (r *round) React(c *patterns.Context, _ patterns.Wake) {
	me, children := c.Member(), tree.Children(c.Member(), c.Size())
	for s := c.State(); !c.Waiting() && s.Step < 2; s.Step++ {
		switch receiving := s.Step == 0; {
		case s.A == up && receiving:
			for i := range children {
				c.Recv(tree.Child(me, i), 0)
			}
		case s.A == up && me == 0:
			c.Compute(r.time)
		case s.A == up:
			c.Send(tree.Parent(me), 0, r.reports[me])
		case !receiving:
			for i := children - 1; i >= 0; i-- {
				c.Send(tree.Child(me, i), 0, r.orders[tree.Child(me, i)])
			}
		case me > 0:
			c.Recv(tree.Parent(me), 0)
		}
	}
}

// call runs one way of the round from a machine on the run's group.
func (r *round) call(c *patterns.Context, way int32) {
	if r.group.Size() == 0 {
		ranks := make([]int, len(r.members))
		for i, member := range r.members {
			ranks[i] = c.Group().Rank(int(member))
		}
		r.group = patterns.List(ranks...)
	}
	c.Call(r, r.group).With(patterns.State{A: way})
}
