package figure

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

// largest narrows a table of details to so many points. It keeps each balancer's best period,
// and then holds one axis after another at its last value: the size of the machine first,
// and names last. The note says where they are held.
func (d data) largest(most int, kept ...string) (narrowed data, note string) {
	axes, all := d.free(kept...), d.count(d.identity()...)
	slices.Reverse(axes)
	slices.SortStableFunc(axes, d.numbersFirst)
	var held []string
	if all > most && slices.Contains(axes, period) {
		d.Table, held = d.atBestPeriods(), []string{"the best period of each"}
		axes = slices.DeleteFunc(axes, func(axis string) bool { return axis == period })
	}
	for _, axis := range axes {
		if d.count(d.identity()...) <= most {
			break
		}
		i := d.Index(axis)
		rows := slices.DeleteFunc(d.AllRows(), func(row int) bool { return d.Rows[row][i].Unit == table.Empty })
		if len(rows) == 0 {
			continue
		}
		slices.Reverse(rows)
		last := slices.MaxFunc(rows, func(a, b int) int { return cmp.Compare(d.Rows[a][i].Number, d.Rows[b][i].Number) })
		value := d.Rows[last][i]
		held = append(held, d.describe(last, []string{axis}))
		d.Table = keep(d.Table, func(row int) bool { return d.Rows[row][i] == value || d.Rows[row][i].Unit == table.Empty })
	}
	if held != nil {
		note = fmt.Sprintf("Shown are %d of the run's %d points: %s", d.count(d.identity()...), all, strings.Join(held, ", "))
	}
	return d, note
}

// atBestPeriods keeps, of the points that differ only in their period, the one with the least mean time.
func (d data) atBestPeriods() *table.Table {
	point, best := d.identity(), map[string]bool{}
	others := slices.DeleteFunc(slices.Clone(point), func(column string) bool { return column == period })
	for _, rows := range d.summary.Split(d.summary.AllRows(), others...) {
		best[d.summary.Key(slices.MinFunc(rows, func(a, b int) int {
			return cmp.Compare(d.summary.Cell(a, meanTime).Number, d.summary.Cell(b, meanTime).Number)
		}), point)] = true
	}
	return keep(d.Table, func(row int) bool { return best[d.Key(row, point)] })
}

// phases draws the time of each phase, with a marker on each balancing step.
func (d data) phases() (*chart.Chart, error) {
	note := ""
	if d.spec.Series == nil && d.spec.Panels == nil && d.spec.SeriesLabels == nil {
		d, note = d.largest(12)
	}
	g, err := d.deal()
	if err != nil {
		return nil, err
	}
	column, up, err := d.sampled()
	if err != nil {
		return nil, err
	}
	up.FromZero = true // so that a small gain looks small
	switch column {
	case "time_s":
		up.Label = "Phase time"
	case "imbalance":
		up.Unit = table.Share
	}
	across := &chart.Axis{Label: "Phase", Unit: table.Number, Swept: true, Scale: chart.Linear}
	d.styleAxes(across, up)
	value := func(row int) (chart.Point, bool) { return chart.At(0, d.Cell(row, column).Number), true }
	balanced, cost := make([]bool, len(g.series)), make([]float64, len(g.series))
	c := g.draw(across, up, chart.Line, func(i int, rows []int) []chart.Mark {
		style := g.series[i].style
		steps := slices.DeleteFunc(slices.Clone(rows), func(row int) bool {
			return d.Cell(row, "balance_s").Number == 0 && d.Cell(row, "migrations").Number == 0
		})
		balanced[i] = balanced[i] || len(steps) > 0
		for _, row := range steps {
			cost[i] += d.Cell(row, "balance_s").Number
		}
		line := chart.Curve{Style: style, Form: chart.Line, Points: d.trace(rows, "phase", value)}
		return []chart.Mark{line, chart.Curve{Style: style, Form: chart.Markers, Points: d.trace(steps, "phase", value)}}
	})
	for i := 0; i < len(c.Legend) && !g.crowded(); i++ {
		if balanced[i] {
			c.Legend[i].Form |= chart.Markers
		}
		if cost[i] > 0 && len(g.panels) == 1 { // or the dearest balancer would look best
			c.Legend[i].Name += " (+" + strings.Replace(table.Seconds.Of(cost[i]).String(), "us", "µs", 1) + ")"
		}
	}
	if slices.Contains(balanced, true) {
		annotate(c, "Markers: balancing steps, whose own time is not in the curves")
	}
	if len(g.panels) == 1 && !g.crowded() && slices.Max(cost) > 0 {
		annotate(c, "The legend gives each balancer's total for those steps")
	}
	annotate(c, "The first sample is drawn")
	annotate(c, note)
	return c, nil
}

// loads draws each GPU's load before and after balancing, with a panel for each point.
func (d data) loads() (*chart.Chart, error) {
	const mostBars = 32
	d, note := d.largest(8)
	g, err := d.newGrid(nil, d.free())
	if err != nil {
		return nil, err
	}
	c := &chart.Chart{}
	annotate(c, note)
	up := &chart.Axis{Label: "Load", Unit: max(d.unit("before_s"), table.Number), FromZero: true}
	form := chart.Area
	if d.count("gpu") > mostBars/min(len(g.panels), 2) {
		form = chart.Line
	}
	styles := []chart.Style{chart.Series(1), chart.Series(0)}
	for _, p := range g.panels {
		rows := p.rows[0]
		across := &chart.Axis{Label: "GPUs, most loaded first", Unit: table.Number, Swept: true, Scale: chart.Linear}
		if form == chart.Area {
			across = &chart.Axis{Label: "GPU", Ordered: true}
			for _, row := range rows {
				across.Names = append(across.Names, d.Cell(row, "gpu").String())
			}
		}
		d.styleAxes(across, up)
		drawn := chart.Panel{Title: p.title, X: across, Y: up}
		for i, column := range []string{"before_s", "after_s"} {
			drawn.Marks = append(drawn.Marks, d.loadMark(rows, column, form, styles[i], i))
		}
		c.Panels = append(c.Panels, drawn)
	}
	c.Legend = []chart.Entry{{Name: "before balancing", Style: styles[0], Form: form}, {Name: "after", Style: styles[1], Form: form}}
	if d.Index(ranks) >= 0 { // simulated loads drift too, so the change is not all the balancer's
		c.Legend[0].Name, c.Legend[1].Name = "before (first phase)", "after (last phase)"
	}
	return c, nil
}

func (d data) loadMark(rows []int, column string, form chart.Form, style chart.Style, side int) chart.Mark {
	if form == chart.Line {
		line := chart.Curve{Style: style, Form: form}
		for i, load := range slices.Backward(d.sorted(rows, column)) {
			line.Points = append(line.Points, chart.At(float64(len(rows)-i), load))
		}
		return line
	}
	bars := chart.Boxes{Style: style}
	for i, row := range rows {
		left, right := slot(i, side, 2)
		bars.Boxes = append(bars.Boxes, chart.Box{X0: left, X1: right, Y1: d.Cell(row, column).Number})
	}
	return bars
}
