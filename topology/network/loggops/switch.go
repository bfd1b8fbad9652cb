package loggops

import (
	"simrun/sim"
	"simrun/topology/network"
)

// A switch that reduces or multicasts has a port for each rank and no processor
// to wait for, so its end of a message occupies nothing. It has a contribution
// when the last byte is in.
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

// wire returns how long a message's bytes take.
func (m *model) wire(c *cost) sim.Time { return c.port - m.params.Gap }
