package table

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"
)

// formulaStarts are what makes a spreadsheet run a cell. The apostrophe that
// disarms them is among them, so that taking one off restores any text.
const formulaStarts = "=+-@\t\r'"

// WriteCSV writes a header line and the rows, in full precision.
func (t *Table) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	record := make([]string, len(t.Columns))
	for i, name := range t.Columns {
		record[i] = inert(name)
	}
	if err := out.Write(record); err != nil {
		return err
	}
	for _, row := range t.Rows {
		for i, c := range row {
			record[i] = c.Exact()
			if c.Unit == Text {
				record[i] = inert(c.Text)
			}
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func inert(text string) string {
	if text != "" && strings.IndexByte(formulaStarts, text[0]) >= 0 {
		return "'" + text
	}
	return text
}

// WriteJSON writes a list with one object for each row. An empty cell is null.
func (t *Table) WriteJSON(w io.Writer) error {
	keys := make([]string, len(t.Columns))
	for i, name := range t.Columns {
		keys[i] = quote(name) + ": "
	}
	out := bufio.NewWriter(w)
	before := "\n  {"
	out.WriteString("[")
	for _, row := range t.Rows {
		members := make([]string, len(row))
		for i, c := range row {
			members[i] = keys[i] + c.json()
		}
		out.WriteString(before + strings.Join(members, ", ") + "}")
		before = ",\n  {"
	}
	out.WriteString("\n]\n")
	return out.Flush()
}

func (c Cell) json() string {
	switch c.Unit {
	case Empty:
		return "null"
	case Text:
		return quote(c.Text)
	}
	return c.Exact()
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
