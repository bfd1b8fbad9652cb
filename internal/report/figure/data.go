package figure

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

// data is the table that a figure is drawn from, with what is asked of it.
type data struct {
	*table.Table
	spec Spec
	// summary is the run's, whichever table is drawn.
	summary *table.Table
}

const (
	nodes  = "nodes"
	ranks  = "ranks"
	period = "balancer.period"
)

// identity returns the columns that say which point a row is about.
func (d data) identity() []string {
	columns := slices.Clone(d.Columns[:d.Axes])
	for _, size := range []string{nodes, ranks} {
		if d.Index(size) >= d.Axes {
			columns = append(columns, size)
		}
	}
	return columns
}

func (d data) count(columns ...string) int { return len(d.Split(d.AllRows(), columns...)) }

// unit is that of a column's values: Text if any is, and Empty if it has none.
func (d data) unit(column string) (unit table.Unit) {
	for row := range d.Rows {
		if c := d.Cell(row, column); c.Unit != table.Empty && unit != table.Text {
			unit = c.Unit
		}
	}
	return unit
}

// resolve finds the column that a key of [plot] names.
func (d data) resolve(key, name string, among []string) (string, error) {
	column, err := table.Find(name, among)
	switch {
	case err == nil:
		return column, nil
	case len(among) == 0:
		return "", &SpecError{key, "the run has only one point, so there is no axis to name; remove this key", name}
	}
	return "", &SpecError{key, err.Error(), name}
}

// describe names a row by its values in the columns. One that would mean nothing
// alone, such as a number, comes with the name of its column.
func (d data) describe(row int, columns []string) string {
	var parts []string
	for _, column := range columns {
		c := d.Cell(row, column)
		text := chart.Quantity(c)
		switch {
		case c.Unit == table.Empty:
			continue
		case column == nodes || column == ranks:
			text += " " + column
			if c.Number == 1 {
				text = strings.TrimSuffix(text, "s")
			}
		case strings.Contains(column, "s_per_") && c.Unit == table.Number:
			text += " " + words(column)
			if c.Number == 1 {
				text = strings.Replace(text, "s per ", " per ", 1)
			}
		case text == "none" && strings.HasSuffix(column, "strategy"):
			text = "no balancing"
		case text == "none" && column == "balancer.slots" && len(parts) > 0:
			continue
		case text == "true":
			text = words(column)
		case text == "false":
			text = "no " + words(column)
		case column == "pattern.size":
		case strings.HasSuffix(column, ".tree_type"):
			parts, text = slices.DeleteFunc(parts, func(part string) bool { return part == "tree" }), text+" tree"
		case c.Numeric() || text == "auto" || text == "none" || strings.HasPrefix(text, "["):
			text = words(column) + " " + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

// kindOf names rows that an axis does not apply to, by the algorithm, balancer or case that they share.
func (d data) kindOf(rows []int) string {
	return d.describe(rows[0], slices.DeleteFunc(d.identity(), func(column string) bool {
		return !table.IsMethod(column) && column != "case" || len(d.Split(rows, column)) > 1 || d.count(column) == 1
	}))
}

var titles = map[string]string{
	nodes: "Nodes", ranks: "Ranks", meanTime: "Time", "time_s": "Time",
	"min_s": "Least time", "median_s": "Median time", "max_s": "Greatest time", "sd_s": "Standard deviation",
	"busbw_GBps": "Bus bandwidth (GB/s)", "algbw_GBps": "Algorithm bandwidth (GB/s)", "balance_s": "Balancing time",
	"pattern.size": "Message size", "rate_Gflops": "Rate (Gflop/s)", "pattern.num_doubles": "Doubles",
	"mfu": "MFU", "tokens_per_s": "Tokens per second", "memory_bytes": "Memory of the fullest GPU", "training.ep": "Expert parallelism",
	"training.tp": "Tensor parallelism", "training.pp": "Pipeline stages", "training.cp": "Context parallelism",
	period: "Phases between balancing steps", "vs_none": "Time relative to no balancing",
}

var acronyms = map[string]string{"gpu": "GPU", "gpus": "GPUs", "nic": "NIC", "nccl": "NCCL", "pes": "PEs", "os": "OS", "sms": "SMs", "cpu": "CPU", "intra": "intra-node"}

// words turns a column's name into prose: "cluster.nic.bandwidth" is "NIC bandwidth".
func words(column string) string {
	if stem, ok := strings.CutSuffix(column, "_s"); ok {
		column = stem + " time"
	}
	column = strings.Replace(column, "objects.size", "object size", 1)
	if _, rest, dotted := strings.Cut(column, "."); dotted {
		column = strings.TrimPrefix(rest, "step.")
	}
	parts := strings.FieldsFunc(column, func(r rune) bool { return r == '.' || r == '_' })
	for i, part := range parts {
		parts[i] = cmp.Or(acronyms[part], part)
	}
	return strings.Join(parts, " ")
}

// timeTitle says what the time of a point is that of.
func (d data) timeTitle() string {
	if hasCauses(d.Table) {
		return "Step time"
	}
	return "Time"
}

func title(column string) string {
	text := []rune(cmp.Or(words(column), " "))
	text[0] = unicode.ToUpper(text[0])
	return cmp.Or(titles[column], string(text))
}

// categories makes an axis with a place for each value of the columns, and
// returns the place of each row.
func (d data) categories(columns ...string) (*chart.Axis, []int) {
	groups := d.Split(d.AllRows(), columns...)
	ordered := d.unit(columns[0]) != table.Text
	if ordered {
		slices.SortStableFunc(groups, func(a, b []int) int {
			return cmp.Compare(d.Cell(a[0], columns[0]).Number, d.Cell(b[0], columns[0]).Number)
		})
	}
	axis, places := &chart.Axis{Label: title(columns[0]), Ordered: ordered}, make([]int, len(d.Rows))
	if columns[0] == "case" || columns[0] == runAxis {
		axis.Label = ""
	}
	for i, rows := range groups {
		name := chart.Quantity(d.Cell(rows[0], columns[0]))
		if len(columns) > 1 || name == "none" && table.IsMethod(columns[0]) {
			name = d.describe(rows[0], columns)
		}
		axis.Names = append(axis.Names, cmp.Or(name, d.kindOf(rows), "n/a"))
		for _, row := range rows {
			places[row] = i
		}
	}
	return axis, places
}

// styleAxes applies the spec's labels and scales.
func (d data) styleAxes(x, y *chart.Axis) {
	x.Label, x.Scale = cmp.Or(d.spec.XLabel, x.Label), cmp.Or(d.spec.XScale, x.Scale)
	y.Label, y.Scale = cmp.Or(d.spec.YLabel, y.Label), cmp.Or(d.spec.YScale, y.Scale)
}
