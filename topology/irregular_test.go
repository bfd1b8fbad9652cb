package topology

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"simrun/sim"
)

// randomIrregular has levels of switches with random children, and nodes on one leaf or on two.
func randomIrregular(t *testing.T, s *sim.Stream) *Topology {
	nodes, leaves := 2+s.IntN(20), 1+s.IntN(6)
	f := &Irregular{Switches: make([]Switch, leaves), Oversubscription: float64(s.IntN(4)), Routing: Routing(s.IntN(4))}
	for node := range int32(nodes) {
		for _, leaf := range slices.Compact([]int{s.IntN(leaves), s.IntN(leaves)}[:1+s.IntN(2)]) {
			f.Switches[leaf].Nodes = append(f.Switches[leaf].Nodes, node)
		}
	}
	for range s.IntN(7) {
		var upper Switch
		for child := range int32(len(f.Switches)) {
			if s.IntN(3) == 0 {
				upper.Children = append(upper.Children, child)
			}
		}
		f.Switches = append(f.Switches, upper)
	}
	for i := range f.Switches {
		f.Switches[i].Name = fmt.Sprint("sw", i)
	}
	c := cluster(1+s.IntN(2), 1+s.IntN(3), f)
	c.Nodes = nodes
	machine := mustNew(t, c, 1)
	return machine.On(c.OnNodes(machine.Islands(machine.Nodes())[0]...))
}

func TestIrregularRoutesAreUnbroken(t *testing.T) {
	s, longest := sim.Seed(11).Stream(0), 0
	for range 2000 {
		machine := randomIrregular(t, &s)
		for range 20 {
			f := randomFlow(&s, machine)
			route, sum, at := machine.Route(nil, f), Link{}, ""
			for i, id := range route {
				from, to, _ := strings.Cut(strings.Split(machine.LinkName(id), ":")[0], "-")
				sprayed := machine.Cluster.Fabric.(*Irregular).Routing == Spray
				if slices.Contains(route[:i], id) || strings.HasPrefix(from, "sw") && from != at && !sprayed {
					t.Fatalf("%+v: broken at link %d: %s", machine.Cluster.Fabric, i, names(machine, f))
				}
				at, sum = to, sum.then(machine.Link(id))
			}
			if path := machine.Path(f); path != sum {
				t.Fatalf("%s has the path %v, but its links add up to %v", names(machine, f), path, sum)
			}
			longest = max(longest, len(route))
		}
	}
	if longest < 7 {
		t.Errorf("the longest route has only %d links", longest)
	}
}

// Under an uneven load, every adaptive route is whole, and none is worse than the fixed one.
func TestAdaptiveRoutesAreUnbrokenAndNoWorse(t *testing.T) {
	s, moved := sim.Seed(12).Stream(0), 0
	for range 500 {
		upTo := func(n int) int { return 1 + s.IntN(n) }
		leaves := Leaves{NodesPerLeaf: upTo(3), Spines: upTo(4), Routing: Adaptive}
		fabrics := []Fabric{
			FatTree{Leaves: leaves}, FatTree{leaves, upTo(3), upTo(3)}, Rails{Leaves: leaves, LeavesPerPod: upTo(4)},
			Dragonfly{NodesPerRouter: upTo(2), RoutersPerGroup: upTo(4), Adaptive: true},
		}
		machine, salt := mustNew(t, cluster(1, 1, fabrics[s.IntN(len(fabrics))]), upTo(40)), s.Uint64()
		share := func(id LinkID) float64 { return 50e9 / float64(1+sim.Hash(salt, uint64(id))%4) }
		least := func(route []LinkID) float64 {
			rate := 50e9
			for _, id := range route[1 : len(route)-1] {
				rate = min(rate, share(id))
			}
			return rate
		}
		for range 20 {
			f := randomFlow(&s, machine)
			if f.Src == f.Dst {
				continue
			}
			fixed, route, at := machine.Route(nil, f), machine.RouteUnder(nil, f, share), fmt.Sprint("nic", f.Src)
			for _, id := range route {
				from, to, _ := strings.Cut(machine.LinkName(id), "-")
				if from != at {
					t.Fatalf("%+v: %+v jumps from %s to %s", machine.Cluster.Fabric, f, at, from)
				}
				at = to
			}
			if at != fmt.Sprint("nic", f.Dst) || least(route) < least(fixed) {
				t.Fatalf("%+v: %+v ends at %s with %g B/s, where the fixed route has %g", machine.Cluster.Fabric, f, at, least(route), least(fixed))
			}
			if idle := machine.RouteUnder(nil, f, func(LinkID) float64 { return 50e9 }); !slices.Equal(idle, fixed) {
				t.Fatalf("%+v: %+v leaves an idle route", machine.Cluster.Fabric, f)
			}
			if !slices.Equal(route, fixed) {
				moved++
			}
		}
	}
	if moved < 1000 {
		t.Errorf("only %d routes moved", moved)
	}
}

func TestLinksGoByTheClustersOwnNames(t *testing.T) {
	c := cluster(2, 2, &Irregular{Switches: []Switch{{Name: "r-1", Nodes: []int32{0}}, {Name: "r-2", Nodes: []int32{1}}, {Name: "top", Children: []int32{0, 1}}}})
	c.Nodes, c.Hosts = 2, NewHosts([]string{"gpu-01", "gpu-02"})
	machine := mustNew(t, c, 4)
	if got, want := names(machine, Flow{Src: 0, Dst: 3}), "gpu-01/nic0-r-1 r-1-top:1 top-r-2:1 r-2-gpu-02/nic1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for id := range LinkID(machine.Links()) {
		if links, err := machine.Named([]string{machine.LinkName(id)}); err != nil || !slices.Equal(links, []LinkID{id &^ backward}) {
			t.Errorf("%s names %v, not %d: %v", machine.LinkName(id), links, id, err)
		}
	}
	if links, _ := machine.Named([]string{"top-r-2"}); len(links) != 2 {
		t.Errorf("a name without a number gives %d of the 2 cables", len(links))
	}
}
