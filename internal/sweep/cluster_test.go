package sweep_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/report/explain"
)

// twoLeaves has eight nodes of 50 GB/s under two leaves and one spine, so 1 GB takes 20 ms on any link.
const twoLeaves = `
cluster = { preset = "ideal", nnodes = 8, fabric = { kind = "fat-tree", nodes_per_leaf = 4, spines = 1 } }
pattern = { algorithm = "ring", size = "1GB" }
`

func run(t *testing.T, text string, overrides ...string) []row {
	t.Helper()
	s, err := catalog.Default().Parse("test.toml", text, overrides)
	if err != nil {
		t.Fatal(err)
	}
	return rows(t, s)
}

func expectColumn(t *testing.T, all []row, column string, want ...float64) {
	t.Helper()
	if len(all) != len(want) {
		t.Fatalf("got %d rows, want %d", len(all), len(want))
	}
	for i, r := range all {
		expectNear(t, r, r.get(column), want[i], 1e-9)
	}
}

func TestPlacementByHand(t *testing.T) {
	expectColumn(t, run(t, twoLeaves, "placement.nodes=[[0,1,2,3],[0,4,1,5]]"), "mean_s", 0.03, 0.06)
	expectColumn(t, run(t, twoLeaves, "sweep.nnodes=4", "placement.policy=[packed,scattered]"), "mean_s", 0.03, 0.06)
	random := run(t, twoLeaves, "sweep.nnodes=4", "placement.policy=random", "sweep.num_sets=50")
	expectColumn(t, random, "min_s", 0.03)
	expectColumn(t, random, "max_s", 0.06)
}

func TestJobsByHand(t *testing.T) {
	jobs := run(t, twoLeaves+`job = [{ placement.nodes = [0, 4] }, { placement.nodes = [1, 5], start = ["0s", "10ms", "1s"] }]`)
	expectColumn(t, jobs, "mean_s", 0.04, 0.04, 0.03, 0.03, 0.02, 0.02)
	expectColumn(t, jobs, "slowdown", 2, 2, 1.5, 1.5, 1, 1)
}

// Beside a job that it never meets, and however late it starts, a job has the row of a scenario of its own.
func TestEveryPatternRunsAsAJob(t *testing.T) {
	for _, pattern := range []string{
		`pattern = { kind = "allreduce", size = "8MB" }`,
		`pattern = { kind = "sequence", step = [{ name = "work", time = "1ms" }, { kind = "alltoall", group = "rail", size = "1MB" }] }`,
		`pattern = { kind = "phases", phases = 3 }, objects.per_gpu = 5, balancer.period = 1`,
		`pattern = { kind = "reduction", atom_counts = [900000, 50, 700] }`,
		`pattern = { kind = "qr", rows = 2000, cols = 70 }`,
		`pattern = { kind = "pscr", n = 200 }`,
		`pattern = { kind = "goal", file = "../../patterns/goal/testdata/21_gather_16.goal" }`,
	} {
		const machine = "sweep.timing = \"single\"\ncluster = { nnodes = 8, fabric.kind = \"switch\" }\n"
		keys := "placement.nodes = [6, 3], " + pattern
		alone := run(t, machine+"case = [{ "+keys+" }]")[0]
		job := run(t, machine+`job = [{ nnodes = 3, pattern.size = "1GB" }, { start = "3ms", `+keys+" }]")[1]
		expectNear(t, job, job.get("slowdown"), 1, 0)
		for _, column := range alone.Columns {
			if column == "none_s" || column == "vs_none" { // a job has no run without balancing
				continue
			}
			expectNear(t, job, job.get(column), alone.get(column), 1e-9*alone.get(column))
		}
	}
}

func TestOutagesByHand(t *testing.T) {
	// One message of 1 GB goes each way between nodes 0 and 4, through spine 0.
	const exchange = `
		cluster = { preset = "ideal", nnodes = 8, fabric = { kind = "fat-tree", nodes_per_leaf = 4, spines = 2 } }
		placement.nodes = [0, 4]
		pattern = { kind = "exchange", size = "1GB" }
		noise.failed_links = ["leaf0-spine0"]`
	for keys, want := range map[string]float64{
		"noise.recover_at=5ms": 0.020,
		"noise.fail_at=5ms":    0.021,
		"noise.fail_at=5ms noise.reroute_delay=3ms cluster.fabric.routing=adaptive": 0.023,
		"noise.fail_at=0s noise.reroute_delay=4ms":                                  0.024,
		"noise.fail_at=5ms noise.reroute_delay=1s noise.recover_at=7ms":             0.022,
		"noise.fail_at=5ms noise.recover_at=30ms cluster.fabric.spines=1":           0.045,
		// A quarter is through, 1 ms is lost, a tenth goes at half the rate, and the rest takes 13 ms.
		"noise.fail_at=5ms noise.recover_at=10ms cluster.fabric.routing=spray cluster.fabric.bandwidth=25GB/s": 0.023,
	} {
		expectColumn(t, run(t, exchange, strings.Fields(keys)...), "mean_s", want)
	}
}

// An outage of links that no message needs stops and restarts them all, which must change nothing.
func TestAnOutageElsewhereChangesNothing(t *testing.T) {
	const crowded = `
		sweep = { nnodes = 48, timing = "single" }
		cluster = { preset = "ideal", nnodes = 64, nic.overhead = "200ns", fabric = { kind = "fat-tree", nodes_per_leaf = 8, spines = 3, routing = "ecmp" } }
		pattern = { kind = "alltoall", algorithm = "direct", size = "48MB" }`
	healthy := run(t, crowded)[0].get("mean_s")
	for _, r := range run(t, crowded, "noise.failed_links=leaf7-spine1", "noise.fail_at={from=0us,to=3ms,step=300us}", "noise.reroute_delay=70us", "noise.recover_at=3100us") {
		expectNear(t, r, r.get("mean_s"), healthy, 1e-6*healthy)
	}
}

// Chunks that are sent as one would all stay on a way round, or on the route that was best at first.
func TestChangingRoutesRuleOutShortcuts(t *testing.T) {
	const tree = `
		sweep = { nnodes = 4, timing = "single" }
		cluster.fabric = { nodes_per_leaf = 2, oversubscription = 2 }
		network.exact = [false, true]
		pattern = { size = "1GiB", nccl_algorithm = "tree" }`
	for _, keys := range []string{"cluster.fabric.routing=adaptive", "noise.failed_links=nic8-leaf0 noise.fail_at=1ms noise.recover_at=3ms"} {
		both := run(t, tree, strings.Fields(keys)...)
		expectNear(t, both[0], both[0].get("mean_s"), both[1].get("mean_s"), 0)
	}
}

// Whatever fails, every byte enters its NIC once, and the parts of the time add up.
func TestOutagesLoseNoBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		keys := []string{
			"cluster.fabric.routing=" + []string{"destination", "ecmp", "spray", "adaptive"}[random.IntN(4)],
			fmt.Sprintf("noise.failed_links=[leaf%d-spine%d,nic%d-leaf0]", random.IntN(2), random.IntN(2), random.IntN(4)),
			fmt.Sprintf("noise.fail_at=%dms", random.IntN(30)), fmt.Sprintf("noise.reroute_delay=%dms", random.IntN(9)), fmt.Sprintf("noise.recover_at=%dms", 30+random.IntN(30)),
		}
		s, err := catalog.Default().Parse("test.toml", twoLeaves, append(keys, "sweep.nnodes=8", "placement.policy=random", "cluster.fabric.spines=2", "cluster.fabric.bandwidth=1TB/s"))
		if err != nil {
			t.Fatal(err)
		}
		e, err := explain.Run(t.Context(), s.Points[0], random.IntN(9), nil)
		if err != nil {
			t.Fatal(keys, err)
		}
		if e.Critical.End != e.Time || math.Abs(e.Links[0].Bytes-1.75e9) > 10 || e.Time.Seconds() < 0.035 {
			t.Errorf("%v: %v, with %+v", keys, e.Time, e.Links)
		}
	}
}

func TestAFileOfARegularTreeEqualsTheBuiltInOne(t *testing.T) {
	const leaves = "SwitchName=l0 Nodes=n[0-3]\nSwitchName=l1 Nodes=n[4-7]\nSwitchName=l2 Nodes=n[8-11]\nSwitchName=l3 Nodes=n[12-15]\n"
	var rails strings.Builder
	for leaf := range 8 {
		fmt.Fprintf(&rails, "SwitchName=l%d Nodes=n[%d-%d]\n", leaf, leaf/2*4, leaf/2*4+3)
	}
	for conf, builtIn := range map[string]string{
		leaves + "SwitchName=top Switches=l[0-3]":                                                                     `kind = "fat-tree"`,
		leaves + "SwitchName=s0 Switches=l[0-3]\nSwitchName=s1 Switches=l[0-3]":                                       `kind = "fat-tree"`,
		leaves + "SwitchName=p0 Switches=l[0-1]\nSwitchName=p1 Switches=l[2-3]\nSwitchName=top Switches=p[0-1]":       `kind = "fat-tree", levels = 3, leaves_per_pod = 2`,
		rails.String() + "SwitchName=top Switches=l[0-7]":                                                             `kind = "rail"`,
		rails.String() + "SwitchName=r0 Switches=l[0,2,4,6]\nSwitchName=r1 Switches=l[1,3,5,7]":                       `kind = "rail-only"`,
		rails.String() + "SwitchName=p0 Switches=l[0-3]\nSwitchName=p1 Switches=l[4-7]\nSwitchName=t Switches=p[0-1]": `kind = "rail", levels = 3, leaves_per_pod = 4`,
	} {
		path := filepath.Join(t.TempDir(), "topology.conf")
		if err := os.WriteFile(path, []byte(conf), 0o666); err != nil {
			t.Fatal(err)
		}
		const sweep = `
			sweep = { nnodes = [7, 16], timing = "single", num_sets = 2 }
			placement.policy = ["packed", "scattered", "random"]
			case = [{ pattern = { kind = "alltoall", size = "8MB" } }, { pattern = { algorithm = "in-network", size = "1MB" } }]
			[cluster]
			nnodes = 16
			gpus_per_node = 2
			nic.per_node = 2
			fabric = { oversubscription = [1, 2], routing = ["destination", "ecmp", "spray", "adaptive"], `
		want := run(t, sweep+"nodes_per_leaf = 4, "+builtIn+" }")
		for i, r := range run(t, sweep+fmt.Sprintf(`kind = "file", file = %q }`, path)) {
			expectNear(t, r, r.get("mean_s"), want[i].get("mean_s"), 0)
		}
	}
}

// Two groups send to each other. Four messages share their two global links, and the third group adds two more.
func TestAdaptiveRoutingSpreadsADragonflysWorstCase(t *testing.T) {
	times := run(t, `
		sweep = { nnodes = 8, timing = "single" }
		cluster = { preset = "ideal", nnodes = 12, fabric = { kind = "dragonfly", nodes_per_router = 4, routers_per_group = 1, global_links = 4, routing = ["destination", "adaptive"] } }
		pattern = { kind = "exchange", size = "1GB", offset = 4 }`)
	expectColumn(t, times, "mean_s", 0.04, 0.02)
}

func TestARoutingForTreesPassesADragonflyBy(t *testing.T) {
	if all := run(t, twoLeaves, "sweep.nnodes=2", "cluster.fabric.kind=[fat-tree,dragonfly]", "cluster.fabric.routing=[destination,ecmp]"); len(all) != 3 {
		t.Errorf("got %d rows, want two of the tree and one of the dragonfly", len(all))
	}
}

// The checks of results/README.md. A link carries 50 GB/s, and a leaf of 16 nodes has 4 uplinks.

func TestPlacementStudy(t *testing.T) {
	const n, size, bandwidth, uplinks = 64.0, 256e6, 50e9, 4
	for _, r := range study(t, "placement") {
		text := func(column string) string { return r.Cell(r.index, column).Text }
		policy, isRing := text("placement.policy"), text("case") == "ring allreduce"
		onLeaf := map[string]float64{"packed": 16, "scattered": 8}[policy]
		even := onLeaf * (n - onLeaf) * size / n / (uplinks * bandwidth)
		if isRing {
			even = 2 * (n - 1) / n * size / bandwidth * map[string]float64{"packed": 1, "scattered": onLeaf / uplinks}[policy]
		}
		switch {
		case policy == "random" && r.get("sd_s") == 0, r.get("min_s") < even*(1-1e-9):
			t.Errorf("%v has no spread, or beats an even load", r.Rows[r.index])
		case policy != "random" && text("cluster.fabric.routing") != "ecmp":
			expectNear(t, r, r.get("mean_s"), even, 1e-9)
		}
	}
}

func TestNeighbourStudy(t *testing.T) {
	for _, r := range study(t, "neighbour", "placement.policy=packed") {
		expectNear(t, r, r.get("slowdown"), 1, 0)
	}
	// Each of the 8 leaves has 4 of our flows, and an eighth of the neighbour's, on 4 uplinks.
	for _, r := range study(t, "neighbour", "placement.policy=scattered", "cluster.fabric.routing=spray") {
		expectNear(t, r, r.get("slowdown"), (4+r.get("job.neighbour.nnodes")/8)/4, 1e-6)
	}
}

// Node 0 has one NIC, and can reach those of two more nodes over NVLink.
func TestANodeWithNoNICBorrowsOnlyOne(t *testing.T) {
	both := run(t, `
		sweep = { ranks = 33, timing = "single" }
		cluster = { preset = "gb200-nvl72", intra.nodes = 3, nic.per_node = 1, fabric = { kind = "fat-tree", nodes_per_leaf = 1 } }
		pattern = { kind = "scatter", size = "50MB" }
		noise.failed_links = [[], ["nic0-leaf0"]]`)
	if healthy, broken := both[0].get("mean_s"), both[1].get("mean_s"); broken < healthy {
		t.Errorf("took %v s, and %v s with the NIC", broken, healthy)
	}
}
