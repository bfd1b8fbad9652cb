package topology

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"simrun/sim"
)

// faults is what a topology knows of its failed cables.
type faults struct {
	// dead holds forward links, in order. thinned holds what is left of each bundle
	// that has lost only some of its cables.
	dead    []LinkID
	thinned map[LinkID]Link
	// graph is built when a route first needs it, since a sweep holds many topologies.
	graph func() *graph
}

// maxFaultyLinks bounds the machines that are searched for detours.
const maxFaultyLinks = 1 << 22

// Without returns a machine that is whole but for the named cables. A GPU that has
// lost its NIC borrows the next one of its node. Any other route that would cross a
// failed cable takes a shortest way round, through other GPUs only if it must. It is an error if two ranks are left with no way between them.
func (t *Topology) Without(names []string) (*Topology, error) {
	if t.links > maxFaultyLinks {
		return nil, fmt.Errorf("links can fail on a machine of up to %d links, and this one has %d; use fewer nodes", maxFaultyLinks, t.links)
	}
	failed, err := t.findCables(names)
	if err != nil {
		return nil, err
	}
	distance := t.survivors(failed).distancesTo(t.GPU(0), true)
	for rank := range int32(t.ranks) {
		if distance[t.GPU(rank)] == unreached {
			return nil, fmt.Errorf("the failed links cut the machine in two: rank 0 cannot reach rank %d; leave a link between them whole", rank)
		}
	}
	f := &faults{thinned: map[LinkID]Link{}, graph: sync.OnceValue(func() *graph { return t.survivors(failed) })}
	lost := map[LinkID]int{}
	for _, c := range failed {
		id, width := c.link(), c.tier.width
		lost[id]++
		if lost[id] == width {
			f.dead = append(f.dead, id)
		} else {
			f.thinned[id] = c.tier.link.scaled(float64(width-lost[id]) / float64(width))
		}
	}
	broken := *t
	broken.faults = f
	return &broken, nil
}

// Intact returns the machine with no link failed.
func (t *Topology) Intact() *Topology {
	if t.faults == nil {
		return t
	}
	whole := *t
	whole.faults = nil
	return &whole
}

func (f *faults) isDead(id LinkID) bool {
	_, dead := slices.BinarySearch(f.dead, id&^backward)
	return dead
}

func (f *faults) breaks(route []LinkID) bool { return slices.ContainsFunc(route, f.isDead) }

// borrow returns the NICs that stand in for two that may have failed. Each GPU borrows
// one NIC for all its traffic, since several would be faster than its own. If the
// rails are not joined, both ends move to the next rail that works.
func (t *Topology) borrow(from, to int32) (int32, int32) {
	next := func(nic int32) int32 {
		node, local := t.nicsPerNode.split(nic)
		return node*t.nicsPerNode.n + t.nicsPerNode.mod(local+1)
	}
	for range t.nicsPerNode.n { // with all of them dead, it ends where it began
		fromDead, toDead := t.faults.isDead(t.NICLink(int(from))), t.faults.isDead(t.NICLink(int(to)))
		if fromDead || toDead && t.railOnly {
			from = next(from)
		}
		if toDead || fromDead && t.railOnly {
			to = next(to)
		}
	}
	return from, to
}

// detour appends a shortest route. A hash picks among equals, to spread the load.
func (f *faults) detour(route []LinkID, flow Flow, relayed bool) []LinkID {
	g, start := f.graph(), len(route)
	distance := g.cachedDistancesTo(flow.Dst, relayed)
	if distance[flow.Src] == unreached {
		return f.detour(route, flow, true)
	}
	for at := flow.Src; at != flow.Dst; {
		var best edge
		var bestDraw uint64
		for _, e := range g.edges[at] {
			if distance[e.to] == distance[at]-1 && g.passes(e.to, flow.Dst, relayed) {
				if draw := sim.Hash(flow.hash(), uint64(e.link)<<32|uint64(e.to)); draw >= bestDraw {
					best, bestDraw = e, draw
				}
			}
		}
		at = best.to
		if !slices.Contains(route[start:], best.link) { // a bundle may come up twice
			route = append(route, best.link)
		}
	}
	return route
}

// A graph is the GPUs, numbered as such, and then the switches.
type graph struct {
	gpus  int32
	edges [][]edge
	// recent has a slot for some destinations, which bounds its memory.
	recent []atomic.Pointer[distances]
}

type edge struct {
	to   int32
	link LinkID
}

type distances struct {
	to      int32
	relayed bool
	hops    []int32
}

const unreached = -1

func (t *Topology) survivors(failed []cable) *graph {
	g := &graph{gpus: int32(t.gpus()), edges: make([][]edge, t.gpus())}
	switches := map[Vertex]int32{}
	vertex := func(p Vertex) int32 {
		if p.Kind == gpuKind {
			return p.Number
		}
		v, ok := switches[p]
		if !ok {
			v = int32(len(g.edges))
			switches[p], g.edges = v, append(g.edges, nil)
		}
		return v
	}
	join := func(from, to Vertex, link LinkID) {
		a, b := vertex(from), vertex(to)
		g.edges[a], g.edges[b] = append(g.edges[a], edge{b, link}), append(g.edges[b], edge{a, link + backward})
	}
	for c := range t.cables {
		if len(failed) > 0 && c == failed[0] { // both are in order
			failed = failed[1:]
			continue
		}
		switch from, to := c.tier.ends(c.number); {
		case from.Kind != nicKind:
			join(from, to, c.link())
		case t.Cluster.Intra.Kind == PCIe:
			join(t.inside.SwitchOf(t.owner(from.Number)), to, c.link())
		default:
			first := t.owner(from.Number)
			for gpu := first; gpu == first || t.nicOf(gpu, 0) == from.Number; gpu++ {
				join(Vertex{gpuKind, gpu}, to, c.link())
			}
		}
	}
	const cachedHops = 1 << 24
	g.recent = make([]atomic.Pointer[distances], max(1, min(2*t.ranks, cachedHops/len(g.edges)))|1)
	return g
}

// passes reports whether a route to a GPU may lead through a vertex.
func (g *graph) passes(vertex, gpu int32, relayed bool) bool {
	return relayed || vertex >= g.gpus || vertex == gpu
}

func (g *graph) cachedDistancesTo(gpu int32, relayed bool) []int32 {
	place := int(gpu)
	if relayed {
		place += len(g.recent) / 2
	}
	slot := &g.recent[place%len(g.recent)]
	d := slot.Load()
	if d == nil || d.to != gpu || d.relayed != relayed {
		d = &distances{gpu, relayed, g.distancesTo(gpu, relayed)}
		slot.Store(d)
	}
	return d.hops
}

func (g *graph) distancesTo(gpu int32, relayed bool) []int32 {
	hops := slices.Repeat([]int32{unreached}, len(g.edges))
	hops[gpu] = 0
	queue := append(make([]int32, 0, len(hops)), gpu)
	for i := 0; i < len(queue); i++ {
		if !g.passes(queue[i], gpu, relayed) {
			continue
		}
		for _, e := range g.edges[queue[i]] {
			if hops[e.to] == unreached {
				hops[e.to], queue = hops[queue[i]]+1, append(queue, e.to)
			}
		}
	}
	return hops
}
