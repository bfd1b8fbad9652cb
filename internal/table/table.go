// Package table holds rows of results whose values know their units, so that
// CSV, JSON, the terminal and figures all show the same numbers.
package table

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"simrun/sim"
)

// A Unit says what a cell holds.
type Unit uint8

// The units. Numbers are in seconds, bytes or bytes a second.
const (
	Empty Unit = iota
	Text
	Number
	Seconds
	Bytes
	Rate
	Share
)

// A Cell is one value. The zero value is empty.
type Cell struct {
	Unit   Unit    `json:"unit"`
	Number float64 `json:"number,omitempty"`
	Text   string  `json:"text,omitempty"`
}

// Of returns a cell that holds a number in this unit.
func (u Unit) Of(v float64) Cell { return Cell{Unit: u, Number: v} }

// Count returns a cell that holds a whole number.
func Count(n int) Cell { return Number.Of(float64(n)) }

// Label returns a cell that holds text.
func Label(text string) Cell { return Cell{Unit: Text, Text: text} }

// Flag returns a cell that says "true" or "false".
func Flag(b bool) Cell { return Label(strconv.FormatBool(b)) }

// Numeric reports whether the cell holds a number.
func (c Cell) Numeric() bool { return c.Unit >= Number }

// Exact writes the cell in full precision, with no unit.
func (c Cell) Exact() string {
	if !c.Numeric() {
		return c.Text
	}
	if whole(c.Number) {
		return strconv.FormatFloat(c.Number, 'f', 0, 64)
	}
	return strconv.FormatFloat(c.Number, 'g', -1, 64)
}

// String writes the cell for people: rounded, and in a unit that suits it.
func (c Cell) String() string {
	switch c.Unit {
	case Number:
		return rounded(c.Number)
	case Seconds:
		if !(math.Abs(c.Number) < sim.EndOfTime.Seconds()) { // an estimate or a sum may pass what a sim.Time holds
			return rounded(c.Number) + " s"
		}
		if c.Number < 0 {
			return "-" + sim.Seconds(-c.Number).Rounded()
		}
		return sim.Seconds(c.Number).Rounded()
	case Bytes:
		return size(c.Number)
	case Rate:
		return rounded(c.Number/1e9) + " GB/s"
	case Share:
		return rounded(100*c.Number) + "%"
	}
	return c.Text
}

func whole(v float64) bool { return v == math.Trunc(v) && math.Abs(v) < 1e21 }

// rounded keeps four significant digits, and all of a whole number.
func rounded(v float64) string {
	if whole(v) || math.Abs(v) >= 1000 && math.Abs(v) < 1e21 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 4, 64)
}

// size is exact where that is short, so that 1 GB does not become 953.7 MiB.
func size(v float64) string {
	if whole(v) && v < 1<<62 {
		if exact := sim.Bytes(v).String(); len(exact) <= len("1000 B") || len(exact) == len("100 MiB") && v > 1e5 {
			return exact
		}
	}
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}
	for ; v >= 1024 && len(units) > 1; units = units[1:] {
		v /= 1024
	}
	return rounded(v) + " " + units[0]
}

// A Field is a cell with the name of its column.
type Field struct {
	Name string `json:"name"`
	Cell
}

// Readable returns the field's cell with a large count cut to four digits, as in 70.55G.
func (f Field) Readable() Cell {
	if f.Unit != Number || f.Number < 1e7 || strings.HasSuffix(f.Name, "_ps") { // picoseconds are there to be exact
		return f.Cell
	}
	v, prefixes := f.Number/1e6, "MGTPEZY"
	for ; v >= 999.95 && len(prefixes) > 1; prefixes = prefixes[1:] {
		v /= 1000
	}
	return Label(rounded(v) + prefixes[:1])
}

// A Table is rows under named columns.
type Table struct {
	Columns []string `json:"columns"`
	// Axes counts the leading columns that say which point a row is.
	Axes int      `json:"axes,omitempty"`
	Rows [][]Cell `json:"rows"`
}

// Index returns the place of a column, or -1.
func (t *Table) Index(column string) int { return slices.Index(t.Columns, column) }

// Cell returns a row's value in a column, which is empty if there is none.
func (t *Table) Cell(row int, column string) Cell {
	if i := t.Index(column); i >= 0 {
		return t.Rows[row][i]
	}
	return Cell{}
}

// Add appends a row. A field that no column has yet adds one at the end.
func (t *Table) Add(fields ...Field) {
	row := make([]Cell, len(t.Columns))
	for _, f := range fields {
		if i := t.Index(f.Name); i >= 0 {
			row[i] = f.Cell
			continue
		}
		t.Columns, row = append(t.Columns, f.Name), append(row, f.Cell)
		for i := range t.Rows {
			t.Rows[i] = append(t.Rows[i], Cell{})
		}
	}
	t.Rows = append(t.Rows, row)
}

// Fields returns a row with its names.
func (t *Table) Fields(row int) []Field {
	fields := make([]Field, len(t.Columns))
	for i, name := range t.Columns {
		fields[i] = Field{name, t.Rows[row][i]}
	}
	return fields
}
