package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"simrun/internal/table"
)

// The keys of [plot] were written for certain points. The calls in this file let such a
// key give way to its default when a later layer has changed those points.

// Overridden reports whether a layer above that of a key has an entry that matters to it.
func (r *Reader) Overridden(name string, matters func(other string, isAxis bool) bool) bool {
	e := r.given.entries[name]
	return e != nil && slices.ContainsFunc(r.layers[slices.Index(r.layers, e.layer)+1:], func(above *layer) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(above.entries)), func(other *entry) bool { return matters(other.name, other.isAxis) })
	})
}

// FromFile reports whether a key was given, and not by an override.
func (r *Reader) FromFile(name string) bool {
	e := r.given.entries[name]
	return e != nil && e.layer != r.flags
}

// Picked reports whether an override chose among the cases.
func (d *Document) Picked() bool { return d.picked }

// Drop takes a key away, with a note, and forgets what has been read.
func (r *Reader) Drop(name string) {
	if e := r.given.entries[name]; e != nil {
		delete(r.given.entries, name)
		r.Notes = append(r.Notes, table.Printable(fmt.Sprintf("%s = %.60s does not suit this run, so the figure is drawn without it", name, e.value)))
	}
	clear(r.settings)
	clear(r.slots)
}

// KeepPlot makes the resolved scenario say what this reader has read of [plot].
func (r *Reader) KeepPlot() {
	maps.DeleteFunc(r.cases[0].settings, func(name string, _ *setting) bool { return strings.HasPrefix(name, plotTable) })
	maps.Copy(r.cases[0].settings, r.settings)
}

// OpenStored reads a stored run's scenario under overrides of [plot] alone. It calls read
// unless there is a mistake, and returns the keys that have one value at every point.
func (l *Language) OpenStored(path string, overrides []string, read func(*Reader)) (fixed map[string]table.Cell, notes []string, err error) {
	const onlyPlot = "nothing is simulated here, so only the keys of [plot] can be set"
	from := l.newLoader()
	file := from.readFile(source{path: path})
	flags, picked := from.readFlags(overrides)
	if picked != nil || flags.extends != "" {
		from.add(flags.label, "", onlyPlot)
	}
	if err := from.err(); err != nil {
		return nil, nil, err
	}
	d := &Document{loader: from, label: file.label, flags: flags}
	read(d.newReader([]*layer{file, flags}))
	for _, name := range slices.Sorted(maps.Keys(flags.entries)) {
		if e := flags.entries[name]; !strings.HasPrefix(name, plotTable) {
			d.add(flags.label, name, onlyPlot)
		} else if !e.used {
			d.add(flags.label, name, "this applies only "+e.info.when+", so it has no effect here; remove it, or change the figure to match")
		}
	}
	fixed = map[string]table.Cell{}
	for name, e := range file.entries {
		if !e.isAxis {
			fixed[name] = e.choices.cell(0)
		}
	}
	return fixed, d.Notes, d.err()
}
