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
}

type dragonfly struct {
	perRouter, perGroup divisor
	// parallel is the number of cables between two groups.
	parallel divisor
	local    *clique
	first    LinkID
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
		perRouter: newDivisor(nics), perGroup: newDivisor(routers),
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

// crossing returns the global link from router a to the group of a NIC, with the
// routers at its ends, or false if they are in one group.
func (d *dragonfly) crossing(a, nic int32) (link LinkID, exit, entry int32, ok bool) {
	from, to := d.perGroup.div(a), d.perGroup.div(d.perRouter.div(nic))
	if from == to {
		return 0, 0, 0, false
	}
	pair, way := pairOf(from, to)
	k := d.parallel.mod(nic)
	return linkOf(d.first, pair*d.parallel.n+k, way), d.gateway(from, to, k), d.gateway(to, from, k), true
}

func (d *dragonfly) Route(route []LinkID, a, b int32, f Flow) []LinkID {
	at := d.perRouter.div(a)
	if link, exit, entry, ok := d.crossing(at, b); ok {
		route, at = append(d.local.Route(route, at, exit, f), link), entry
	}
	return d.local.Route(route, at, d.perRouter.div(b), f)
}

func (d *dragonfly) path(a, b int32) (path Link) {
	at := d.perRouter.div(a)
	if _, exit, entry, ok := d.crossing(at, b); ok {
		path, at = d.local.path(at, exit).then(d.local.link), entry
	}
	return path.then(d.local.path(at, d.perRouter.div(b)))
}

func (d *dragonfly) SwitchOf(nic int32) Vertex { return d.local.SwitchOf(d.perRouter.div(nic)) }
