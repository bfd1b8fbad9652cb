package loggops

import (
	"simrun/sim"
	"simrun/topology/network"
)

// A switch that reduces or multicasts has a port for each rank and no processor
// to wait for, so its end of a message is free. The bytes are paid for once, by
// the rank that receives the result.
const (
	switchSends = computeBegins + 1 + iota
	switchReceives
)

func (m *model) inSwitch(e sim.Event) {
	n, id := m.net, network.OpID(e.Ref)
	op := n.Op(id)
	if e.Kind == switchReceives {
		n.Arrived(id)
		return
	}
	rank := op.Src
	through := n.Queue.Now().Add(m.cost(id, op).latency)
	arrives := through.Add(n.Jitter(rank))
	n.Queue.Schedule(arrives, messageArrives, int32(id))
	n.Started(id)
	n.Sent(id)
	if t := n.Trace; t != nil {
		mark := t.Extend(t.Of(id), id, network.Latency, rank, through)
		t.Set(id, t.Extend(mark, id, network.Disturbance, rank, arrives))
	}
}
