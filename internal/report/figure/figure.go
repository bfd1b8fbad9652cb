// Package figure draws the tables of runs as figures fit to print.
package figure

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/plot/vg"

	"simrun/internal/output"
	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

// The kinds of figure.
const (
	Lines        = "lines"
	Bars         = "bars"
	Winner       = "winner"
	Distribution = "distribution"
	CDF          = "cdf"
	Scaling      = "scaling"
	Phases       = "phases"
	Loads        = "loads"
	Causes       = "causes"
)

// Formats are the endings of the files that can be drawn.
var Formats = []string{"pdf", "png", "svg", "tex"}

// A Spec says what to draw. Apart from Formats, each zero value is a default
// that suits the run.
type Spec struct {
	Kind string
	// These name columns of the run.
	X, Y           string
	Series, Panels []string
	// Baseline names the series that speed-ups are taken over.
	Baseline string
	// Spread is "auto", "band", "bars" or "none".
	Spread string

	Title, XLabel, YLabel string
	SeriesLabels          []string
	XScale, YScale        chart.Scale
	Width, Height         vg.Length
	Formats               []string
}

// A SpecError says that a setting does not suit the run.
type SpecError struct {
	// Key is the setting's name in [plot].
	Key, Advice string
	// Name is the column that the run lacks, if that is the trouble.
	Name string
}

func (e *SpecError) Error() string { return "plot." + e.Key + ": " + e.Advice }

const mainName = "figure"

// companions are drawn beside the main figure, of the runs that have what they show.
var companions = []string{Phases, Loads, Causes}

func hasCompanion(run *table.Run, kind string) bool {
	return run.Summary != nil && run.Details[kind] != nil || kind == Causes && hasCauses(run.Summary)
}

// Names returns those of the files that Render may give for runs with some details.
func Names(spec Spec, details ...string) (names []string) {
	for _, stem := range append([]string{mainName}, details...) {
		for _, format := range spec.Formats {
			names = append(names, stem+"."+format)
		}
	}
	return names
}

// Render draws runs in one figure, named figure.pdf and so on. Runs with objects
// also give phases.pdf and loads.pdf, and training steps causes.pdf, which come after.
func Render(spec Spec, runs ...*table.Run) ([]output.File, error) { return Overlay(spec, nil, runs...) }

// Overlay is Render with measured points laid over the curves. Their table names
// its columns as the runs do, and a point goes with the curves that agree with
// it in every axis that both have.
func Overlay(spec Spec, measured *table.Table, runs ...*table.Run) ([]output.File, error) {
	if len(spec.Formats) == 0 {
		return nil, nil
	}
	run := join(runs)
	main, err := compose(spec, run, measured)
	if err != nil {
		return nil, err
	}
	files, err := encode(main, mainName, spec)
	for _, kind := range companions {
		if err != nil || !hasCompanion(run, kind) || kind == spec.Kind {
			continue
		}
		plain := Spec{Kind: kind, Width: spec.Width, Formats: spec.Formats}
		var c *chart.Chart
		c, err = compose(plain, run, nil)
		if err == nil {
			var more []output.File
			more, err = encode(c, kind, plain)
			files = append(files, more...)
		}
	}
	return files, err
}

// Check reports whether the spec suits the runs, without drawing.
func Check(spec Spec, runs ...*table.Run) error {
	_, err := compose(spec, join(runs), nil)
	return err
}

func compose(spec Spec, run *table.Run, measured *table.Table) (*chart.Chart, error) {
	kind := cmp.Or(spec.Kind, Lines)
	if measured != nil && kind != Lines {
		return nil, &SpecError{Key: "kind", Advice: fmt.Sprintf("measurements go over curves; write %q", Lines)}
	}
	t := run.Summary
	switch kind {
	case Distribution, CDF:
		t = run.Samples
	case Causes:
		if !hasCauses(t) {
			return nil, &SpecError{Key: "kind", Advice: fmt.Sprintf(`%q needs the pattern "training"; write another kind`, kind)}
		}
	case Phases, Loads:
		t = run.Details[kind]
		if t == nil {
			return nil, &SpecError{Key: "kind", Advice: fmt.Sprintf("%q needs a pattern with objects; write another kind", kind)}
		}
	}
	if t == nil || len(t.Rows) == 0 {
		return nil, errors.New("there are no results to draw")
	}
	d := data{t, spec}
	switch kind {
	case Winner:
		return d.winners()
	case Distribution:
		return d.boxes()
	case CDF:
		return d.cumulative()
	case Scaling:
		return d.scaling()
	case Phases:
		return d.phases()
	case Loads:
		return d.loads()
	case Causes:
		return d.causes()
	}
	return d.curves(measured)
}

// encode gives a chart the spec's title and size.
func encode(c *chart.Chart, name string, spec Spec) ([]output.File, error) {
	c.Title, c.Width, c.Height = cmp.Or(spec.Title, c.Title), spec.Width, spec.Height
	var formats []string
	for _, format := range spec.Formats {
		if !slices.Contains(formats, format) {
			formats = append(formats, format)
		}
	}
	encoded, err := c.Encode(formats)
	if err != nil {
		return nil, err
	}
	files := make([]output.File, len(formats))
	for i, format := range formats {
		files[i] = output.File{Name: name + "." + format, Data: encoded[i]}
	}
	return files, nil
}
