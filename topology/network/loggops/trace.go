package loggops

import (
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// traceSend records what a send that begins now keeps busy.
func (m *model) traceSend(id network.OpID, op *network.Op, c *cost, r resources) {
	t, now := m.net.Trace, m.net.Queue.Now()
	lane, port := t.Lane(op.Src, op.Lane), t.TX(op.Src, m.ports[op.Channel])
	from := m.begin(id, lane, port)
	m.handedOver = t.Extend(from, id, network.Overhead, op.Src, now.Add(c.overhead))
	busy := t.Extend(m.handedOver, id, network.Overhead, op.Src, now.Add(c.sender))
	t.Hold(lane, t.Extend(busy, id, network.Disturbance, op.Src, *r.lane))
	t.Hold(port, t.Extend(from, id, network.Transfer, op.Src, *r.port))
}

// flight follows that send's message to its arrival.
func (m *model) flight(id network.OpID, op *network.Op, c *cost, leaves, arrives sim.Time) network.Mark {
	t := m.net.Trace
	mark := t.Extend(m.handedOver, id, network.Disturbance, op.Src, leaves)
	mark = t.Extend(mark, id, network.Latency, op.Src, leaves.Add(c.latency))
	if op.Via == topology.ToSwitch {
		mark = t.Extend(mark, id, network.Transfer, op.Src, mark.End.Add(m.wire(c)))
	}
	return t.Extend(mark, id, network.Disturbance, op.Src, arrives)
}

func (m *model) traceArrival(id network.OpID, op *network.Op, c *arrival, r resources) {
	t, now := m.net.Trace, m.net.Queue.Now()
	lane, port := t.Lane(op.Dst, op.Lane), t.RX(op.Dst, m.ports[op.Channel])
	from := m.begin(id, lane, port)
	busy := t.Extend(from, id, network.Overhead, op.Dst, now.Add(c.overhead))
	busy = t.Extend(busy, id, network.Transfer, op.Dst, now.Add(c.receiver))
	t.Hold(lane, t.Extend(busy, id, network.Disturbance, op.Dst, *r.lane))
	t.Hold(port, t.Extend(from, id, network.Transfer, op.Dst, *r.port))
}

// begin brings an operation's mark up to the present, through whatever it
// waited for.
func (m *model) begin(id network.OpID, lane, port int) network.Mark {
	t := m.net.Trace
	from := t.After(t.After(t.Of(id), lane), port)
	t.Set(id, from)
	return from
}
