package phases

import (
	"context"

	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology"
)

// MigrationChannel is the channel of the messages that carry objects.
const MigrationChannel = 255

// What the balancer's own messages hold: two loads and a name for an object, a
// load for a PE, and a name and a PE for a move.
const (
	objectBytes = 24
	peBytes     = 8
	moveBytes   = 12
)

// A step is the machine of a balancing step. The loads go up a binomial tree and
// the decision comes down it, each message with the part of its subtree.
type step struct {
	run *Run
	// reports and orders hold the bytes of each rank's subtree.
	reports, orders []sim.Bytes
	mover           mover
	moves           bool
}

const tree = collective.Deep

var barrier = collective.Find(collective.Barrier, "tree").New(collective.Options{})

// StopOn makes the end of ctx interrupt the run. The simulation itself looks only
// after many events, and a decision or a phase of many objects is long but has few.
func (r *Run) StopOn(ctx context.Context) { r.ctx = ctx }

// balance decides on the step after a phase, and records it there.
func (r *Run) balance(done *Phase) error {
	seen := r.seen()
	options := lb.Options{MaxMigrations: r.Balancer.MaxMigrations, Payback: r.prices}
	options.Payback.Phases = r.Phases - r.phase
	assignment, err := r.Balancer.Strategy.Balance(r.ctx, seen, options)
	if err != nil {
		return err
	}
	done.Migrations, done.Bytes = seen.Moved(assignment)
	r.trigger = trigger{attained: 1 + seen.Imbalance(seen.Loads(assignment)), last: r.phase - 1}
	r.step.prepare(assignment)
	r.assignment = assignment
	return nil
}

// prices returns what a byte costs on rank 0's way to the far end of its node,
// and when all ranks at once send halfway round the job.
func prices(t *topology.Topology) lb.Payback {
	n := t.Ranks()
	alone := func(to int) float64 {
		return t.Path(topology.Flow{Dst: int32(to), Channel: MigrationChannel}).Bandwidth.PerByte().Seconds()
	}
	own := patterns.LayoutOf(t, patterns.Range(0, 1, n)).ByDomain[0]
	p := lb.Payback{Near: alone(int(own[len(own)-1])), Far: alone(n - 1)}
	users := map[topology.LinkID]float64{}
	var route []topology.LinkID
	for from := range n {
		route = t.Route(route[:0], topology.Flow{Src: int32(from), Dst: int32((from + n/2) % n), Channel: MigrationChannel})
		for _, link := range route {
			users[link]++
			p.Far = max(p.Far, users[link]*t.Link(link).Bandwidth.PerByte().Seconds())
		}
	}
	return p
}

func (s *step) prepare(assignment []int32) {
	r, p := s.run, s.run.Problem
	s.reports, s.orders, s.moves = make([]sim.Bytes, len(r.ranks)), make([]sim.Bytes, len(r.ranks)), false
	for _, pe := range p.PEs {
		s.reports[pe.GPU] += peBytes
	}
	for i, pe := range assignment {
		from, to := p.PEs[r.assignment[i]].GPU, p.PEs[pe].GPU
		s.reports[from] += objectBytes
		if pe != r.assignment[i] {
			s.orders[from] += moveBytes
			s.moves = true
		}
		if to != from {
			s.orders[to] += moveBytes
		}
	}
	for rank := len(r.ranks) - 1; rank > 0; rank-- {
		s.reports[tree.Parent(rank)] += s.reports[rank]
		s.orders[tree.Parent(rank)] += s.orders[rank]
	}
	s.mover.prepare(assignment)
}

func (s *step) String() string { return "the balancing step" }

func (s *step) React(c *patterns.Context, _ patterns.Wake) {
	const (
		gathering = iota
		deciding
		ordering
		moving
		closing
	)
	me, children := c.Member(), tree.Children(c.Member(), c.Size())
	blocks := s.moves && !s.run.Balancer.Overlap
	for ; !c.Waiting() && c.State().Step <= closing; c.State().Step++ {
		switch stage := c.State().Step; {
		case stage == gathering:
			for i := range children {
				c.Recv(tree.Child(me, i), gathering)
			}
		case stage == deciding && me == 0:
			c.Compute(s.run.decisionTime())
		case stage == deciding:
			c.Send(tree.Parent(me), gathering, s.reports[me])
			c.Recv(tree.Parent(me), ordering)
		case stage == ordering:
			for i := children - 1; i >= 0; i-- {
				c.Send(tree.Child(me, i), ordering, s.orders[tree.Child(me, i)])
			}
		case stage == moving && blocks:
			c.Call(&s.mover, c.Group()).On(MigrationChannel)
		case blocks:
			c.Call(barrier, c.Group())
		}
	}
}
