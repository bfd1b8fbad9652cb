package calibrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"simrun/internal/calibrate/measured"
	"simrun/internal/catalog"
	"simrun/internal/input"
	"simrun/internal/table"
	"simrun/patterns/training"
	"simrun/sim"
)

// A StepFit is a framework's costs, as fitted to some training steps.
type StepFit struct {
	// Fitted has the costs that the rows moved, and Unfitted the others.
	Fitted, Unfitted []Setting
	// Predictions are of the rows that have a time, simulated at the fitted costs.
	Predictions []StepPrediction
	Notes       []string
}

const (
	dpOverlap = "training.dp_overlap"
	// stepTolerance is to steps what tolerance is to collectives.
	stepTolerance = 0.04
	// mostFitted bounds the rows that a fit simulates.
	mostFitted = 400
)

// FitSteps finds the costs at which the cluster's simulations come closest to the steps.
// As in Fit, a closed form guides the search, and is corrected by simulations.
func (c Cluster) FitSteps(ctx context.Context, steps []measured.Step, workers int) (*StepFit, error) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s measured.Step) bool { return s.Seconds == 0 || s.OutOfMemory })
	if len(steps) == 0 {
		return nil, input.Bad(errors.New("no row has a time to fit; give the column step_s the seconds of a step"))
	}
	predictions, notes, err := c.PredictSteps(ctx, spread(steps, mostFitted), workers)
	if err != nil {
		return nil, err
	}
	if len(steps) > mostFitted {
		notes = append(notes, fmt.Sprintf("the fit uses %d of the %d timed rows, taken evenly through the table", mostFitted, len(steps)))
	}
	s := newStepSearch(Timed(predictions))
	best, least := s.fit(), s.loss()
	best.Predictions = s.rows
	const rounds, worthwhile = 4, 0.97
	for round := range rounds {
		before := s.loss()
		if s.solve(round == 0); round > 0 && s.loss() > worthwhile*before {
			break
		}
		fit := s.fit()
		fit.Predictions, _, err = c.WithSettings(fit.Fitted).PredictSteps(ctx, s.steps(), workers)
		if err != nil {
			return nil, err
		}
		if s.correct(fit.Predictions); s.loss() < least {
			best, least = fit, s.loss()
		}
	}
	best.Notes = notes
	return best, nil
}

// spread returns at most so many of the steps, evenly spaced.
func spread(steps []measured.Step, most int) (some []measured.Step) {
	for i := range min(most, len(steps)) {
		some = append(some, steps[i*len(steps)/min(most, len(steps))])
	}
	return some
}

// A stepSearch moves each cost from the base's value by a factor of e to the power x.
type stepSearch struct {
	base training.Job
	rows []StepPrediction
	// ratios has each row's simulated time over its closed form, when last simulated.
	ratios []float64

	x        []float64
	overlaps bool
}

func newStepSearch(rows []StepPrediction) *stepSearch {
	s := &stepSearch{base: *rows[0].Outcome.Step.Job, x: make([]float64, len(catalog.FrameworkCosts))}
	s.overlaps = s.base.Overlap.DP
	s.correct(rows)
	return s
}

func (s *stepSearch) steps() (steps []measured.Step) {
	for _, r := range s.rows {
		steps = append(steps, r.Step)
	}
	return steps
}

func (s *stepSearch) correct(simulated []StepPrediction) {
	s.rows, s.ratios = simulated, make([]float64, len(simulated))
	for i := range s.rows {
		o := &s.rows[i].Outcome
		s.ratios[i] = float64(o.Time) / float64(o.Estimate(o.Step.Job))
	}
}

// value returns that of a cost. One that the base has at zero moves from its default.
func (s *stepSearch) value(j int, x float64) float64 {
	cost := catalog.FrameworkCosts[j]
	if x == 0 {
		return cost.Get(&s.base)
	}
	return max(cost.Usual/100, min(cmp.Or(cost.Get(&s.base), cost.Usual)*sim.Exp(max(-20, min(x, 20))), cost.Most))
}

func (s *stepSearch) regression() regression {
	r := regression{misses: func(x []float64) []float64 {
		costs, misses := s.base, make([]float64, len(s.rows))
		for j, cost := range catalog.FrameworkCosts {
			cost.Set(&costs, s.value(j, x[j]))
		}
		for i := range s.rows {
			row := &s.rows[i]
			job := *row.Outcome.Step.Job
			job.Kernels.Efficiency, job.Costs = costs.Kernels.Efficiency, costs.Costs
			if row.Settings["dp_overlap"] == "" {
				job.Overlap.DP = s.overlaps
			}
			misses[i] = sim.Log(s.ratios[i] * row.Outcome.Estimate(&job).Seconds() / row.Seconds)
		}
		return misses
	}}
	// The larger runs say most about those that are to be predicted. A long table is no more
	// trustworthy than a short one, since its rows share their errors.
	const enough = 40
	var sum float64
	for _, row := range s.rows {
		r.weights = append(r.weights, math.Sqrt(float64(row.GPUs)))
		sum += math.Sqrt(float64(row.GPUs))
	}
	floats.Scale(min(float64(len(s.rows)), enough)/sum, r.weights)
	for _, cost := range catalog.FrameworkCosts {
		r.stiffness = append(r.stiffness, 1/(2*cost.Doubt*cost.Doubt))
	}
	return r
}

func (s *stepSearch) loss() float64 { return s.regression().loss(s.x, stepTolerance) }

// solve first heeds all rows, and then lets the outliers go. It may also try the other way of
// overlapping data parallelism, which tables seldom state.
func (s *stepSearch) solve(afresh bool) {
	other := *s
	other.overlaps = !s.overlaps
	for _, search := range []*stepSearch{s, &other} {
		if !afresh {
			s.x = s.regression().descend(s.x, stepTolerance)
			return
		}
		for _, width := range []float64{4, 1} {
			search.x = search.regression().descend(search.x, width*stepTolerance)
		}
	}
	const evidence = 0.5
	if other.loss() < s.loss()-evidence {
		*s = other
	}
}

func (s *stepSearch) fit() *StepFit {
	const digits, unmoved = 3, 0.005
	fit := &StepFit{}
	for j, cost := range catalog.FrameworkCosts {
		if math.Abs(s.x[j]) < unmoved {
			fit.Unfitted = append(fit.Unfitted, settingOf(cost.Key, cost.Unit, s.value(j, 0), 12))
		} else {
			fit.Fitted = append(fit.Fitted, settingOf(cost.Key, cost.Unit, s.value(j, s.x[j]), digits))
		}
	}
	if factor, measured := s.activationFactor(); measured {
		fit.Fitted = append(fit.Fitted, settingOf(catalog.ActivationFactor.Key, table.Number, factor, digits))
	}
	if s.overlaps != s.base.Overlap.DP {
		fit.Fitted = append(fit.Fitted, Setting{dpOverlap, strconv.FormatBool(s.overlaps)})
	}
	return fit
}

// activationFactor returns the one at which the memory of the rows that state theirs misses least.
func (s *stepSearch) activationFactor() (factor float64, measured bool) {
	rows := slices.DeleteFunc(slices.Clone(s.rows), func(p StepPrediction) bool { return p.PeakBytes == 0 })
	memories := make([]training.Memory, len(rows))
	for i, row := range rows {
		memories[i] = row.Outcome.Step.Memory()
	}
	r := regression{weights: slices.Repeat([]float64{1}, len(rows)), stiffness: []float64{2}, misses: func(x []float64) (misses []float64) {
		for i, m := range memories {
			m.Activations *= s.base.Costs.ActivationFactor / rows[i].Outcome.Step.Costs.ActivationFactor * sim.Exp(x[0])
			misses = append(misses, sim.Log(m.Total()/rows[i].PeakBytes))
		}
		return misses
	}}
	x := r.descend(r.descend([]float64{0}, 10*stepTolerance), stepTolerance)
	return max(0.1, min(s.base.Costs.ActivationFactor*sim.Exp(x[0]), 10)), len(rows) > 0
}
