package topology

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"simrun/sim"
)

func cluster(gpus, nics int, fabric Fabric) Cluster {
	c := Ideal()
	c.GPUsPerNode, c.NIC.PerNode, c.Fabric = gpus, nics, fabric
	c.Intra.Link, c.NIC.Latency = Link{300 * sim.GBps, 1}, 100
	c.FabricLink = Link{50 * sim.GBps, 10_000}
	return c
}

func withIntra(c Cluster, intra Intra) Cluster {
	intra.Link = c.Intra.Link
	c.Intra = intra
	return c
}

func mustNew(t testing.TB, c Cluster, ranks int, failed ...string) *Topology {
	t.Helper()
	machine, err := New(c, ranks)
	if err == nil && failed != nil {
		machine, err = failing(machine, failed)
	}
	if err != nil {
		t.Fatal(err)
	}
	return machine
}

// randomMachine draws from every kind of node and fabric.
func randomMachine(t testing.TB, s *sim.Stream) *Topology {
	upTo := func(n int) int { return 1 + s.IntN(n) }
	leaves := Leaves{NodesPerLeaf: upTo(3), Spines: s.IntN(4), Oversubscription: float64(upTo(3)), Routing: Routing(s.IntN(3))}
	fabrics := []Fabric{
		nil, FatTree{Leaves: leaves}, FatTree{leaves, upTo(3), s.IntN(3)}, Rails{Leaves: leaves}, Rails{Leaves: leaves, Only: true},
		Rails{Leaves: leaves, LeavesPerPod: upTo(6), CoresPerSpine: s.IntN(3)},
		Dragonfly{NodesPerRouter: upTo(2), RoutersPerGroup: upTo(4)}, Grid{}, Grid{Dims: []int{upTo(4), 0}, Wrap: true}, Grid{Dims: []int{0}, Wrap: true},
	}
	intras := []Intra{{}, {Nodes: upTo(3)}, {Kind: FullMesh}, {Kind: PCIe, GPUsPerSwitch: upTo(3)}, {Kind: IntraMesh, GPUsPerSwitch: upTo(2)}}
	c := withIntra(cluster(upTo(5), upTo(5), fabrics[s.IntN(len(fabrics))]), intras[s.IntN(len(intras))])
	return mustNew(t, c, upTo(60))
}

func names(machine *Topology, f Flow) string {
	var all []string
	for _, id := range machine.Route(nil, f) {
		all = append(all, machine.LinkName(id))
	}
	return strings.Join(all, " ")
}

// checkRoute follows a route by the names of its links.
func checkRoute(t *testing.T, machine *Topology, f Flow) {
	t.Helper()
	route, at := machine.Route(nil, f), fmt.Sprint("gpu", f.Src)
	meet := func(a, b string) bool {
		p := machine.parseCable(a + "-" + b).ends // in the order gpu, nic, pcie
		switch {
		case a == b || strings.HasSuffix(a, "s") || strings.HasSuffix(b, "s"): // a bundle reaches every spine
			return true
		case p[0].Kind == gpuKind && p[1].Kind == nicKind:
			return machine.NIC(p[0].Number, 0) == p[1].Number || machine.owner(p[1].Number) == p[0].Number
		case p[0].Kind == nicKind && p[1].Kind == nicKind: // a way round turns in the GPU or the switch that has both
			x, y := machine.owner(p[0].Number), machine.owner(p[1].Number)
			return x == y || machine.Cluster.Intra.Kind == PCIe && machine.inside.SwitchOf(x) == machine.inside.SwitchOf(y)
		case p[0].Kind == nicKind && p[1].Kind == "pcie":
			return machine.inside.SwitchOf(machine.owner(p[0].Number)) == p[1]
		}
		return false
	}
	var sum Link
	for i, id := range route {
		from, to, _ := strings.Cut(machine.LinkName(id), "-")
		if !meet(at, from) || slices.Contains(route[:i], id) {
			t.Fatalf("%+v: %+v is broken at link %d: %s", machine.Cluster, f, i, names(machine, f))
		}
		at, sum = to, sum.then(machine.Link(id))
	}
	if !meet(at, fmt.Sprint("gpu", f.Dst)) {
		t.Fatalf("%+v: %+v ends elsewhere: %s", machine.Cluster, f, names(machine, f))
	}
	if path := machine.Path(f); path != sum {
		t.Fatalf("%+v: %+v has the path %v, but its links add up to %v", machine.Cluster, f, path, sum)
	}
}

func randomFlow(s *sim.Stream, machine *Topology) Flow {
	return Flow{Src: int32(s.IntN(machine.Ranks())), Dst: int32(s.IntN(machine.Ranks())), Channel: uint8(s.IntN(4))}
}

func TestRoutesAreUnbrokenAndPathSumsThem(t *testing.T) {
	s := sim.Seed(1).Stream(0)
	for range 600 {
		machine := randomMachine(t, &s)
		for range 30 {
			checkRoute(t, machine, randomFlow(&s, machine))
		}
	}
}

func TestHalvesMakeUpTheRoute(t *testing.T) {
	s := sim.Seed(2).Stream(0)
	for range 3000 {
		machine := randomMachine(t, &s)
		f := randomFlow(&s, machine)
		up, down := f, f
		up.Via, down.Via = ToSwitch, FromSwitch
		if halves := machine.Path(up).then(machine.Path(down)); len(machine.Route(nil, f)) > 1 && halves != machine.Path(f) {
			t.Fatalf("%+v: the halves of %+v add up to %v, not %v", machine.Cluster, f, halves, machine.Path(f))
		}
	}
}

func TestKnownRoutes(t *testing.T) {
	leaves := Leaves{NodesPerLeaf: 2, Spines: 2}
	sprayed := Leaves{NodesPerLeaf: 2, Spines: 2, Routing: Spray}
	tree := cluster(1, 1, FatTree{Leaves: leaves})
	for _, c := range []struct {
		cluster Cluster
		flow    Flow
		want    string
	}{
		{cluster(4, 2, nil), Flow{Src: 1, Dst: 2}, "gpu1-nvswitch0 nvswitch0-gpu2"},
		{cluster(4, 2, nil), Flow{Src: 1, Dst: 6}, "nic0-switch0 switch0-nic3"},
		{cluster(1, 2, nil), Flow{Src: 0, Dst: 1, Channel: 3}, "nic1-switch0 switch0-nic3"},
		{withIntra(cluster(4, 4, nil), Intra{Nodes: 2}), Flow{Src: 1, Dst: 7}, "gpu1-nvswitch0 nvswitch0-gpu7"},
		{withIntra(cluster(4, 4, nil), Intra{Kind: FullMesh}), Flow{Src: 7, Dst: 5}, "gpu7-gpu5"},
		{withIntra(cluster(4, 1, nil), Intra{Kind: PCIe, GPUsPerSwitch: 2}), Flow{Src: 3, Dst: 4}, "gpu3-pcie1 pcie1-cpu0 cpu0-pcie0 nic0-switch0 switch0-nic1 pcie2-gpu4"},
		{tree, Flow{Src: 0, Dst: 1}, "nic0-leaf0 leaf0-nic1"},
		{tree, Flow{Src: 0, Dst: 5}, "nic0-leaf0 leaf0-spine1 spine1-leaf2 leaf2-nic5"},
		{cluster(1, 1, FatTree{Leaves: sprayed}), Flow{Src: 0, Dst: 5}, "nic0-leaf0 leaf0-spines spines-leaf2 leaf2-nic5"},
		{cluster(1, 1, FatTree{Leaves: leaves, LeavesPerPod: 2}), Flow{Src: 0, Dst: 7}, "nic0-leaf0 leaf0-spine1 spine1-core3 core3-spine3 spine3-leaf3 leaf3-nic7"},
		{cluster(2, 2, Rails{Leaves: leaves}), Flow{Src: 1, Dst: 3}, "nic1-leaf1 leaf1-nic3"},
		{cluster(2, 2, Rails{Leaves: leaves}), Flow{Src: 0, Dst: 3}, "nic0-leaf0 leaf0-spine1 spine1-leaf1 leaf1-nic3"},
		{cluster(2, 2, Rails{Leaves: leaves, Only: true}), Flow{Src: 0, Dst: 3}, "gpu0-nvswitch0 nvswitch0-gpu1 nic1-leaf1 leaf1-nic3"},
		{cluster(2, 2, Rails{Leaves: leaves, Only: true}), Flow{Src: 1, Dst: 5}, "nic1-leaf1 leaf1-spine2 spine2-leaf3 leaf3-nic5"},
		{cluster(1, 1, Grid{Dims: []int{4, 4}}), Flow{Src: 3, Dst: 5}, "nic3-router3 router3-router2 router2-router1 router1-router5 router5-nic5"},
		{cluster(1, 1, Grid{Dims: []int{4, 4}, Wrap: true}), Flow{Src: 0, Dst: 14}, "nic0-router0 router0-router3 router3-router2 router2-router14 router14-nic14"},
		{cluster(1, 1, Dragonfly{NodesPerRouter: 2, RoutersPerGroup: 3, GlobalLinks: 1}), Flow{Src: 0, Dst: 15}, "nic0-router0 router0-router1 router1-router6 router6-router7 router7-nic15"},

		{cluster(4, 4, nil), Flow{Src: 2, Dst: 2, Via: ToSwitch}, "gpu2-nvswitch0"},
		{cluster(4, 4, nil), Flow{Src: 1, Dst: 2, Via: FromSwitch}, "nvswitch0-gpu2"},
		{tree, Flow{Src: 2, Dst: 2, Via: FromSwitch}, "leaf1-nic2"},
		{tree, Flow{Src: 2, Dst: 0, Via: ToSwitch}, "nic2-leaf1 leaf1-spine0"},
		{tree, Flow{Src: 3, Dst: 0, Via: ToSwitch}, "nic3-leaf1"},
		{tree, Flow{Src: 0, Dst: 2, Via: FromSwitch}, "spine0-leaf1 leaf1-nic2"},
		{tree, Flow{Src: 0, Dst: 3, Via: FromSwitch}, "leaf1-nic3"},
	} {
		if got := names(mustNew(t, c.cluster, 16), c.flow); got != c.want {
			t.Errorf("%+v on %+v:\n got %s\nwant %s", c.flow, c.cluster.Fabric, got, c.want)
		}
	}
}

func TestUplinksKeepTheOversubscription(t *testing.T) {
	for _, ratio := range []float64{0.5, 1, 2, 3, 100} {
		for routing := range Spray + 1 {
			machine := mustNew(t, cluster(1, 1, FatTree{Leaves: Leaves{NodesPerLeaf: 32, Oversubscription: ratio, Routing: routing}}), 64)
			var up float64
			for id := range LinkID(machine.Links()) {
				if strings.HasPrefix(machine.LinkName(id), "leaf0-spine") {
					up += float64(machine.Link(id).Bandwidth)
				}
			}
			if got := 32 * 50e9 / up; got < ratio*(1-1e-9) || got > ratio*(1+1e-9) {
				t.Errorf("%v: the ratio is %v, want %v", routing, got, ratio)
			}
		}
	}
}

func TestECMPSpreadsFlowsEvenly(t *testing.T) {
	machine := mustNew(t, cluster(1, 1, FatTree{Leaves: Leaves{NodesPerLeaf: 32, Spines: 4, Routing: ECMP}}), 64)
	use := map[LinkID]int{}
	for pair := range int32(32 * 32) {
		use[machine.Route(nil, Flow{Src: pair / 32, Dst: 32 + pair%32})[1]]++
	}
	for id, flows := range use {
		if flows < 256-56 || flows > 256+56 { // four standard deviations
			t.Errorf("%s has %d of 1024 flows", machine.LinkName(id), flows)
		}
	}
}

func TestFabricsGrow(t *testing.T) {
	for routers, want := range map[int][]int{1: {1, 1, 1}, 5: {2, 2, 2}, 64: {4, 4, 4}, 65: {5, 4, 4}, 1000: {10, 10, 10}} {
		if got, _ := (Grid{}).shape(routers); !slices.Equal(got, want) {
			t.Errorf("%d routers lie in %v, want %v", routers, got, want)
		}
	}
	s := sim.Seed(3).Stream(0)
	leaves := Leaves{NodesPerLeaf: 4}
	for _, fabric := range []Fabric{FatTree{Leaves: leaves, LeavesPerPod: 32}, Rails{Leaves: leaves}, Dragonfly{NodesPerRouter: 2, RoutersPerGroup: 32, GlobalLinks: 0}, Grid{Wrap: true}} {
		machine := mustNew(t, cluster(8, 8, fabric), 1<<20)
		for range 100 {
			checkRoute(t, machine, randomFlow(&s, machine))
		}
	}
}

func TestRefusals(t *testing.T) {
	const huge = 1 << 40
	for want, clusters := range map[string][]Cluster{
		"has 8 routers, and 1000 are needed": {cluster(1, 1, Grid{Dims: []int{2, 4}})},
		"needs 250 global links":             {cluster(1, 1, Dragonfly{NodesPerRouter: 1, RoutersPerGroup: 2, GlobalLinks: 3})},
		"only switches":                      {withIntra(cluster(4, 1, nil), Intra{Kind: PCIe, Nodes: 2})},
		"would have over": {
			cluster(1, 1, Grid{Dims: []int{huge, huge}}), cluster(1, 1, Dragonfly{NodesPerRouter: 1, RoutersPerGroup: huge, GlobalLinks: huge}),
			cluster(1, 1, FatTree{Leaves{NodesPerLeaf: 1, Spines: huge, Routing: Spray}, huge, huge}),
			cluster(1, 1, Rails{Leaves: Leaves{NodesPerLeaf: 1, Oversubscription: 1e-300}}),
			withIntra(cluster(1<<15, 1, nil), Intra{Kind: FullMesh}),
		},
	} {
		for _, c := range clusters {
			if _, err := New(c, 1000); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: got %v, want %q", c.Fabric, err, want)
			}
		}
	}
}

func TestDivisor(t *testing.T) {
	s := sim.Seed(4).Stream(0)
	for range 100_000 {
		n := 1 + s.IntN(1<<s.IntN(31))
		x := int32(s.IntN(1 << 31))
		for _, x := range []int32{x, x - x%int32(n), max(x-x%int32(n)-1, 0)} {
			if got := newDivisor(n).div(x); got != x/int32(n) {
				t.Fatalf("%d / %d gave %d", x, n, got)
			}
		}
	}
}

func TestRoutingAllocatesNothing(t *testing.T) {
	s := sim.Seed(5).Stream(0)
	route := make([]LinkID, 0, 64)
	for range 100 {
		machine := randomMachine(t, &s)
		if allocations := testing.AllocsPerRun(20, func() { machine.Route(route, randomFlow(&s, machine)) }); allocations > 0 {
			t.Fatalf("%+v: %v allocations", machine.Cluster, allocations)
		}
	}
}

func BenchmarkRouting(b *testing.B) {
	leaves := Leaves{NodesPerLeaf: 32}
	for _, fabric := range []Fabric{nil, FatTree{Leaves: leaves}, Rails{Leaves: leaves}, Dragonfly{NodesPerRouter: 2, RoutersPerGroup: 32, GlobalLinks: 0}, Grid{Wrap: true}} {
		machine := mustNew(b, cluster(8, 8, fabric), 1<<16)
		flow := func(i int) Flow { return Flow{Src: int32(i & 0xffff), Dst: int32(i * 7919 & 0xffff)} }
		b.Run(fmt.Sprintf("Route/%T", fabric), func(b *testing.B) {
			var route []LinkID
			for i := 0; b.Loop(); i++ {
				route = machine.Route(route[:0], flow(i))
			}
		})
		b.Run(fmt.Sprintf("Path/%T", fabric), func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				machine.Path(flow(i))
			}
		})
	}
}
