package topology

import (
	"fmt"
	"slices"

	"simrun/sim"
)

// A Policy is how a job's nodes are chosen.
type Policy uint8

const (
	// Packed takes the first nodes.
	Packed Policy = iota
	// Scattered takes a node from each leaf in turn.
	Scattered
	// Random draws the nodes and their order.
	Random
)

func (p Policy) String() string { return [...]string{"packed", "scattered", "random"}[p] }

// Nodes lists the machine's nodes, without the gaps of its Hosts.
func (t *Topology) Nodes() []int { return t.Cluster.Hosts.among(t.nodes) }

// Islands divides nodes into the sets that the fabric joins, the largest first. There are
// several only under switches that have several roots.
func (t *Topology) Islands(nodes []int) [][]int {
	w, ok := t.outside.(*irregular)
	if !ok || len(nodes) == 0 {
		return [][]int{nodes}
	}
	islands := groupBy(nodes, func(node int) int32 { return w.islands[node] })
	slices.SortStableFunc(islands, func(a, b []int) int { return len(b) - len(a) })
	return islands
}

// groupBy keeps the order, within each group and among their first nodes.
func groupBy[K comparable](nodes []int, key func(node int) K) (groups [][]int) {
	places := map[K]int{}
	for _, node := range nodes {
		place, known := places[key(node)]
		if !known {
			place, places[key(node)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[place] = append(groups[place], node)
	}
	return groups
}

// Allocate chooses count of the free nodes, in the order of the ranks, on the largest island.
func (t *Topology) Allocate(policy Policy, count int, free []int, seed sim.Seed) ([]int, error) {
	nodes := slices.Clone(t.Islands(free)[0])
	switch {
	case count > len(free):
		return nil, fmt.Errorf("the job needs %d nodes, and %d are free; use fewer, or enlarge the machine", count, len(free))
	case count > len(nodes):
		return nil, fmt.Errorf("the job needs %d nodes, and the switches join at most %d; use fewer, or add a switch above their roots", count, len(nodes))
	case policy == Scattered:
		leaves := groupBy(nodes, func(node int) Vertex { return t.outside.SwitchOf(int32(node) * t.nicsPerNode.n) })
		for nodes = nodes[:0]; len(nodes) < count; leaves = slices.DeleteFunc(leaves, func(left []int) bool { return len(left) == 0 }) {
			for i, leaf := range leaves {
				nodes, leaves[i] = append(nodes, leaf[0]), leaf[1:]
			}
		}
	case policy == Random:
		stream := seed.Stream(0)
		for i := range count {
			j := i + stream.IntN(len(nodes)-i)
			nodes[i], nodes[j] = nodes[j], nodes[i]
		}
	}
	return nodes[:count], nil
}
