package calibrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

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
	// Predictions are of the rows that have a time, simulated at the fitted costs, and Base at the base's.
	Predictions, Base []StepPrediction
	Notes             []string
}

const (
	// stepTolerance is the least error past which a step counts for less and less.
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
	base, best := *s, s.fit()
	s.explore()
	base.scale, best.Predictions = s.scale, s.rows
	least := base.loss()
	const rounds, worthwhile = 4, 0.97
	for range rounds {
		fit := s.fit()
		fit.Predictions, _, err = c.WithSettings(fit.Fitted).PredictSteps(ctx, s.steps(), workers)
		if err != nil {
			return nil, err
		}
		if s.correct(fit.Predictions); s.loss() < least {
			best, least = fit, s.loss()
		}
		if s.x = s.regression().descend(s.x, s.scale); s.loss() > worthwhile*least {
			break
		}
	}
	best.Base, best.Notes = base.rows, notes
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

	x []float64
	// options are those that differ from the base's, and scale is that of the loss.
	options []option
	scale   float64
}

func newStepSearch(rows []StepPrediction) *stepSearch {
	s := &stepSearch{base: *rows[0].Outcome.Step.Job, x: make([]float64, len(catalog.FrameworkCosts))}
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
			for _, o := range s.options {
				if row.Settings[o.column] == "" {
					o.apply(&job)
				}
			}
			misses[i] = sim.Log(s.ratios[i] * row.Outcome.Estimate(&job).Seconds() / row.Seconds)
		}
		return misses
	}}
	// A long table is no more trustworthy than a short one, since its rows share their errors.
	const enough = 100
	var sum float64
	for _, row := range s.rows {
		weight := weightOf(row.GPUs)
		r.weights, sum = append(r.weights, weight), sum+weight
	}
	floats.Scale(min(float64(len(s.rows)), enough)/sum, r.weights)
	for _, cost := range catalog.FrameworkCosts {
		r.stiffness = append(r.stiffness, 1/(2*cost.Sigma*cost.Sigma))
	}
	return r
}

func (s *stepSearch) loss() float64 { return s.regression().loss(s.x, s.scale) }

// An option is a value of a key of [training] in which frameworks differ, and which tables seldom state.
type option struct {
	column, value string
	apply         func(*training.Job)
}

// options has the alternatives for each column.
var options = [][]option{
	{
		{"dp_overlap", "none", func(j *training.Job) { j.Overlap.DP = training.OverlapNone }},
		{"dp_overlap", "gradients", func(j *training.Job) { j.Overlap.DP = training.OverlapGradients }},
		{"dp_overlap", "all", func(j *training.Job) { j.Overlap.DP = training.OverlapAll }},
	},
	{{"gradient_bits", "16", func(j *training.Job) { j.GradientBytes = 2 }}, {"gradient_bits", "32", func(j *training.Job) { j.GradientBytes = 4 }}},
	{{"ep_overlap", "true", func(j *training.Job) { j.Overlap.EP = true }}, {"ep_overlap", "false", func(j *training.Job) { j.Overlap.EP = false }}},
}

// explore first fits all rows, and then discounts the outliers.
// Then it adopts the options that clearly lower the loss.
func (s *stepSearch) explore() {
	const wide, evidence = 0.25, 0.5
	s.x = s.regression().descend(s.x, wide)
	s.narrow()
	for _, alternatives := range options {
		start, before := *s, s.loss()
		least := before - evidence
		for _, o := range alternatives {
			trial := start
			if trial.options = append(slices.Clip(start.options), o); trial.loss() == before {
				continue
			}
			if trial.x = trial.regression().descend(trial.x, s.scale); trial.loss() < least {
				*s, least = trial, trial.loss()
			}
		}
		s.narrow()
	}
}

// narrow sets the scale of the loss by the usual miss, and fits at that.
func (s *stepSearch) narrow() {
	misses := s.regression().misses(s.x)
	for i, miss := range misses {
		misses[i] = math.Abs(miss)
	}
	slices.Sort(misses)
	s.scale = max(stepTolerance, misses[len(misses)/2])
	s.x = s.regression().descend(s.x, s.scale)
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
	for _, o := range s.options {
		fit.Fitted = append(fit.Fitted, Setting{"training." + o.column, o.value})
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
