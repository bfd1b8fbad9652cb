package catalog

import (
	"fmt"
	"math"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/patterns/pscr"
)

const whenPSCR = `with kind = "pscr"`

var (
	pscrSums = config.Integers(pscr.MinSum, pscr.MaxSum).Where(func(n int) bool { return n&(n-1) == 0 }, "write a power of two, such as 8")

	pscrRowsKey       = newKey("pattern.n", config.Integers(2, pscr.MaxRows), "16383", "The block rows of the system.").Only(whenPSCR)
	pscrLengthKey     = newKey("pattern.length", config.Integers(1, pscr.MaxLength), "256", "The doubles in a block row. Above 512, a tridiagonal solve takes several launches.").Only(whenPSCR)
	pscrSumAKey       = newKey("pattern.max_sum_a", pscrSums, "8", "The most vectors that a work group adds in the first pass of a sum: a power of two.").Only(whenPSCR)
	pscrSumBKey       = newKey("pattern.max_sum_b", pscrSums, "8", "The same for later passes.").Only(whenPSCR)
	pscrEfficiencyKey = newKey("pattern.solve_efficiency", workloadEfficiencies, `"100%"`, "The share of the GPU's rates that tridiagonal solves reach.").Only(whenPSCR)
)

func readPSCR(r *Reader, p *experiment.Point) experiment.Workload {
	problem := pscr.Problem{
		N: pscrRowsKey.Get(r), Length: pscrLengthKey.Get(r),
		MaxSumA: pscrSumAKey.Get(r), MaxSumB: pscrSumBKey.Get(r), SolveEfficiency: pscrEfficiencyKey.Get(r),
	}
	n := float64(problem.N)
	workloadMustFit(r, p, pscrRowsKey.KeyInfo, 8*n*float64(problem.Length))
	gpus, steps := min(float64(p.Ranks), n/2), 2*float64(pscr.Steps(problem.N))
	return scheduleOnce(r, p, experiment.Workload{
		Name:     fmt.Sprintf("pscr (%d rows of %d)", problem.N, problem.Length),
		Messages: (gpus - 1) * steps * (1 + math.Log2(gpus)/2), InFlight: 2 * gpus,
		Seconds: 400e-9*n + 3e-6*gpus*steps, Bytes: 8*n + 400*gpus*steps,
	}, workloadMetrics, problem.Schedule)
}
