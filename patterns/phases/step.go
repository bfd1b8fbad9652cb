package phases

import (
	"context"

	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
)

// MigrationChannel is the channel of the messages that carry objects.
const MigrationChannel = 255

// StopOn makes the end of ctx interrupt the run. The simulation itself looks only
// after many events, and a decision or a phase of many objects is long but has few.
func (r *Run) StopOn(ctx context.Context) { r.ctx = ctx }

// balance decides on the step after a phase, and records it there.
func (r *Run) balance(done *Phase) error {
	const longestPause = 15
	seen, b := r.seen(), &r.Balancer
	options := lb.Options{MaxMigrations: b.MaxMigrations, Payback: r.prices, Slots: b.Slots, Groups: b.Groups}
	options.Payback.Phases = r.left()
	floor := r.floor(seen)
	if r.pilot != nil {
		options.Payback.Phases = r.pilot.horizon(seen, r.pilot.timeOn(seen, r.pilot.stay)-floor)
	}
	var placement lb.Placement
	var offered []int32
	var err error
	if b.GroupNodes > 0 {
		placement.PE, offered, err = b.Strategy.BalanceInGroups(r.ctx, seen, options, r.step.groups())
	} else {
		placement, err = b.Strategy.Place(r.ctx, seen, options)
	}
	if err != nil {
		return err
	}
	last := r.trigger
	r.trigger = trigger{resumed: r.phase}
	var attained float64
	if r.pilot != nil {
		placement, attained = r.pilot.choose(seen, placement, options.Payback.Phases)
		r.trigger.doubt = r.forecast.miss
	} else {
		attained = seen.LoadsUnder(placement).Objective()
	}
	r.trigger.incurable = max(ratio(attained, floor)-1, 0)
	transfers := seen.Transfers(r.placement, placement)
	done.Migrations, done.Bytes = len(transfers), lb.Bytes(transfers)
	if len(transfers) == 0 && last.resumed > 0 {
		r.trigger.pause = min(2*last.pause+1, longestPause)
	}
	r.step.prepare(transfers, offered)
	r.placement = placement
	return nil
}

// What the balancer's own messages hold: two loads and a name for an object, a name and
// a size for each of its peers, a load for a PE, and a name and a PE for a move.
const (
	objectBytes = 24
	peerBytes   = 12
	peBytes     = 8
	moveBytes   = 12
)

// A step is the machine of a balancing step.
type step struct {
	run *Run
	// rounds has one for each group, and roundOf that of each rank. Under a hierarchy, the
	// first members of the groups meet in a further one.
	rounds, roundOf []*round
	top             *round
	mover           mover
	moves           bool
}

var barrier = collective.Find(collective.Barrier, "tree").New(collective.Options{})

// divide makes the rounds: one for all ranks, or one for each so many nodes.
func (s *step) divide(r *Run) {
	s.run, s.mover.run, s.roundOf = r, r, make([]*round, len(r.ranks))
	if r.Balancer.GroupNodes > 0 {
		s.top = &round{}
	}
	byKey := map[int]*round{}
	for rank := range int32(len(r.ranks)) {
		key := 0
		if s.top != nil {
			key = int(r.Topology.Node(rank)) / r.Balancer.GroupNodes
		}
		if byKey[key] == nil {
			byKey[key] = &round{}
			s.rounds = append(s.rounds, byKey[key])
			if s.top != nil {
				s.top.members = append(s.top.members, rank)
			}
		}
		s.roundOf[rank] = byKey[key]
		byKey[key].members = append(byKey[key].members, rank)
	}
	for _, round := range s.rounds { // a guess, until the first step
		round.time = r.decisionTime(len(r.Problem.Objects) * len(round.members) / len(r.ranks))
	}
	if s.top != nil {
		s.top.time = r.decisionTime(len(r.Problem.PEs))
	}
}

func (s *step) groups() (groups [][]int32) {
	for _, round := range s.rounds {
		groups = append(groups, round.members)
	}
	return groups
}

func (r *Run) decisionTime(objects int) sim.Time {
	return r.Balancer.Time.Add(r.Balancer.TimePerObject.Scale(float64(objects)))
}

// deciding returns the time that the last step's decisions took, one after another.
func (s *step) deciding() (longest sim.Time) {
	for _, round := range s.rounds {
		longest = max(longest, round.time)
	}
	if s.top != nil {
		return longest.Add(s.top.time)
	}
	return longest
}

// prepare sizes the messages and the decisions. The offered objects go on to the top round.
func (s *step) prepare(transfers []lb.Transfer, offered []int32) {
	r, p := s.run, s.run.parts
	reports, offers, orders := make([]sim.Bytes, len(r.ranks)), make([]sim.Bytes, len(r.ranks)), make([]sim.Bytes, len(r.ranks))
	for _, pe := range p.PEs {
		reports[pe.GPU] += peBytes
	}
	copy(offers, reports)
	var peers []lb.Peer
	report := func(bytes []sim.Bytes, object int32) {
		if p.Traffic != nil && r.Balancer.Strategy == lb.Descent {
			peers = p.Traffic(object, peers[:0])
		}
		bytes[p.PEs[r.assignment[object]].GPU] += objectBytes + peerBytes*sim.Bytes(len(peers))
	}
	for object := range int32(len(r.assignment)) {
		report(reports, object)
	}
	for _, object := range offered {
		report(offers, object)
	}
	for _, t := range transfers {
		from, to := p.PEs[t.From].GPU, p.PEs[t.To].GPU
		orders[from] += moveBytes
		if to != from {
			orders[to] += moveBytes
		}
	}
	for _, round := range s.rounds {
		objects := 0
		for _, rank := range round.members {
			objects += len(r.held.of(int(rank)))
		}
		round.prepare(reports, orders, r.decisionTime(objects))
		for _, rank := range round.members[1:] {
			offers[round.members[0]] += offers[rank]
		}
		orders[round.members[0]] = round.orders[0]
	}
	if s.top != nil {
		s.top.prepare(offers, orders, r.decisionTime(len(offered)+len(p.PEs)))
	}
	s.moves = len(transfers) > 0
	s.mover.prepare(transfers)
}

func (s *step) String() string { return "the balancing step" }

func (s *step) React(c *patterns.Context, _ patterns.Wake) {
	const (
		reporting = iota
		offering
		answering
		ordering
		moving
		closing
	)
	own := s.roundOf[c.Member()]
	leads, blocks := s.top != nil && int(own.members[0]) == c.Member(), s.moves && !s.run.Balancer.Overlap
	for ; !c.Waiting() && c.State().Step <= closing; c.State().Step++ {
		switch stage := c.State().Step; {
		case stage == reporting:
			own.call(c, up)
		case stage == offering && leads:
			s.top.call(c, up)
		case stage == answering && leads:
			s.top.call(c, down)
		case stage == ordering:
			own.call(c, down)
		case stage == moving && blocks:
			c.Call(&s.mover, c.Group()).On(MigrationChannel)
		case stage == closing && blocks:
			c.Call(barrier, c.Group())
		}
	}
}
