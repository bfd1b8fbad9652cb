package qr_test

import (
	"slices"
	"testing"

	"simrun/lb"
	"simrun/patterns/qr"
	"simrun/patterns/workload/workloadtest"
	"simrun/sim"
	"simrun/topology"
)

func many(matrices ...qr.Matrix) qr.Many {
	return qr.Many{Matrices: matrices, Options: qr.Defaults(), Efficiency: qr.Published()}
}

func TestMatricesShareLaunchesAndKeepTheirWork(t *testing.T) {
	for trial := range 40 {
		random := sim.Seed(4).Stream(trial)
		problem := many(qr.Matrix{Rows: 96, Cols: 32}, qr.Matrix{Rows: 70, Cols: 9})
		for range random.IntN(12) {
			problem.Matrices = append(problem.Matrices, randomMatrix(&random))
		}
		var longest, tasks, flops float64
		for _, m := range problem.Matrices {
			l, n, f := count(t, m)
			longest, tasks, flops = max(longest, l), tasks+n, flops+f
		}
		ranks := 1 + trial%7
		_, r := workloadtest.Balance(t, problem, topology.Ideal(), ranks, 3, workloadtest.Strategies[trial%len(workloadtest.Strategies)])
		if r.Tasks != tasks || r.Flops != flops || ranks == 1 && r.Launches != longest {
			t.Fatalf("%+v on %d GPUs: %+v, want %v tasks and %v flops", problem, ranks, r, tasks, flops)
		}
	}
}

func TestBalancingSharesOutTheLargeMatrices(t *testing.T) {
	cluster := topology.Ideal()
	cluster.GPU.SMs = 4
	problem := many(slices.Concat(slices.Repeat([]qr.Matrix{{Rows: 1024, Cols: 512}}, 8), slices.Repeat([]qr.Matrix{{Rows: 64, Cols: 64}}, 8))...)
	plain, _ := workloadtest.Balance(t, problem, cluster, 2, 20, lb.None)
	balanced, _ := workloadtest.Balance(t, problem, cluster, 2, 20, lb.Descent)
	if gain := float64(plain.Time) / float64(balanced.Time); gain < 1.7 || gain > 2 {
		t.Errorf("balancing two GPUs gains %.2f times", gain)
	}
}

// A lone matrix takes as long on any GPU, though far longer than its flops suggest.
func TestBalancingLeavesLoneMatricesAlone(t *testing.T) {
	problem := many(qr.Matrix{Rows: 2048, Cols: 256}, qr.Matrix{Rows: 256, Cols: 64})
	plain, _ := workloadtest.Balance(t, problem, topology.Ideal(), 8, 20, lb.None)
	balanced, _ := workloadtest.Balance(t, problem, topology.Ideal(), 8, 20, lb.Descent)
	if moved := balanced.Bytes - plain.Bytes; moved >= 8*256*64 {
		t.Errorf("balancing sent %v bytes, enough for a matrix", moved)
	}
}
