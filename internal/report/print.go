// Package report prints results in the formats that users ask for.
package report

import (
	"fmt"
	"io"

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
	return t.WriteText(w)
}
