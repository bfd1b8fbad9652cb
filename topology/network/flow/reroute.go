package flow

import (
	"slices"

	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// A router follows each message along its route, where that is not the same for all the
// messages of a pair: under adaptive routing, or while links fail and recover.
type router struct {
	// topology is the machine as the switches now believe it to be.
	topology *topology.Topology
	share    topology.Share
	load     []int32   // the messages on each link
	journeys []journey // by operation
	// down holds the forward links that carry nothing now, in order.
	down     []topology.LinkID
	observer network.RouteObserver
}

// A journey is a message that has begun to drain.
type journey struct {
	route           []topology.LinkID
	state           journeyState
	left            float64  // work, when it took this route
	stopped, waited sim.Time // since when it waits for a route, and how long it has in all
}

type journeyState uint8

const (
	ended journeyState = iota
	moving
	waiting
)

// The steps of an outage, which are the Ref of its events.
const (
	linksFail = iota
	routesChange
	linksRecover
)

func (m *model) startRouter() {
	n := m.net
	r := &router{topology: n.Topology, load: make([]int32, n.Topology.Links())}
	r.share = func(id topology.LinkID) float64 {
		return m.traffic.path([]topology.LinkID{id}).bandwidth / float64(r.load[id]+1)
	}
	r.observer, _ = n.Observer.(network.RouteObserver)
	m.router = r
	o := n.Noise.Outage
	if o.Faults == nil {
		return
	}
	if o.From == 0 { // before the first messages, which need no event
		r.down = o.Faults.Touched()
	} else if o.From <= sim.EndOfTime {
		n.Queue.Schedule(o.From, outageStep, linksFail)
	}
	if known := o.From.Add(o.Reroute); known < min(o.Until, sim.EndOfTime) {
		n.Queue.Schedule(known, outageStep, routesChange)
	}
	if o.Until <= sim.EndOfTime {
		n.Queue.Schedule(o.Until, outageStep, linksRecover)
	}
}

// proceed puts a message on its route, which it finds for a new one, unless a link of that is down.
func (m *model) proceed(id network.OpID, op *network.Op) *journey {
	r, now := m.router, m.net.Queue.Now()
	for int(id) >= len(r.journeys) {
		r.journeys = sim.Extend(r.journeys)
	}
	j := &r.journeys[id]
	if j.state == ended {
		wire, _ := onWire(m.net.Transport(op), op.Size)
		*j = journey{route: r.topology.RouteUnder(j.route[:0], m.net.Flow(op), r.share), state: waiting, left: work(wire), stopped: now}
	}
	if !r.blocks(j.route) {
		j.state, j.waited = moving, j.waited+now-j.stopped
		for _, link := range j.route {
			r.load[link]++
		}
	}
	return j
}

func (r *router) blocks(route []topology.LinkID) bool {
	return len(r.down) > 0 && slices.ContainsFunc(route, func(id topology.LinkID) bool {
		_, down := slices.BinarySearch(r.down, id&^1)
		return down
	})
}

// leave takes a message off its route, with some work left.
func (m *model) leave(id network.OpID, left float64) {
	r := m.router
	j := &r.journeys[id]
	for _, link := range j.route {
		r.load[link]--
	}
	if r.observer != nil {
		op, part := m.net.Op(id), 0.0
		if wire, _ := onWire(m.net.Transport(op), op.Size); wire > 0 {
			part = (j.left - left) / work(wire)
		}
		r.observer.Crossed(m.net.Flow(op), j.route, part*float64(op.Size))
	}
	j.state, j.left, j.stopped = ended, left, m.net.Queue.Now()
}

// stepOutage stops all messages, changes the links, and starts the messages again. Those
// whose route is down look for another.
func (m *model) stepOutage(step int32) {
	r, t, faults := m.router, &m.traffic, m.net.Noise.Outage.Faults
	if t.refill != nil {
		t.endRefill()
	}
	for id := range int32(len(r.journeys)) {
		if r.journeys[id].state == moving && t.flows[id].length > 0 {
			m.leave(network.OpID(id), t.stop(id))
			r.journeys[id].state = waiting
		}
	}
	before := r.topology
	switch step {
	case linksFail:
		r.down = faults.Touched()
	case routesChange:
		r.topology, r.down = before.With(faults), faults.Dead()
	case linksRecover:
		r.topology, r.down = m.net.Topology, nil
	}
	for _, id := range faults.Touched() { // a bundle is narrower for each cable that it lacks
		factor := float64(before.Link(id).Bandwidth) / float64(r.topology.Link(id).Bandwidth)
		t.slow(id, factor)
		t.slow(id+1, factor)
	}
	m.routes.forget()
	m.resume(false)
	if step == routesChange {
		m.resume(true)
	}
}

// resume starts the waiting messages, on their old routes or on new ones.
func (m *model) resume(reroute bool) {
	r := m.router
	for id := range network.OpID(len(r.journeys)) {
		if j := &r.journeys[id]; j.state == waiting {
			if reroute {
				j.route = r.topology.RouteUnder(j.route[:0], m.net.Flow(m.net.Op(id)), r.share)
			}
			m.drain(id, m.net.Op(id))
		}
	}
}
