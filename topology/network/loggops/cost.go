package loggops

import (
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// A cost is what one message takes.
type cost struct {
	// size is that of every message with this cost and no protocol, or unknown if the cost
	// is one message's alone.
	size    sim.Bytes
	latency sim.Time // L
	sender  sim.Time // o + (s-1)O
	arrival
}

const unknown sim.Bytes = -1

// arrival is the part of a cost that the receiving end needs.
type arrival struct {
	overhead sim.Time // o
	port     sim.Time // g + (s-1)G
	receiver sim.Time // o + (s-1)max(O, G)
}

// prices keeps what would otherwise be worked out again for each message.
type prices struct {
	// known holds the last cost of an even size and of an odd one, as the pieces of a buffer have.
	known [2]cost
	// sent holds the costs of the messages in flight, unless the model is uniform.
	sent []arrival
	// rates holds the last two bandwidths as costs: a division is dear.
	rates [2]struct {
		bandwidth sim.Rate
		perByte   sim.PerByte
	}
}

// fits reports whether a cost is known to be a message's.
func (c *cost) fits(op *network.Op) bool { return op.Size == c.size && op.Protocol == 0 }

// price works out the cost of a message.
//
//go:noinline
func (m *model) price(c *cost, id network.OpID, op *network.Op) {
	p, bytes := &m.params, max(op.Size-1, 0)
	var path topology.Link
	if !m.uniform {
		path = m.net.Topology.Path(m.net.Flow(op))
	}
	c.latency = path.Latency
	if p.Latency != nil {
		c.latency = *p.Latency
	}
	if p.Overhead != nil {
		c.overhead = *p.Overhead
	} else {
		c.overhead = m.net.Topology.Overhead(op.Src, op.Dst)
	}
	perByte := p.GapPerByte
	if perByte == nil {
		perByte = m.perByte(path.Bandwidth)
	}
	wire := perByte.Time(bytes)
	if op.Protocol != 0 {
		t := m.net.Transport(op)
		wire, c.latency = max(perByte.Time(t.Wire(bytes)), t.Limit.Time(bytes)), c.latency.Add(t.Latency)
	}
	host := p.OverheadPerByte.Time(bytes)
	c.sender, c.port, c.receiver = c.overhead.Add(host), p.Gap.Add(wire), c.overhead.Add(max(host, wire))
	c.size = unknown
	if !m.uniform {
		for int(id) >= len(m.sent) {
			m.sent = sim.Extend(m.sent)
		}
		m.sent[id] = c.arrival
	} else if op.Protocol == 0 {
		c.size = op.Size
	}
}

func (p *prices) perByte(bandwidth sim.Rate) *sim.PerByte {
	r := &p.rates
	if r[0].bandwidth == bandwidth {
		return &r[0].perByte
	}
	if r[1].bandwidth != bandwidth {
		r[0] = r[1]
		r[1].bandwidth, r[1].perByte = bandwidth, bandwidth.PerByte()
	}
	return &r[1].perByte
}

// Physics implements network.Described.
func (p Params) Physics() network.Physics {
	carry := func(link topology.Link, bytes sim.Bytes) sim.Time {
		if p.Latency != nil {
			link.Latency = *p.Latency
		}
		if p.GapPerByte != nil {
			return link.Latency.Add(p.GapPerByte.Time(bytes))
		}
		return network.Carry(link, bytes)
	}
	each := 120e-9
	if p.uniform() {
		each = 50e-9
	}
	return network.Physics{
		OverheadOnLane: true, Queued: true, Carry: carry, SecondsEach: each, SecondsBeyondCache: 400e-9, BytesEach: 420,
		Price: func(t *topology.Topology, f topology.Flow, size sim.Bytes) network.Price {
			path := t.Path(f)
			alone := carry(path, max(size-1, 0))
			return network.Price{Alone: alone, Receiving: alone - carry(path, 0), Port: f.Channel}
		},
	}
}
