package table

import (
	"fmt"
	"slices"
	"strings"

	"simrun/internal/input"
)

// Heading returns a column's name without the unit, for a table whose cells show their own.
func Heading(column string) string {
	if strings.HasSuffix(column, "_per_s") {
		return column
	}
	return strings.TrimSuffix(strings.TrimSuffix(column, "_s"), "_bytes")
}

var aliases = map[string]string{"nnodes": "nodes", "sweep.nnodes": "nodes", "sweep.ranks": "ranks", "gpus": "ranks", "time": "mean_s"}

// Find returns the column that a user means. The name may leave out the unit and, if only
// one column ends so, the start of a dotted key.
func Find(name string, columns []string) (string, error) {
	same := func(text string) bool { return input.Fold(text) == input.Fold(name) }
	for _, means := range []func(column string) bool{
		func(column string) bool { return column == name },
		func(column string) bool { return column == aliases[name] },
		func(column string) bool {
			return same(column) || same(Heading(column)) || same(strings.TrimSuffix(column, "_GBps"))
		},
		func(column string) bool { return strings.HasSuffix(column, "."+name) },
	} {
		found := slices.DeleteFunc(slices.Clone(columns), func(column string) bool { return !means(column) })
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return "", fmt.Errorf("%.60q could be several columns; write %s", name, input.Either(found))
		}
	}
	var spellings []string
	for _, column := range columns {
		spellings = append(spellings, column, Heading(lastPart(column)))
	}
	if nearest, near := input.Nearest(name, spellings); near {
		return "", fmt.Errorf("there is no column %.60q; did you mean %q? The choices are %s", name, columns[slices.Index(spellings, nearest)/2], input.Either(columns))
	}
	return "", fmt.Errorf("there is no column %.60q; write %s", name, input.Either(columns))
}

func lastPart(column string) string { return column[strings.LastIndexByte(column, '.')+1:] }

// methods and tunings are the last parts of the keys that say how the work is done, as
// against what the work is or what it runs on.
var (
	methods = []string{"algorithm", "nccl_algorithm", "tree_type", "strategy"}
	tunings = []string{
		"nccl_protocol", "channels", "chunk_size", "period", "slots", "max_migrations", "mode", "forecast", "overlap", "pipelining", "policy", "routing",
		"tp", "cp", "pp", "ep", "virtual_stages", "micro_batch", "zero_stage", "sequence_parallel", "recompute",
	}
)

// IsMethod reports whether an axis names algorithms or balancers, which are what a sweep compares.
func IsMethod(axis string) bool { return slices.Contains(methods, lastPart(axis)) }

// IsChoice reports whether the values of an axis are ways to do the same work.
func IsChoice(axis string) bool { return IsMethod(axis) || slices.Contains(tunings, lastPart(axis)) }

// Pick returns a table of some columns. One that t lacks is empty.
func (t *Table) Pick(columns []string) *Table {
	picked := &Table{Columns: columns, Rows: make([][]Cell, len(t.Rows))}
	for row := range t.Rows {
		picked.Rows[row] = make([]Cell, len(columns))
	}
	for i, column := range columns {
		for row, from := 0, t.Index(column); row < len(t.Rows) && from >= 0; row++ {
			picked.Rows[row][i] = t.Rows[row][from]
		}
	}
	return picked
}

// Key is equal for two rows just if they agree in the columns.
func (t *Table) Key(row int, columns []string) string {
	var b strings.Builder
	for _, column := range columns {
		b.WriteString(t.Cell(row, column).Exact())
		b.WriteByte(0)
	}
	return b.String()
}

// AllRows returns the places of the rows.
func (t *Table) AllRows() []int {
	rows := make([]int, len(t.Rows))
	for i := range rows {
		rows[i] = i
	}
	return rows
}

// Split groups rows that agree in the columns, in order of first appearance.
func (t *Table) Split(rows []int, columns ...string) (groups [][]int) {
	places := map[string]int{}
	for _, row := range rows {
		key := t.Key(row, columns)
		i, seen := places[key]
		if !seen {
			i, places[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], row)
	}
	return groups
}
