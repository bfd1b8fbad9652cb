package topofile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"simrun/internal/input"
)

// A Topology is what one of Slurm's says, with its host lists expanded.
type Topology struct {
	// Name and Default are those of topology.yaml.
	Name    string
	Default bool
	// Grids are rings and toruses.
	Switches, Blocks, Grids []Part
}

// A Part is a switch, a block, a ring or a torus.
type Part struct {
	Name            string
	Nodes, Children []string
	// Dims and InRegions are those of a torus.
	Dims      []int
	InRegions bool
}

// IsFlat reports whether the topology says nothing at all.
func (t *Topology) IsFlat() bool { return len(t.Switches)+len(t.Blocks)+len(t.Grids) == 0 }

// HasFabric reports whether it says how the nodes are wired, which blocks do not.
func (t *Topology) HasFabric() bool { return len(t.Switches)+len(t.Grids) > 0 }

func (r *reader) add(parts *[]Part, name, nodes, children string) (err error) {
	p := Part{Name: name}
	switch {
	case name == "":
		return errors.New("a switch, block, ring or torus has no name")
	case strings.ContainsAny(name, " \t"):
		return fmt.Errorf("the name %.60q has a space; write Nodes= or Switches= before the list", name)
	case nodes != "" && children != "":
		return fmt.Errorf("the switch %.60s has both nodes and switches below it; give the nodes a leaf of their own", name)
	}
	p.Nodes, err = r.expand(nodes)
	if err == nil {
		p.Children, err = r.expand(children)
	}
	*parts = append(*parts, p)
	return err
}

// Names returns those of the file's topologies.
func (f File) Names() (names []string) {
	for _, t := range f.Topologies {
		names = append(names, t.Name)
	}
	return names
}

// Pick returns the topology of a name or, for "", the one that Slurm takes by default.
func (f File) Pick(name string) (*Topology, error) {
	switch {
	case f.Node != nil:
		return nil, errors.New("this file describes one node, and is not a Slurm topology; give it to `simrun import`")
	case name == "":
		return f.Topologies[max(0, slices.IndexFunc(f.Topologies, func(t *Topology) bool { return t.Default }))], nil
	case f.Topologies[0].Name == "":
		return nil, errors.New("only topology.yaml has topologies by name; leave the name out")
	}
	i, err := input.Choose(name, f.Names())
	if err != nil {
		return nil, fmt.Errorf("the topology %w", err)
	}
	return f.Topologies[i], nil
}

// Levels returns the level of each switch, from 0 for a leaf. It is -1 if no node is below it.
func (t *Topology) Levels() (map[string]int, error) {
	const unknown, entered = -2, -3
	levels, byName := make(map[string]int, len(t.Switches)), make(map[string]Part, len(t.Switches))
	for _, s := range t.Switches {
		if _, taken := byName[s.Name]; taken {
			return nil, fmt.Errorf("two switches are named %.60s; give each its own name", s.Name)
		}
		byName[s.Name], levels[s.Name] = s, unknown
	}
	var visit func(s Part, depth int) error
	visit = func(s Part, depth int) error {
		if levels[s.Name] == entered {
			return fmt.Errorf("the switch %.60s lies below itself, in a cycle; take it out of one list of children", s.Name)
		}
		if levels[s.Name] != unknown {
			return nil
		}
		level := min(len(s.Nodes), 1) - 1
		levels[s.Name] = entered
		for _, name := range s.Children {
			child, defined := byName[name]
			if !defined {
				return fmt.Errorf("the switch %.60s has the child %.60s, which is not defined; add it, or take it out", s.Name, name)
			}
			if depth == maxDepth {
				return errTooDeep
			}
			if err := visit(child, depth+1); err != nil {
				return err
			}
			if levels[name] >= 0 {
				level = max(level, levels[name]+1)
			}
		}
		if level >= maxDepth {
			return errTooDeep
		}
		levels[s.Name] = level
		return nil
	}
	for _, s := range t.Switches {
		if err := visit(s, 1); err != nil {
			return nil, err
		}
	}
	return levels, nil
}

var errTooDeep = fmt.Errorf("the switches pass the limit of %d levels", maxDepth)
