package experiment

import (
	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
)

// A Bound is the least time in which some bytes pass through some links, with one latency.
type Bound struct {
	Time, Latency sim.Time
	Bytes         float64
	Through       string
}

// LeastTime bounds a collective of a given number of messages, whatever its algorithm, by what must
// pass the links of one GPU and of one NVLink domain. For other patterns it is zero.
func (p *Point) LeastTime(inSwitches bool, messages float64) (best Bound) {
	model := &p.Network.Physics
	if p.Workload.Collective == nil || p.Ranks == 1 || model.Carry == nil || inSwitches && !model.SharesLinks {
		return best
	}
	consider := func(ranks int, edge topology.Link, through string) {
		bytes := p.Workload.Collective.LeastBytes(p.Workload.Size, p.Ranks, ranks, inSwitches)
		paid := sim.Bytes(bytes)
		if !model.SharesLinks { // LogGOPS carries each message's first byte for free
			paid = max(0, paid-sim.Bytes(messages))
		}
		if least := model.Carry(edge, paid); least > best.Time {
			best = Bound{least, model.Carry(edge, 0), bytes, through}
		}
	}
	c, domain := &p.Topology.Cluster, p.Topology.DomainSize()
	// A message between domains crosses at least the links of two NICs.
	outside := topology.Link{Bandwidth: c.NIC.Bandwidth, Latency: 2 * c.NIC.Latency}
	var gpu topology.Link
	inDomain, inside := min(domain, p.Ranks), p.Topology.Intact().Path(topology.Flow{Dst: 1}).Latency
	if !p.Topology.Packed() {
		shape := patterns.ShapeOf(p.Topology, patterns.Range(0, 1, p.Ranks))
		inDomain, inside = shape.PerDomain, shape.Near.Latency
	}
	if p.Ranks > inDomain {
		gpu = topology.Link{Bandwidth: outside.Bandwidth * sim.Rate(sim.CeilDiv(c.NIC.PerNode, c.GPUsPerNode)), Latency: outside.Latency}
	}
	if domain > 1 {
		if gpu.Bandwidth == 0 || inside < gpu.Latency {
			gpu.Latency = inside
		}
		gpu.Bandwidth += c.Intra.Bandwidth
	}
	if inSwitches { // a switch may answer before the last byte has crossed a route
		gpu.Latency, outside.Latency = 0, 0
	}
	consider(1, gpu, "one GPU's links")
	if p.Ranks > inDomain && model.SharesLinks {
		outside.Bandwidth *= sim.Rate(c.NIC.PerNode * sim.CeilDiv(inDomain, c.GPUsPerNode))
		consider(inDomain, outside, "one node's NICs")
	}
	// Under any model, something has to cross from one domain to another.
	if least := model.Carry(outside, 0); p.Ranks > inDomain && least > best.Time {
		best = Bound{least, least, 0, "one node's NICs"}
	}
	return best
}
