package calibrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"simrun/internal/calibrate/measured"
	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/patterns/training"
	"simrun/sim"
)

// A StepPrediction is a training run beside its simulation.
type StepPrediction struct {
	measured.Step
	// Outcome has no Step if the row breaks a rule of layouts.
	Outcome training.Outcome
}

// Timed reports whether the row has both a measured and a predicted time.
func (p StepPrediction) Timed() bool { return p.Seconds > 0 && p.Outcome.Step != nil }

// Error is predicted over measured, less 1.
func (p StepPrediction) Error() float64 { return p.Outcome.Time.Seconds()/p.Seconds - 1 }

// Timed returns the predictions that have both times.
func Timed(predictions []StepPrediction) []StepPrediction {
	return slices.DeleteFunc(slices.Clone(predictions), func(p StepPrediction) bool { return !p.Timed() })
}

// PredictSteps simulates each row, with the best value for each choice of layout that it leaves
// blank. A row whose layout is impossible gets a note and no prediction.
func (c Cluster) PredictSteps(ctx context.Context, steps []measured.Step, workers int) (predictions []StepPrediction, notes []string, err error) {
	points, notes, err := c.stepPoints(steps)
	if err != nil {
		return nil, nil, err
	}
	predictions = make([]StepPrediction, len(steps))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i, p := range points {
		predictions[i].Step, points[i] = steps[i], nil
		if p == nil {
			continue
		}
		group.Go(func() error {
			t := p.Workload.Training
			step, err := t.Step(ctx)
			if err == nil {
				predictions[i].Outcome, err = t.Simulate(ctx, step, p.Config(sim.NewSeed(p.Seed, 0), experiment.Watchers{}).Config)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", steps[i].Label, err)
			}
			return nil
		})
	}
	return predictions, notes, group.Wait()
}

func (c Cluster) stepPoints(steps []measured.Step) (points []*experiment.Point, notes []string, err error) {
	scenarioOf, err := c.Catalog.OnSteps(c.Name, c.isPreset(), c.Overrides)
	if err != nil {
		return nil, nil, err
	}
	points = make([]*experiment.Point, len(steps))
	var refusals []error
	for i, step := range steps {
		s, err := scenarioOf(step.Step)
		switch {
		case err != nil:
			refusals = append(refusals, err)
			continue
		case len(s.Points) != 1:
			return nil, nil, c.varies(s)
		}
		points[i] = s.Points[0]
		for _, note := range s.Notes {
			if !slices.Contains(notes, note) && !strings.HasPrefix(note, catalog.TooLarge) { // the column fits says that
				notes = append(notes, note)
			}
		}
	}
	const shown = 10
	if len(refusals) == len(steps) {
		return nil, nil, input.Bad(errors.Join(refusals[:min(len(refusals), shown)]...))
	}
	for _, err := range refusals[:min(len(refusals), shown)] {
		notes = append(notes, "no prediction for "+strings.TrimSpace(err.Error()))
	}
	if len(refusals) > shown {
		notes = append(notes, fmt.Sprintf("%d more rows have no prediction", len(refusals)-shown))
	}
	return points, notes, nil
}
