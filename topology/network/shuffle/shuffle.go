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
	messageArrives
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

func (m *model) Send(id network.OpID) {
	op := m.net.Op(id)
	m.net.Queue.Schedule(m.net.Free(m.net.Lane(op.Src, op.Lane)), sendBegins, int32(id))
}

func (m *model) Compute(id network.OpID) { m.net.Work(id) }
func (m *model) Matched(id network.OpID) { m.later(sendEnds, id) }
func (m *model) EndInstant()             {}

func (m *model) Handle(e sim.Event) {
	id := network.OpID(e.Ref)
	switch e.Kind {
	case sendBegins:
		m.later(messageArrives, id)
		if m.random.IntN(2) == 0 {
			m.net.Op(id).AwaitMatch()
		} else {
			m.later(sendEnds, id)
		}
		m.net.Started(id)
	case sendEnds:
		m.net.Sent(id)
	case messageArrives:
		m.net.Arrived(id)
	}
}
