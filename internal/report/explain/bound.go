package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"simrun/internal/report/timeline"
	"simrun/internal/scenario"
	"simrun/sim"
	"simrun/topology"
)

// A Bound is a time that the run cannot beat, however its work is ordered and
// without any noise.
type Bound struct {
	Name string
	Time sim.Time
	// Why is the reason, for people.
	Why string
}

func (t *tally) bounds(p *scenario.Point, links []LinkUse) []Bound {
	lane, rank, work := t.lanes.busiest()
	all := []Bound{
		t.anyAlgorithm(p),
		{"busiest processor", work, fmt.Sprintf("the work of rank %d's %s", rank, timeline.LaneName(uint8(lane)))},
		{"longest message", t.longest, "its latency and transfer, alone on its route"},
	}
	if t.wires.sharedLinks && len(links) > 0 {
		all = append(all, Bound{"busiest link", links[0].Busy, "the bytes on " + links[0].Name})
	}
	_, rank, receiving := t.ports.busiest()
	all = append(all, Bound{"busiest receiver", receiving, fmt.Sprintf("the bytes for rank %d", rank)})
	all = slices.DeleteFunc(all, func(b Bound) bool { return b.Time == 0 })
	slices.SortStableFunc(all, func(a, b Bound) int { return cmp.Compare(b.Time, a.Time) })
	return all
}

// mustMove returns the bytes that some one of several groups of ranks has to send
// or receive in a collective, whatever the algorithm. The largest group has k of
// the n ranks.
func mustMove(kind string, size sim.Bytes, n, k int, inSwitches bool) (bytes float64, known bool) {
	groups, piece := float64((n+k-1)/k), float64(size/sim.Bytes(n))
	switch kind {
	case "barrier":
		return 0, true
	case "broadcast", "reduce":
		return float64(size), true
	case "allgather", "reduce-scatter":
		return piece * float64(n-k), true
	case "alltoall":
		return piece * float64(k) * float64(n-k), true
	case "allreduce":
		if inSwitches {
			return float64(size), true
		}
		// Each byte passes between groups at least groups-1 times on its way into
		// the sum, and as often on its way back.
		return float64(size) * 2 * (groups - 1) / groups, true
	}
	return 0, false
}

// anyAlgorithm bounds a collective by what must pass the links of one GPU, and of
// one node or NVLink domain.
func (t *tally) anyAlgorithm(p *scenario.Point) (best Bound) {
	kind, _, _ := strings.Cut(p.Workload.Name, " ")
	if !p.Workload.Repeatable || p.Ranks == 1 || t.wires.carry == nil || t.inSwitches && !t.wires.sharedLinks {
		return best
	}
	consider := func(k int, edge topology.Link, through string) {
		bytes, known := mustMove(kind, p.Workload.Size, p.Ranks, k, t.inSwitches)
		paid := sim.Bytes(bytes)
		if !t.wires.sharedLinks { // LogGOPS carries each message's first byte for free
			paid = max(0, paid-sim.Bytes(t.messages))
		}
		if least := t.wires.carry(edge, paid); known && least > best.Time {
			best = Bound{"any algorithm", least, fmt.Sprintf("%v through %s, and one latency", bytesCell(math.Floor(bytes)), through)}
		}
	}
	c, domain := &p.Topology.Cluster, p.Topology.DomainSize()
	// A message between domains crosses at least the links of two NICs.
	outside := topology.Link{Bandwidth: c.NIC.Bandwidth, Latency: 2 * c.NIC.Latency}
	var gpu topology.Link
	if p.Ranks > domain {
		gpu = topology.Link{Bandwidth: outside.Bandwidth * sim.Rate((c.NIC.PerNode+c.GPUsPerNode-1)/c.GPUsPerNode), Latency: outside.Latency}
	}
	if inside := p.Topology.Path(topology.Flow{Dst: 1}).Latency; domain > 1 {
		if gpu.Bandwidth == 0 || inside < gpu.Latency {
			gpu.Latency = inside
		}
		gpu.Bandwidth += c.Intra.Bandwidth
	}
	if t.inSwitches { // a switch may answer before the last byte has crossed a route
		gpu.Latency, outside.Latency = 0, 0
	}
	consider(1, gpu, "one GPU's links")
	if p.Ranks > domain && t.wires.sharedLinks {
		outside.Bandwidth *= sim.Rate(c.NIC.PerNode * domain / c.GPUsPerNode)
		consider(domain, outside, "one node's NICs")
	}
	return best
}
