package figure

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"simrun/internal/input"
	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

const (
	meanTime = "mean_s"
	// Speedup is the y that divides a baseline's time by each series' own.
	Speedup = "speedup"
)

// A quantity is what is drawn upwards.
type quantity struct {
	column string
	axis   *chart.Axis
	// of returns a row's value with the range of its samples, if it has a value.
	of func(row int) (chart.Point, bool)
}

func (d data) quantity(g *grid, along []string) (quantity, error) {
	name := d.spec.Y
	if name == "" && d.spec.Baseline != "" || input.Fold(name) == Speedup {
		return d.speedup(g, along)
	}
	numeric := slices.DeleteFunc(slices.Clone(d.Columns), func(c string) bool { return d.unit(c) == table.Text })
	column, err := d.resolve("y", cmp.Or(name, meanTime), append(numeric, Speedup))
	if err != nil {
		return quantity{}, err
	}
	axis := &chart.Axis{Label: title(column), Unit: max(d.unit(column), table.Number)}
	if column == meanTime {
		axis.Label = d.timeTitle()
	}
	if column == "imbalance" || column == "mfu" {
		axis.Unit = table.Share
	}
	if strings.HasSuffix(column, "_GBps") { // where it levels off matters most
		axis.Scale = chart.Linear
	}
	return quantity{column, axis, func(row int) (chart.Point, bool) { return d.value(row, column) }}, nil
}

func (d data) value(row int, column string) (chart.Point, bool) {
	c := d.Cell(row, column)
	p := chart.At(0, c.Number)
	switch least := d.Cell(row, "min_s"); {
	case !least.Numeric():
	case column == meanTime || column == "median_s":
		p.Low, p.High = least.Number, d.Cell(row, "max_s").Number
	case strings.HasSuffix(column, "_GBps"):
		p = d.overTime(row, c.Number)
	}
	return p, c.Numeric()
}

// overTime gives the range of a value that is inversely proportional to the time.
func (d data) overTime(row int, v float64) chart.Point {
	p, mean := chart.At(0, v), d.Cell(row, meanTime).Number
	if least := d.Cell(row, "min_s").Number; least > 0 {
		p.Low, p.High = v*(mean/d.Cell(row, "max_s").Number), v*(mean/least)
	}
	return p
}

// speedup compares each row with the baseline's at the same place in its panel.
// A baseline that names one value, such as "ring", stands for each series that
// has it, and the others are compared with the one that is otherwise alike.
func (d data) speedup(g *grid, along []string) (quantity, error) {
	compared := g.seriesBy
	if d.unit(along[0]) == table.Text {
		compared = slices.Concat(along, compared)
	}
	if d.count(compared...) == 1 {
		key := "baseline"
		if d.spec.Baseline == "" {
			key = "y"
		}
		return quantity{}, &SpecError{Key: key, Advice: "a speed-up needs two series, and the run has only one; remove this key"}
	}
	bases, name, err := d.baseline(g, compared)
	if err != nil {
		return quantity{}, err
	}
	alike := slices.DeleteFunc(slices.Concat(g.panelsBy, g.seriesBy, along), func(column string) bool {
		return slices.Contains(compared, column) && len(d.Split(bases, column)) == 1
	})
	times := map[string]float64{}
	for _, row := range bases {
		times[d.Key(row, alike)] = d.Cell(row, meanTime).Number
	}
	return quantity{Speedup, &chart.Axis{Label: "Speed-up over " + name, Unit: table.Number}, func(row int) (chart.Point, bool) {
		base, own := times[d.Key(row, alike)], d.Cell(row, meanTime).Number
		if base == 0 || own == 0 {
			return chart.Point{}, false
		}
		return d.overTime(row, base/own), true
	}}, nil
}

// baseline returns the rows that the spec's baseline names, and its name as
// printed. By default it is the first series.
func (d data) baseline(g *grid, compared []string) (rows []int, name string, err error) {
	want := input.Fold(d.spec.Baseline)
	whole := d.Split(d.AllRows(), compared...)
	var names []string
	for i, rows := range whole {
		name := d.describe(rows[0], compared)
		names = append(names, name)
		if len(whole) == len(g.series) {
			name = g.series[i].name
		}
		if want == "" || want == input.Fold(names[i]) || want == input.Fold(name) {
			return rows, name, nil
		}
	}
	for _, column := range compared {
		for _, rows := range d.Split(d.AllRows(), column) {
			c, name := d.Cell(rows[0], column), d.describe(rows[0], []string{column})
			spellings := []string{name, c.Exact(), c.String(), strings.ReplaceAll(chart.Quantity(c), "µ", "u"), chart.Quantity(c)}
			if !slices.ContainsFunc(spellings, func(s string) bool { return input.Fold(s) == want }) {
				continue
			}
			// The axes that apply only to this value are part of its name.
			by := slices.DeleteFunc(slices.Clone(compared), func(other string) bool { return other != column && !d.partial(other) })
			if len(d.Split(rows, by...)) == 1 {
				return rows, name, nil
			}
		}
	}
	const listed = 12
	return nil, "", &SpecError{Key: "baseline", Advice: fmt.Sprintf("%.60q does not pick out a single series; write %s", d.spec.Baseline, input.Either(names[:min(listed, len(names))]))}
}

// spread returns the form in which ranges are drawn, and the note that explains it.
func (d data) spread(g *grid, q quantity, asBars bool) (chart.Form, string) {
	var fewest, most, widest float64
	for row := range d.Rows {
		if p, ok := q.of(row); ok && p.Low != p.High {
			n := d.Cell(row, "samples").Number
			fewest, most = min(cmp.Or(fewest, n), n), max(most, n)
			widest = max(widest, (p.High-p.Y)/p.Y, (p.Y-p.Low)/p.Y)
		}
	}
	note := fmt.Sprintf("range of %.0f samples", most)
	if fewest != most {
		note = fmt.Sprintf("range of %.0f to %.0f samples", fewest, most)
	}
	if widest < 0.1 { // it may be too narrow to see
		note += fmt.Sprintf(", all within %g%%", math.Ceil(1000*widest)/10)
	}
	// Several wide bands would hide one another, and the lines.
	muddled := len(g.series) > usualSeries || len(g.series) > 3 && widest > 0.25
	switch asked := cmp.Or(d.spec.Spread, "auto"); {
	case most == 0 || asked == "none" || asked == "auto" && g.crowded():
		return 0, ""
	case asBars || asked == "bars" || asked == "auto" && muddled:
		return chart.ErrorBars, "Error bars: " + note
	}
	return chart.Band, "Bands: " + note
}
