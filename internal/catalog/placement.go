package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/table"
	"simrun/internal/topofile"
	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
)

// A nodeList is the names or the numbers of a job's nodes.
type nodeList struct {
	label string
	names []string
}

var (
	policyKey = newKey("placement.policy", config.Enum(topology.Packed, topology.Scattered, topology.Random), `"packed"`,
		"A job gets the first free nodes, a node from each leaf in turn, or nodes and an order that are drawn for each set.").
		Only("without placement.nodes").Displaces("placement.nodes")
	// A list of nodes is one value but a list of host lists is an axis, so the key's one
	// value is a list of choices.
	nodeLists = config.Type[[]nodeList]{
		Name: "list of nodes, or host list", Lists: 1, Parse: parseNodeLists,
		Cell: func(choices []nodeList) table.Cell { return table.Label(choices[0].label) },
	}
	placedNodesKey = newKey("placement.nodes", nodeLists, "(none)",
		"The job's nodes in the order of its ranks: numbers from 0, or a Slurm host list such as `\"gpu[01-04,09]\"`. It gives the node count.").Displaces("placement.policy")
)

func parseNodeLists(v config.Value) (lists []nodeList, err error) {
	items, err := config.ListsOf(config.Texts).Parse(v)
	if config.IsRange(v) {
		items, err = numberRange(v)
	}
	if err != nil {
		return nil, err
	}
	if v.Form != config.TextForm && !slices.ContainsFunc(items, func(item string) bool { return strings.ContainsAny(item, "[,") }) {
		lists, items = []nodeList{{config.ListsOf(config.Texts).Cell(items).String(), items}}, nil
	}
	for _, item := range items {
		names, err := topofile.Expand(item)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(lists, func(l nodeList) bool { return l.label == item }) {
			return nil, fmt.Errorf("the list has %.60s twice; leave one out", item)
		}
		lists = append(lists, nodeList{item, names})
	}
	if slices.ContainsFunc(lists, func(l nodeList) bool { return len(l.names) == 0 }) {
		return nil, errors.New("the list is empty; give it a node")
	}
	return lists, nil
}

func numberRange(v config.Value) (items []string, err error) {
	numbers, err := groupRanks.Parse(v)
	for _, n := range numbers {
		items = append(items, strconv.Itoa(n))
	}
	return items, err
}

// readNodeList returns the nodes that placement.nodes names, if it does.
func readNodeList(r *Reader, c topology.Cluster) []int {
	lists, given := placedNodesKey.Lookup(r)
	if !given {
		return nil
	}
	list := config.Choose(r, placedNodesKey.KeyInfo, lists, func(l nodeList) string { return l.label })
	var numbered []int // skips the gaps among named nodes
	count := patterns.MaxRanks / c.GPUsPerNode
	if c.Nodes > 0 {
		count = c.Nodes
	}
	if c.Hosts != nil {
		numbered = c.Hosts.Nodes()
		count = len(numbered)
	}
	nodes, seen := make([]int, len(list.names)), make(map[int]bool, len(list.names))
	for i, name := range list.names {
		node, named := c.Hosts.Find(name)
		number, err := strconv.Atoi(name)
		problem := ""
		switch {
		case named:
		case err != nil && c.Hosts == nil:
			problem = `this cluster's nodes have no names, so write numbers such as [0, 4, 1, 5], or give it a topology with cluster.fabric.kind = "file"`
		case err != nil:
			problem = fmt.Sprintf("the cluster has no such node; its names run from %s to %s", c.Hosts.Name(numbered[0]), c.Hosts.Name(numbered[count-1]))
		case number < 0 || number >= count:
			problem = fmt.Sprintf("this is outside the machine; write numbers from 0 to %d", count-1)
		case c.Hosts != nil:
			node = numbered[number]
		default:
			node = number
		}
		if problem == "" && seen[node] {
			problem = "the list has it twice; leave one out"
		}
		if problem != "" {
			placedNodesKey.Refuse(r, fmt.Sprintf("node %.60s: %s", name, problem))
			return []int{0}
		}
		nodes[i], seen[node] = node, true
	}
	return nodes
}

// place returns the machine with a job of a given number of ranks on it.
func place(r *Reader, p *experiment.Point, ranks int) (*topology.Topology, error) {
	c, count := p.Cluster, sim.CeilDiv(ranks, p.Cluster.GPUsPerNode)
	nodes, policy := readNodeList(r, c), topology.Packed
	if nodes == nil {
		policy = policyKey.Get(r)
	}
	if nodes == nil && policy == topology.Packed && c.Hosts == nil && r.claims == nil {
		return topology.New(c, ranks)
	}
	machine, err := layOut(r, c, slices.Max(append(nodes, count-1))+1)
	if err != nil {
		return nil, err
	}
	if nodes == nil {
		free := slices.DeleteFunc(machine.Nodes(), func(node int) bool { return r.claims[node] != "" })
		nodes, err = machine.Allocate(policy, count, free, sim.NewSeed(p.Seed, r.set).For("placement "+r.jobName))
		if err != nil {
			return nil, err
		}
		p.Drawn = policy == topology.Random
		r.claim(machine, nodes)
	}
	switch islands := machine.Islands(nodes); {
	case len(nodes) != count:
		return nil, fmt.Errorf("this needs %d nodes, and placement.nodes has %d; make them agree", count, len(nodes))
	case len(islands) > 1:
		return nil, fmt.Errorf("no switches join %s and %s; keep the job under one root, or add a switch above them",
			machine.NodeName(islands[0][0]), machine.NodeName(islands[1][0]))
	}
	return machine.On(c.OnNodes(nodes...)[:ranks]), nil
}
