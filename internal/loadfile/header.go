package loadfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"simrun/internal/input"
)

// The columns of a CSV.
const (
	objectColumn = iota
	phaseColumn
	gpuColumn
	cpuColumn
	peColumn
	sizeColumn
	migratableColumn
)

var columnNames = []string{"object", "phase", "gpu_load", "cpu_load", "pe", "size", "migratable"}

// A header says where a CSV keeps what.
type header struct {
	names []string
	// places holds the place of each of columnNames, or -1.
	places []int
	where  []condition
}

// A condition keeps the rows that have a value in a column.
type condition struct {
	column int
	value  string
}

func (h *header) has(column int) bool { return h.places[column] >= 0 }

func (h *header) find(name string) int {
	return slices.IndexFunc(h.names, func(n string) bool { return input.Fold(n) == input.Fold(name) })
}

func isComma(r rune) bool { return r == ',' }

func splitSetting(setting, example string) (name, value string, err error) {
	name, value, ok := strings.Cut(setting, "=")
	if !ok {
		return "", "", fmt.Errorf("%.60q has no \"=\"; write it like %q", setting, example)
	}
	return strings.TrimSpace(name), strings.TrimSpace(value), nil
}

// headings returns what the file calls each of columnNames.
func headings(settings string) ([]string, error) {
	all := slices.Clone(columnNames)
	for setting := range strings.FieldsFuncSeq(settings, isComma) {
		name, heading, err := splitSetting(setting, "gpu_load=tokens")
		if err != nil {
			return nil, err
		}
		i, err := input.Choose(name, columnNames)
		if err != nil {
			return nil, fmt.Errorf("the column %w", err)
		}
		all[i] = heading
	}
	return all, nil
}

// findHeader returns a reader that has just read the header, which may follow a
// title, and uses whichever separator the header does.
func findHeader(text []byte, o Options) (*csv.Reader, *header, error) {
	const latest = 20
	wanted, err := headings(o.Columns)
	if err != nil {
		return nil, nil, err
	}
	var widest []string
	for _, separator := range ",;\t" {
		r := csv.NewReader(bytes.NewReader(text))
		r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = separator, -1, true, separator != '\t'
		for range latest {
			record, _ := r.Read() // a title need not be valid CSV
			h := &header{}
			for _, name := range record {
				h.names = append(h.names, strings.TrimSpace(name))
			}
			for _, heading := range wanted {
				h.places = append(h.places, h.find(heading))
			}
			if h.has(objectColumn) && (h.has(gpuColumn) || h.has(cpuColumn)) {
				return r, h, h.complete(wanted, o.Where)
			}
			if len(h.names) > len(widest) {
				widest = h.names
			}
		}
	}
	if len(widest) == 0 || bytes.IndexByte(text, 0) >= 0 {
		return nil, nil, errors.New("it is empty or not text; name a JSON or CSV file of loads, or a vt set")
	}
	if bytes.Contains(text, []byte("\n{")) {
		return nil, nil, errors.New(`it looks like JSON with other text before it; remove all before the first "{"`)
	}
	return nil, nil, fmt.Errorf("a CSV of loads needs the columns %q and %q, but this has %.200q; "+
		`rename them, or say which they are with --columns or objects.columns, as in "object=expert,gpu_load=tokens"`,
		wanted[objectColumn], wanted[gpuColumn], strings.Join(widest, ", "))
}

func (h *header) complete(wanted []string, where string) error {
	for column, heading := range wanted {
		if place := h.places[column]; place < 0 && heading != columnNames[column] {
			return h.lacks(heading)
		} else if rest := (header{names: h.names[place+1:]}); rest.find(heading) >= 0 {
			return fmt.Errorf("two columns are named %.60q; rename one", heading)
		}
	}
	for setting := range strings.FieldsFuncSeq(where, isComma) {
		name, value, err := splitSetting(setting, "layer=0")
		if err != nil {
			return err
		}
		if h.find(name) < 0 {
			return h.lacks(name)
		}
		h.where = append(h.where, condition{h.find(name), value})
	}
	return nil
}

func (h *header) lacks(name string) error {
	return fmt.Errorf("it has no column %.60q; write one of %.200q", name, strings.Join(h.names, ", "))
}

// unused lists the columns that play no part.
func (h *header) unused() []string {
	var names []string
	for i, name := range h.names {
		if name != "" && !slices.Contains(h.places, i) && !slices.ContainsFunc(h.where, func(c condition) bool { return c.column == i }) {
			names = append(names, name)
		}
	}
	return names
}
