// Package figure draws the tables of runs as figures fit to print.
package figure

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	// Where holds conditions on the axes, such as "size >= 1MiB", which each point drawn meets.
	Where []string

	Title, XLabel, YLabel string
	SeriesLabels          []string
	XScale, YScale        chart.Scale
	// An empty limit follows from the values.
	XMin, XMax, YMin, YMax  table.Cell
	Width, Height, FontSize vg.Length
	Sharing                 chart.Sharing
	Letters                 bool
	Formats                 []string

	// Note, if set, is told what the user should know of a figure.
	Note func(text string) `json:"-"`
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
		if len(spec.Formats) > 0 {
			names = append(names, stem+CaptionEnding)
		}
	}
	return names
}

// Render draws runs in one figure, named figure.pdf and so on, with its caption. Runs with objects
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
		plain := Spec{Kind: kind, Where: spec.Where, Width: spec.Width, FontSize: spec.FontSize, Letters: spec.Letters, Formats: spec.Formats, Note: spec.Note}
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
	d := data{t, spec, run.Summary}
	if err := d.choose(); err != nil {
		return nil, err
	}
	c, err := d.draw(kind, measured)
	if err != nil {
		return nil, err
	}
	c.Notes = slices.Concat([]string{run.Caption, d.fixed()}, c.Notes)
	return c, limit(c, spec)
}

// fixed names the values of the axes that have only one, which the figure itself does not show.
func (d data) fixed() string {
	var values []string
	for _, column := range d.identity() {
		if len(d.distinct(column)) == 1 {
			having := slices.IndexFunc(d.AllRows(), func(row int) bool { return d.Cell(row, column).Unit != table.Empty })
			values = append(values, d.describe(having, []string{column}))
		}
	}
	if values == nil {
		return ""
	}
	return "For " + strings.Join(values, ", ")
}

func (d data) draw(kind string, measured *table.Table) (*chart.Chart, error) {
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

// encode gives a chart the spec's title and looks.
func encode(c *chart.Chart, name string, spec Spec) ([]output.File, error) {
	c.Title, c.Width, c.Height = cmp.Or(spec.Title, c.Title), spec.Width, spec.Height
	c.FontSize, c.Sharing, c.Lettered = spec.FontSize, spec.Sharing, spec.Letters
	return Files(c, name, spec.Formats, spec.Note)
}

// CaptionEnding takes the place of a figure's own ending in the name of its caption.
const CaptionEnding = ".caption.txt"

// Files returns a chart in each format, and then its caption. The note, if any, is told of
// characters that cannot be drawn.
func Files(c *chart.Chart, name string, formats []string, note func(string)) ([]output.File, error) {
	var distinct []string
	for _, format := range formats {
		if !slices.Contains(distinct, format) {
			distinct = append(distinct, format)
		}
	}
	encoded, err := c.Encode(distinct)
	if err != nil {
		return nil, err
	}
	var files []output.File
	for i, format := range distinct {
		files = append(files, output.File{Name: name + "." + format, Data: encoded[i]})
	}
	if missing := c.Missing(); missing != "" && note != nil && (slices.Contains(formats, "pdf") || slices.Contains(formats, "png")) {
		note(table.Printable(fmt.Sprintf("note: %s: the font lacks %.40q, so PDF and PNG show boxes there; the formats svg and tex keep every character", name, missing)))
	}
	return append(files, output.File{Name: name + CaptionEnding, Data: []byte(c.Caption())}), nil
}
