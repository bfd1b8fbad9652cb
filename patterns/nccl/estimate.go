package nccl

import (
	"math"
	"math/bits"

	"simrun/topology"
	"simrun/topology/network"
)

// TimedCalls is how many calls nccl-tests times in a row by default.
const TimedCalls = 20

// Estimate is a closed form for the seconds that each of TimedCalls calls in a row takes
// at some costs. It knows nothing of the fabric or of noise. Its use is to guide a
// fit, and no result comes from it.
func (p *Plan) Estimate(c *Costs) float64 {
	r := p.price(c)
	e := estimate{
		Plan: p, size: float64(p.message),
		local:  newRoute(p.Near, r.protocol.Local, p.cluster.Intra.Overhead.Seconds(), r.intra),
		remote: newRoute(p.Far, r.protocol.Remote, p.cluster.NIC.Overhead.Seconds(), r.network),
	}
	if r.protocol.Overlapped {
		e.local.latency, e.local.overhead = e.local.latency+e.local.overhead, 0
		e.remote.latency, e.remote.overhead = e.remote.latency+e.remote.overhead, 0
	}
	var transfers float64
	switch {
	case p.Algorithm == Direct:
		transfers = e.direct(r, c)
	case p.Algorithm == Tree:
		transfers = e.tree()
	case p.Algorithm == PAT:
		transfers = e.pat()
	case p.Algorithm == CollNetChain:
		transfers = e.tree()
	case p.Algorithm != Ring:
		transfers = e.nvls()
	case p.operation.Rooted():
		transfers = e.chain()
	default:
		transfers = e.ring()
	}
	return max(r.floor.Seconds(), r.base.Add(r.ends).Seconds()+transfers)
}

type estimate struct {
	*Plan
	size          float64 // of a message
	local, remote route
}

// A route has its times in seconds, and its rates in bytes a second.
type route struct{ overhead, latency, capacity, limit float64 }

func newRoute(path topology.Link, t network.Transport, overhead, capacity float64) route {
	r := route{overhead, path.Latency.Add(t.Latency).Seconds(), capacity, float64(t.Over(path.Latency).Limit)}
	if r.limit == 0 {
		r.limit = math.Inf(1)
	}
	if r.capacity == 0 { // there is no such route
		r.capacity = math.Inf(1)
	}
	return r
}

// busy is how long a message holds its connection, while so many share the link.
func (r *route) busy(size, sharers float64) float64 {
	return max(r.overhead+size/min(r.limit, r.capacity), size*sharers/r.capacity)
}

func (r *route) hop(size, sharers float64) float64 { return r.latency + r.busy(size, sharers) }

// ringSharers is how many rings leave a GPU by one link for another of its node.
func (e *estimate) ringSharers() float64 {
	if e.Domains == 1 {
		return e.onOneLink(float64(e.ways))
	}
	return e.onOneLink(float64(e.ways*(e.PerDomain-1)) / float64(e.PerDomain))
}

// onOneLink returns how many of the messages that leave a GPU take the same link.
func (e *estimate) onOneLink(messages float64) float64 {
	if e.Mesh && e.PerDomain > 1 {
		return math.Ceil(messages / float64(e.PerDomain-1))
	}
	return messages
}

func (e *estimate) ringPeriod() float64 {
	period := e.local.busy(e.size, e.ringSharers())
	if e.Domains > 1 {
		period = max(period, e.remote.busy(e.size, 1))
	}
	return period
}

// ring takes as long as a block's way round, or as the busiest connection.
func (e *estimate) ring() float64 {
	steps := float64(e.operation.steps(e.Ranks) * e.chunks)
	if e.filled > 0 { // calls overlap, and save one lap in every filled/2 of them
		steps = min(steps, product(e.Ranks, 2-1/float64((e.filled+1)/2)))
	}
	local := e.local.hop(e.size, e.ringSharers())
	if e.Domains == 1 {
		return product(steps, local)
	}
	mean := (product(e.PerDomain-1, local) + e.remote.hop(e.size, 1)) / float64(e.PerDomain)
	if e.filled > 0 {
		return product(steps, mean)
	}
	return max(product(steps, mean), product(steps, e.ringPeriod())+e.remote.latency)
}

// chain overlaps one call with the next, unless its channels cross a node in
// different orders, so that each GPU is last in one of them. The first call has to
// go the whole way.
func (e *estimate) chain() float64 {
	node := product(e.PerDomain-1, e.local.hop(e.size, e.ringSharers()))
	if e.Domains > 1 {
		node += e.remote.hop(e.size, 1)
	}
	t := product(e.chunks, e.ringPeriod()) + product(e.Domains, node)/TimedCalls
	if e.Domains > 1 && e.ways > 1 {
		t += node
	}
	return t
}

// pipeline takes as long as the first chunk's way, and then a period for each other.
func (e *estimate) pipeline(first, period, perNIC float64) float64 {
	if e.Domains > 1 {
		sharers, hops := perNIC*e.treeSharers(), 2*e.levels()
		if e.Algorithm.collNet() {
			sharers, hops = perNIC, 2
		}
		first += product(hops, e.remote.hop(e.size, sharers/2))
		period = max(period, e.remote.busy(e.size, sharers))
	}
	return first + product(e.chunks-1, period)
}

func (e *estimate) tree() float64 {
	if e.PerDomain == 1 {
		return e.pipeline(0, 0, 1)
	}
	strands := float64(e.strands)
	first := product(2*(e.PerDomain-1), e.local.hop(e.size, e.onOneLink(strands)))
	sharers := strands * float64(min(e.PerDomain-1, 2)) // a chain's GPU sends up and down
	if e.ways > 1 {                                     // and is at an end of some chains
		sharers = 2 * strands * float64(e.PerDomain-1) / float64(e.PerDomain)
	}
	return e.pipeline(first, e.local.busy(e.size, e.onOneLink(sharers)), 1)
}

// nvls sends whole chunks and shares of them to and from the switch.
func (e *estimate) nvls() float64 {
	strands, members := float64(e.strands), float64(e.heads())
	e.local.latency -= e.Near.Latency.Seconds() / 2
	first := e.local.hop(e.size*members, strands) + e.local.hop(e.size, strands)
	period := e.local.busy(e.size*members, strands)
	if e.operation == Allreduce {
		first, period = product(2, first), e.local.busy(e.size*(members+1), strands)
	}
	return e.pipeline(first, period, 1)
}

func (e *estimate) pat() float64 {
	r := &e.local
	if e.Domains > 1 {
		r = &e.remote
	}
	rounds := bits.Len(uint(e.Ranks - 1))
	return product(rounds, r.hop(e.size*float64(e.Ranks-1)/float64(rounds), 1))
}

func (e *estimate) direct(r price, c *Costs) float64 {
	near, far := float64(e.PerDomain-1), float64(e.Ranks-e.PerDomain)
	if e.operation == SendRecv {
		near, far = min(near, 1), min(far, 1)
	}
	size, ways := e.size/float64(e.ways), float64(e.ways)
	t := max(e.local.hop(size, ways*e.onOneLink(near)), e.local.hop(size, 1)+product(ways*near-1, e.local.overhead))
	switch {
	case e.operation == Alltoall && far == 0:
		waves := float64(e.waves())
		return max(t, product(waves, e.local.hop(size, e.onOneLink(near/waves))))
	case e.operation == Alltoall:
		var all float64
		for wave := range e.waves() {
			remote := newRoute(e.Far, e.paceWave(r, c, wave).Remote, e.remote.overhead, r.network)
			all += remote.hop(size, e.onNIC(wave)) + product(e.onNIC(wave), remote.overhead)
		}
		return max(t, all)
	case far > 0 && e.operation == SendRecv:
		return max(t, e.remote.hop(size, far))
	case far > 0 && e.operation == Scatter && r.protocol.PXN:
		return max(t, e.remote.busy(size, far/float64(e.Rails)), e.local.busy(size, ways*(near+far)))
	case far > 0: // data goes one way, so calls overlap the latency
		return max(t, e.remote.busy(size, far))
	}
	return t
}
