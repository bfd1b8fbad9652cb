package report

import (
	"cmp"
	"slices"
	"strings"

	"simrun/internal/table"
)

// mark marks the least time in each group of rows that differ only in what the table compares.
func (s *sheet) mark(t *table.Table, all, shown []*column) {
	i := slices.IndexFunc(shown, func(c *column) bool { return c.name == meanTime || c.name == "after_s" })
	compared := comparedAxes(t, all)
	if i < 0 || len(compared) == 0 {
		return
	}
	times, marks := shown[i], make([]bool, len(t.Rows))
	// Equal ranks may be on unequal nodes, where machines are compared.
	alike := slices.DeleteFunc(slices.Clone(all), func(c *column) bool {
		return !c.identifies || c.constant || c.name == "nodes" || slices.Contains(compared, c)
	})
	var names []string
	for _, c := range alike {
		names = append(names, c.name)
	}
	for _, rivals := range t.Split(t.AllRows(), names...) {
		// A layout that does not fit in memory is no choice.
		fitting := slices.DeleteFunc(slices.Clone(rivals), func(row int) bool { return t.Cell(row, "fits") == table.Flag(false) })
		if len(fitting) == 0 {
			continue
		}
		best := slices.MinFunc(fitting, func(a, b int) int { return cmp.Compare(t.Cell(a, times.name).Number, t.Cell(b, times.name).Number) })
		winners := slices.DeleteFunc(fitting, func(row int) bool { return times.cells[row] != times.cells[best] })
		for _, row := range winners {
			marks[row] = len(winners) < len(rivals)
		}
	}
	if !slices.Contains(marks, true) {
		return
	}
	times.marks, s.marked = marks, "the fastest "+headings(compared)
	if times.name != meanTime {
		s.marked = "the best " + headings(compared)
	}
	if slices.ContainsFunc(t.AllRows(), func(row int) bool { return t.Cell(row, "fits") == table.Flag(false) }) {
		s.marked += " that fits in memory"
	}
	if len(alike) > 0 {
		s.marked += ", among the rows with the same " + headings(alike)
	}
}

// comparedAxes returns the axes that are ways to do the same work or, without any, those
// that name machines or cases.
func comparedAxes(t *table.Table, all []*column) []*column {
	axes := slices.DeleteFunc(slices.Clone(all[:t.Axes]), func(c *column) bool { return c.constant })
	if choices := slices.DeleteFunc(slices.Clone(axes), func(c *column) bool { return !table.IsChoice(c.name) }); len(choices) > 0 {
		return choices
	}
	return slices.DeleteFunc(axes, func(c *column) bool {
		return c.name != "case" && (c.unit != table.Text || !strings.HasPrefix(c.name, "cluster."))
	})
}

func headings(columns []*column) string {
	var names []string
	for _, c := range columns {
		names = append(names, c.heading)
	}
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}
