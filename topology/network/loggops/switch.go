package loggops

import (
	"simrun/sim"
	"simrun/topology/network"
)

// A switch that reduces or multicasts has a port for each rank and no processor
// to wait for, so its end of a message occupies nothing. It has a contribution
// when the last byte is in.
const switchSends = computeBegins + 1

func (m *model) sendFromSwitch(e *sim.Event) {
	n, id := m.net, network.OpID(e.Ref)
	op := n.Op(id)
	rank := op.Src
	var c cost
	m.price(&c, id, op)
	through := n.Queue.Now().Add(c.latency)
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
