package topology

import (
	"errors"
	"math"

	"simrun/sim"
)

// Routing is how a tree picks among its spines and cores.
type Routing uint8

const (
	// Destination takes the destination's port modulo the number of spines.
	Destination Routing = iota
	// ECMP takes a hash of the source, the destination and the channel.
	ECMP
	// Spray splits each flow evenly over all, so a switch's uplinks act as one.
	Spray
	// Adaptive gives each message the least loaded route when it starts.
	Adaptive
)

func (r Routing) String() string { return [...]string{"destination", "ecmp", "spray", "adaptive"}[r] }

// choice returns the number whose digits pick among the uplinks, for a flow to a port.
func (r Routing) choice(port int32, f Flow) int32 {
	if r == ECMP {
		return int32(f.hash() >> 33)
	}
	return port
}

// Leaves describes the lower two levels of a tree. It has as many leaves as the
// machine needs, each with one link to each spine.
type Leaves struct {
	NodesPerLeaf int
	// Spines, if zero, follows from Oversubscription: the bandwidth of a leaf's NICs
	// over that of its uplinks, by default 1. Where that takes a fraction of a spine,
	// the count is rounded up and the links are narrowed to keep the ratio.
	Spines           int
	Oversubscription float64
	Routing          Routing
}

// A FatTree hangs all the NICs of a node on one leaf.
type FatTree struct {
	Leaves
	// LeavesPerPod, if not zero, adds a third level. Each pod has its own spines, and
	// the like-numbered spines of all pods share CoresPerSpine cores, by default as
	// many as a pod has leaves.
	LeavesPerPod, CoresPerSpine int
}

// Rails hangs the like-numbered NICs of NodesPerLeaf nodes on one leaf.
type Rails struct {
	Leaves
	// Only gives each rail its own spines. A message for another rail first crosses
	// its own node to the NIC on that rail.
	Only bool
	// LeavesPerPod and CoresPerSpine add a third level to joined rails, as in a FatTree.
	LeavesPerPod, CoresPerSpine int
}

// A tree numbers its ports leaf by leaf.
type tree struct {
	routing Routing
	// rails is 1 unless the NICs of a node hang on different leaves.
	rails, perLeaf, perPod, spines, cores divisor
	// planes is the number of separate sets of spines in a pod.
	planes               int32
	leafLinks, coreLinks LinkID
	viaSpine, viaCore    Link
}

var errNoLeaves = errors.New("a leaf needs at least one node")

// Lay implements Fabric.
func (f FatTree) Lay(s Site) (Wiring, error) {
	t := s.topology
	if f.NodesPerLeaf < 1 {
		return nil, errNoLeaves
	}
	r := &tree{rails: newDivisor(1), planes: 1, perLeaf: newDivisor(product(f.NodesPerLeaf, t.Cluster.NIC.PerNode))}
	r.layLevels(s, f, sim.CeilDiv(t.nodes, f.NodesPerLeaf))
	return r, nil
}

func (r *tree) layLevels(s Site, f FatTree, leaves int) {
	if f.LeavesPerPod < 1 {
		r.laySpines(s.topology, f.Leaves, leaves, leaves, s.Link)
		return
	}
	link := r.laySpines(s.topology, f.Leaves, leaves, product(f.LeavesPerPod), s.Link)
	cores := f.CoresPerSpine
	if cores < 1 {
		cores = f.LeavesPerPod
	}
	r.layCores(s.topology, sim.CeilDiv(leaves, f.LeavesPerPod), product(cores), link)
}

// Lay implements Fabric.
func (f Rails) Lay(s Site) (Wiring, error) {
	t := s.topology
	if f.NodesPerLeaf < 1 {
		return nil, errNoLeaves
	}
	leaves := sim.CeilDiv(t.nodes, f.NodesPerLeaf) * t.Cluster.NIC.PerNode
	if product(leaves, f.NodesPerLeaf) > MaxLinks {
		return nil, errTooLarge
	}
	r := &tree{rails: t.nicsPerNode, planes: 1, perLeaf: newDivisor(f.NodesPerLeaf)}
	t.railOnly = f.Only
	if f.Only {
		if f.LeavesPerPod > 0 {
			return nil, errors.New("rails that are not joined have two levels")
		}
		r.planes = r.rails.n
	}
	r.layLevels(s, FatTree{f.Leaves, f.LeavesPerPod, f.CoresPerSpine}, leaves)
	return r, nil
}

// cablesFor rounds a number of cables up, and narrows them to keep their total bandwidth.
func cablesFor(exact float64, link Link) (int, Link) {
	const rounding = 1e-9
	cables := int(max(1, min(math.Ceil(exact-rounding), MaxLinks+1)))
	return cables, link.scaled(exact / float64(cables))
}

// laySpines adds the leaves' uplinks, and returns what each is like.
func (r *tree) laySpines(t *Topology, spec Leaves, leaves, perPod int, link Link) Link {
	spines := product(spec.Spines)
	if spines < 1 {
		exact := float64(r.perLeaf.n) * float64(t.Cluster.NIC.Bandwidth) / float64(link.Bandwidth)
		if spec.Oversubscription > 0 {
			exact /= spec.Oversubscription
		}
		spines, link = cablesFor(exact, link)
	}
	r.routing, r.perPod, r.spines = spec.Routing, newDivisor(perPod), newDivisor(spines)
	nodesPerLeaf := int32(product(spec.NodesPerLeaf))
	up := tier{
		cables: product(leaves, spines), link: link,
		carrier: func(nic int32) bool { return t.nicsPerNode.div(nic)%nodesPerLeaf == 0 },
		ends: func(cable int32) (Vertex, Vertex) {
			leaf, spine := r.spines.split(cable)
			set := r.perPod.div(leaf) + leaf%r.planes // a tree has pods or planes, never both
			return Vertex{"leaf", leaf}, Vertex{"spine", set*r.spines.n + spine}
		},
	}
	if r.routing == Spray {
		up.width = spines
	}
	r.leafLinks = t.addTier(up)
	r.viaSpine = t.tiers[len(t.tiers)-1].link.times(2)
	return link
}

func (r *tree) layCores(t *Topology, pods, cores int, link Link) {
	r.cores = newDivisor(cores)
	perPod := product(int(r.spines.n), cores)
	up := tier{
		cables: product(pods, perPod), link: link,
		carrier: func(nic int32) bool {
			leaf, port := r.perLeaf.split(r.port(nic))
			return port*r.rails.n < t.nicsPerNode.n && r.perPod.mod(leaf) < r.rails.n
		},
		ends: func(cable int32) (Vertex, Vertex) {
			return Vertex{"spine", r.cores.div(cable)}, Vertex{"core", cable % int32(perPod)}
		},
	}
	if r.routing == Spray {
		up.width = perPod
	}
	r.coreLinks = t.addTier(up)
	r.viaCore = r.viaSpine.then(t.tiers[len(t.tiers)-1].link.times(2))
}

func (r *tree) Reduces() bool { return true }

func (r *tree) port(nic int32) int32 {
	if r.rails.n == 1 {
		return nic
	}
	node, rail := r.rails.split(nic)
	group, port := r.perLeaf.split(node)
	return (group*r.rails.n+rail)*r.perLeaf.n + port
}

func (r *tree) Route(route []LinkID, a, b int32, f Flow) []LinkID {
	b = r.port(b)
	return r.routeBy(route, r.port(a), b, r.routing.choice(b, f))
}

func (r *tree) adapts() bool { return r.routing == Adaptive }

func (r *tree) alternative(route []LinkID, a, b, n int32) (_ []LinkID, routes int32) {
	start := len(route)
	route = r.routeBy(route, r.port(a), r.port(b), r.port(b)+n)
	return route, [...]int32{1, r.spines.n, r.spines.n * r.cores.n}[(len(route)-start)/2]
}

// routeBy joins two ports through the spine and the core that a choice picks.
func (r *tree) routeBy(route []LinkID, a, b, choice int32) []LinkID {
	from, to := r.perLeaf.div(a), r.perLeaf.div(b)
	if from == to {
		return route
	}
	fromPod, toPod := r.perPod.div(from), r.perPod.div(to)
	samePod := fromPod == toPod
	if r.routing != Spray {
		rest, spine := r.spines.split(choice)
		from, to = from*r.spines.n+spine, to*r.spines.n+spine
		core := r.cores.mod(rest)
		fromPod, toPod = (fromPod*r.spines.n+spine)*r.cores.n+core, (toPod*r.spines.n+spine)*r.cores.n+core
	}
	route = append(route, linkOf(r.leafLinks, from, forward))
	if !samePod {
		route = append(route, linkOf(r.coreLinks, fromPod, forward), linkOf(r.coreLinks, toPod, backward))
	}
	return append(route, linkOf(r.leafLinks, to, backward))
}

func (f Flow) hash() uint64 { return sim.Hash(uint64(f.Src)<<32|uint64(f.Dst), uint64(f.Channel)) }

func (r *tree) path(a, b int32) Link {
	switch from, to := r.perLeaf.div(r.port(a)), r.perLeaf.div(r.port(b)); {
	case from == to:
		return Link{}
	case r.perPod.div(from) == r.perPod.div(to):
		return r.viaSpine
	}
	return r.viaCore
}

func (r *tree) SwitchOf(nic int32) Vertex { return Vertex{"leaf", r.perLeaf.div(r.port(nic))} }
