package sweep_test

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/testdir"
	"simrun/sim"
)

var (
	scenarioCount = flag.Int("scenarios", 40, "how many drawn scenarios descent must not lose on")
	firstScenario = flag.Int("first-scenario", 0, "the seed of the first of them")
)

func simulate(t *testing.T, scenario string, overrides ...string) []row {
	t.Helper()
	s, err := catalog.Default().Load(scenario, overrides)
	if err != nil {
		t.Fatal(overrides, err)
	}
	return rows(t, s)
}

// drawScenario returns the keys of a run of phases with the default balancer.
func drawScenario(seed int) []string {
	s := sim.NewSeed(5, seed).Stream(0)
	keys := []string{"pattern.kind=phases", "sweep.num_sets=1", fmt.Sprint("seed=", seed)}
	draw := func(key string, values ...string) string {
		value := values[s.IntN(len(values))]
		keys = append(keys, key+"="+value)
		return value
	}
	draw("sweep.nnodes", "1", "2", "4", "8")
	draw("pattern.phases", "5", "10", "20", "50", "100")
	draw("objects.per_gpu", "1", "2", "4", "8", "32", "64")
	load := draw("objects.gpu_load", "50us", "1ms", "1ms", "10ms")
	if draw("cluster.pes_per_gpu", "1", "1", "4") == "4" {
		draw("objects.cpu_load", "0s", "3ms")
	}
	draw("objects.size", "0", "1MiB", "64MiB", "1GiB")
	draw("objects.drift", "0%", "1%", "3%", "10%", "25%", "50%")
	draw("objects.placement", "block", "block", "cyclic")
	if draw("objects.generator", "uniform", "lognormal", "heavy-tailed", "hot-spot") == "hot-spot" {
		draw("objects.hot_speed", "0.1%", "1%", "5%", "20%")
	}
	traffic := draw("objects.traffic", "none", "neighbours", "neighbours", "experts")
	if traffic != "none" {
		draw("objects.traffic_size", "64KiB", "1MiB", "16MiB", "64MiB", "256MiB")
	}
	if traffic == "neighbours" {
		draw("objects.reach", "1", "3")
	}
	if load != "50us" { // a fixed period is obeyed, and on phases so short its steps alone cost more than 3%
		draw("balancer.period", "auto", "auto", "5", "10")
	}
	draw("balancer.overlap", "false", "false", "true")
	return keys
}

func TestDescentAvoidsTraps(t *testing.T) {
	for seed, trap := range map[int]string{
		40322: "some GPUs wait far less for their traffic than others",
		60915: "an untried placement's traffic is slower than its estimate",
		60966: "loads change by jumps, and are still in between",
		70412: "a hot spot may land anywhere",
		70716: "the forecasts favour a placement that loses in every phase",
		70835: "a decision is too dear to make twice",
	} {
		if r := simulate(t, "dgx-h100", drawScenario(seed)...)[0]; r.get("vs_none") > 1.03 {
			t.Errorf("where %s, descent took %v times as long as none", trap, r.get("vs_none"))
		}
	}
}

func TestDescentGainsOnRecordedWarmUp(t *testing.T) {
	r := simulate(t, "dgx-h100", "pattern.kind=phases", "objects.file="+testdir.Shared(t, "data/loads/vt-first-phases"))[0]
	if r.get("vs_none") >= 1 {
		t.Errorf("descent took %v times as long as none", r.get("vs_none"))
	}
}

// The checks of results/README.md.

// Without replicas, a phase cannot be shorter than the busiest expert.
func TestReplicaStudy(t *testing.T) {
	results := simulate(t, "experts", "objects.size=0", "objects.traffic=none", "objects.generator=uniform", "objects.spread=0", "objects.drift=0",
		"objects.growth=10ms", "balancer.period=1", "balancer.strategy=descent")
	const phases, busiest = 50, 50*2e-3 + 10e-3*49*50/2
	if moved, copied := results[0].get("mean_s"), results[1].get("mean_s"); moved < busiest || copied > busiest/4 {
		t.Errorf("%d phases took %v s with moves and %v s with replicas, where the busiest expert has %v s", phases, moved, copied, busiest)
	}
}

// Rank 0 alone takes 500 ns for each object, in each of four steps.
func TestHierarchyStudy(t *testing.T) {
	at := func(name string) row { return study(t, "hierarchy", "case="+name, "sweep.nnodes=32")[0] }
	central, byNode := at("central"), at("by node")
	const deciding = 4 * 500e-9 * 32 * 8 * 64
	expectNear(t, central, central.get("balance_s"), deciding, 0.1*deciding)
	if byNode.get("balance_s") > deciding/2 || byNode.get("mean_s") >= central.get("mean_s") {
		t.Errorf("the hierarchy took %v s, of which %v s to balance", byNode.get("mean_s"), byNode.get("balance_s"))
	}
}

func TestDescentNeverLoses(t *testing.T) {
	var ratios []float64
	var logs float64
	for seed := *firstScenario; seed < *firstScenario+*scenarioCount; seed++ {
		keys := drawScenario(seed)
		r := simulate(t, "dgx-h100", keys...)[0]
		ratios, logs = append(ratios, r.get("vs_none")), logs+math.Log(r.get("vs_none"))
		t.Logf("%.4f %g %s", r.get("vs_none"), r.get("mean_s"), keys)
		if r.get("vs_none") > 1.03 {
			t.Errorf("descent took %.3f times as long as none with %s", r.get("vs_none"), keys)
		}
	}
	mean := math.Exp(logs / float64(len(ratios)))
	t.Logf("against none: %.3f in the geometric mean, and %.3f at worst", mean, slices.Max(ratios))
	if mean > 0.95 {
		t.Error("descent gains too little")
	}
}
