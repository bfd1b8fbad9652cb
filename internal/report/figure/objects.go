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
		d.Table, held = d.atBestPeriods(), []string{"each at its best period"}
		if best := d.distinct(period); len(best) == 1 { // then no legend names it
			held[0] += ", which is " + best[0].String()
		}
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

// loads draws each GPU's load before and after balancing: as bars with a panel for each point
// or, for many GPUs, as lines with the balancers in one panel.
func (d data) loads() (*chart.Chart, error) {
	const mostBars = 32
	d, note := d.largest(8)
	free := d.free()
	asLines := d.count("gpu") > mostBars/min(d.count(free...), 2)
	compared := slices.DeleteFunc(slices.Clone(free), func(c string) bool { return !asLines || !table.IsChoice(c) })
	g, err := d.newGrid(compared, slices.DeleteFunc(free, func(c string) bool { return slices.Contains(compared, c) }))
	if err != nil {
		return nil, err
	}
	before, after := "before balancing", "after"
	if d.before() == Unbalanced {
		before, after = "no balancing", "balanced"
	} else if d.Index(ranks) >= 0 { // an older run's first phase may have had other loads
		before, after = "before (first phase)", "after (last phase)"
	}
	c := &chart.Chart{}
	up := &chart.Axis{Label: "Load", Unit: max(d.unit("before_s"), table.Number), FromZero: true}
	for _, p := range g.panels {
		drawn := d.loadBars
		if asLines {
			drawn = d.loadLines
		}
		across, marks := drawn(g, p)
		d.styleAxes(across, up)
		c.Panels = append(c.Panels, chart.Panel{Title: p.title, X: across, Y: up, Marks: marks})
	}
	c.Legend = []chart.Entry{{Name: before, Style: chart.Series(1), Form: chart.Area}, {Name: after, Style: chart.Series(0), Form: chart.Area}}
	if asLines {
		c.Legend = []chart.Entry{{Name: before, Style: chart.Guide, Form: chart.Line}}
		if slices.Contains(g.names(), before) { // that series lies on the guide
			c.Legend = nil
		}
		for _, s := range g.series {
			c.Legend = append(c.Legend, chart.Entry{Name: cmp.Or(s.name, after), Style: s.style, Form: chart.Line})
		}
	}
	if d.before() == Unbalanced {
		annotate(c, "The loads are those of the last phase")
	} else {
		annotate(c, "The loads after balancing are those of the last phase")
	}
	annotate(c, note)
	return c, nil
}

// Unbalanced is the column of the last phase's loads under the first placement.
const Unbalanced = "unbalanced_s"

// before returns the column that the balanced loads are set against. Loads drift, so the first phase is second best.
func (d data) before() string {
	if slices.ContainsFunc(d.AllRows(), func(row int) bool { return !d.Cell(row, Unbalanced).Numeric() }) {
		return "before_s"
	}
	return Unbalanced
}

func (d data) loadBars(_ *grid, p panel) (across *chart.Axis, marks []chart.Mark) {
	across = &chart.Axis{Label: "GPU", Ordered: true}
	for _, row := range p.rows[0] {
		across.Names = append(across.Names, d.Cell(row, "gpu").String())
	}
	for side, column := range []string{d.before(), "after_s"} {
		bars := chart.Boxes{Style: chart.Series(1 - side)}
		for i, row := range p.rows[0] {
			left, right := slot(i, side, 2)
			bars.Boxes = append(bars.Boxes, chart.Box{X0: left, X1: right, Y1: d.Cell(row, column).Number})
		}
		marks = append(marks, bars)
	}
	return across, marks
}

func (d data) loadLines(g *grid, p panel) (across *chart.Axis, marks []chart.Mark) {
	line := func(rows []int, column string, style chart.Style) chart.Curve {
		curve := chart.Curve{Style: style, Form: chart.Line}
		for i, load := range slices.Backward(d.sorted(rows, column)) {
			curve.Points = append(curve.Points, chart.At(float64(len(rows)-i), load))
		}
		return curve
	}
	var starts []chart.Mark
	before := d.before()
	for i, rows := range p.rows {
		start := line(rows, before, chart.Guide)
		if !slices.ContainsFunc(starts, func(m chart.Mark) bool { return slices.Equal(m.(chart.Curve).Points, start.Points) }) {
			starts = append(starts, start)
		}
		marks = append(marks, line(rows, "after_s", g.series[i].style))
	}
	return &chart.Axis{Label: "GPUs, most loaded first", Unit: table.Number, Swept: true, Scale: chart.Linear}, append(marks, starts...)
}
