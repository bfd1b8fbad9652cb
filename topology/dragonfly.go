package topology

import (
	"fmt"

	"simrun/sim"
)

// A Dragonfly has as many groups of routers as the machine needs. Each router is
// joined to all the others of its group, and each group to all the other groups.
// Routes are minimal: at most one local, one global and one more local link. Among
// the global links of two groups, a route takes the destination modulo their number.
type Dragonfly struct {
	// Those that are zero make it balanced, as Kim et al. define it (ISCA 2008): a router
	// has as much bandwidth to other groups as to its NICs, and twice that to its own
	// group. It has 16 NICs, or more if a machine so large needs them.
	NodesPerRouter, RoutersPerGroup int
	// GlobalLinks is the most that a router has. Each pair of groups gets an equal share.
	GlobalLinks int
	// Cables run side by side in each link between routers. Zero is 1.
	Cables int
	// Adaptive lets a message take the least loaded of the minimal routes, and of those
	// through one other group or, within a group, one other router.
	Adaptive bool
}

type dragonfly struct {
	perRouter, perGroup divisor
	// parallel is the number of cables between two groups.
	parallel divisor
	local    *clique
	first    LinkID
	groups   int32
	adaptive bool
}

// balanced fills in the router and the group for a machine.
func (d Dragonfly) balanced(nodes, nicsPerNode int) Dragonfly {
	const routerNICs, mostRouters = 16, 4096
	d.Cables = max(d.Cables, 1)
	links := func() int { return sim.CeilDiv(product(d.NodesPerRouter, nicsPerNode), d.Cables) }
	if d.NodesPerRouter < 1 {
		d.NodesPerRouter = max(1, routerNICs/nicsPerNode)
		for d.RoutersPerGroup < 1 && product(d.NodesPerRouter, 2*links(), product(2*links(), links())+1) < nodes {
			d.NodesPerRouter++
		}
	}
	if d.RoutersPerGroup < 1 {
		d.RoutersPerGroup = min(2*links(), mostRouters)
	}
	return d
}

// Lay implements Fabric.
func (d Dragonfly) Lay(s Site) (Wiring, error) {
	t, link := s.topology, s.Link
	d = d.balanced(t.nodes, t.Cluster.NIC.PerNode)
	link = link.scaled(float64(d.Cables))
	nics, routers := product(d.NodesPerRouter, t.Cluster.NIC.PerNode), product(d.RoutersPerGroup)
	groups := sim.CeilDiv(t.nodes, product(d.NodesPerRouter, routers))
	others := max(groups-1, 1)
	global, needed := d.GlobalLinks, sim.CeilDiv(others, routers)
	if global < 1 {
		global = max(sim.CeilDiv(nics, d.Cables), needed)
	}
	if global < needed {
		return nil, fmt.Errorf("a dragonfly of %d groups needs %d global links on each router, and has %d; raise them, or enlarge the groups", groups, needed, global)
	}
	w := &dragonfly{
		groups: int32(groups), adaptive: d.Adaptive, perRouter: newDivisor(nics), perGroup: newDivisor(routers),
		parallel: newDivisor(product(routers, global) / others), local: t.layClique("router", groups, routers, link),
	}
	w.first = t.addTier(tier{cables: product(pairs(groups), int(w.parallel.n)), link: link, ends: func(cable int32) (Vertex, Vertex) {
		pair, k := w.parallel.split(cable)
		i, j := endsOfPair(pair)
		return w.local.SwitchOf(w.gateway(i, j, k)), w.local.SwitchOf(w.gateway(j, i, k))
	}})
	return w, nil
}

// gateway returns the router of a group that holds its k-th cable to another. A
// group deals its cables out to its routers in turn, one other group after another.
func (d *dragonfly) gateway(group, other, k int32) int32 {
	if other > group {
		other--
	}
	return group*d.perGroup.n + d.perGroup.mod(other*d.parallel.n+k)
}

// cross appends the way from a router into another group, over the k-th cable modulo
// their number, and returns the router at which it arrives.
func (d *dragonfly) cross(route []LinkID, at, to, k int32) (_ []LinkID, entry int32) {
	from := d.perGroup.div(at)
	if from == to {
		return route, at
	}
	pair, way := pairOf(from, to)
	k = d.parallel.mod(k)
	route = d.local.Route(route, at, d.gateway(from, to, k), Flow{})
	return append(route, linkOf(d.first, pair*d.parallel.n+k, way)), d.gateway(to, from, k)
}

// minimal appends a minimal route from one router to another.
func (d *dragonfly) minimal(route []LinkID, at, to, k int32) []LinkID {
	route, at = d.cross(route, at, d.perGroup.div(to), k)
	return d.local.Route(route, at, to, Flow{})
}

func (d *dragonfly) Route(route []LinkID, a, b int32, _ Flow) []LinkID {
	return d.minimal(route, d.perRouter.div(a), d.perRouter.div(b), b)
}

func (d *dragonfly) adapts() bool { return d.adaptive }

func (d *dragonfly) alternative(route []LinkID, a, b, n int32) (_ []LinkID, routes int32) {
	at, to := d.perRouter.div(a), d.perRouter.div(b)
	group, goal := d.perGroup.div(at), d.perGroup.div(to)
	switch {
	case at == to:
		return route, 1
	case group == goal:
		if n > 0 {
			first := group * d.perGroup.n
			via := first + third(at-first, to-first, (b+n)%(d.perGroup.n-2))
			route, at = d.local.Route(route, at, via, Flow{}), via
		}
		routes = d.perGroup.n - 1
	default:
		if round := d.parallel.div(n); round > 0 {
			route, at = d.cross(route, at, third(group, goal, (b+round)%(d.groups-2)), b+n)
		}
		routes = int32(product(int(d.parallel.n), int(d.groups-1)))
	}
	return d.minimal(route, at, to, b+n), routes
}

// third returns the n-th number that is neither a nor b.
func third(a, b, n int32) int32 {
	for _, skipped := range [...]int32{min(a, b), max(a, b)} {
		if n >= skipped {
			n++
		}
	}
	return n
}

func (d *dragonfly) path(a, b int32) (path Link) {
	at, to := d.perRouter.div(a), d.perRouter.div(b)
	if group, goal := d.perGroup.div(at), d.perGroup.div(to); group != goal {
		k := d.parallel.mod(b)
		path, at = d.local.path(at, d.gateway(group, goal, k)).then(d.local.link), d.gateway(goal, group, k)
	}
	return path.then(d.local.path(at, to))
}

func (d *dragonfly) SwitchOf(nic int32) Vertex { return d.local.SwitchOf(d.perRouter.div(nic)) }
