package calibrate

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"simrun/internal/calibrate/measured"
	"simrun/internal/output"
	"simrun/internal/report/figure"
	"simrun/internal/table"
	"simrun/patterns/training"
)

func (c Cluster) calibrateSteps(ctx context.Context, steps []measured.Step, sources []string, path string, workers int) (*Calibration, error) {
	fit, err := c.FitSteps(ctx, steps, workers)
	if err != nil {
		return nil, err
	}
	rows, errors := len(fit.Predictions), fmt.Sprintf("Absolute error on those rows: %v.\nWithout the fit: %v.\n", Summarize(fit.Predictions), Summarize(fit.Base))
	text := c.file(fmt.Sprintf("%d training steps", rows), sources, errors, fit.Unfitted, fit.Fitted, path)
	return &Calibration{text, fmt.Sprintf("Fitted %d parameters to %d rows, and wrote %s.\n%s", len(fit.Fitted), rows, path, errors), fit.Notes}, nil
}

func (c Cluster) validateSteps(ctx context.Context, steps []measured.Step, workers int) (*Validation, error) {
	predictions, notes, err := c.PredictSteps(ctx, steps, workers)
	if err != nil {
		return nil, err
	}
	v := &Validation{Rows: &table.Table{}, Readable: &table.Table{}, Caption: c.Name + ": training steps as measured and as simulated", Notes: notes, Summary: stepSummary(predictions)}
	for _, p := range predictions { // the files' own columns come first
		v.Rows.Add(p.Fields...)
		v.Rows.Rows = nil
	}
	for _, p := range predictions {
		results := p.results()
		v.Rows.Add(slices.Concat(p.Fields, results)...)
		v.Readable.Add(p.readable(results)...)
	}
	v.Draw = func(formats []string) ([]output.File, error) {
		var measured, predicted []float64
		for _, p := range Timed(predictions) {
			measured, predicted = append(measured, p.Seconds), append(predicted, p.Outcome.Time.Seconds())
		}
		if measured == nil {
			return nil, nil
		}
		return figure.Agreement(measured, predicted, formats)
	}
	return v, nil
}

func (p StepPrediction) results() []table.Field {
	fields := []table.Field{{Name: "predicted_s"}, {Name: "error"}, {Name: "memory_bytes"}, {Name: "fits"}}
	if step := p.Outcome.Step; step != nil {
		fields[0].Cell = table.Seconds.Of(p.Outcome.Time.Seconds())
		fields[2].Cell, fields[3].Cell = table.Bytes.Of(math.Round(step.Memory().Total())), table.Flag(step.Fits())
	}
	if p.Timed() {
		fields[1].Cell = table.Share.Of(p.Error())
	}
	return fields
}

// readable has the layout that ran in the place of most of the row.
func (p StepPrediction) readable(results []table.Field) []table.Field {
	fields := []table.Field{{Name: "model", Cell: table.Label(p.Model)}, {Name: "gpus", Cell: table.Count(p.GPUs)}}
	for _, c := range []training.Choice{training.TP, training.CP, training.PP, training.EP, training.MicroBatch} {
		fields = append(fields, table.Field{Name: c.String()})
		if p.Outcome.Step != nil {
			fields[len(fields)-1].Cell = table.Count(p.Outcome.Step.Layout()[c])
		}
	}
	fields = append(fields, table.Field{Name: "measured_s"})
	if p.Seconds > 0 {
		fields[len(fields)-1].Cell = table.Seconds.Of(p.Seconds)
	}
	results[1].Number = math.Round(1000*results[1].Number)/1000 + 0
	return append(fields, results...)
}

// A memoryPrediction's error is that of the peak memory.
type memoryPrediction StepPrediction

func (p memoryPrediction) Error() float64 { return p.Outcome.Step.Memory().Total()/p.PeakBytes - 1 }

func memoryPredictions(predictions []StepPrediction) (stated []memoryPrediction) {
	for _, p := range predictions {
		if p.PeakBytes > 0 && p.Outcome.Step != nil {
			stated = append(stated, memoryPrediction(p))
		}
	}
	return stated
}

func stepSummary(predictions []StepPrediction) string {
	var text strings.Builder
	if timed := Timed(predictions); len(timed) > 0 {
		fmt.Fprintf(&text, "Absolute error of %d rows: %v\n", len(timed), Summarize(timed))
	}
	if stated := memoryPredictions(predictions); len(stated) > 0 {
		fmt.Fprintf(&text, "Of the memory of %d rows: %v\n", len(stated), Summarize(stated))
	}
	var known, right int
	for _, p := range predictions {
		if p.Outcome.Step != nil && (p.Ran || p.OutOfMemory) {
			known++
			if p.Outcome.Step.Fits() == p.Ran {
				right++
			}
		}
	}
	if known > 0 {
		fmt.Fprintf(&text, "Whether it fits is right for %d of %d rows\n", right, known)
	}
	return text.String()
}
