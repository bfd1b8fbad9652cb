package qr_test

import (
	"math"
	"testing"

	"simrun/patterns/qr"
	"simrun/patterns/workload/workloadtest"
	"simrun/sim"
	"simrun/topology"
)

func tall(m qr.Matrix) qr.Tall {
	return qr.Tall{Matrix: m, Options: qr.Defaults(), Efficiency: qr.Published()}
}

// count walks a matrix's plan task by task.
func count(t *testing.T, m qr.Matrix) (launches, tasks, flops float64) {
	plan, err := qr.Plan(m, qr.Defaults())
	if err != nil {
		t.Fatal(err)
	}
	for launch := range plan {
		launches++
		for task := range launch.Tasks() {
			tasks, flops = tasks+1, flops+float64(task.Flops())
		}
	}
	return launches, tasks, flops
}

func TestLaunchesTakeTheirLongestTaskByHand(t *testing.T) {
	cluster := topology.Ideal()
	cluster.GPU.LaunchOverhead, cluster.GPU.MemoryBandwidth = sim.Microsecond, 0
	problem := tall(qr.Matrix{Rows: 128, Cols: 64})
	problem.Efficiency = qr.Efficiency{Apply: 1, Factorize: 0.5}
	// F3; A3 and F2; A2 and F2; F2. An SM does a flop in 10 ps.
	want := 4*sim.Microsecond + 10*(2*267_456+1024*(3*128-29)+2*168_128+2*168_128)
	result, report := workloadtest.Simulate(t, problem, cluster, 1)
	if result.Time != want || report.Scratch != 2*qr.ReflectorTile {
		t.Errorf("took %v and %v, want %v and two reflector tiles", result.Time, report.Scratch, want)
	}
	problem.Pipelining = true
	if _, report = workloadtest.Simulate(t, problem, cluster, 1); report.Scratch != 3*qr.ReflectorTile {
		t.Errorf("a fused task beside a factorization holds %v, want three reflector tiles", report.Scratch)
	}
}

func TestOneGPURunsThePlan(t *testing.T) {
	for trial := range 100 {
		random := sim.Seed(2).Stream(trial)
		m := randomMatrix(&random)
		launches, tasks, flops := count(t, m)
		if _, r := workloadtest.Simulate(t, tall(m), topology.Ideal(), 1); r.Launches != launches || r.Tasks != tasks || r.Flops != flops {
			t.Fatalf("%+v: %+v, want %v launches, %v tasks and %v flops", m, r, launches, tasks, flops)
		}
	}
}

func TestSpreadingAddsOnlyTheMerges(t *testing.T) {
	const n = 128
	_, _, band := count(t, qr.Matrix{Rows: 2048, Cols: n})
	_, _, merge := count(t, qr.Matrix{Rows: 2 * n, Cols: n, Stair: []int{63, 127, 191, 255}})
	for ranks := 1; ranks <= 33; ranks++ {
		m, merges := qr.Matrix{Rows: 2048 * ranks, Cols: n}, float64(ranks-1)
		result, report := workloadtest.Simulate(t, tall(m), topology.Ideal(), ranks)
		if want := float64(ranks)*band + merges*merge; report.Flops != want || float64(result.Messages) != merges || result.Bytes != merges*4*n*(n+1) {
			t.Errorf("%d GPUs: %v flops in place of %v, or %d messages of %v bytes", ranks, report.Flops, want, result.Messages, result.Bytes)
		}
		// The bands differ from the whole only in how full their bundles are.
		if _, _, whole := count(t, m); math.Abs(report.Flops-whole) > merges*merge {
			t.Errorf("%d GPUs do %v flops, and one does %v", ranks, report.Flops, whole)
		}
	}
}

func TestAnyShapeSpreads(t *testing.T) {
	for trial := range 200 {
		random := sim.Seed(3).Stream(trial)
		m, ranks := randomMatrix(&random), 2+random.IntN(40)
		used := m.Rows
		if m.Stair != nil {
			used = min(m.Rows, max(m.Cols, m.Stair[len(m.Stair)-1]+1))
		}
		result, _ := workloadtest.Simulate(t, tall(m), topology.Ideal(), ranks)
		if edges := min(ranks, qr.Tiles(used)) - 1; int(result.Messages) != edges || result.Bytes > float64(edges*4*m.Cols*(m.Cols+1)) {
			t.Fatalf("%+v on %d GPUs: %d messages of %v bytes, want %d triangles at most", m, ranks, result.Messages, result.Bytes, edges)
		}
	}
}

// The rates are those of the preprint of ACM TOMS Algorithm 980. Only the saturated
// rates of single kernels went into the model.
func TestRatesOnATeslaC2070(t *testing.T) {
	cluster := topology.Ideal()
	cluster.GPU = topology.GPU{SMs: 14, Flops: 515e9, MemoryBandwidth: 144 * sim.GBps, LaunchOverhead: 10 * sim.Microsecond}
	for _, c := range []struct {
		rows, cols         int
		published, allowed float64
	}{{4096, 256, 69.80, 0.05}, {6144, 384, 87.03, 0.05}, {384, 6144, 159.17, 0.10}} {
		result, report := workloadtest.Simulate(t, tall(qr.Matrix{Rows: c.rows, Cols: c.cols}), cluster, 1)
		if rate := report.Flops / result.Time.Seconds() / 1e9; math.Abs(rate/c.published-1) > c.allowed {
			t.Errorf("%d x %d: %.1f Gflop/s, published %.1f", c.rows, c.cols, rate, c.published)
		}
	}
}
