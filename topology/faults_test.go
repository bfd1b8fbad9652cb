package topology

import (
	"slices"
	"strings"
	"testing"

	"simrun/sim"
)

func TestRoutesAvoidFailedLinks(t *testing.T) {
	s := sim.Seed(6).Stream(0)
	detours := 0
	for range 600 {
		whole := randomMachine(t, &s)
		var failed []string
		for range 1 + s.IntN(3) {
			if name := whole.LinkName(LinkID(s.IntN(whole.Links()))); !strings.Contains(name+"-", "s-") { // not a bundle
				failed = append(failed, name)
			}
		}
		broken, err := failing(whole, failed)
		if err != nil {
			if !strings.Contains(err.Error(), "cut the machine in two") {
				t.Fatal(err)
			}
			continue
		}
		dead, _ := whole.Named(failed)
		crosses := func(machine *Topology, f Flow) bool {
			return slices.ContainsFunc(machine.Route(nil, f), func(id LinkID) bool { return slices.Contains(dead, id&^backward) })
		}
		for range 30 {
			f := randomFlow(&s, whole)
			checkRoute(t, broken, f)
			switch {
			case crosses(broken, f):
				t.Fatalf("%+v without %v: %s", whole.Cluster, failed, names(broken, f))
			case crosses(whole, f):
				detours++
			case names(whole, f) != names(broken, f):
				t.Fatalf("the loss of %v moved %s to %s", failed, names(whole, f), names(broken, f))
			}
		}
	}
	if detours < 100 {
		t.Errorf("only %d routes met a failed link", detours)
	}
}

func TestKnownDetours(t *testing.T) {
	for _, c := range []struct {
		cluster      Cluster
		failed, want string
	}{
		{cluster(1, 1, FatTree{Leaves: Leaves{NodesPerLeaf: 2, Spines: 2}}), "Spine0-leaf0", "nic0-leaf0 leaf0-spine1 spine1-leaf1 leaf1-nic2"},
		{cluster(1, 1, Grid{Dims: []int{5}, Wrap: true}), "router1-router2", "nic0-router0 router0-router4 router4-router3 router3-router2 router2-nic2"},
		{cluster(2, 2, nil), "nic0-switch0", "gpu0-nvswitch0 nvswitch0-gpu1 nic1-switch0 switch0-nic2"},
	} {
		if got := names(mustNew(t, c.cluster, 4, c.failed), Flow{Src: 0, Dst: 2}); got != c.want {
			t.Errorf("without %s:\n got %s\nwant %s", c.failed, got, c.want)
		}
	}
}

func TestBundleLosesItsFailedCables(t *testing.T) {
	c := cluster(1, 1, FatTree{Leaves: Leaves{NodesPerLeaf: 4, Spines: 4, Routing: Spray}})
	machine := mustNew(t, c, 8, "leaf0-spine1", "leaf0-spine3", "spine3-leaf0")
	route := machine.Route(nil, Flow{Src: 4, Dst: 0})
	if up, down := machine.Link(route[1]).Bandwidth, machine.Link(route[2]).Bandwidth; up != 200*sim.GBps || down != 100*sim.GBps {
		t.Errorf("the bundles carry %v and %v, want 4 and 2 times 50 GB/s", up, down)
	}
}

func TestFailuresThatAreRefused(t *testing.T) {
	machine := mustNew(t, cluster(1, 1, FatTree{Leaves: Leaves{NodesPerLeaf: 2, Spines: 2}}), 4)
	for want, failed := range map[string][]string{
		"rank 0 cannot reach rank 2":       {"leaf0-spine0", "leaf1-spine1"},
		"rank 0 cannot reach rank 3":       {"nic3-leaf1"},
		"leaf0-spine0 to leaf1-spine1":     {"leaf0-spine2"},
		`no link "leaf0"`:                  {"leaf0"},
		`no link ""`:                       {""},
		`no link "leaf4294967296-spine0";`: {"leaf4294967296-spine0"},
	} {
		if _, err := failing(machine, failed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", failed, err, want)
		}
	}
}

func FuzzLinkNames(f *testing.F) {
	machine := mustNew(f, cluster(2, 2, Rails{Leaves: Leaves{NodesPerLeaf: 2}}), 8)
	f.Add("leaf0-spine1")
	f.Add(" NIC3 - leaf1")
	f.Fuzz(func(t *testing.T, name string) {
		links, err := machine.Named([]string{name})
		if err == nil && machine.parseCable(machine.LinkName(links[0])) != machine.parseCable(name) {
			t.Errorf("%q names %s", name, machine.LinkName(links[0]))
		}
	})
}

// failing fails the named cables. It is an error if two ranks are left with no way between them.
func failing(t *Topology, names []string) (*Topology, error) {
	f, err := t.Fail(names)
	if err != nil {
		return nil, err
	}
	return t.With(f), t.Survives(f)
}
