package patterns

import (
	"cmp"
	"slices"

	"simrun/topology"
)

// A Shape sums up how a group lies on the cluster. A domain is a set of GPUs that
// reach each other without a NIC: a node, or an NVLink domain of several nodes.
type Shape struct {
	// Ranks counts the members, and Domains the domains that hold any.
	Ranks, Domains int
	// PerDomain and Fewest are the most and the fewest members in one of those.
	PerDomain, Fewest int
	// Rails is the most NICs that the members in one domain have between them,
	// counting one at most for each member.
	Rails int
	// Mesh says that the GPUs of a domain are joined in pairs, and by no switch.
	Mesh bool
	// Near is the route between two members of the fullest domain, and Far that from the first
	// domain to the second, with no link failed. Each is zero if there are no such members.
	Near, Far topology.Link
}

// A Layout says which members of a group share a domain, and which a NIC.
type Layout struct {
	Shape
	// ByDomain lists the members of each domain in the order of their GPUs. The
	// domains are in the order of their lowest ranks.
	ByDomain [][]int32
	nics     []int32 // by member
}

// LayoutOf takes time and memory for each member.
func LayoutOf(t *topology.Topology, g Group) Layout {
	members, nics := make([]int32, g.Size()), make([]int32, g.Size())
	rank := func(member int32) int32 { return int32(g.Rank(int(member))) }
	for i := range int32(len(members)) {
		members[i], nics[i] = i, t.NIC(rank(i), 0)
	}
	slices.SortFunc(members, func(a, b int32) int { return cmp.Compare(t.GPU(rank(a)), t.GPU(rank(b))) })
	l := Layout{Shape: Shape{Ranks: len(members), Fewest: len(members), Mesh: t.Cluster.Intra.Kind == topology.FullMesh}, nics: nics}
	for len(members) > 0 {
		size, rails := 1, 1
		for ; size < len(members) && t.Local(rank(members[0]), rank(members[size])); size++ {
			if nics[members[size]] != nics[members[size-1]] {
				rails++
			}
		}
		l.ByDomain, members = append(l.ByDomain, members[:size]), members[size:]
		l.Fewest, l.PerDomain, l.Rails = min(l.Fewest, size), max(l.PerDomain, size), max(l.Rails, rails)
	}
	l.Domains = len(l.ByDomain)
	lowest := func(domain []int32) int32 {
		return rank(slices.MinFunc(domain, func(a, b int32) int { return cmp.Compare(rank(a), rank(b)) }))
	}
	if !t.Packed() {
		slices.SortFunc(l.ByDomain, func(a, b []int32) int { return cmp.Compare(lowest(a), lowest(b)) })
	}
	first, fullest := l.ByDomain[0], slices.MaxFunc(l.ByDomain, func(a, b []int32) int { return len(a) - len(b) })
	if len(fullest) > 1 {
		l.Near = t.Intact().Path(topology.Flow{Src: rank(fullest[0]), Dst: rank(fullest[1])})
	}
	if l.Domains > 1 {
		l.Far = t.Intact().Path(topology.Flow{Src: rank(first[0]), Dst: rank(l.ByDomain[1][0])})
	}
	return l
}

// ShapeOf is quick for evenly spaced ranks of a packed job, however many there are.
func ShapeOf(t *topology.Topology, g Group) Shape {
	// Such a group repeats itself after as many members as a domain has GPUs.
	period := t.DomainSize()
	skipped := g.Size()/period - 2
	if g.list != nil || !t.Packed() || skipped <= 0 {
		return LayoutOf(t, g).Shape
	}
	s := LayoutOf(t, g.Sub(0, 1, g.Size()-skipped*period)).Shape
	s.Ranks, s.Domains = g.Size(), s.Domains+skipped*min(int(g.stride), period)
	return s
}

// Gate returns the place in a domain's list at which a channel crosses to other
// domains. Channels take each NIC once before any is taken twice.
func (l *Layout) Gate(domain []int32, channel int) int {
	channel %= len(domain)
	for turn := 0; ; turn++ {
		first := 0 // of the places that share a NIC
		for place, member := range domain {
			if l.nics[member] != l.nics[domain[first]] {
				first = place
			}
			if place-first != turn {
				continue
			}
			if channel == 0 {
				return place
			}
			channel--
		}
	}
}
