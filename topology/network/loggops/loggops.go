// Package loggops is the LogGOPS network model of Hoefler, Schneider and
// Lumsdaine. Messages occupy the processors and NICs at their two ends, and
// never meet on a link. Times and the order of ties equal LogGOPSim's.
package loggops

import (
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// Params are the model's parameters. One that is nil follows from the links
// between each pair of ranks.
type Params struct {
	Latency         *sim.Time    // L: by default the sum of the route's latencies
	Overhead        *sim.Time    // o: by default the route's software overhead
	Gap             sim.Time     // g
	GapPerByte      *sim.PerByte // G: by default from the route's slowest link
	OverheadPerByte sim.PerByte  // O
	EagerLimit      sim.Bytes    // S: a longer message is done only when matched
}

// uniform reports whether a message's cost does not depend on its route.
func (p Params) uniform() bool { return p.Latency != nil && p.Overhead != nil && p.GapPerByte != nil }

// Start implements network.Spec.
func (p Params) Start(n *network.Net) (network.Model, error) {
	m := &model{net: n, lastSender: -1, params: p, uniform: p.uniform()}
	for i := range m.known {
		m.known[i].size = unknown
	}
	for channel := range m.ports {
		m.ports[channel] = uint8(channel % n.Ports)
	}
	m.symmetric = m.uniform && n.Trace == nil && n.Noise.MessageJitter == 0 && n.Noise.Detours.Duration == 0
	overhead := min(n.Topology.Cluster.Intra.Overhead, n.Topology.Cluster.NIC.Overhead)
	if p.Overhead != nil {
		overhead = *p.Overhead
	}
	m.spacing = max(overhead, p.Gap)
	return m, nil
}

// The kinds of event. A flag above them says how long one has waited.
const (
	sendBegins = network.FirstModelEvent + iota
	messageArrives
	computeBegins
)

type model struct {
	net     *network.Net
	params  Params
	uniform bool
	// symmetric is set if a message's times depend on neither its route nor its ranks, and need no record.
	symmetric bool
	// A rank's sends on its first lane and port begin in order, and at least spacing apart.
	spacing, lastSend sim.Time
	lastSender        int32
	ports             [256]uint8 // by channel
	prices
	waiting waitingRooms
	// handedOver is the mark of the last send after its overhead.
	handedOver network.Mark
}

// resources are the two clocks that some work needs.
type resources struct{ lane, port *sim.Time }

func (r resources) busy(now sim.Time) bool { return *r.lane > now || *r.port > now }
func (r resources) free() sim.Time         { return max(*r.lane, *r.port) }

// clocks returns those of a message's lane and of its port, at one of its ends.
func (m *model) clocks(rank int32, op *network.Op) (lane, port *network.Clocks) {
	lane = m.net.Clocks(rank, network.HostLane)
	if op.Lane|op.Channel == 0 {
		return lane, lane
	}
	return m.otherClocks(rank, op)
}

//go:noinline
func (m *model) otherClocks(rank int32, op *network.Op) (lane, port *network.Clocks) {
	return m.net.Clocks(rank, op.Lane), m.net.Clocks(rank, m.ports[op.Channel])
}

// Send queues a send no sooner than it can begin, which spares it a futile event for each send ahead of it.
func (m *model) Send(id network.OpID, op *network.Op) {
	q := &m.net.Queue
	clocks := m.net.Clocks(op.Src, network.HostLane)
	at := max(q.Now(), clocks.Lane, clocks.TX)
	switch {
	case !op.Usual():
		m.sendOtherwise(id, op)
		return
	case op.Src == m.lastSender:
		at = max(at, m.lastSend.Add(m.spacing))
	}
	m.lastSender, m.lastSend = op.Src, at
	if !q.Follow(at, sendBegins, int32(id)) {
		q.Push(sim.Event{At: at, Seq: q.NextSeq(), Kind: sendBegins, Ref: int32(id)})
	}
}

//go:noinline
func (m *model) sendOtherwise(id network.OpID, op *network.Op) {
	q := &m.net.Queue
	if op.Via == topology.FromSwitch {
		q.Schedule(q.Now(), switchSends, int32(id))
		return
	}
	lane, port := m.clocks(op.Src, op)
	q.Schedule(max(q.Now(), lane.Lane, port.TX), sendBegins, int32(id))
}

func (m *model) Compute(id network.OpID, op *network.Op) {
	m.net.Queue.Schedule(m.net.Free(op.Src, op.Lane), computeBegins, int32(id))
}

func (m *model) Handle(e *sim.Event) {
	switch e.Kind & kindMask {
	case messageArrives:
		m.arrive(e)
	case sendBegins:
		m.send(e)
	case computeBegins:
		m.compute(e)
	default:
		m.sendFromSwitch(e)
	}
}

func (m *model) compute(e *sim.Event) {
	n, id := m.net, network.OpID(e.Ref)
	op := n.Op(id)
	lane := &n.Clocks(op.Src, op.Lane).Lane
	r := resources{lane, lane}
	if *lane > e.At {
		m.waiting.wait(n, *e, op.Src, r)
		return
	}
	n.Work(id)
	m.waiting.leave(n, e, op.Src, r)
}

//go:noinline
func (m *model) send(e *sim.Event) {
	n, id, now := m.net, network.OpID(e.Ref), e.At
	op := n.Op(id)
	lane, port := m.clocks(op.Src, op)
	r := resources{&lane.Lane, &port.TX}
	if r.busy(now) {
		m.waiting.wait(n, *e, op.Src, r)
		return
	}
	c := &m.known[op.Size&1]
	if !c.fits(op) {
		m.price(c, id, op)
	}
	*r.lane, *r.port = n.Busy(op.Src, now, c.sender), now.Add(c.port)
	m.waiting.leave(n, e, op.Src, r)
	leaves := n.Busy(op.Src, now, c.overhead)
	arrives, kind := leaves.Add(c.latency).Add(n.Jitter(op.Src)), uint32(messageArrives)
	if op.Via == topology.ToSwitch {
		arrives, kind = arrives.Add(m.wire(c)), network.Arrives
	}
	n.Queue.Schedule(arrives, kind, int32(id))
	if n.Trace != nil {
		m.traceSend(id, op, c, r)
	}
	eager := op.Size <= m.params.EagerLimit
	if m.standsForOthers(e, op) {
		n.StartAlike(e, op, eager, arrives, kind)
	}
	if !eager {
		op.Rendezvous() // as in LogGOPSim, no acknowledgement travels back
	}
	n.Started(id)
	if eager {
		n.Sent(id)
	}
	if n.Trace != nil {
		n.Trace.Set(id, m.flight(id, n.Op(id), c, leaves, arrives))
	}
}

// standsForOthers reports whether the events that are like e would get the same times.
func (m *model) standsForOthers(e *sim.Event, op *network.Op) bool {
	return m.symmetric && op.Usual() && e.Kind&leading == 0
}

//go:noinline
func (m *model) arrive(e *sim.Event) {
	n, id, now := m.net, network.OpID(e.Ref), e.At
	op := n.Op(id)
	lane, port := m.clocks(op.Dst, op)
	r := resources{&lane.Lane, &port.RX}
	if r.busy(now) {
		m.waiting.wait(n, *e, op.Dst, r)
		return
	}
	known := &m.known[op.Size&1]
	c := &known.arrival
	if !m.uniform {
		c = &m.sent[id]
	} else if !known.fits(op) {
		m.price(known, id, op)
	}
	*r.lane, *r.port = n.Busy(op.Dst, now, c.receiver), now.Add(c.port)
	m.waiting.leave(n, e, op.Dst, r)
	if n.Trace != nil {
		m.traceArrival(id, op, c, r)
	}
	if m.standsForOthers(e, op) {
		n.ArriveAlike(e, op)
	}
	n.Arrived(id)
}
