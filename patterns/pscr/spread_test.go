package pscr_test

import (
	"testing"

	"simrun/patterns/pscr"
	"simrun/patterns/workload/workloadtest"
	"simrun/sim"
	"simrun/topology"
)

func problem(n, length int) pscr.Problem {
	return pscr.Problem{N: n, Length: length, MaxSumA: 8, MaxSumB: 8, SolveEfficiency: 1}
}

func TestTwoRowsByHand(t *testing.T) {
	cluster := topology.Ideal()
	cluster.GPU.LaunchOverhead = sim.Microsecond
	p := problem(2, 100)
	p.SolveEfficiency = 0.5
	// Each launch is one wave, bound by memory: an SM moves a byte in 100 ps.
	want := 4*sim.Microsecond + 100*100*(24+2*16+24+16)
	if result, r := workloadtest.Simulate(t, p, cluster, 1); result.Time != want || r.Flops != 2*100*(3+20+4) {
		t.Errorf("took %v and %v flops, want %v", result.Time, r.Flops, want)
	}
}

func TestOneGPURunsThePlan(t *testing.T) {
	for length, solveLaunches := range map[int]int{512: 1, 1024: 6, 2048: 8, 4096: 10} {
		plan, _ := pscr.NewPlan(1023, 8, 8)
		launches, tasks := 0, 0
		for _, l := range plan.Launches() {
			times := 1
			if l.Kernel == pscr.Solve {
				times = solveLaunches
			}
			launches, tasks = launches+times, tasks+times*l.Groups
		}
		if _, r := workloadtest.Simulate(t, problem(1023, length), topology.Ideal(), 1); r.Launches != float64(launches) || r.Tasks != float64(tasks) {
			t.Errorf("length %d: %+v, want %d launches and %d tasks", length, r, launches, tasks)
		}
	}
}

// Each GPU that joins a segment can add one partial sum to each of its sums, of which
// there are at most two in the reduction and three in the back substitution.
func TestSpreadingAddsOnlyPartialSums(t *testing.T) {
	const length = 10
	for trial := range 300 {
		random := sim.Seed(2).Stream(trial)
		n, ranks := 2+random.IntN(4<<(trial%11)), 2+random.IntN(70)
		_, one := workloadtest.Simulate(t, problem(n, length), topology.Ideal(), 1)
		_, many := workloadtest.Simulate(t, problem(n, length), topology.Ideal(), ranks)
		if extra := many.Flops - one.Flops; extra < 0 || extra > float64(5*(ranks-1)*pscr.Steps(n)*length) {
			t.Fatalf("n = %d on %d GPUs: %v flops, and %v on one", n, ranks, many.Flops, one.Flops)
		}
	}
}

// With n = 63 on four GPUs, steps 1 and 2 are local and all four share step 3.
func TestExchangesByHand(t *testing.T) {
	const (
		neighbours = 3 * 2 * 2 // borders, steps and stages
		allgather  = 4 * 2
		reduce     = 3
		solvedRows = 2 // the first GPU owns the third
	)
	result, _ := workloadtest.Simulate(t, problem(63, 100), topology.Ideal(), 4)
	if result.Messages != neighbours+allgather+reduce+solvedRows || result.Bytes != 800*(neighbours+3*3+3*reduce+solvedRows) {
		t.Errorf("%d messages of %v bytes", result.Messages, result.Bytes)
	}
}

func TestAnyNumberOfGPUsSharesTheWork(t *testing.T) {
	cluster := topology.Ideal()
	cluster.GPU.SMs, cluster.NIC.Bandwidth = 1, 1000*sim.GBps
	one, _ := workloadtest.Simulate(t, problem(16383, 256), cluster, 1)
	for _, ranks := range []int{2, 3, 5, 12, 17} {
		many, _ := workloadtest.Simulate(t, problem(16383, 256), cluster, ranks)
		if efficiency := float64(one.Time) / float64(many.Time) / float64(ranks); efficiency < 0.9 || efficiency > 1 {
			t.Errorf("%d GPUs have an efficiency of %.3f", ranks, efficiency)
		}
	}
}
