package calibrate

import (
	"context"
	"fmt"
	"strings"

	"simrun/internal/calibrate/measured"
	"simrun/internal/output"
	"simrun/internal/table"
)

// A Calibration is a fitted cluster.
type Calibration struct {
	// File is its text, and Summary says for people how well it fits.
	File, Summary string
	Notes         []string
}

// Calibrate fits the cluster to a set, which some sources held, for a file that is to be saved at a path.
func (c Cluster) Calibrate(ctx context.Context, set measured.Set, sources []string, path string, workers int) (*Calibration, error) {
	if set.Steps != nil {
		return c.calibrateSteps(ctx, set.Steps, sources, path, workers)
	}
	fit, err := c.Fit(ctx, set.Rows, workers)
	if err != nil {
		return nil, err
	}
	verdict, err := c.Judge(ctx, fit, set.Rows, workers)
	if err != nil {
		return nil, err
	}
	text := c.File(fit, verdict, sources, path)
	summary := fmt.Sprintf("Fitted %d of %d parameters to %d rows, and wrote %s.\nAbsolute error on those rows: %v.\n%v",
		len(fit.Fitted), len(fit.Fitted)+len(fit.Unfitted), len(set.Rows), path, Summarize(fit.Predictions), verdict)
	return &Calibration{text, summary, fit.Notes}, nil
}

// A Validation is measurements beside their predictions.
type Validation struct {
	// Rows are for programs and Readable for people, under a Caption and above a Summary.
	Rows, Readable   *table.Table
	Caption, Summary string
	Notes            []string
	Draw             func(formats []string) ([]output.File, error)
}

// Validate predicts a set.
func (c Cluster) Validate(ctx context.Context, set measured.Set, workers int) (*Validation, error) {
	if set.Steps != nil {
		return c.validateSteps(ctx, set.Steps, workers)
	}
	predictions, notes, err := c.Predict(ctx, set.Rows, workers)
	if err != nil {
		return nil, err
	}
	var summary strings.Builder
	if groups := ByCollective(predictions); len(groups) > 1 {
		for _, group := range groups {
			fmt.Fprintf(&summary, "%s, %d rows: %v\n", group[0].Collective, len(group), Summarize(group))
		}
	}
	fmt.Fprintf(&summary, "Absolute error of %d rows: %v\n", len(predictions), Summarize(predictions))
	return &Validation{
		Table(predictions), ReadableTable(predictions), c.Name + ": NCCL as measured and as simulated", summary.String(), notes,
		func(formats []string) ([]output.File, error) { return Draw(predictions, formats) },
	}, nil
}
