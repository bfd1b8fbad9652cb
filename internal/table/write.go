package table

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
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

// WriteText writes aligned columns for people. Each number shows its unit, so a
// heading drops the "_s" of its column.
func (t *Table) WriteText(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	out := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', tabwriter.AlignRight)
	var line []byte
	for _, name := range t.Columns {
		line = append(append(line, Printable(heading(name))...), '\t')
	}
	for _, row := range t.Rows {
		line = append(line, '\n')
		for _, c := range row {
			if c.Unit == Empty {
				c = Label("-")
			}
			line = append(append(line, Printable(c.String())...), '\t')
		}
	}
	if _, err := out.Write(append(line, '\n')); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return buffered.Flush()
}

// Printable keeps a user's text from steering the terminal or breaking a line.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func heading(column string) string {
	if strings.HasSuffix(column, "_per_s") {
		return column
	}
	return strings.TrimSuffix(column, "_s")
}
