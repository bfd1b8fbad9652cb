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
	"simrun/topology/network/flow"
	"simrun/topology/network/loggops"
)

// A Bound is a time that the run cannot beat, however its work is ordered and
// without any noise.
type Bound struct {
	Name string
	Time sim.Time
	// Why is the reason, for people.
	Why string
}

// wires is what a model is sure to charge for a message.
type wires interface {
	// cost returns the least that a message takes on a route.
	cost(route topology.Link, size sim.Bytes) (latency, transfer sim.Time)
	// shared reports whether bytes queue on links, rather than at their receiver.
	shared() bool
}

// wiresOf returns nil for a model of which nothing is known.
func wiresOf(p *scenario.Point) wires {
	switch spec := p.Network.Spec.(type) {
	case flow.Spec:
		return flowWires{}
	case loggops.Params:
		return loggopsWires(spec)
	}
	return nil
}

type flowWires struct{}

func (flowWires) shared() bool { return true }

func (flowWires) cost(route topology.Link, size sim.Bytes) (latency, transfer sim.Time) {
	return route.Latency, drain(float64(size), float64(route.Bandwidth))
}

type loggopsWires loggops.Params

func (loggopsWires) shared() bool { return false }

func (w loggopsWires) cost(route topology.Link, size sim.Bytes) (latency, transfer sim.Time) {
	if latency = route.Latency; w.Latency != nil {
		latency = *w.Latency
	}
	if w.GapPerByte != nil {
		return latency, w.GapPerByte.Time(max(size-1, 0))
	}
	return latency, route.Bandwidth.Time(max(size-1, 0))
}

// drain rounds down, as a bound must. A rate of 0 is no limit.
func drain(bytes, rate float64) sim.Time {
	if rate == 0 {
		return 0
	}
	return sim.Picoseconds(math.Floor(bytes * float64(sim.Second) / rate))
}

func (t *tally) bounds(p *scenario.Point, links []LinkUse) []Bound {
	lane, rank, work := t.lanes.busiest()
	all := []Bound{
		t.anyAlgorithm(p),
		{"busiest processor", work, fmt.Sprintf("the work of rank %d's %s", rank, timeline.LaneName(uint8(lane)))},
		{"longest message", t.longest, "its latency and transfer, alone on its route"},
	}
	if t.wires != nil && t.wires.shared() && len(links) > 0 {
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
	if !p.Workload.Repeatable || p.Ranks == 1 || t.wires == nil || t.inSwitches && !t.wires.shared() {
		return best
	}
	consider := func(k int, edge topology.Link, through string) {
		bytes, known := mustMove(kind, p.Workload.Size, p.Ranks, k, t.inSwitches)
		if !t.wires.shared() { // LogGOPS carries each message's first byte for free
			bytes = max(0, bytes-float64(t.messages))
		}
		latency, transfer := t.wires.cost(edge, sim.Bytes(bytes))
		if known && latency.Add(transfer) > best.Time {
			best = Bound{"any algorithm", latency.Add(transfer), fmt.Sprintf("%v through %s, and one latency", bytesCell(math.Floor(bytes)), through)}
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
	if p.Ranks > domain && t.wires.shared() {
		outside.Bandwidth *= sim.Rate(c.NIC.PerNode * domain / c.GPUsPerNode)
		consider(domain, outside, "one node's NICs")
	}
	return best
}
