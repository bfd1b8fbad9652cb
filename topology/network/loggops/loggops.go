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

// Start implements network.Spec.
func (p Params) Start(n *network.Net) (network.Model, error) {
	m := &model{net: n, params: p, uniform: p.Latency != nil && p.Overhead != nil && p.GapPerByte != nil}
	m.last.size = -1
	m.jitters = n.Noise.MessageJitter > 0
	if !n.Interrupted() {
		overhead := min(n.Topology.Cluster.Intra.Overhead, n.Topology.Cluster.NIC.Overhead)
		if p.Overhead != nil {
			overhead = *p.Overhead
		}
		n.Shorten(m, sendBegins|simple, max(overhead, p.Gap))
	}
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
	jitters bool
	prices
	waiting waitingRooms
}

func (m *model) Send(id network.OpID) {
	n := m.net
	op := n.Op(id)
	if op.Via() == topology.FromSwitch {
		n.Queue.Schedule(n.Queue.Now(), switchSends, int32(id))
		return
	}
	at := max(n.Free(n.Lane(op.Src, op.Lane)), n.Clocks[n.TX(op.Src, op.Channel)])
	n.Queue.Schedule(at, sendBegins, int32(id))
}

func (m *model) Compute(id network.OpID) {
	op := m.net.Op(id)
	m.net.Queue.Schedule(m.net.Free(m.net.Lane(op.Src, op.Lane)), computeBegins, int32(id))
}

func (m *model) EndInstant() {}

func (m *model) Handle(e sim.Event) {
	switch e.Kind & kindMask {
	case sendBegins:
		m.send(e)
	case messageArrives:
		m.arrive(e)
	case computeBegins:
		m.compute(e)
	default:
		m.inSwitch(e)
	}
}

func (m *model) compute(e sim.Event) {
	n, id := m.net, network.OpID(e.Ref)
	op := n.Op(id)
	rank, lane := op.Src, n.Lane(op.Src, op.Lane)
	if n.Clocks[lane] > e.At {
		m.waiting.wait(n, e, rank, resources{lane, lane})
		return
	}
	n.Work(id)
	m.waiting.leave(n, e, rank, resources{lane, lane})
}

func (m *model) send(e sim.Event) {
	n, id, now := m.net, network.OpID(e.Ref), e.At
	op := n.Op(id)
	r := resources{n.Lane(op.Src, op.Lane), n.TX(op.Src, op.Channel)}
	lane, port := &n.Clocks[r.lane], &n.Clocks[r.port]
	if *lane > now || *port > now {
		m.waiting.wait(n, e, op.Src, r)
		return
	}
	c := m.cost(id, op)
	*lane, *port = n.Busy(op.Src, op.Lane, now, c.sender), now.Add(c.port)
	m.waiting.leave(n, e, op.Src, r)
	leaves := n.Busy(op.Src, op.Lane, now, c.overhead)
	arrives, kind := leaves.Add(c.latency).Add(n.Jitter(op.Src)), messageArrives|e.Kind&simple
	if op.Via() == topology.ToSwitch {
		arrives, kind = arrives.Add(m.wire(c)), switchReceives
	}
	n.Queue.Schedule(arrives, kind, e.Ref)
	if n.Trace != nil {
		m.tracedSend(id, op, c, r, leaves, arrives)
	} else {
		m.reportSend(id, op)
	}
}

func (m *model) reportSend(id network.OpID, op *network.Op) {
	eager := op.Size <= m.params.EagerLimit
	if !eager {
		op.AwaitMatch()
	}
	m.net.Started(id)
	if eager {
		m.net.Sent(id)
	}
}

func (m *model) arrive(e sim.Event) {
	n, id, now := m.net, network.OpID(e.Ref), e.At
	op := n.Op(id)
	r := resources{n.Lane(op.Dst, op.Lane), n.RX(op.Dst, op.Channel)}
	lane, port := &n.Clocks[r.lane], &n.Clocks[r.port]
	if *lane > now || *port > now {
		m.waiting.wait(n, e, op.Dst, r)
		return
	}
	c := m.arrivalCost(id, op)
	*lane, *port = n.Busy(op.Dst, op.Lane, now, c.receiver), now.Add(c.port)
	m.waiting.leave(n, e, op.Dst, r)
	if n.Trace != nil {
		m.traceArrival(id, op, c, r.lane, r.port)
	}
	n.Arrived(id)
}

// Matched ends a rendezvous. As in LogGOPSim, no acknowledgement travels back.
func (m *model) Matched(id network.OpID) {
	n := m.net
	op := n.Op(id)
	lane, port := n.Lane(op.Src, op.Lane), n.TX(op.Src, op.Channel)
	n.Clocks[lane], n.Clocks[port] = n.Free(lane), n.Free(port)
	if t := n.Trace; t != nil {
		t.Hold(lane, t.After(t.Of(id), lane))
		t.Hold(port, t.After(t.Of(id), port))
	}
	n.Sent(id)
}
