package collective

import (
	"cmp"
	"slices"

	"simrun/patterns"
)

// A layout says which members of a group share a node.
type layout struct {
	nodes          [][]int32 // members, in order of rank
	fewest, most   int       // members in a node
	members        int
	membersForANIC int
}

func (j job) layout() layout {
	members := identity(j.group.Size())
	rank := func(member int32) int32 { return int32(j.group.Rank(int(member))) }
	slices.SortFunc(members, func(a, b int32) int { return cmp.Compare(rank(a), rank(b)) })
	cluster := &j.topology.Cluster
	l := layout{members: len(members), fewest: len(members), membersForANIC: max(1, cluster.GPUsPerNode/cluster.NIC.PerNode)}
	for len(members) > 0 {
		size := 1
		for size < len(members) && j.topology.Local(rank(members[0]), rank(members[size])) {
			size++
		}
		l.nodes, members = append(l.nodes, members[:size]), members[size:]
		l.fewest, l.most = min(l.fewest, size), max(l.most, size)
	}
	return l
}

func identity(n int) []int32 {
	members := make([]int32, n)
	for i := range members {
		members[i] = int32(i)
	}
	return members
}

// gate returns the place in a node at which a channel crosses to other nodes.
// Channels take each NIC once before any is taken twice.
func (l layout) gate(node []int32, channel int) int {
	stride := min(l.membersForANIC, len(node))
	nics := (len(node) + stride - 1) / stride
	return (channel%nics*stride + channel/nics%stride) % len(node)
}

// fromGates lists the members node by node, each node from a channel's gate on.
func (l layout) fromGates(channel int) []int32 {
	order := make([]int32, 0, l.members)
	for _, node := range l.nodes {
		gate := l.gate(node, channel)
		order = append(append(order, node[gate:]...), node[:gate]...)
	}
	return order
}

// ring lists the members in the order of a channel's ring, which enters and
// leaves each node once. It enters a node at the place at which it left the last,
// so that it stays on a rail: two places alternate, and an odd count of nodes
// needs a third.
func (l layout) ring(channel int) []int32 {
	last := len(l.nodes) - 1
	behindGate := func(node int) int {
		if node == last && last%2 == 0 {
			return 2
		}
		return node % 2
	}
	order := make([]int32, 0, l.members)
	for i, node := range l.nodes {
		size, gate := len(node), l.gate(node, channel)
		entry, exit := (gate+2*size-behindGate(i))%size, (gate+2*size-behindGate((i+1)%len(l.nodes)))%size
		if exit == entry {
			exit = wrap(entry-1, size)
		}
		for k := range size {
			if place := wrap(entry+k, size); place != exit {
				order = append(order, node[place])
			}
		}
		order = append(order, node[exit])
	}
	return order
}

// orders returns the members in the order of each channel. A lone channel keeps
// the order of the group.
func (j job) orders(order func(layout, int) []int32) [][]int32 {
	if j.channels() == 1 {
		return [][]int32{identity(j.group.Size())}
	}
	l, orders := j.layout(), make([][]int32, j.channels())
	for channel := range orders {
		orders[channel] = order(l, channel)
	}
	return orders
}

// subgroup returns the group of some members, in the order given.
func (j job) subgroup(members []int32) patterns.Group {
	ranks := make([]int, len(members))
	for i, member := range members {
		ranks[i] = j.group.Rank(int(member))
	}
	return patterns.List(ranks...)
}
