package calibrate

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"simrun/internal/catalog"
	"simrun/internal/table"
	"simrun/patterns/nccl"
	"simrun/sim"
)

const (
	// tolerance is the error past which a row counts for less and less.
	tolerance = 0.05
	// pull is what it costs to move a parameter by a factor of e, where a row that
	// is off by the tolerance costs ln 2.
	pull = 0.6
	// evidence is the loss for each row that a parameter must save to be fitted.
	evidence = 0.02
)

// A parameter is a cost, moved from the base file's value on a scale that is
// logarithmic but reaches zero.
type parameter struct {
	catalog.NCCLCost
	base float64
}

func (p parameter) isEfficiency() bool { return p.Unit == table.Share && p.Usual > 0.5 }

func (p parameter) at(x float64) float64 {
	if x == 0 {
		return p.base
	}
	factor := sim.Exp(max(-20, min(x, 20)))
	switch {
	case p.isEfficiency():
		return max(0.001, min(p.base*factor, 1))
	case p.Unit == table.Rate:
		return max(1e6, min(p.base*factor, 1e15))
	case p.Unit == table.Share:
		const knee = 0.01
		return max(0, min(float64((p.base+knee)*factor)-knee, 1))
	}
	const knee = float64(500 * sim.Nanosecond)
	return max(0, min(float64((p.base+knee)*factor)-knee, float64(sim.Second)))
}

// A target is a measurement as the closed form sees it.
type target struct {
	plan    nccl.Plan
	seconds float64
	weight  float64
	// ratio is the simulated time over the closed form's, when last simulated.
	ratio float64
}

// A search looks for the costs at which the closed form, times each row's ratio,
// comes closest to the measurements.
type search struct {
	config  nccl.Config // of the last row
	free    []parameter
	targets []target
}

func (s *search) costs(x []float64) *nccl.Costs {
	costs := s.config.Costs
	for i, p := range s.free {
		p.Set(&costs, p.at(x[i]))
	}
	return &costs
}

// misses returns the logarithm of each row's estimate over its measurement.
func (s *search) misses(x []float64) []float64 {
	costs, misses := s.costs(x), make([]float64, len(s.targets))
	for i := range s.targets {
		t := &s.targets[i]
		misses[i] = sim.Log(max(t.ratio*t.plan.Estimate(costs)/t.seconds, 1e-30))
	}
	return misses
}

// stiffness is how strongly a parameter keeps to the base file's value.
func (p parameter) stiffness() float64 {
	switch {
	case p.Usual == 0: // it is absent or large, and has no value to keep to
		return pull / 10
	case p.Key == "nccl.ll128.call_latency": // on few nodes it can pass for the hops, which grow with them
		return pull * 10
	// A few rows must not move what is paid for each hop, since a large run has many.
	case strings.HasSuffix(p.Key, "network_latency"):
		return pull * 4
	case p.Key == "nccl.ll128.intra_latency" || p.Key == "nccl.simple.intra_latency":
		return pull * 8
	}
	return pull
}

// loss is Cauchy's, under which an outlier has almost no pull.
func (s *search) loss(x []float64, scale float64) (sum float64) {
	for i, miss := range s.misses(x) {
		sum += float64(s.targets[i].weight * sim.Log(1+miss*miss/(scale*scale)))
	}
	for i, p := range s.free {
		sum += float64(p.stiffness() * x[i] * x[i])
	}
	return sum
}

// slopes returns how each row's miss changes with each parameter. The step is
// wide, since the closed form has corners.
func (s *search) slopes(x []float64) [][]float64 {
	const step = 0.002
	slopes, moved := make([][]float64, len(x)), slices.Clone(x)
	for j := range x {
		moved[j] = x[j] + step
		slopes[j] = s.misses(moved)
		moved[j] = x[j] - step
		floats.Sub(slopes[j], s.misses(moved))
		floats.Scale(0.5/step, slopes[j])
		moved[j] = x[j]
	}
	return slopes
}

// descend runs Newton's method with the curvature of reweighted least squares.
func (s *search) descend(x []float64, scale float64) []float64 {
	var at, misses, weights []float64
	var slopes [][]float64
	linearize := func(x []float64) {
		if slices.Equal(x, at) {
			return
		}
		at, misses, slopes, weights = slices.Clone(x), s.misses(x), s.slopes(x), nil
		for i, miss := range misses {
			weights = append(weights, 2*s.targets[i].weight/(float64(scale*scale)+float64(miss*miss)))
		}
	}
	weighted := func(a, b []float64) (sum float64) {
		for i, w := range weights {
			sum += float64(w * a[i] * b[i])
		}
		return sum
	}
	best, least := x, s.loss(x, scale)
	problem := optimize.Problem{
		Func: func(x []float64) float64 {
			loss := s.loss(x, scale)
			if loss < least {
				best, least = slices.Clone(x), loss
			}
			return loss
		},
		Grad: func(gradient, x []float64) {
			linearize(x)
			for j, p := range s.free {
				gradient[j] = weighted(slopes[j], misses) + float64(2*p.stiffness()*x[j])
			}
		},
		Hess: func(hessian *mat.SymDense, x []float64) {
			const damping = 2 // keeps a step from leaping over a corner
			linearize(x)
			for j, p := range s.free {
				for k := range j {
					hessian.SetSym(k, j, weighted(slopes[j], slopes[k]))
				}
				hessian.SetSym(j, j, weighted(slopes[j], slopes[j])+float64(2*p.stiffness())+damping)
			}
		},
	}
	settings := &optimize.Settings{MajorIterations: 40, Converger: &optimize.FunctionConverge{Absolute: 1e-2, Iterations: 3}}
	// A line search that fails at a corner has still found the best point so far.
	_, _ = optimize.Minimize(problem, x, settings, &optimize.Newton{Linesearcher: &optimize.Backtracking{}})
	return best
}

// explore tries several starts, since a robust loss has many minima. From each it
// first heeds all rows, and then lets the outliers go.
func (s *search) explore() []float64 {
	const starts = 8
	var best []float64
	least := math.Inf(1)
	for start := range starts {
		x := make([]float64, len(s.free))
		for j, p := range s.free {
			if start > 0 {
				x[j] = float64(sim.Hash(uint64(start), uint64(j))%2001)/1000 - 1
			}
			switch {
			case p.Unit == table.Share:
				x[j] = 0
			case p.Usual == 0 && start%2 == 1:
				x[j] = 2
			}
		}
		for _, width := range []float64{6, 2, 1} {
			x = s.descend(x, width*tolerance)
		}
		if loss := s.loss(x, tolerance); loss < least {
			best, least = x, loss
		}
	}
	return best
}

// release puts back the parameters that the rows do not bind: those without which the
// others can explain them nearly as well. It first tries those that reach furthest
// beyond the rows, which are the costs between nodes.
func (s *search) release(x []float64) []float64 {
	var weight float64
	for _, t := range s.targets {
		weight += t.weight
	}
	order := slices.Clone(s.free)
	slices.SortStableFunc(order, func(a, b parameter) int { return b.reach() - a.reach() })
	for _, p := range order {
		j := slices.IndexFunc(s.free, func(q parameter) bool { return q.Key == p.Key })
		without := *s
		without.free = slices.Delete(slices.Clone(s.free), j, j+1)
		y := slices.Delete(slices.Clone(x), j, j+1)
		loss := s.loss(x, tolerance)
		if len(y) > 0 && without.loss(y, tolerance) > loss {
			y = without.descend(without.descend(y, 3*tolerance), tolerance)
		}
		if without.loss(y, tolerance) < loss+evidence*weight {
			*s, x = without, y
		}
	}
	return x
}

// reach ranks how much a wrong value would harm a prediction for more nodes.
func (p parameter) reach() int {
	switch {
	case strings.Contains(p.Key, "network"):
		return 2
	case p.Unit == table.Rate || strings.Contains(p.Key, "tree") || strings.Contains(p.Key, "gap"):
		return 1
	}
	return 0
}
