package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"simrun/internal/report/figure"
	"simrun/internal/table"
)

// plotMetrics are the columns that patterns report only once they have run.
var plotMetrics = []string{
	"imbalance", "balance_s", "migrations", "bytes_migrated",
	"launches", "tasks", "flops", "compute_s", "communication_s", "waiting_s", "rate_Gflops", "reflector_bytes",
}

// checkPlot refuses a [plot] that cannot draw the points, before any is simulated.
// Picked says that --set chose among the cases.
func (s *Scenario) checkPlot(common *shared, layers []*layer, picked bool) {
	p := s.Plot
	if len(p.Formats) == 0 || p.Kind == figure.Lines && p.X+p.Y+p.Baseline == "" && len(p.Series)+len(p.Panels)+len(p.SeriesLabels) == 0 {
		return
	}
	r, run := common.newReader(layers), s.expectedRun()
	var notes []string
	s.Plot, notes = fitPlot(r, layers, picked, func(p Plot) error { return figure.Check(p, run) })
	s.Notes = append(s.Notes, notes...)
	// The stored scenario must say what was drawn.
	maps.DeleteFunc(s.cases[0].settings, func(name string, _ *setting) bool { return strings.HasPrefix(name, "plot.") })
	maps.Copy(s.cases[0].settings, r.settings)
}

// expectedRun has the rows and columns that the run will have, with made-up values.
func (s *Scenario) expectedRun() *table.Run {
	columns := func(names ...string) (fields []table.Field) {
		for _, name := range names {
			fields = append(fields, table.Field{Name: name, Cell: table.Count(1)})
		}
		return fields
	}
	summary := columns("samples", "min_s", "mean_s", "median_s", "max_s", "sd_s", "messages", "bytes_sent")
	samples := columns("time_s")
	run := &table.Run{Summary: &table.Table{Axes: len(s.Axes)}, Samples: &table.Table{Axes: len(s.Axes)}}
	if slices.ContainsFunc(s.Points, func(p *Point) bool { return !p.Workload.Repeatable }) {
		// Only running shows which columns of its own such a pattern has, so any
		// that is named like a time passes.
		metrics := slices.Clone(plotMetrics)
		for _, name := range []string{s.Plot.X, s.Plot.Y} {
			if strings.HasSuffix(name, "_s") && findKey(name) == nil {
				metrics = append(metrics, name)
			}
		}
		summary, samples = append(summary, columns(metrics...)...), append(samples, columns(metrics...)...)
	}
	for _, p := range s.Points {
		row := slices.Concat(p.Identity(), summary)
		if p.Ops > 0 {
			row = append(row, columns("num_ops")...)
		}
		if p.Workload.Derive != nil {
			row = append(row, p.Workload.Derive(1)...)
		}
		run.Summary.Add(row...)
		run.Samples.Add(slices.Concat(p.Identity(), samples)...)
	}
	run.Details = map[string]*table.Table{}
	for _, name := range s.Details() {
		run.Details[name] = run.Samples
	}
	return run
}

// Details names the tables that the run will have beside its summary and samples.
func (s *Scenario) Details() []string {
	if slices.ContainsFunc(s.cases, func(c resolvedCase) bool { return c.settings[strategyKey.name] != nil }) {
		return []string{figure.Phases, figure.Loads}
	}
	return nil
}

// fitPlot reads a [plot] that passes a check. A key that fails it is refused,
// unless a later layer, or another change to the points that it was written for,
// may have taken away what it names: then it gives way to its default, with a note.
func fitPlot(r *reader, layers []*layer, changed bool, check func(Plot) error) (p Plot, notes []string) {
	drop := func(name string) {
		if e := r.given.entries[name]; e != nil {
			delete(r.given.entries, name)
			notes = append(notes, table.Printable(fmt.Sprintf("%s = %.60s does not suit this run, so the figure does without it", name, e.value)))
		}
	}
	dropLabels := func(stale func(label, subject string) bool) {
		for _, label := range slices.Sorted(maps.Keys(plotSubjects)) {
			if slices.ContainsFunc(plotSubjects[label], func(subject string) bool { return stale(label, subject) }) {
				drop(label)
			}
		}
	}
	dropLabels(func(label, subject string) bool {
		return overridden(layers, r.given.entries[label], func(above *entry) bool {
			return above.name == subject || label == plotLabelsKey.name && above.isAxis
		})
	})
	for {
		clear(r.settings)
		clear(r.slots)
		p = readPlot(r)
		unfit, ok := errors.AsType[*figure.SpecError](check(p))
		if !ok {
			return p, notes
		}
		name := "plot." + unfit.Key
		e := r.given.entries[name]
		displaced := overridden(layers, e, func(above *entry) bool { return above.name != plotFormatsKey.name })
		if e == nil || !displaced && (!changed || e.layer == layers[len(layers)-1]) || isMisspelt(unfit) {
			r.refuse(name, unfit.Advice)
			return p, notes
		}
		drop(name)
		dropLabels(func(_, subject string) bool { return subject == name })
	}
}

// plotSubjects holds the keys that decide what each label stands on. A label that
// outlived them would be wrong.
var plotSubjects = map[string][]string{
	"plot.x_label":       {"plot.x"},
	"plot.y_label":       {"plot.y", "plot.baseline"},
	"plot.series_labels": {"plot.x", "plot.series", "plot.panels"},
}

// overridden reports whether a layer above the entry's has one that matters to it.
func overridden(layers []*layer, e *entry, matters func(above *entry) bool) bool {
	return e != nil && slices.ContainsFunc(layers[slices.Index(layers, e.layer)+1:], func(above *layer) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(above.entries)), matters)
	})
}

// isMisspelt reports whether the name is one that no run could have.
func isMisspelt(unfit *figure.SpecError) bool {
	name := unfit.Name
	if name == "" || unfit.Key == "y" || findKey(name) != nil || slices.Contains([]string{"case", "nodes", "ranks"}, name) {
		return false
	}
	return !slices.ContainsFunc(slices.Collect(maps.Keys(allKeys)), func(k string) bool { return strings.HasSuffix(k, "."+name) })
}

// Stored is what figures need of a stored run's scenario.
type Stored struct {
	Plot Plot
	// Notes name the stored keys that had to give way.
	Notes []string
	// Fixed holds the keys that have one value at every point that has them.
	Fixed map[string]table.Cell
}

// LoadStored reads a stored scenario under overrides of [plot], to draw the given
// runs. It opens none of the scenario's inputs, which may be gone.
func LoadStored(path string, overrides []string, runs ...*table.Run) (Stored, error) {
	l := newLoader()
	file := l.readFile(source{path: path})
	flags, picked := l.readFlags(overrides)
	const onlyPlot = "nothing is simulated here, so only the keys of [plot] can be set"
	if picked != nil || flags.extends != "" {
		l.add(flags.label, "", onlyPlot)
	}
	if err := l.err(); err != nil {
		return Stored{}, err
	}
	layers := []*layer{file, flags}
	r := (&shared{loader: l, label: file.label}).newReader(layers)
	stored := Stored{Fixed: map[string]table.Cell{}}
	stored.Plot, stored.Notes = fitPlot(r, layers, len(runs) > 1, func(p Plot) error { return figure.Check(p, runs...) })
	for _, name := range slices.Sorted(maps.Keys(flags.entries)) {
		if e := flags.entries[name]; !strings.HasPrefix(name, "plot.") {
			l.add(flags.label, name, onlyPlot)
		} else if !e.used {
			l.add(flags.label, name, "this applies only "+e.info.when+"; leave it out, or change that")
		}
	}
	for name, e := range file.entries {
		if !e.isAxis {
			stored.Fixed[name] = e.choices.cell(0)
		}
	}
	return stored, l.err()
}
