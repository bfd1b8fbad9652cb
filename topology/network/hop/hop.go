// Package hop is the NIC and router model of SST's communication patterns. A
// message passes its sender's NIC, each router on its route and its receiver's
// NIC, and waits wherever it finds one busy. What each costs is a measured curve
// over the message's size, or follows from the links.
package hop

import (
	"errors"

	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// Params are the model's costs. The zero value takes them all from the links.
type Params struct {
	// Intra holds between ranks that need no NIC, and Inter between the others.
	Intra, Inter Costs
}

// Costs are those of one network. Each rank has its own NIC state for each.
type Costs struct {
	// NIC is what the two ends pay together, and SenderShare the sender's part. If it
	// is nil, the sender pays the software overhead, and both ends are busy for as
	// long as the bytes take on the route's slowest link.
	NIC         Curve
	SenderShare float64
	// Gap is paid by a message that finds its sender's NIC busy.
	Gap sim.Time
	// Delay is the time to cross a router. If it is nil, the links' latencies count
	// instead.
	Delay Curve
	// Hold is how long a message keeps a router's two ports. If it is nil, it is NIC
	// or, without that, the time of the bytes on each port's link.
	Hold Curve
}

// Start implements network.Spec.
func (p Params) Start(n *network.Net) (network.Model, error) {
	m := &model{net: n, sides: [2]Costs{p.Intra, p.Inter}}
	for i := range m.sides {
		c := &m.sides[i]
		if c.Hold == nil {
			c.Hold = c.NIC
		}
		if err := c.check(); err != nil {
			return nil, err
		}
	}
	nics, links := len(m.sides)*n.Topology.Ranks(), n.Topology.Links()
	m.nics, m.ports = sim.Flat[nic](nics, nics), sim.Flat[ports](links, links)
	return m, nil
}

// Physics implements network.Described.
func (p Params) Physics() network.Physics {
	physics := network.Physics{Price: p.price, SecondsEach: 300e-9, SecondsBeyondCache: 500e-9, BytesEach: 500, BytesForLink: 24}
	// Measured curves owe nothing to the links.
	if p.Intra.NIC == nil && p.Inter.NIC == nil && p.Intra.Delay == nil && p.Inter.Delay == nil {
		physics.Carry = network.Carry
	}
	return physics
}

func (p Params) price(t *topology.Topology, f topology.Flow, size sim.Bytes) (price network.Price) {
	costs, route := &p.Intra, t.Path(f)
	if !t.Local(f.Src, f.Dst) {
		costs, price.Port = &p.Inter, 1
	}
	price.Alone = route.Bandwidth.LeastTime(float64(size))
	price.Receiving = price.Alone
	if costs.NIC != nil {
		price.Alone = costs.NIC.At(size)
		price.Receiving = max(0, price.Alone-price.Alone.Scale(costs.SenderShare))
	}
	if costs.Delay == nil {
		price.Alone = price.Alone.Add(route.Latency)
	}
	return price
}

func (c *Costs) check() error {
	if !(c.SenderShare >= 0 && c.SenderShare <= 1) {
		return errors.New("the sender's share must lie between 0 and 1")
	}
	for _, curve := range []Curve{c.NIC, c.Delay, c.Hold} {
		if err := curve.Check(); curve != nil && err != nil {
			return err
		}
	}
	return nil
}

// The kinds of event.
const (
	leavesNIC = network.FirstModelEvent + iota
	sendEnds
	reachesRouter
	// portFrees is the turn of the first message that waits at an input port.
	portFrees
	reachesNIC
	delivered
)

type model struct {
	net      *network.Net
	sides    [2]Costs
	nics     []nic     // by rank and side
	ports    []ports   // by link
	messages []message // by operation
	routes   []topology.LinkID
	scratch  []topology.LinkID
	marks    []marks // by operation, if there is a trace
}

type nic struct{ sendFree, receiveFree sim.Time }

// A message is what an operation needs on its way. Its route is a stretch of
// model.routes, which the next operation in its place inherits.
type message struct {
	wire sim.Bytes
	// tail is how long the sender stays busy after the message has begun to leave.
	tail, receive sim.Time
	delay, hold   sim.Time
	// latency is what comes on top of the links and routers of the route.
	latency     sim.Time
	first, room int
	// at is the link that the message is on, and last the final one, from first.
	at, last int32
	behind   network.OpID // in the line at an input port
	side     uint8
}

func (m *model) Compute(id network.OpID, _ *network.Op) { m.net.Work(id) }

func (m *model) Handle(e *sim.Event) {
	switch id := network.OpID(e.Ref); e.Kind {
	case leavesNIC:
		m.leave(id)
	case sendEnds:
		m.reportSent(id)
	case reachesRouter:
		m.reachRouter(id)
	case portFrees:
		m.admit(&m.ports[e.Ref])
	case reachesNIC:
		m.receive(id)
	case delivered:
		m.publish(id)
		m.net.Arrived(id)
	}
}
