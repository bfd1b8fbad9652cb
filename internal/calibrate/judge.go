package calibrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"simrun/internal/calibrate/measured"
	"simrun/sim"
)

// A Verdict says how far to trust a fit beyond its rows.
type Verdict struct {
	// Nodes is the largest count among the rows, or 0 if they have only one count. Without
	// is the error on those nodes of a fit to the other rows, and Base that of the base.
	Nodes         int
	Without, Base Errors
	// Next is the further run that would help most. It has no size or time.
	Next measured.Row
}

func (v Verdict) String() string {
	text := "The rows have one node count, so they cannot tell what to expect on more nodes.\n"
	if v.Nodes > 0 {
		text = fmt.Sprintf("Expect on more nodes: %v.\nThat is how a fit without the rows of %d nodes predicts them; the base cluster has a median of %.1f%%.\n",
			v.Without, v.Nodes, 100*v.Base.Median)
	}
	return text + fmt.Sprintf("The run that would help most: %s_perf -b 8 -e 1G -f 2 on %d x %d GPUs.\n", v.Next.Collective, v.Next.Nodes, v.Next.GPUsPerNode)
}

// Judge tries the fit's method on the largest node count, which it leaves out.
func (c Cluster) Judge(ctx context.Context, fit *Fit, rows []measured.Row, workers int) (v Verdict, err error) {
	largest := slices.MaxFunc(rows, func(a, b measured.Row) int { return cmp.Or(a.Nodes-b.Nodes, a.GPUsPerNode-b.GPUsPerNode) })
	v.Next, err = c.With(fit).leastKnown(rows, largest)
	isLargest := func(r measured.Row) bool { return r.Nodes == largest.Nodes }
	smaller := slices.DeleteFunc(slices.Clone(rows), isLargest)
	if err != nil || len(smaller) == 0 {
		return v, err
	}
	s, err := c.newSearch(smaller)
	if err != nil {
		return v, err
	}
	s.correct(&s.config.Costs, slices.DeleteFunc(slices.Clone(fit.Base), func(p Prediction) bool { return isLargest(p.Row) }))
	heldOut := slices.DeleteFunc(slices.Clone(rows), func(r measured.Row) bool { return !isLargest(r) })
	without, _, err := c.With(s.fit(s.solve())).Predict(ctx, heldOut, workers)
	if err != nil {
		return v, err
	}
	base := slices.DeleteFunc(slices.Clone(fit.Base), func(p Prediction) bool { return !isLargest(p.Row) })
	v.Nodes, v.Without, v.Base = largest.Nodes, Summarize(without), Summarize(base)
	return v, nil
}

// leastKnown returns the run, of allreduce or a measured collective, whose times the rows leave most uncertain, if the misses are
// taken as linear in the parameters.
func (c Cluster) leastKnown(rows []measured.Row, largest measured.Row) (measured.Row, error) {
	s, err := c.newSearch(rows)
	if err != nil {
		return largest, err
	}
	x := make([]float64, len(s.free))
	precision := mat.NewSymDense(len(x), nil)
	for j, p := range s.free {
		precision.SetSym(j, j, p.stiffness)
	}
	slopes := s.slopeMatrix(x)
	precision.SymRankK(precision, 1/(tolerance*tolerance), slopes)
	var factors mat.Cholesky
	factors.Factorize(precision) // the stiffness makes it positive definite

	best, most := largest, -1.0
	collectives := []measured.Collective{measured.Allreduce}
	for _, r := range rows {
		collectives = append(collectives, r.Collective)
	}
	for _, collective := range slices.Compact(slices.Sorted(slices.Values(collectives))) {
		for nodes := 1; nodes <= 2*largest.Nodes; nodes *= 2 {
			run := measured.Row{Collective: collective, Nodes: nodes, GPUsPerNode: largest.GPUsPerNode, Time: sim.Second}
			var sizes []measured.Row
			for run.Bytes = 8; run.Bytes <= sim.GiB && run.Ranks() > 1; run.Bytes *= 8 {
				sizes = append(sizes, run)
			}
			candidate, err := c.newSearch(sizes)
			if err != nil || sizes == nil { // the cluster cannot run it
				continue
			}
			var solved mat.Dense
			slopes := candidate.slopeMatrix(x)
			_ = factors.SolveTo(&solved, slopes) // it only warns of a loss of digits
			solved.MulElem(&solved, slopes)
			if variance := mat.Sum(&solved); variance > most {
				best, most = run, variance
			}
		}
	}
	return best, nil
}

// slopeMatrix has a row for each parameter, and a column for each target.
func (s *search) slopeMatrix(x []float64) *mat.Dense {
	return mat.NewDense(len(x), len(s.targets), slices.Concat(s.slopes(x)...))
}
