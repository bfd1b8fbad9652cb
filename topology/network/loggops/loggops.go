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
	last    cost
	waiting waitingRooms
}

// A cost is what one message takes.
type cost struct {
	size     sim.Bytes
	overhead sim.Time // o
	latency  sim.Time // L
	sender   sim.Time // o + (s-1)O
	port     sim.Time // g + (s-1)G
	receiver sim.Time // o + (s-1)max(O, G)
}

// cost returns a message's cost, which holds until the next call.
func (m *model) cost(op *network.Op) *cost {
	if op.Size != m.last.size || !op.Plain() {
		m.price(op)
	}
	return &m.last
}

func (m *model) price(op *network.Op) {
	p, c := &m.params, &m.last
	size, bytes := op.Size, max(op.Size-1, 0)
	var transport network.Transport
	if !op.Plain() {
		transport = m.net.Transport(op)
	}
	var path topology.Link
	if !m.uniform {
		path = m.net.Topology.Path(op.Flow())
		c.overhead = m.net.Topology.Overhead(op.Src, op.Dst)
	}
	if !m.uniform || !op.Plain() {
		size = -1 // the cost is this pair's alone
	}
	if p.Latency != nil {
		path.Latency = *p.Latency
	}
	if p.Overhead != nil {
		c.overhead = *p.Overhead
	}
	var wire sim.Time
	if p.GapPerByte != nil {
		wire = p.GapPerByte.Time(transport.Wire(bytes))
	} else {
		wire = path.Bandwidth.Time(transport.Wire(bytes))
	}
	wire = max(wire, transport.Limit.Time(bytes))
	host := p.OverheadPerByte.Time(bytes)
	c.size, c.latency = size, path.Latency.Add(transport.Latency)
	c.sender, c.port, c.receiver = c.overhead.Add(host), p.Gap.Add(wire), c.overhead.Add(max(host, wire))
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
	n, id := m.net, network.OpID(e.Ref)
	op := n.Op(id)
	kind := e.Kind & kindMask
	rank := op.Src
	var port int
	switch kind {
	case sendBegins:
		port = n.TX(rank, op.Channel)
	case messageArrives:
		rank = op.Dst
		port = n.RX(rank, op.Channel)
	case computeBegins:
		port = n.Lane(rank, op.Lane)
	default:
		m.inSwitch(kind, id, op)
		return
	}
	lane := n.Lane(rank, op.Lane)
	if free := max(n.Clocks[lane], n.Clocks[port]); free > e.At {
		m.waiting.wait(n, e, rank, resources{lane, port}, free)
		return
	}
	switch kind {
	case sendBegins:
		m.send(id, op, e.At, lane, port)
	case messageArrives:
		m.arrive(id, op, e.At, lane, port)
	default:
		n.Work(id)
	}
	if e.Kind&leading != 0 {
		m.waiting.admitNext(n, e, rank, resources{lane, port})
	}
}

func (m *model) send(id network.OpID, op *network.Op, now sim.Time, lane, port int) {
	n, c := m.net, m.cost(op)
	n.Clocks[lane] = n.Busy(op.Src, op.Lane, now, c.sender)
	n.Clocks[port] = now.Add(c.port)
	leaves := n.Busy(op.Src, op.Lane, now, c.overhead)
	arrives, kind := leaves.Add(c.latency).Add(n.Jitter(op.Src)), uint32(messageArrives)
	if op.Via() == topology.ToSwitch {
		kind = switchReceives
	}
	n.Queue.Schedule(arrives, kind, int32(id))

	var arrival network.Mark
	if n.Trace != nil {
		arrival = m.traceSend(id, op, c, lane, port, leaves, arrives)
	}
	eager := op.Size <= m.params.EagerLimit
	if !eager {
		op.AwaitMatch()
	}
	n.Started(id)
	if eager {
		n.Sent(id)
	}
	if n.Trace != nil {
		n.Trace.Set(id, arrival)
	}
}

func (m *model) arrive(id network.OpID, op *network.Op, now sim.Time, lane, port int) {
	n, c := m.net, m.cost(op)
	n.Clocks[lane] = n.Busy(op.Dst, op.Lane, now, c.receiver)
	n.Clocks[port] = now.Add(c.port)
	if n.Trace != nil {
		m.traceArrival(id, op, c, lane, port)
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
