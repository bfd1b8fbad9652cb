package flow

import (
	"simrun/sim"
	"simrun/topology/network"
)

// traceOverhead records a send's time on its lane, which without noise would
// have ended at quiet.
func (m *model) traceOverhead(id network.OpID, op *network.Op, quiet, end sim.Time) {
	t, rank := m.net.Trace, op.Src
	lane := t.Lane(rank, op.Lane)
	mark := t.Extend(t.After(t.Of(id), lane), id, network.Overhead, rank, quiet)
	mark = t.Extend(mark, id, network.Disturbance, rank, end)
	t.Hold(lane, mark)
	t.Set(id, mark)
}

// traceDrain divides the drain that ends now: what it takes alone on healthy
// links, what slow and failed links add to that, and the rest, which is due to sharing.
func (m *model) traceDrain(id network.OpID) {
	n, t := m.net, m.net.Trace
	op, mark, now := n.Op(id), t.Of(id), n.Queue.Now()
	_, path := m.routes.find(n.Flow(op), &m.traffic)
	var waited sim.Time
	if m.router != nil {
		j := &m.router.journeys[id]
		path, waited = m.traffic.path(j.route), j.waited
	}
	wire, limit := onWire(n.Transport(op).Over(path.latency), op.Size)
	healthy := min(limit, rate(n.Topology.Path(n.Flow(op)).Bandwidth))
	slowed := min(healthy, path.bandwidth)
	began := mark.End
	mark = t.Extend(mark, id, network.Transfer, op.Src, min(now, began.Add(duration(work(wire), healthy))))
	mark = t.Extend(mark, id, network.Disturbance, op.Src, min(now, began.Add(duration(work(wire), slowed)).Add(waited)))
	t.Set(id, t.Extend(mark, id, network.Contention, op.Src, now))
}

func (m *model) traceFlight(id network.OpID, through, arrives sim.Time) {
	t, rank := m.net.Trace, m.net.Op(id).Src
	mark := t.Extend(t.Of(id), id, network.Latency, rank, through)
	t.Set(id, t.Extend(mark, id, network.Disturbance, rank, arrives))
}
