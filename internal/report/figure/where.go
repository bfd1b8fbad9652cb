package figure

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"simrun/internal/input"
	"simrun/internal/table"
)

var condition = regexp.MustCompile(`^\s*([^<>=!]*[^<>=!\s])\s*(<=|>=|!=|==?|<|>)\s*(\S.*?)\s*$`)

// keep returns a table of the wanted rows.
func keep(t *table.Table, wanted func(row int) bool) *table.Table {
	kept := &table.Table{Columns: t.Columns, Axes: t.Axes}
	for row, cells := range t.Rows {
		if wanted(row) {
			kept.Rows = append(kept.Rows, cells)
		}
	}
	return kept
}

// choose keeps the points that meet the spec's conditions. A point meets those on the axes that
// do not apply to it.
func (d *data) choose() error {
	whole := *d
	for _, text := range d.spec.Where {
		parts := condition.FindStringSubmatch(text)
		if parts == nil {
			return &SpecError{Key: "where", Advice: fmt.Sprintf(`%.60q is not a condition; write one like "nodes = 8", "algorithm = ring, tree" or "size >= 1MiB"`, text)}
		}
		column, err := whole.resolve("where", parts[1], d.identity())
		if err != nil {
			return err
		}
		meets, err := whole.test(column, parts[2], parts[3])
		if err != nil {
			return &SpecError{Key: "where", Advice: err.Error()}
		}
		narrow := func(t *table.Table) *table.Table {
			return keep(t, func(row int) bool { return t.Cell(row, column).Unit == table.Empty || meets(t.Cell(row, column)) })
		}
		d.Table, d.summary = narrow(d.Table), narrow(d.summary)
		if len(d.Rows) == 0 {
			return &SpecError{Key: "where", Advice: fmt.Sprintf("%.60q leaves no point to draw; loosen it or remove it", text)}
		}
	}
	return nil
}

// test returns whether a column's cell stands in a relation to a value or, for = and !=, to a list of them.
func (d data) test(column, relation, text string) (func(table.Cell) bool, error) {
	if strings.ContainsAny(relation, "<>") {
		value, err := table.Parse(text)
		if err == nil && !slices.ContainsFunc(d.AllRows(), func(row int) bool { return value.Suits(d.Cell(row, column).Unit) }) {
			err = fmt.Errorf("%s cannot be compared with %.60s; its values are %s", column, text, either(d.distinct(column)))
		}
		return func(c table.Cell) bool {
			if c.Number == value.Number {
				return c.Numeric() && strings.HasSuffix(relation, "=")
			}
			return c.Numeric() && c.Number < value.Number == (relation[0] == '<')
		}, err
	}
	known, wanted := d.distinct(column), []string{text}
	if !slices.ContainsFunc(known, spelt(text)) { // a case's name may have a comma
		wanted = strings.Split(text, ",")
	}
	listed := map[table.Cell]bool{}
	for _, value := range wanted {
		i := slices.IndexFunc(known, spelt(strings.TrimSpace(value)))
		if i < 0 {
			return nil, fmt.Errorf("no point has %s = %.60s; write %s", column, strings.TrimSpace(value), either(known))
		}
		listed[known[i]] = true
	}
	return func(c table.Cell) bool { return listed[c] != (relation == "!=") }, nil
}

// spelt returns whether a cell is what a user wrote.
func spelt(text string) func(table.Cell) bool {
	value, err := table.Parse(text)
	return func(c table.Cell) bool {
		if c.Numeric() {
			return err == nil && value.Suits(c.Unit) && value.Number == c.Number || input.Fold(c.String()) == input.Fold(text)
		}
		return input.Fold(c.Text) == input.Fold(text)
	}
}

// distinct returns the values of a column.
func (d data) distinct(column string) (cells []table.Cell) {
	for _, rows := range d.Split(d.AllRows(), column) {
		if c := d.Cell(rows[0], column); c.Unit != table.Empty {
			cells = append(cells, c)
		}
	}
	return cells
}

func either(cells []table.Cell) string {
	const listed = 12
	var names []string
	for _, c := range cells[:min(listed, len(cells))] {
		names = append(names, c.String())
	}
	return input.Either(names)
}
