package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"simrun/internal/table"
)

// unitNames are part of the stored format, which the order of the units is not.
var unitNames = map[table.Unit]string{
	table.Number: "number", table.Seconds: "seconds", table.Bytes: "bytes", table.Rate: "bytes/s", table.Share: "share",
}

func unitNamed(name string) (table.Unit, error) {
	for unit, known := range unitNames {
		if known == name {
			return unit, nil
		}
	}
	return table.Empty, fmt.Errorf("the unit %q is unknown", name)
}

// A storedTable has a unit for each column. A cell is null, a string, a number
// in its column's unit, or {"unit": ..., "number": ...}.
type storedTable struct {
	Axes    int                 `json:"axes"`
	Columns []string            `json:"columns"`
	Units   []string            `json:"units"`
	Rows    [][]json.RawMessage `json:"rows"`
}

func appendText(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(out, quoted...)
}

func appendList(out []byte, count int, item func(out []byte, i int) []byte) []byte {
	out = append(out, '[')
	for i := range count {
		if i > 0 {
			out = append(out, ',')
		}
		out = item(out, i)
	}
	return append(out, ']')
}

// appendTable writes a row to a line, so that two runs can be compared with diff.
func appendTable(out []byte, t *table.Table) []byte {
	units := make([]table.Unit, len(t.Columns))
	for i := range units {
		units[i] = table.Number
		if row := slices.IndexFunc(t.Rows, func(row []table.Cell) bool { return row[i].Numeric() }); row >= 0 {
			units[i] = t.Rows[row][i].Unit
		}
	}
	out = fmt.Appendf(out, "{\n   \"axes\": %d,\n   \"columns\": ", t.Axes)
	out = appendList(out, len(units), func(out []byte, i int) []byte { return appendText(out, t.Columns[i]) })
	out = append(out, ",\n   \"units\": "...)
	out = appendList(out, len(units), func(out []byte, i int) []byte { return appendText(out, unitNames[units[i]]) })
	out = append(out, ",\n   \"rows\": "...)
	out = appendList(out, len(t.Rows), func(out []byte, row int) []byte {
		return appendList(append(out, "\n    "...), len(units), func(out []byte, i int) []byte { return appendCell(out, t.Rows[row][i], units[i]) })
	})
	return append(out, "\n  }"...)
}

func appendCell(out []byte, c table.Cell, usual table.Unit) []byte {
	switch c.Unit {
	case table.Empty:
		return append(out, "null"...)
	case table.Text:
		return appendText(out, c.Text)
	case usual:
		return strconv.AppendFloat(out, c.Number, 'g', -1, 64)
	}
	return fmt.Appendf(out, `{"unit":%q,"number":%v}`, unitNames[c.Unit], c.Number)
}

func (s storedTable) table() (*table.Table, error) {
	if len(s.Units) != len(s.Columns) || s.Axes < 0 || s.Axes > len(s.Columns) {
		return nil, errors.New("its columns, units and axes disagree")
	}
	units := make([]table.Unit, len(s.Units))
	var err error
	for i, name := range s.Units {
		units[i], err = unitNamed(name)
		if err != nil {
			return nil, err
		}
	}
	t := &table.Table{Columns: s.Columns, Axes: s.Axes}
	for n, stored := range s.Rows {
		if len(stored) != len(units) {
			return nil, fmt.Errorf("row %d has %d values for %d columns", n+1, len(stored), len(units))
		}
		row := make([]table.Cell, len(stored))
		for i, text := range stored {
			row[i], err = decodeCell(text, units[i])
			if err != nil {
				return nil, fmt.Errorf("row %d: %w", n+1, err)
			}
		}
		t.Rows = append(t.Rows, row)
	}
	return t, nil
}

func decodeCell(text []byte, usual table.Unit) (table.Cell, error) {
	switch {
	case bytes.Equal(text, []byte("null")):
		return table.Cell{}, nil
	case text[0] == '"':
		c := table.Cell{Unit: table.Text}
		err := json.Unmarshal(text, &c.Text)
		return c, err
	case text[0] == '{':
		var own struct {
			Unit   string
			Number float64
		}
		if err := json.Unmarshal(text, &own); err != nil {
			return table.Cell{}, err
		}
		unit, err := unitNamed(own.Unit)
		return unit.Of(own.Number), err
	}
	number, err := strconv.ParseFloat(string(text), 64)
	return usual.Of(number), err
}
