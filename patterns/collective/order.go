package collective

import (
	"iter"
	"slices"

	"simrun/patterns"
	"simrun/sim"
)

func (j job) layout() *patterns.Layout { return new(patterns.LayoutOf(j.topology, j.group)) }

func identity(n int) []int32 {
	members := make([]int32, n)
	for i := range members {
		members[i] = int32(i)
	}
	return members
}

// zigzag appends a domain's members as first, first+1, first-1, first+2 and so on.
// Each step has another length, so the paths from all firsts load a full mesh evenly.
func zigzag(order, domain []int32, first int) []int32 {
	for k := range domain {
		step := -k / 2
		if k%2 == 1 {
			step = (k + 1) / 2
		}
		order = append(order, domain[wrap(first+step, len(domain))])
	}
	return order
}

// MeshRings returns how many rings it takes to load all links of a full mesh evenly.
func MeshRings(members int) int {
	if members%2 == 0 && members > 2 {
		return min(2*(members-1), MaxChannels)
	}
	return max(1, min(members-1, MaxChannels))
}

// gate returns the place in a domain at which a channel crosses to others, and the number
// by which it asks for its NIC there. Channels take each NIC once before any is taken twice.
func (j job) gate(l *patterns.Layout, domain []int32, channel int) (place, port int) {
	c := &j.topology.Cluster
	if c.NIC.PerNode <= c.GPUsPerNode {
		return l.Gate(domain, channel), channel
	}
	for turn := 0; ; turn = (turn + 1) % min(sim.CeilDiv(c.NIC.PerNode, c.GPUsPerNode), MaxChannels) {
		for place, member := range domain {
			rank := int32(j.group.Rank(int(member)))
			if turn > 0 && j.topology.NIC(rank, uint8(turn)) == j.topology.NIC(rank, 0) {
				continue
			}
			if channel == 0 {
				return place, turn
			}
			channel--
		}
	}
}

// port is that of a channel's gates.
func (j job) port(l *patterns.Layout, channel int) int {
	_, port := j.gate(l, l.ByDomain[0], channel)
	return port
}

// gateBehind returns the gate that lies a given number of NICs behind a channel's own.
func (j job) gateBehind(l *patterns.Layout, domain []int32, channel, behind int) int {
	if rails := l.Rails; rails < len(domain) {
		return l.Gate(domain, channel-channel%rails+(channel+2*rails-behind)%rails)
	}
	gate, _ := j.gate(l, domain, channel)
	return (gate + 2*len(domain) - behind) % len(domain)
}

// chainOrder lists the members domain by domain, each from a channel's gate on.
func (j job) chainOrder(l *patterns.Layout, channel int) []int32 {
	order := make([]int32, 0, l.Ranks)
	for _, domain := range l.ByDomain {
		gate, _ := j.gate(l, domain, channel)
		if j.AllLinks && l.Mesh {
			order = zigzag(order, domain, gate)
		} else {
			order = append(append(order, domain[gate:]...), domain[:gate]...)
		}
	}
	return order
}

// ringOrder lists the members in the order of a channel's ring, which enters and
// leaves each domain once. It enters a domain at the place at which it left the
// last, so that it stays on a rail: without PXN two places alternate, and an odd count of
// domains needs a third.
func (j job) ringOrder(l *patterns.Layout, channel int) []int32 {
	if j.AllLinks && l.Mesh {
		return j.meshRingOrder(l, channel)
	}
	last := l.Domains - 1
	behindGate := func(domain int) int {
		if domain == last && last%2 == 0 {
			return 2
		}
		return domain % 2
	}
	order := make([]int32, 0, l.Ranks)
	for i, domain := range l.ByDomain {
		size := len(domain)
		entry, exit := j.gateBehind(l, domain, channel, behindGate(i)), j.gateBehind(l, domain, channel, behindGate((i+1)%l.Domains))
		if j.PXN { // its last GPU is the one most likely to share the gate's NIC
			entry = j.gateBehind(l, domain, channel, 0)
			exit = wrap(entry+1, size)
		}
		if exit == entry {
			exit = wrap(entry-1, size)
		}
		for k := range size {
			if place := wrap(entry+k, size); place != exit {
				order = append(order, domain[place])
			}
		}
		order = append(order, domain[exit])
	}
	return order
}

// meshRingOrder gives each channel other links of a full mesh.
func (j job) meshRingOrder(l *patterns.Layout, channel int) []int32 {
	order := make([]int32, 0, l.Ranks)
	if l.Domains == 1 { // Walecki's cycles, in both directions
		hub, rim := l.ByDomain[0][0], l.ByDomain[0][1:]
		order = zigzag(append(order, hub), rim, channel/2%len(rim))
		if channel%2 == 1 {
			slices.Reverse(order)
		}
		return order
	}
	for i, domain := range l.ByDomain { // a zigzag ends opposite its start
		gate, _ := j.gate(l, domain, channel)
		order = zigzag(order, domain, (gate+i%2*(len(domain)/2))%len(domain))
	}
	return order
}

// orders yields each channel's port, and the members in its order. A lone channel keeps
// the order of the group.
func (j job) orders(order func(*patterns.Layout, int) []int32) iter.Seq2[int, []int32] {
	return func(yield func(int, []int32) bool) {
		if j.channels() == 1 {
			yield(0, identity(j.group.Size()))
			return
		}
		l := j.layout()
		for channel := 0; channel < j.channels() && yield(j.port(l, channel), order(l, channel)); {
			channel++
		}
	}
}

// subgroup returns the group of some members, in the order given.
func (j job) subgroup(members []int32) patterns.Group {
	ranks := make([]int, len(members))
	for i, member := range members {
		ranks[i] = j.group.Rank(int(member))
	}
	return patterns.List(ranks...)
}
