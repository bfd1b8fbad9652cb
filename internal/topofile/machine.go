package topofile

import (
	"errors"
	"fmt"
	"slices"

	"simrun/topology"
)

// A Machine is Slurm's topologies in the terms of package topology.
type Machine struct {
	// Hosts has a place for each of Places nodes, of which Nodes are no gaps.
	Hosts         *topology.Hosts
	Places, Nodes int
	// DomainNodes is the size of the largest block, if there are any.
	DomainNodes int
	// Switches or Dims, those of a torus, say how the nodes are wired, if that is known.
	Switches []topology.Switch
	Dims     []int
	// Levels counts those of the switches.
	Levels int
	// Notes say where this is only the nearest description.
	Notes []string
}

// Join lays out the switches or the grid of one topology, and the blocks of another. Nodes are
// numbered in the order in which they appear, but those of a block side by side.
func Join(fabric, blocks *Topology) (*Machine, error) {
	m := &Machine{}
	var names []string
	for _, s := range fabric.Switches {
		names = append(names, s.Nodes...)
	}
	var err error
	switch {
	case len(fabric.Grids) > 0 && len(fabric.Switches)+len(blocks.Blocks) > 0:
		err = errors.New("a ring or a torus cannot be combined with switches or blocks; leave one out")
	case len(fabric.Switches) > 0 && len(names) == 0 && len(blocks.Blocks) > 0:
		err = errors.New("no switch has any nodes; list the blocks' nodes under their switches, or leave the switches out")
	case len(fabric.Grids) > 0:
		names, err = m.layGrid(fabric.Grids)
	case len(blocks.Blocks) > 0:
		names, err = m.layBlocks(blocks.Blocks, distinct(names))
	default:
		names = distinct(names)
	}
	if err != nil {
		return nil, err
	}
	m.Hosts, m.Places = topology.NewHosts(names), len(names)
	m.Nodes = len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" }))
	if err := m.laySwitches(fabric); err != nil {
		return nil, err
	}
	if m.Nodes == 0 {
		return nil, errors.New("the topology has no nodes")
	}
	return m, nil
}

// distinct keeps the first of each.
func distinct[T comparable](all []T) (kept []T) {
	seen := make(map[T]bool, len(all))
	for _, one := range all {
		if !seen[one] {
			seen[one], kept = true, append(kept, one)
		}
	}
	return kept
}

func (m *Machine) note(format string, args ...any) {
	m.Notes = append(m.Notes, fmt.Sprintf(format, args...))
}

func (m *Machine) layGrid(grids []Part) ([]string, error) {
	g := grids[0]
	if len(grids) > 1 {
		m.note("nothing says how the %d rings or toruses are joined, so the machine is the first, %s, alone", len(grids), g.Name)
	}
	m.Dims = g.Dims
	if g.Dims == nil {
		m.Dims = []int{len(g.Nodes)}
	}
	places := 1
	for _, n := range m.Dims {
		places = min(places*max(0, min(n, MaxNames+1)), MaxNames+1)
	}
	switch {
	case g.InRegions:
		return nil, fmt.Errorf("the torus %.60s is given in regions, which simrun does not read; list its nodes, with x varying fastest", g.Name)
	case places != len(g.Nodes) || places != len(distinct(g.Nodes)):
		return nil, fmt.Errorf("%.60s has the size %v and %d different nodes; list each place's node once", g.Name, m.Dims, len(distinct(g.Nodes)))
	}
	return g.Nodes, nil
}

// layBlocks pads each block to the size of the largest. If there are switches, it keeps only the nodes on them.
func (m *Machine) layBlocks(blocks []Part, wired []string) (names []string, err error) {
	blockOf := map[string]int{}
	var listed []string
	for i, b := range blocks {
		for _, node := range b.Nodes {
			if other, taken := blockOf[node]; taken && other != i {
				return nil, fmt.Errorf("the node %.60s is in the blocks %.60s and %.60s; keep it in one", node, blocks[other].Name, b.Name)
			}
			blockOf[node], listed = i, append(listed, node)
		}
	}
	if wired == nil {
		wired = distinct(listed)
	}
	members, order, loners := map[int][]string{}, []int(nil), 0
	for _, node := range wired {
		block, inOne := blockOf[node]
		if !inOne {
			loners++
			block = -loners
		}
		members[block], order = append(members[block], node), append(order, block)
		m.DomainNodes = max(m.DomainNodes, len(members[block]))
	}
	switch unwired := len(blockOf) - (len(wired) - loners); {
	case loners == len(wired) && loners > 0:
		return nil, errors.New("no node is both in a block and on a switch; check that the files are of one cluster")
	case len(members)*m.DomainNodes > MaxNames:
		return nil, fmt.Errorf("%d NVLink domains of up to %d nodes pass the limit of %d places", len(members), m.DomainNodes, MaxNames)
	case unwired > 0:
		m.note("%d nodes of the blocks are on no switch, and are left out", unwired)
	}
	if loners > 0 {
		m.note("%d nodes are in no block, so each is an NVLink domain by itself", loners)
	}
	for _, block := range distinct(order) {
		names = append(append(names, members[block]...), make([]string, m.DomainNodes-len(members[block]))...)
	}
	return names, nil
}

// laySwitches lists them level by level, without those that have no node below them.
func (m *Machine) laySwitches(t *Topology) error {
	levels, err := t.Levels()
	if err != nil {
		return err
	}
	places := map[string]int32{}
	for _, s := range slices.SortedStableFunc(slices.Values(t.Switches), func(a, b Part) int { return levels[a.Name] - levels[b.Name] }) {
		if levels[s.Name] < 0 {
			continue
		}
		m.Levels = levels[s.Name] + 1
		laid := topology.Switch{Name: s.Name}
		for _, name := range distinct(s.Nodes) {
			node, _ := m.Hosts.Find(name)
			laid.Nodes = append(laid.Nodes, int32(node))
		}
		for _, name := range distinct(s.Children) {
			if levels[name] >= 0 {
				laid.Children = append(laid.Children, places[name])
			}
		}
		places[s.Name], m.Switches = int32(len(m.Switches)), append(m.Switches, laid)
	}
	return nil
}
