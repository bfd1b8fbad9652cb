package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"simrun/internal/config"
	"simrun/internal/topofile"
	"simrun/topology"
)

func (d *draft) describeFabric() error {
	if d.fabric.path == "" {
		d.figures = append(d.figures, figure{"cluster.fabric.kind", "...", "from the base, with all of the fabric's keys", true})
		d.note("no file says how the nodes are wired; cluster.fabric.kind, nodes_per_leaf, oversubscription and routing set that")
	}
	first := cmp.Or(d.fabric.path, d.blocks.path)
	if first == "" {
		return nil
	}
	m, err := topofile.Join(d.fabric.says, d.blocks.says)
	if err != nil {
		return fmt.Errorf("%s: %w", first, err)
	}
	for _, note := range m.Notes {
		d.note("%s", note)
	}
	d.note("all %d nodes are taken to be alike, login nodes too; placement.nodes says which a job gets", m.Nodes)
	if d.fabric.path == "" {
		d.set("cluster.nnodes", strconv.Itoa(m.Nodes), "from "+d.blocks.name())
	} else {
		d.set("cluster.nnodes", strconv.Itoa(m.Nodes), "from "+d.fabric.name())
		d.set("cluster.fabric.kind", `"file"`, "from "+d.fabric.name())
		d.describeWiring(m)
	}
	if d.blocks.path != "" {
		d.refer("cluster.intra", d.blocks, fmt.Sprintf("%d blocks of up to %d nodes", len(d.blocks.says.Blocks), m.DomainNodes))
		d.note("each block is taken for an NVLink domain; if the blocks mean something else, leave them out")
	} else if d.base.Intra.Nodes > 1 {
		d.note("the base joins every %d nodes by NVLink, here in the order of the leaves; import the blocks to say which", d.base.Intra.Nodes)
	}
	return nil
}

func (d *draft) refer(table string, s source[*topofile.Topology], holds string) {
	d.set(table+".file", d.pathTo(s.path), holds)
	if s.says.Name != "" {
		d.set(table+".topology", config.Quote(s.says.Name), "from "+s.name())
	}
}

func (d *draft) describeWiring(m *topofile.Machine) {
	if m.Dims != nil {
		d.refer("cluster.fabric", d.fabric, fmt.Sprintf("a torus of %v", m.Dims))
		d.note("no file can tell the rate of the torus's links; cluster.fabric.bandwidth sets it")
		return
	}
	var sizes []int
	leavesOf := map[int32]int{}
	for _, s := range m.Switches {
		if len(s.Nodes) > 0 {
			sizes = append(sizes, len(s.Nodes))
		}
		for _, node := range s.Nodes {
			leavesOf[node]++
		}
	}
	d.refer("cluster.fabric", d.fabric, fmt.Sprintf("%d switches, of which %d are leaves with up to %d nodes", len(m.Switches), len(sizes), slices.Max(sizes)))
	d.note("no file can tell the uplinks or the routing; cluster.fabric.oversubscription (by default 1, which never blocks), upper_oversubscription and routing set them")
	c := d.base
	c.Nodes, c.Hosts, c.Fabric = m.Places, m.Hosts, &topology.Irregular{Switches: m.Switches}
	if t, err := topology.New(c, 1); err == nil { // loading the whole file reports any mistake
		if islands := t.Islands(t.Nodes()); len(islands) > 1 {
			d.note("no switches join the %d parts of the cluster, so a job must stay within one; the largest has %d nodes", len(islands), len(islands[0]))
		}
	}
	if most, nics := slices.Max(slices.Collect(maps.Values(leavesOf))), d.base.NIC.PerNode; most > 1 && most != nics {
		d.note("a node is on up to %d leaves and has %d NICs, which are dealt out to them in order; cluster.nic.per_node sets their number", most, nics)
	} else if most == 1 && nics > 1 {
		d.note("each node is on one leaf, so all its %d NICs are; if the cluster has rails, list each node under the leaf of every rail", nics)
	}
}
