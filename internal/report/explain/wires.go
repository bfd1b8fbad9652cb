package explain

import (
	"math"

	"simrun/internal/scenario"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network/flow"
	"simrun/topology/network/hop"
	"simrun/topology/network/loggops"
)

// wires is what a network model is sure to charge. The zero value promises nothing.
type wires struct {
	// sharedLinks says that no link carries more than its bandwidth, and
	// overheadOnLane that a message's overhead keeps a processor busy.
	sharedLinks, overheadOnLane bool
	// carry returns the least time in which bytes pass a link, in any messages.
	carry func(link topology.Link, bytes sim.Bytes) sim.Time
	// price is for a message from GPU to GPU.
	price func(f topology.Flow, size sim.Bytes) price
}

type price struct {
	// alone is the message's time with the network to itself.
	alone sim.Time
	// receiving is how long it keeps one port of its receiver from all others.
	receiving sim.Time
	port      uint8
}

// drain rounds down, as a bound must. A rate of 0 is no limit.
func drain(bytes float64, rate sim.Rate) sim.Time {
	if rate == 0 {
		return 0
	}
	return sim.Picoseconds(math.Floor(bytes * float64(sim.Second) / float64(rate)))
}

func carry(link topology.Link, bytes sim.Bytes) sim.Time {
	return link.Latency.Add(drain(float64(bytes), link.Bandwidth))
}

func wiresOf(p *scenario.Point) wires {
	switch spec := p.Network.Spec.(type) {
	case flow.Spec:
		return wires{sharedLinks: true, overheadOnLane: true, carry: carry, price: func(f topology.Flow, size sim.Bytes) price {
			return price{alone: carry(p.Topology.Path(f), size)}
		}}
	case loggops.Params:
		return loggopsWires(spec, p.Topology)
	case hop.Params:
		return hopWires(spec, p.Topology)
	}
	return wires{}
}

func loggopsWires(params loggops.Params, t *topology.Topology) wires {
	costs := func(route topology.Link, bytes sim.Bytes) (latency, transfer sim.Time) {
		latency, transfer = route.Latency, drain(float64(bytes), route.Bandwidth)
		if params.Latency != nil {
			latency = *params.Latency
		}
		if params.GapPerByte != nil {
			transfer = params.GapPerByte.Time(bytes)
		}
		return latency, transfer
	}
	return wires{
		overheadOnLane: true,
		carry: func(link topology.Link, bytes sim.Bytes) sim.Time {
			latency, transfer := costs(link, bytes)
			return latency.Add(transfer)
		},
		price: func(f topology.Flow, size sim.Bytes) price {
			latency, transfer := costs(t.Path(f), max(size-1, 0))
			return price{latency.Add(transfer), transfer, f.Channel}
		},
	}
}

func hopWires(params hop.Params, t *topology.Topology) wires {
	w := wires{price: func(f topology.Flow, size sim.Bytes) (p price) {
		costs, route := &params.Intra, t.Path(f)
		if !t.Local(f.Src, f.Dst) {
			costs, p.port = &params.Inter, 1
		}
		p.alone = drain(float64(size), route.Bandwidth)
		if p.receiving = p.alone; costs.NIC != nil {
			p.alone = costs.NIC.At(size)
			p.receiving = max(0, p.alone-p.alone.Scale(costs.SenderShare))
		}
		if costs.Delay == nil {
			p.alone = p.alone.Add(route.Latency)
		}
		return p
	}}
	// Measured curves owe nothing to the links.
	if params.Intra.NIC == nil && params.Inter.NIC == nil && params.Intra.Delay == nil && params.Inter.Delay == nil {
		w.carry = carry
	}
	return w
}
