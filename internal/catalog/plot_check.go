package catalog

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/report/figure"
	"simrun/internal/table"
)

// checkPlot refuses a [plot] that cannot draw the points, before any is simulated.
func (c *Catalog) checkPlot(s *experiment.Scenario) {
	p := s.Plot
	unlimited := [4]table.Cell{p.XMin, p.XMax, p.YMin, p.YMax} == [4]table.Cell{}
	if len(p.Formats) == 0 || p.Kind == figure.Lines && unlimited && p.X+p.Y+p.Baseline == "" && len(p.Series)+len(p.Panels)+len(p.SeriesLabels)+len(p.Where) == 0 {
		return
	}
	r := s.FirstCase()
	s.Plot = c.fitPlot(r, s.Picked(), expectedRun(s))
	r.KeepPlot()
}

// Columns returns those that the summary of a scenario may have.
func Columns(s *experiment.Scenario) []string {
	return append(expectedRun(s).Summary.Columns, "shortcuts")
}

// expectedRun has the rows and columns that the run will have, with made-up values.
func expectedRun(s *experiment.Scenario) *table.Run {
	columns := func(names ...string) (fields []table.Field) {
		for _, name := range names {
			fields = append(fields, table.Field{Name: name, Cell: unitOf(name).Of(1)})
		}
		return fields
	}
	summary := columns("samples", "min_s", "mean_s", "median_s", "max_s", "sd_s", "messages", "bytes_sent")
	samples := columns("time_s")
	run := &table.Run{Summary: &table.Table{Axes: len(s.Axes)}, Samples: &table.Table{Axes: len(s.Axes)}}
	for _, p := range s.Points {
		metrics := columns(p.Workload.Columns...)
		row := slices.Concat(p.Identity(), summary, metrics)
		if p.Ops > 0 {
			row = append(row, columns("num_ops")...)
		}
		if p.Workload.Derive != nil {
			row = append(row, p.Workload.Derive(1)...)
		}
		run.Summary.Add(row...)
		run.Samples.Add(slices.Concat(p.Identity(), samples, metrics)...)
	}
	run.Details = map[string]*table.Table{}
	for _, name := range s.Details() {
		run.Details[name] = run.Samples
	}
	return run
}

// unitOf tells a result's unit from its name.
func unitOf(column string) table.Unit {
	switch {
	case strings.HasSuffix(column, "_s") && !strings.HasSuffix(column, "_per_s"):
		return table.Seconds
	case strings.Contains(column, "bytes"):
		return table.Bytes
	}
	return table.Number
}

// fitPlot reads a [plot] that can draw the runs. A key that cannot is refused, unless a
// later layer, or another change to the points that it was written for, may have taken
// away what it names: then it gives way to its default, with a note.
func (c *Catalog) fitPlot(r *config.Reader, changed bool, runs ...*table.Run) figure.Spec {
	dropLabels := func(stale func(label, subject string) bool) {
		for _, label := range slices.Sorted(maps.Keys(plotSubjects)) {
			if slices.ContainsFunc(plotSubjects[label], func(subject string) bool { return stale(label, subject) }) {
				r.Drop(label)
			}
		}
	}
	dropLabels(func(label, subject string) bool {
		return r.Overridden(label, func(other string, isAxis bool) bool { return other == subject || label == plotLabelsKey.Name && isAxis })
	})
	for {
		p := readPlot(r)
		unfit, ok := errors.AsType[*figure.SpecError](figure.Check(p, runs...))
		if !ok {
			return p
		}
		name := "plot." + unfit.Key
		displaced := r.Overridden(name, func(other string, _ bool) bool { return other != plotFormatsKey.Name })
		if !displaced && (!changed || !r.FromFile(name)) || c.isMisspelt(unfit) {
			r.Refuse(name, unfit.Advice)
			return p
		}
		r.Drop(name)
		dropLabels(func(_, subject string) bool { return subject == name })
	}
}

// plotSubjects holds the keys that decide what each label or limit stands on. One that
// outlived them would be wrong.
var plotSubjects = map[string][]string{
	"plot.x_label":       {"plot.x"},
	"plot.y_label":       {"plot.y", "plot.baseline"},
	"plot.series_labels": {"plot.x", "plot.series", "plot.panels"},
	"plot.x_min":         {"plot.x"},
	"plot.x_max":         {"plot.x"},
	"plot.y_min":         {"plot.y", "plot.baseline"},
	"plot.y_max":         {"plot.y", "plot.baseline"},
}

// isMisspelt reports whether the name is one that no run could have.
func (c *Catalog) isMisspelt(unfit *figure.SpecError) bool {
	name := unfit.Name
	return name != "" && unfit.Key != "y" && !c.Has(name) && len(c.KeysEnding(name)) == 0 && !slices.Contains([]string{"case", config.JobAxis, "nodes", "ranks"}, name)
}

// Stored is what figures need of a stored run's scenario.
type Stored struct {
	Plot figure.Spec
	// Notes name the stored keys that had to give way.
	Notes []string
	// Fixed holds the keys that have one value at every point that has them.
	Fixed map[string]table.Cell
}

// LoadStored reads a stored scenario under overrides of [plot], to draw the given
// runs. It opens none of the scenario's inputs, which may be gone.
func (c *Catalog) LoadStored(path string, overrides []string, runs ...*table.Run) (s Stored, err error) {
	s.Fixed, s.Notes, err = c.OpenStored(path, overrides, func(r *config.Reader) { s.Plot = c.fitPlot(r, len(runs) > 1, runs...) })
	return s, err
}
