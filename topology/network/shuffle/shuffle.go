// Package shuffle is a network model for testing patterns. It delivers messages
// in a random order and completes sends late, some only once they are matched,
// so a pattern that runs on it relies on nothing but the contract.
package shuffle

import (
	"simrun/sim"
	"simrun/topology/network"
)

// Spec starts the model. The simulation's seed picks the order.
type Spec struct{}

// Start implements network.Spec.
func (Spec) Start(n *network.Net) (network.Model, error) {
	return &model{n, n.Seed.For("shuffle").Stream(0)}, nil
}

const (
	sendBegins = network.FirstModelEvent + iota
	sendEnds
)

type model struct {
	net    *network.Net
	random sim.Stream
}

// later queues an event after a delay that spans many orders of magnitude, so
// that one message can be overtaken by whole rounds of others.
func (m *model) later(kind uint32, id network.OpID) {
	delay := sim.Time(m.random.IntN(1 << m.random.IntN(20)))
	m.net.Queue.Schedule(m.net.Queue.Now().Add(delay), kind, int32(id))
}

func (m *model) Send(id network.OpID, op *network.Op) {
	m.net.Queue.Schedule(m.net.Free(op.Src, op.Lane), sendBegins, int32(id))
}

func (m *model) Compute(id network.OpID, _ *network.Op) { m.net.Work(id) }

func (m *model) Handle(e *sim.Event) {
	switch id := network.OpID(e.Ref); e.Kind {
	case sendBegins:
		m.later(network.Arrives, id)
		if m.random.IntN(2) == 0 {
			m.net.Op(id).Rendezvous()
		} else {
			m.later(sendEnds, id)
		}
		m.net.Started(id)
	case sendEnds:
		m.net.Sent(id)
	}
}
