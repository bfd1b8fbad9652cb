package topofile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type yamlTopology struct {
	Topology string
	Default  bool `yaml:"cluster_default"`
	Flat     yaml.Node
	Tree     struct{ Switches []yamlPart }
	Block    struct{ Blocks []yamlPart }
	Ring     struct{ Rings []yamlPart }
	Torus3D  struct{ Toruses []yamlPart }
}

type yamlPart struct {
	Switch, Block, Ring, Name string
	Nodes, Children           yamlHosts
	Dims                      struct{ X, Y, Z int }
	Regions                   yaml.Node
}

// yamlHosts is a host list, or a list of them.
type yamlHosts string

func (h *yamlHosts) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.SequenceNode {
		return n.Decode((*string)(h))
	}
	var lists []string
	err := n.Decode(&lists)
	*h = yamlHosts(strings.Join(lists, ","))
	return err
}

func (r *reader) readYAML(text string) (all []*Topology, err error) {
	var entries []yamlTopology
	if err := yaml.Unmarshal([]byte(text), &entries); err != nil {
		return nil, fmt.Errorf("%.300w; the file should be a list whose items begin with `- topology: NAME`, indented by spaces", err)
	}
	for _, e := range entries {
		t, err := r.topologyOf(e)
		if err != nil {
			return nil, fmt.Errorf("topology %.60q: %w", e.Topology, err)
		}
		all = append(all, t)
	}
	if all == nil {
		return nil, errors.New("the file lists no topology")
	}
	return all, nil
}

func (r *reader) topologyOf(e yamlTopology) (*Topology, error) {
	t := &Topology{Name: e.Topology, Default: e.Default}
	for _, p := range e.Tree.Switches {
		if err := r.add(&t.Switches, p.Switch, string(p.Nodes), string(p.Children)); err != nil {
			return nil, err
		}
	}
	for _, p := range e.Block.Blocks {
		if err := r.add(&t.Blocks, p.Block, string(p.Nodes), ""); err != nil {
			return nil, err
		}
	}
	for _, p := range slices.Concat(e.Ring.Rings, e.Torus3D.Toruses) {
		if err := r.add(&t.Grids, p.Ring+p.Name, string(p.Nodes), ""); err != nil {
			return nil, err
		}
		if p.Name != "" {
			grid := &t.Grids[len(t.Grids)-1]
			grid.Dims, grid.InRegions = []int{p.Dims.X, p.Dims.Y, p.Dims.Z}, !p.Regions.IsZero()
		}
	}
	if t.IsFlat() && e.Flat.IsZero() {
		return nil, errors.New("it lists no switches, blocks, rings or toruses, and is not flat; check its keys and their indentation")
	}
	return t, nil
}
