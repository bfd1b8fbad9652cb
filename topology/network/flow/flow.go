package flow

import (
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// Spec starts the model. All its figures come from the topology.
type Spec struct{}

// Start implements network.Spec.
func (Spec) Start(n *network.Net) (network.Model, error) {
	m := &model{net: n, slow: n.SlowLinks(), routes: newRoutes(n.Topology)}
	m.traffic.init(&n.Queue, 2*n.Topology.Ranks()+8, n.Topology.Links(), n.Topology.Link)
	m.traffic.batches = n.Allows(network.BatchedRates)
	if len(m.slow) > 0 {
		m.slowLinks()
	}
	if network.Reroutes(n.Topology, n.Noise) {
		m.startRouter()
	}
	c := &n.Topology.Cluster
	m.overheads = c.Intra.Overhead > 0 || c.NIC.Overhead > 0
	return m, nil
}

// Physics implements network.Described.
func (Spec) Physics() network.Physics {
	return network.Physics{
		SharesLinks: true, OverheadOnLane: true, Carry: network.Carry,
		SecondsEach: 130e-9, SecondsBeyondCache: 850e-9, BytesEach: 1100, BytesForLink: 8,
		Price: func(t *topology.Topology, f topology.Flow, size sim.Bytes) network.Price {
			return network.Price{Alone: network.Carry(t.Path(f), size)}
		},
	}
}

// The kinds of event.
const (
	drainBegins = network.FirstModelEvent + iota
	flowAlarm
	sharedAlarm
	refillAlarm
	linksSlow
	outageStep
)

type model struct {
	net     *network.Net
	traffic traffic
	slow    []network.SlowLink // those yet to come
	routes  routes
	router  *router // nil if routes are fixed
	// overheads is unset if no send has any.
	overheads bool
	polled    int // the solver's steps at the last look for an interrupt
}

func (m *model) Compute(id network.OpID, _ *network.Op) { m.net.Work(id) }

// Settle implements network.Settler.
func (m *model) Settle() {
	const aWhile = 1 << 20 // steps
	if m.traffic.settled() {
		return
	}
	m.traffic.update()
	if m.traffic.batched {
		m.net.Take(network.BatchedRates)
	}
	if m.traffic.steps > m.polled+aWhile {
		m.polled = m.traffic.steps
		m.net.Poll()
	}
}

func (m *model) Send(id network.OpID, op *network.Op) {
	n := m.net
	begin := n.Queue.Now()
	if op.Via != topology.FromSwitch { // a switch has no processor to wait for
		lane := &n.Clocks(op.Src, op.Lane).Lane
		start, overhead := max(begin, *lane), sim.Time(0)
		if m.overheads && !n.Protocol(op).Overlapped {
			overhead = n.Topology.Overhead(op.Src, op.Dst)
		}
		begin = n.Busy(op.Src, start, overhead)
		*lane = begin
		if n.Trace != nil {
			m.traceOverhead(id, op, start.Add(overhead), begin)
		}
	}
	if begin > n.Queue.Now() || op.ReportsStart() {
		n.Queue.Schedule(begin, drainBegins, int32(id))
		return
	}
	m.drain(id, op)
}

func (m *model) Handle(e *sim.Event) {
	switch id := network.OpID(e.Ref); e.Kind {
	case drainBegins:
		m.drain(id, m.net.Op(id))
		m.net.Started(id)
	case flowAlarm:
		if m.traffic.flowEnds(e.Ref) {
			m.deliver(id)
		}
	case sharedAlarm:
		m.endBottlenecked(e.Ref)
	case refillAlarm:
		for _, ended := range m.traffic.refillEnds() {
			m.deliver(network.OpID(ended))
		}
	case linksSlow:
		m.slowLinks()
	case outageStep:
		m.stepOutage(e.Ref)
	}
}

func (m *model) endBottlenecked(at int32) {
	for ended, ok := m.traffic.bottleneckedEnds(at); ok; ended, ok = m.traffic.bottleneckedEnds(at) {
		m.deliver(network.OpID(ended))
	}
}

// drain begins to drain a message, or what is left of one that was stopped.
func (m *model) drain(id network.OpID, op *network.Op) {
	var route []topology.LinkID
	var path linkSpec
	var j *journey
	if m.router == nil {
		route, path = m.routes.find(m.net.Flow(op), &m.traffic)
	} else {
		j = m.proceed(id, op)
		if j.state == waiting {
			return
		}
		route, path = j.route, m.traffic.path(j.route)
	}
	wire, limit := op.Size, unlimited
	if !op.Plain() {
		transport := m.net.Transport(op).Over(path.latency)
		wire, limit = onWire(transport, op.Size)
		if op.Via != topology.Direct { // merged with others in a switch, it crosses links that it does not load
			whole := m.net.Topology.Path(m.net.Flow(op))
			limit, path.latency = min(limit, rate(whole.Bandwidth)), whole.Latency
		}
		path.latency = path.latency.Add(transport.Latency)
		if m.net.Protocol(op).Overlapped && op.Via != topology.FromSwitch {
			path.latency = path.latency.Add(m.net.Topology.Overhead(op.Src, op.Dst))
		}
	}
	left := work(wire)
	if j != nil {
		left = j.left
	}
	m.traffic.start(int32(id), route, left, path.bandwidth, limit)
	m.traffic.flows[id].delay = path.latency
}

func rate(r sim.Rate) float64 {
	if r == 0 {
		return unlimited
	}
	return float64(r)
}

// onWire returns the bytes that the links carry, and the limit on their rate.
func onWire(t network.Transport, payload sim.Bytes) (wire sim.Bytes, limit float64) {
	wire = t.Wire(payload)
	if wire == payload {
		return wire, rate(t.Limit)
	}
	return wire, rate(t.Limit) * (float64(wire) / float64(payload))
}

// deliver follows a message's last byte.
func (m *model) deliver(id network.OpID) {
	n := m.net
	if m.router != nil {
		m.leave(id, 0)
	}
	through := n.Queue.Now().Add(m.traffic.flows[id].delay)
	arrives := through.Add(n.Jitter(n.Op(id).Src))
	n.Queue.Schedule(arrives, network.Arrives, int32(id))
	if n.Trace != nil {
		m.traceDrain(id)
	}
	n.Sent(id)
	if n.Trace != nil {
		m.traceFlight(id, through, arrives)
	}
}

// slowLinks applies the slowdowns that are due, and waits for the next.
func (m *model) slowLinks() {
	q := &m.net.Queue
	m.routes.forget()
	for ; len(m.slow) > 0 && m.slow[0].From <= q.Now(); m.slow = m.slow[1:] {
		m.traffic.slow(m.slow[0].Link, m.slow[0].Factor)
	}
	if len(m.slow) > 0 && m.slow[0].From <= sim.EndOfTime {
		q.Schedule(m.slow[0].From, linksSlow, 0)
	}
}
