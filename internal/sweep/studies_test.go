package sweep_test

import (
	"math"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/internal/sweep"
	"simrun/internal/table"
)

// The checks of results/README.md, on the shipped scenarios cut down to size.

func load(t *testing.T, name string, overrides ...string) *experiment.Scenario {
	t.Helper()
	s, err := catalog.Default().Load("study-"+name, overrides)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// A row gives its numbers by column.
type row struct {
	*table.Table
	index int
}

func (r row) get(column string) float64 { return r.Cell(r.index, column).Number }

func rows(t *testing.T, s *experiment.Scenario) []row {
	t.Helper()
	samples, err := sweep.Run(t.Context(), s.Points, 2)
	if err != nil {
		t.Fatal(err)
	}
	summary := sweep.Tabulate(s, samples).Summary
	all := make([]row, len(summary.Rows))
	for i := range all {
		all[i] = row{summary, i}
	}
	return all
}

func study(t *testing.T, name string, overrides ...string) []row {
	t.Helper()
	return rows(t, load(t, name, overrides...))
}

func expectNear(t *testing.T, r row, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance {
		t.Errorf("got %v, want %v within %v, in the row %v", got, want, tolerance, r.Rows[r.index])
	}
}

// A step is late by D if any of its N ranks is, so with probability 1-(1-p)^N.
func TestNoiseStudy(t *testing.T) {
	const d, p, steps = 2.5e-3, 0.001, 10
	for _, size := range [][]string{{"sweep.ranks=[64]", "sweep.num_sets=200"}, {"sweep.ranks=[1024]", "sweep.num_sets=30"}} {
		r := study(t, "noise", append(size, `case=["2.5 ms, 1 in 1000"]`, "cluster.nic.latency=0s")...)[0]
		chance := 1 - math.Pow(1-p, r.get("ranks"))
		standardError := math.Sqrt(chance * (1 - chance) / (steps * r.get("samples")))
		expectNear(t, r, (r.get("mean_s")/steps-1e-3)/d, chance, 3*standardError)
	}
}

func TestRingTreeStudy(t *testing.T) {
	const alpha, bandwidth = 5e-6, 50e9 // two links of 2.5 us
	for _, r := range study(t, "ring-tree", "case=ring", "sweep.nnodes=[4,16,64]") {
		n := r.get("nodes")
		expectNear(t, r, r.get("mean_s"), 2*(n-1)*(alpha+r.get("pattern.size")/(n*bandwidth)), 1e-9)
	}
	// Each of the two trees is log2(N) deep, and is climbed and then descended.
	for _, r := range study(t, "ring-tree", "case=double binary tree", "pattern.size=0") {
		expectNear(t, r, r.get("mean_s"), 2*math.Log2(r.get("nodes"))*alpha, 1e-12)
	}
}

// The hierarchical allreduce keeps to its rails. An all-to-all does not.
func TestRailsStudy(t *testing.T) {
	joined := study(t, "rails", "cluster.fabric.kind=rail", "sweep.nnodes=[2,8]")
	alone := study(t, "rails", "cluster.fabric.kind=rail-only", "sweep.nnodes=[2,8]")
	if len(joined) != 8 {
		t.Fatalf("%d rows, want 8", len(joined))
	}
	for i, r := range joined {
		same, onRails := r.get("mean_s") == alone[i].get("mean_s"), r.Cell(i, "case").Text == "hierarchical allreduce"
		if same != onRails {
			t.Errorf("%v takes %v s on rails alone", r.Rows[i], alone[i].get("mean_s"))
		}
	}
}

func TestNobodyFinishesBeforeTheStraggler(t *testing.T) {
	for _, p := range load(t, "straggler", "noise.late_by=[50us,5ms]").Points {
		_, result, err := p.Single(t.Context(), 0, experiment.Watchers{})
		if err != nil {
			t.Fatal(err)
		}
		for rank, finish := range result.Finish {
			if finish <= p.Noise.LateBy {
				t.Errorf("%s: rank %d finished at %v", p.Label(), rank, finish)
			}
		}
	}
}

func TestABarrierAddsTheWholeDelay(t *testing.T) {
	s, err := catalog.Default().Parse("barrier.toml", `
		sweep.nnodes = 8
		cluster.preset = "ideal"
		noise = { late_rank = 7, late_by = ["0s", "50us", "1ms"] }
		pattern.kind = "sequence"
		[[pattern.step]]
		name = "barrier"
		kind = "barrier"
		[[pattern.step]]
		name = "sum"
		kind = "allreduce"
		algorithm = ["ring", "straggler-aware"]
		size = "280MB"`, nil)
	if err != nil {
		t.Fatal(err)
	}
	// 280 MB take 5.6 ms on a link. The ring sends them 2 x 7/8 times.
	results := rows(t, s)
	expectNear(t, results[0], results[0].get("mean_s"), 2*7.0/8*5.6e-3, 1e-12)
	usual := map[table.Cell]float64{}
	for i, r := range results {
		algorithm, delay := r.Cell(i, "pattern.step.sum.algorithm"), r.get("noise.late_by")
		if delay == 0 {
			usual[algorithm] = r.get("mean_s")
		}
		expectNear(t, r, r.get("mean_s"), delay+usual[algorithm], 1e-12)
	}
}

// With a cost C and an imbalance that grows by m, the best period is sqrt(2C/m).
func TestBalanceStudy(t *testing.T) {
	for cost, want := range map[string]float64{"8ms": 4, "50ms": 10, "200ms": 20} {
		results := study(t, "balance", "case=balanced", "objects.size=0", "balancer.decision_time="+cost)
		best := results[0]
		for _, r := range results {
			if r.get("mean_s") < best.get("mean_s") {
				best = r
			}
		}
		expectNear(t, best, best.get("balancer.period"), want, 0)
	}
}
