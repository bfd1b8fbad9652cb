package measured

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"simrun/internal/input"
	"simrun/sim"
)

// Columns are those of the CSV, which may also have "protocol".
var Columns = []string{"collective", "nodes", "gpus_per_node", "bytes", "time_us", "algorithm"}

func columnName(cell string) string { return input.Fold(strings.Trim(cell, "\"\t \u00a0#")) }

// findCSVHeader returns the first line that names two of the columns, or -1.
func findCSVHeader(lines, columns []string) (line int, comma rune) {
	const longestPreamble = 50
	for i, text := range lines[:min(len(lines), longestPreamble)] {
		for _, comma := range ",;\t|" {
			known := 0
			for cell := range strings.SplitSeq(text, string(comma)) {
				if slices.ContainsFunc(columns, func(name string) bool { return columnName(name) == columnName(cell) }) {
					known++
				}
			}
			if known >= 2 {
				return i, comma
			}
		}
	}
	return -1, 0
}

// readCSV hands each row to add. The column of times must have one kind of decimal point.
func readCSV(lines []string, header int, comma rune, times string, add func(*csvRecord) error) error {
	r := csv.NewReader(strings.NewReader(strings.Repeat("\n", header) + strings.Join(lines[header:], "\n")))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = comma, -1, comma != '\t'
	names, err := r.Read()
	if err != nil {
		return err
	}
	record := csvRecord{names: names, columns: map[string]int{}, decimalComma: comma == ';'}
	for i, name := range names {
		if _, twice := record.columns[columnName(name)]; twice && columnName(name) != "" {
			return fmt.Errorf("line %d: two columns are named %.40q; keep one", header+1, name)
		}
		record.columns[columnName(name)] = i
	}
	r.Comment = '#'
	for {
		record.cells, err = r.Read()
		if errors.Is(err, io.EOF) {
			return record.times.Check(times, comma)
		} else if err != nil {
			return err
		}
		if strings.TrimSpace(strings.Join(record.cells, "")) == "" || slices.Equal(record.cells, names) {
			continue
		}
		record.line, _ = r.FieldPos(0)
		if strings.TrimSpace(strings.Join(record.cells[min(len(names), len(record.cells)):], "")) != "" {
			err = fmt.Errorf("the row has %d cells and the header %d; write numbers without commas", len(record.cells), len(names))
		} else {
			err = add(&record)
			record.times.See(record.text(times))
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", record.line, err)
		}
	}
}

type csvRecord struct {
	names        []string
	line         int
	columns      map[string]int
	cells        []string
	decimalComma bool
	times        input.Points
	err          error
}

func (r *csvRecord) text(column string) string {
	if i, ok := r.columns[columnName(column)]; ok && i < len(r.cells) {
		return strings.TrimSpace(r.cells[i])
	}
	return ""
}

// number reads a cell, or takes what the flag gave.
func (r *csvRecord) number(column, flag string, hint int) float64 {
	text := r.text(column)
	if text == "" {
		if hint == 0 {
			r.err = cmp.Or(r.err, missing(column, flag))
		}
		return float64(hint)
	}
	plain := text
	if r.decimalComma || !input.CouldGroup(text, ',') {
		plain = strings.Replace(text, ",", ".", 1)
	}
	x, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("%s: %.40q is not a plain number; write one such as 1024 or 12.5, with no unit or separator", column, text))
	}
	return x
}

func (r *csvRecord) whole(column, flag string, hint int) int {
	x := r.number(column, flag, hint)
	if x != math.Trunc(x) || x < 0 || x > float64(sim.MaxBytes) || input.CouldGroup(r.text(column), '.') || input.CouldGroup(r.text(column), ',') {
		r.err = cmp.Or(r.err, fmt.Errorf("%s: %.40q is not a whole number from 0 to %d; write it without separators", column, r.text(column), int64(sim.MaxBytes)))
		return 0
	}
	return int(x)
}

func missing(column, flag string) error {
	if flag == "" {
		return fmt.Errorf("there is no value in a column named %s", column)
	}
	return fmt.Errorf("there is no value in a column named %s; add it, or give %s", column, flag)
}

func (c *collector) addRecord(r *csvRecord) error {
	name := cmp.Or(r.text("collective"), c.Collective)
	if name == "" {
		return missing("collective", "--collective")
	}
	collective, err := parseCollective(name)
	if err != nil {
		return fmt.Errorf("collective: %w", err)
	}
	row := Row{
		Collective: collective, Nodes: r.whole("nodes", "--nodes", c.Nodes), GPUsPerNode: r.whole("gpus_per_node", "--gpus-per-node", c.GPUsPerNode),
		Bytes: sim.Bytes(r.whole("bytes", "", 0)),
	}
	microseconds := r.number("time_us", "", 0)
	if r.err != nil {
		return r.err
	}
	return c.add(row, microseconds, settings{"ALGO": anyNVLS(r.text("algorithm"), row), "PROTO": r.text("protocol")})
}
