package loggops

import (
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// tracedSend is reportSend under an observer.
func (m *model) tracedSend(id network.OpID, op *network.Op, c *cost, r resources, leaves, arrives sim.Time) {
	t, now, lane, port := m.net.Trace, m.net.Queue.Now(), r.lane, r.port
	from := m.begin(id, lane, port)
	mark := t.Extend(from, id, network.Overhead, op.Src, now.Add(c.overhead))
	busy := t.Extend(mark, id, network.Overhead, op.Src, now.Add(c.sender))
	t.Hold(lane, t.Extend(busy, id, network.Disturbance, op.Src, m.net.Clocks[lane]))
	t.Hold(port, t.Extend(from, id, network.Transfer, op.Src, m.net.Clocks[port]))

	mark = t.Extend(mark, id, network.Disturbance, op.Src, leaves)
	mark = t.Extend(mark, id, network.Latency, op.Src, leaves.Add(c.latency))
	if op.Via() == topology.ToSwitch {
		mark = t.Extend(mark, id, network.Transfer, op.Src, mark.End.Add(m.wire(c)))
	}
	mark = t.Extend(mark, id, network.Disturbance, op.Src, arrives)
	m.reportSend(id, op)
	t.Set(id, mark)
}

func (m *model) traceArrival(id network.OpID, op *network.Op, c *arrival, lane, port int) {
	t, now := m.net.Trace, m.net.Queue.Now()
	from := m.begin(id, lane, port)
	busy := t.Extend(from, id, network.Overhead, op.Dst, now.Add(c.overhead))
	busy = t.Extend(busy, id, network.Transfer, op.Dst, now.Add(c.receiver))
	t.Hold(lane, t.Extend(busy, id, network.Disturbance, op.Dst, m.net.Clocks[lane]))
	t.Hold(port, t.Extend(from, id, network.Transfer, op.Dst, m.net.Clocks[port]))
}

// begin brings an operation's mark up to the present, through whatever it
// waited for.
func (m *model) begin(id network.OpID, lane, port int) network.Mark {
	t := m.net.Trace
	from := t.After(t.After(t.Of(id), lane), port)
	t.Set(id, from)
	return from
}
