package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"simrun/internal/input"
)

// refuseIgnored reports the keys of the file, its cases and the flags that no
// point has read. A key that would be read but for an override is let go.
func (d *Document) refuseIgnored() {
	stacks, file, flags := d.stacks, d.file, d.flags
	ignored := func() (entries []*entry) {
		for _, s := range stacks {
			for _, e := range merge(s.layers).entries {
				if !e.used && (e.layer == flags || e.layer == file || slices.Contains(file.cases, e.layer)) {
					entries = append(entries, e)
				}
			}
		}
		slices.SortFunc(entries, func(a, b *entry) int {
			return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.layer.label, b.layer.label))
		})
		return slices.Compact(entries)
	}
	exhausted := map[[2]int]bool{} // the rehearsals that have read all their points
	for _, e := range ignored() {
		for i := 0; i < len(stacks) && !e.used; i++ {
			layers := stacks[i].layers
			for top := slices.Index(layers, e.layer) + 1; top > 0 && top < len(layers) && !e.used; top++ {
				if above := layers[top]; !exhausted[[2]int{i, top}] && (len(above.entries) > 0 || len(above.steps)+len(above.jobs) > 0) {
					d.rehearse(layers[:top], e)
					exhausted[[2]int{i, top}] = !e.used
				}
			}
		}
		if !e.used {
			d.add(e.layer.label, e.name, whyIgnored(e, stacks))
		}
	}
}

// rehearse reads the points of some layers, only to see whether any uses e.
func (d *Document) rehearse(layers []*layer, e *entry) {
	kept := d.problems
	d.problems = problems{}
	r := d.newReader(layers)
	for more, read := true, 0; more && !e.used && read < MaxPoints; more, read = r.advance(), read+1 {
		d.readPoint(r)
		d.readRest(r)
	}
	d.problems = kept
}

func whyIgnored(e *entry, stacks []stack) string {
	given := merge(stacks[0].layers)
	job, _ := splitJob(e.name)
	if job != "" && given.jobs != nil && !slices.ContainsFunc(given.jobs, func(name string) bool { return jobPrefix(name) == job }) {
		return "there is no such job; write " + input.Either(given.jobs)
	}
	steps := given.steps[job]
	step, _, inStep := splitStep(e.name)
	if _, known := steps[step]; inStep && steps != nil && !known {
		return fmt.Sprintf("there is no step %q; write %s", step, input.Either(slices.Sorted(maps.Keys(steps))[1:]))
	}
	if e.info.when == "" {
		return "this key has no effect in this scenario; remove it"
	}
	return fmt.Sprintf("this applies only %s, so it has no effect here; remove it, or change the scenario to match", e.info.when)
}
