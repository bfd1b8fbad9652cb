package topology

import (
	"errors"
	"fmt"
)

// A Dragonfly has as many groups of routers as the machine needs. Each router is
// joined to all the others of its group, and each group to all the other groups.
// Routes are minimal: at most one local, one global and one more local link. Among
// the global links of two groups, a route takes the destination modulo their number.
type Dragonfly struct {
	NodesPerRouter, RoutersPerGroup int
	// GlobalLinks is the most that a router has. Each pair of groups gets an equal
	// share. If zero, it is a router's NICs, or more if the groups need them.
	GlobalLinks int
}

type dragonfly struct {
	perRouter, perGroup divisor
	// parallel is the number of cables between two groups.
	parallel divisor
	local    *clique
	first    LinkID
}

func (d Dragonfly) lay(t *Topology, link Link) (wiring, error) {
	if d.NodesPerRouter < 1 || d.RoutersPerGroup < 1 {
		return nil, errors.New("a router needs at least one node, and a group at least one router")
	}
	nics, routers := product(d.NodesPerRouter, t.Cluster.NIC.PerNode), product(d.RoutersPerGroup)
	groups := ceilDiv(t.nodes, product(d.NodesPerRouter, routers))
	others := max(groups-1, 1)
	global, needed := d.GlobalLinks, ceilDiv(others, routers)
	if global < 1 {
		global = max(nics, needed)
	}
	if global < needed {
		return nil, fmt.Errorf("a dragonfly of %d groups needs %d global links on each router, and has %d; raise them, or enlarge the groups", groups, needed, global)
	}
	w := &dragonfly{
		perRouter: newDivisor(nics), perGroup: newDivisor(routers),
		parallel: newDivisor(product(routers, global) / others), local: t.layClique("router", groups, routers, link),
	}
	w.first = t.addTier(tier{cables: product(pairs(groups), int(w.parallel.n)), link: link, ends: func(cable int32) (place, place) {
		pair, k := w.parallel.split(cable)
		i, j := endsOfPair(pair)
		return w.local.switchOf(w.gateway(i, j, k)), w.local.switchOf(w.gateway(j, i, k))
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

func (d *dragonfly) route(route []LinkID, a, b int32, f Flow) []LinkID {
	at := d.perRouter.div(a)
	if link, exit, entry, ok := d.crossing(at, b); ok {
		route, at = append(d.local.route(route, at, exit, f), link), entry
	}
	return d.local.route(route, at, d.perRouter.div(b), f)
}

func (d *dragonfly) path(a, b int32) (path Link) {
	at := d.perRouter.div(a)
	if _, exit, entry, ok := d.crossing(at, b); ok {
		path, at = d.local.path(at, exit).then(d.local.link), entry
	}
	return path.then(d.local.path(at, d.perRouter.div(b)))
}

func (d *dragonfly) switchOf(nic int32) place { return d.local.switchOf(d.perRouter.div(nic)) }
