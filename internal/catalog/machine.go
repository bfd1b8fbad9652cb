package catalog

import (
	"fmt"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/table"
	"simrun/internal/topofile"
	"simrun/topology"
)

const (
	whenFile     = `with cluster.fabric.kind = "file"`
	topologyName = "Which of those in a `topology.yaml`."
)

var (
	fabricFileKey     = builtIn(config.NewPathKey("cluster.fabric.file", "A Slurm topology, which gives the nodes, their names and the switches; see [importing](importing.md).")).Only(whenFile)
	fabricTopologyKey = newKey("cluster.fabric.topology", config.Texts, "(the file's default)", topologyName).Only(whenFile)
	upperRatioKey     = newKey("cluster.fabric.upper_oversubscription", config.Numbers(0.01, 1e6), "1", "Like `oversubscription`, for each switch above the leaves.").
				Only(whenFile + " and three levels or more")

	blocksFileKey = builtIn(config.NewPathKey("cluster.intra.file", "A Slurm topology whose blocks are the NVLink domains.")).
			Displaces("cluster.intra.nodes")
	blocksTopologyKey = newKey("cluster.intra.topology", config.Texts, "(the file's default)", topologyName).Only("with cluster.intra.file")
)

// readTopology reads a file once for all points. After a mistake it gives nil.
func readTopology(r *Reader, file, name *config.Key[string]) *topofile.Topology {
	path, picked := file.Get(r), name.Get(r)
	f, ok := config.Remember(r, file.KeyInfo, "read "+path, func() (topofile.File, error) { return topofile.Read(path, r.Checksums.ReadFile) })
	if !ok {
		return nil
	}
	t, err := f.Pick(picked)
	switch {
	case err != nil:
		file.Refuse(r, fmt.Sprintf("%s: %v", path, err))
	case t.IsFlat():
		file.Refuse(r, fmt.Sprintf("the topology %q of %s is flat, and says nothing of the nodes; set %s to another of %s, or leave the file out",
			t.Name, path, name.Name, input.Either(f.Names())))
	case file == blocksFileKey && len(t.Blocks) == 0:
		file.Refuse(r, path+" has no blocks; give a topology of switches as cluster.fabric.file")
	default:
		return t
	}
	return nil
}

// readMachine gives the cluster the nodes of a topology, and the domains of its blocks or of cluster.intra.file.
func readMachine(r *Reader, c *topology.Cluster, from *config.Key[string], fabric *topofile.Topology) *topofile.Machine {
	blocks := fabric
	if blocksFileKey.IsSet(r) {
		blocks = readTopology(r, blocksFileKey, blocksTopologyKey)
	}
	if fabric == nil || blocks == nil {
		return nil
	}
	m, ok := config.Remember(r, from.KeyInfo, fmt.Sprintf("join %p %p", fabric, blocks), func() (*topofile.Machine, error) { return topofile.Join(fabric, blocks) })
	if !ok {
		return nil
	}
	if c.Nodes != 0 && c.Nodes != m.Nodes {
		machineKey.Refuse(r, fmt.Sprintf("%s has %d nodes; write that, or leave this out", from.Name, m.Nodes))
	}
	for _, note := range m.Notes {
		r.Note("%s: %s", from.Name, table.Printable(note))
	}
	c.Nodes, c.Hosts = m.Places, m.Hosts
	if m.DomainNodes > 0 {
		c.Intra.Nodes = m.DomainNodes
	}
	return m
}

// noFabric goes with blocks that lie on a built-in fabric.
var noFabric topofile.Topology

func readFileFabric(r *Reader, p *experiment.Point) topology.Fabric {
	if !fabricFileKey.IsSet(r) {
		fabricKey.Refuse(r, `kind = "file" needs a Slurm topology; write file = "topology.conf"`)
		return nil
	}
	m := readMachine(r, &p.Cluster, fabricFileKey, readTopology(r, fabricFileKey, fabricTopologyKey))
	switch {
	case m == nil:
		return nil
	case m.Dims != nil:
		return topology.Grid{Dims: m.Dims, Wrap: true, Cables: readCables(r, p)}
	case m.Switches == nil:
		r.Note("cluster.fabric.file has only blocks, so one switch joins all nodes; for another fabric, give the blocks as cluster.intra.file")
		return nil
	}
	f := topology.Irregular{Switches: m.Switches, Oversubscription: oversubscriptionKey.Get(r), Routing: routingKey.Get(r)}
	if m.Levels > 2 {
		f.UpperOversubscription = upperRatioKey.Get(r)
	}
	// Points that have the same fabric have the same pointer, by which they share their topology.
	shared, _ := config.Remember(r, fabricFileKey.KeyInfo, fmt.Sprintf("%p %v %v %v", m, f.Oversubscription, f.UpperOversubscription, f.Routing),
		func() (*topology.Irregular, error) { return &f, nil })
	return shared
}

// layOut returns the machine, with at least the given nodes, once for all the points that share it.
func layOut(r *Reader, c topology.Cluster, nodes int) (*topology.Topology, error) {
	nodes = max(nodes, c.Nodes)
	return config.Once(r, fmt.Sprintf("machine %#v %d", c, nodes), func() (*topology.Topology, error) { return topology.New(c, nodes*c.GPUsPerNode) })
}

// Cluster reads the machine of a scenario or a cluster file.
func (c *Catalog) Cluster(d *config.Document) (topology.Cluster, error) {
	var p experiment.Point
	if d.Err() == nil {
		r := &Reader{Reader: d.FirstCase(), catalog: c}
		readCluster(r, &p)
		if _, err := layOut(r, p.Cluster, 1); err != nil {
			fabricKey.Refuse(r, err.Error())
		}
	}
	return p.Cluster, d.Err()
}

// OpenCluster reads a cluster, which is a preset or else a file, with the files that it names.
func (c *Catalog) OpenCluster(cluster string, isPreset bool, overrides []string) *config.Document {
	extends, settings := onCluster(cluster, isPreset)
	d := c.Compose("the cluster", extends, settings, overrides)
	_, _ = c.Cluster(d) // the document keeps its mistakes
	return d
}

// onCluster returns what a composed scenario extends and sets to lie on a cluster.
func onCluster(cluster string, isPreset bool) (extends string, settings []config.Setting) {
	if isPreset {
		return "", []config.Setting{presetKey.To(cluster)}
	}
	return cluster, nil
}
