package scenario

import (
	"fmt"
	"math"

	"simrun/patterns/pscr"
)

const whenPSCR = `with kind = "pscr"`

var (
	pscrSums = integers(pscr.MinSum, pscr.MaxSum).where(func(n int) bool { return n&(n-1) == 0 }, "write a power of two, such as 8")

	pscrRowsKey       = newKey("pattern.n", integers(2, pscr.MaxRows), "16383", "The block rows of the system.").only(whenPSCR)
	pscrLengthKey     = newKey("pattern.length", integers(1, pscr.MaxLength), "256", "The doubles in a block row. Above 512, a tridiagonal solve takes several launches.").only(whenPSCR)
	pscrSumAKey       = newKey("pattern.max_sum_a", pscrSums, "8", "The most vectors that a work group adds in the first pass of a sum: a power of two.").only(whenPSCR)
	pscrSumBKey       = newKey("pattern.max_sum_b", pscrSums, "8", "The same for later passes.").only(whenPSCR)
	pscrEfficiencyKey = newKey("pattern.solve_efficiency", workloadEfficiencies, `"100%"`, "The share of the GPU's rates that tridiagonal solves reach.").only(whenPSCR)
)

func init() { kinds.add("pscr", readPSCR) }

func readPSCR(r *reader, p *Point) Workload {
	readSize(r, p)
	problem := pscr.Problem{
		N: pscrRowsKey.get(r), Length: pscrLengthKey.get(r),
		MaxSumA: pscrSumAKey.get(r), MaxSumB: pscrSumBKey.get(r), SolveEfficiency: pscrEfficiencyKey.get(r),
	}
	n := float64(problem.N)
	workloadMustFit(r, p, pscrRowsKey.keyInfo, 8*n*float64(problem.Length))
	gpus, steps := min(float64(p.Ranks), n/2), 2*float64(pscr.Steps(problem.N))
	return Workload{
		Name:     fmt.Sprintf("pscr (%d rows of %d)", problem.N, problem.Length),
		Messages: (gpus - 1) * steps * (1 + math.Log2(gpus)/2), InFlight: 2 * gpus,
		Seconds: 400e-9*n + 3e-6*gpus*steps, Bytes: 8*n + 400*gpus*steps,
		Start: workloadScheduled(p, workloadMetrics, problem.Schedule),
	}
}
