package calibrate

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"simrun/sim"
)

// A regression looks for the parameters at which some rows miss least.
type regression struct {
	// misses returns the logarithm of each row's estimate over its measurement.
	misses func(x []float64) []float64
	// slopes, if set, stands in for differences.
	slopes func(x []float64) [][]float64
	// weights has one for each row. stiffness says how strongly each parameter keeps to zero.
	weights, stiffness []float64
}

// weightOf is that of a run on some nodes or GPUs. The larger runs say most about those that are to be predicted.
func weightOf(size int) float64 { return sim.Exp(0.75 * sim.Log(float64(size))) }

// loss is Cauchy's, under which a row that misses by far more than the scale has almost no pull.
func (r regression) loss(x []float64, scale float64) (sum float64) {
	for i, miss := range r.misses(x) {
		sum += float64(r.weights[i] * sim.Log(1+miss*miss/(scale*scale)))
	}
	for i, stiffness := range r.stiffness {
		sum += float64(stiffness * x[i] * x[i])
	}
	return sum
}

// slopeStep is that of a slope. It is wide, since the closed forms have corners.
const slopeStep = 0.002

// differences returns how each row's miss changes with each parameter.
func (r regression) differences(x []float64) [][]float64 {
	slopes, moved := make([][]float64, len(x)), slices.Clone(x)
	for j := range x {
		moved[j] = x[j] + slopeStep
		slopes[j] = r.misses(moved)
		moved[j] = x[j] - slopeStep
		floats.Sub(slopes[j], r.misses(moved))
		floats.Scale(0.5/slopeStep, slopes[j])
		moved[j] = x[j]
	}
	return slopes
}

// descend runs Newton's method with the curvature of reweighted least squares.
func (r regression) descend(x []float64, scale float64) []float64 {
	if len(x) == 0 {
		return x
	}
	if r.slopes == nil {
		r.slopes = r.differences
	}
	var at, misses, weights []float64
	var slopes [][]float64
	linearize := func(x []float64) {
		if slices.Equal(x, at) {
			return
		}
		at, misses, slopes, weights = slices.Clone(x), r.misses(x), r.slopes(x), nil
		for i, miss := range misses {
			weights = append(weights, 2*r.weights[i]/(float64(scale*scale)+float64(miss*miss)))
		}
	}
	weighted := func(a, b []float64) (sum float64) {
		for i, w := range weights {
			sum += float64(w * a[i] * b[i])
		}
		return sum
	}
	best, least := x, r.loss(x, scale)
	problem := optimize.Problem{
		Func: func(x []float64) float64 {
			loss := r.loss(x, scale)
			if loss < least {
				best, least = slices.Clone(x), loss
			}
			return loss
		},
		Grad: func(gradient, x []float64) {
			linearize(x)
			for j, stiffness := range r.stiffness {
				gradient[j] = weighted(slopes[j], misses) + float64(2*stiffness*x[j])
			}
		},
		Hess: func(hessian *mat.SymDense, x []float64) {
			const damping = 2 // keeps a step from leaping over a corner
			linearize(x)
			for j, stiffness := range r.stiffness {
				for k := range j {
					hessian.SetSym(k, j, weighted(slopes[j], slopes[k]))
				}
				hessian.SetSym(j, j, weighted(slopes[j], slopes[j])+float64(2*stiffness)+damping)
			}
		},
	}
	settings := &optimize.Settings{MajorIterations: 40, Converger: &optimize.FunctionConverge{Absolute: 1e-2, Iterations: 3}}
	// A line search that fails at a corner has still found the best point so far.
	_, _ = optimize.Minimize(problem, x, settings, &optimize.Newton{Linesearcher: &optimize.Backtracking{}})
	return best
}
