package figure

import (
	"slices"

	"simrun/internal/table"
)

// runAxis tells joined runs apart.
const runAxis = "run"

// join makes one run of several, with their names as its first axis.
func join(runs []*table.Run) *table.Run {
	if len(runs) == 1 {
		return runs[0]
	}
	joined := &table.Run{
		Summary: joinTables(runs, func(r *table.Run) *table.Table { return r.Summary }),
		Samples: joinTables(runs, func(r *table.Run) *table.Table { return r.Samples }),
		Details: map[string]*table.Table{},
	}
	for i, run := range runs {
		if i > 0 {
			joined.Caption += ". "
		}
		joined.Caption += run.Name + ": " + run.Caption
	}
	for _, name := range companions {
		joined.Details[name] = joinTables(runs, func(r *table.Run) *table.Table { return r.Details[name] })
	}
	return joined
}

func joinTables(runs []*table.Run, of func(*table.Run) *table.Table) *table.Table {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *table.Run) bool { return of(r) == nil })
	if len(runs) == 0 {
		return nil
	}
	joined := &table.Table{Columns: []string{runAxis}}
	for _, run := range runs {
		for _, axis := range of(run).Columns[:of(run).Axes] {
			if joined.Index(axis) < 0 {
				joined.Columns = append(joined.Columns, axis)
			}
		}
	}
	joined.Axes = len(joined.Columns)
	for _, run := range runs {
		for row := range of(run).Rows {
			joined.Add(append(of(run).Fields(row), table.Field{Name: runAxis, Cell: table.Label(run.Name)})...)
		}
	}
	return joined
}
