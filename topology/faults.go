package topology

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"simrun/sim"
)

// Faults are a machine's failed cables.
type Faults struct {
	// dead holds forward links, in order. thinned holds what is left of each bundle
	// that has lost only some of its cables, and touched lists both.
	dead, touched []LinkID
	thinned       map[LinkID]Link
	// survivors is called when a route first needs the graph, since a sweep holds many topologies.
	survivors, graph func() *graph
}

// Dead returns the forward links that carry nothing, in order.
func (f *Faults) Dead() []LinkID { return f.dead }

// Touched returns those and the bundles that have lost some of their cables, in order.
func (f *Faults) Touched() []LinkID { return f.touched }

// maxFaultyLinks bounds the machines that are searched for detours.
const maxFaultyLinks = 1 << 22

// Fail finds the named cables.
func (t *Topology) Fail(names []string) (*Faults, error) {
	if t.links > maxFaultyLinks {
		return nil, fmt.Errorf("links can fail on a machine of up to %d links, and this one has %d; use fewer nodes", maxFaultyLinks, t.links)
	}
	failed, err := t.findCables(names)
	if err != nil {
		return nil, err
	}
	f := &Faults{thinned: map[LinkID]Link{}, survivors: func() *graph { return t.survivors(failed) }}
	f.graph = sync.OnceValue(f.survivors)
	lost := map[LinkID]int{}
	for _, c := range failed {
		id, width := c.link(), c.tier.width
		lost[id]++
		if lost[id] == 1 {
			f.touched = append(f.touched, id)
		}
		if lost[id] == width {
			f.dead = append(f.dead, id)
		} else {
			f.thinned[id] = c.tier.link.scaled(float64(width-lost[id]) / float64(width))
		}
	}
	return f, nil
}

// Survives returns an error if the faults leave two ranks with no way between them.
func (t *Topology) Survives(f *Faults) error {
	distance := f.survivors().distancesTo(t.GPU(0), true)
	for rank := range int32(t.ranks) {
		if distance[t.GPU(rank)] != unreached {
			continue
		}
		where := ""
		if !t.Packed() || t.Cluster.Hosts != nil {
			where = ", on " + t.NodeName(int(t.Node(rank)))
		}
		return fmt.Errorf("the failed links cut the machine in two: rank 0 cannot reach rank %d%s; leave a link between them whole", rank, where)
	}
	return nil
}

// With returns the machine with some of its cables failed. A GPU that has lost its NIC
// borrows the next one of its node. Any other route that would cross a failed cable takes a
// shortest way round, through other GPUs only if it must. If there is none, it stays as it is.
func (t *Topology) With(f *Faults) *Topology {
	changed := *t
	changed.faults = f
	return &changed
}

// Intact returns the machine with no link failed.
func (t *Topology) Intact() *Topology {
	if t.faults == nil {
		return t
	}
	return t.With(nil)
}

func (f *Faults) isDead(id LinkID) bool {
	_, dead := slices.BinarySearch(f.dead, id&^backward)
	return dead
}

func (f *Faults) breaks(route []LinkID) bool { return slices.ContainsFunc(route, f.isDead) }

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

// detour replaces the route from start on with a shortest one. A hash picks among equals, to spread the load.
func (f *Faults) detour(route []LinkID, start int, flow Flow, relayed bool) []LinkID {
	g := f.graph()
	distance := g.cachedDistancesTo(flow.Dst, relayed)
	if distance[flow.Src] == unreached {
		if relayed {
			return route
		}
		return f.detour(route, start, flow, true)
	}
	route = route[:start]
	salt := flow.hash()
	if relayed { // spread over several GPUs, flows would have more than the link that failed
		salt = 0
	}
	for at := flow.Src; at != flow.Dst; {
		var best edge
		var bestDraw uint64
		for _, e := range g.edges[at] {
			if distance[e.to] == distance[at]-1 && g.passes(e.to, flow.Dst, relayed) {
				if draw := sim.Hash(salt, uint64(e.link)<<32|uint64(e.to)); draw >= bestDraw {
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
