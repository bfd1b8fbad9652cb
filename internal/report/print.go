// Package report prints results in the formats that users ask for.
package report

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/term"

	"simrun/internal/input"
	"simrun/internal/table"
)

// Formats are those that any table can be printed in.
var Formats = []string{"table", "csv", "json", "markdown", "latex"}

// A View says how to print a table.
type View struct {
	Format string
	// Select names the columns, or is "all". Without it, people get those that suit the width.
	Select []string
	// Width is that of the format "table", in characters; 0 is the usual one.
	Width int
}

const usualWidth = 120

// Width returns that of a table written to w, which is less than usual on a narrow terminal.
func Width(w io.Writer) int {
	const narrowest = 30
	columns, _ := strconv.Atoi(os.Getenv("COLUMNS")) // 0 if it is not set
	if file, ok := w.(*os.File); ok && columns <= 0 {
		columns, _, _ = term.GetSize(int(file.Fd())) // 0 if this is no terminal
	}
	if columns <= 0 {
		return usualWidth
	}
	return min(max(columns, narrowest), usualWidth)
}

// ForPeople reports whether the format rounds numbers and shows their units.
func (v View) ForPeople() bool { return v.Format != "csv" && v.Format != "json" }

func (v View) selectsAll() bool { return slices.Equal(v.Select, []string{"all"}) }

// Check refuses a selection that a table with these columns could not meet.
func (v View) Check(columns []string) error {
	_, err := v.selected(columns)
	return err
}

func (v View) selected(columns []string) (chosen []string, err error) {
	if v.Select == nil || v.selectsAll() {
		return columns, nil
	}
	for _, name := range v.Select {
		column, err := table.Find(name, columns)
		if err != nil && name == shortcuts { // a run that took none has no such column
			column, err = name, nil
		}
		if err != nil {
			return nil, input.Bad(fmt.Errorf("--select: %w", err))
		}
		if !slices.Contains(chosen, column) {
			chosen = append(chosen, column)
		}
	}
	return chosen, nil
}

// Print writes t. Only people are shown the caption.
func (v View) Print(w io.Writer, caption string, t *table.Table) error {
	columns, err := v.selected(t.Columns)
	if err != nil {
		return err
	}
	switch v.Format {
	case "csv":
		return t.Pick(columns).WriteCSV(w)
	case "json":
		return t.Pick(columns).WriteJSON(w)
	}
	write := (*sheet).text
	switch v.Format {
	case "markdown":
		write = (*sheet).markdown
	case "latex":
		write = (*sheet).latex
	}
	_, err = io.WriteString(w, write(v.layOut(caption, t, columns)))
	return err
}
