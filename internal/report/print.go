// Package report prints results in the formats that users ask for.
package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"simrun/internal/table"
)

// Formats are those that any table can be printed in.
var Formats = []string{"table", "csv", "json"}

// Print writes t in one of Formats. Only people are shown the caption.
func Print(w io.Writer, format, caption string, t *table.Table) error {
	switch format {
	case "csv":
		return t.WriteCSV(w)
	case "json":
		return t.WriteJSON(w)
	}
	if _, err := fmt.Fprintln(w, table.Printable(caption)); err != nil {
		return err
	}
	// A table that no terminal could hold goes on in blocks, which repeat what the rows are about.
	const widest, block = 24, 8
	identity := t.Index("ranks") + 1
	if len(t.Columns)-identity <= widest {
		return t.WriteText(w)
	}
	var blocks []string
	for first := identity; first < len(t.Columns); first += block {
		last := min(first+block, len(t.Columns))
		part := table.Table{Columns: slices.Concat(t.Columns[:identity], t.Columns[first:last])}
		for _, row := range t.Rows {
			part.Rows = append(part.Rows, slices.Concat(row[:identity], row[first:last]))
		}
		var text strings.Builder
		_ = part.WriteText(&text) // a Builder takes everything
		blocks = append(blocks, text.String())
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}
