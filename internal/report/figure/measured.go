package figure

import (
	"errors"
	"slices"

	"simrun/internal/report/figure/chart"
)

// overlay adds measured points to the panels that they belong in: as the markers
// of their series if they have one of several, else as black crosses.
func (d data) overlay(c *chart.Chart, g *grid, x string, q quantity, measured data) error {
	if measured.Index(x) < 0 {
		return &SpecError{Key: "x", Advice: "the measurements have no " + x + `; write "nodes" or "pattern.size"`}
	}
	if measured.Index(q.column) < 0 {
		return &SpecError{Key: "y", Advice: "the measurements have no " + q.column + `; write "time" or "busbw"`}
	}
	shared := slices.DeleteFunc(d.identity(), func(column string) bool {
		isSize := func(c string) bool { return c == nodes || c == ranks }
		return column == x || isSize(column) && isSize(x) || measured.Index(column) < 0
	})
	var forms chart.Form
	for i, p := range g.panels {
		owners := map[string][]int{}
		for s, rows := range p.rows {
			for _, alike := range d.Split(rows, shared...) {
				key := d.Key(alike[0], shared)
				owners[key] = append(owners[key], s)
			}
		}
		for _, rows := range measured.Split(measured.AllRows(), shared...) {
			curve, series := chart.Curve{Style: chart.Neutral, Form: chart.Crosses}, owners[measured.Key(rows[0], shared)]
			if len(series) == 1 && len(g.series) > 1 {
				curve = chart.Curve{Style: g.series[series[0]].style, Form: chart.Markers}
			}
			if len(series) > 0 {
				curve.Points = measured.trace(rows, x, func(row int) (chart.Point, bool) { return measured.value(row, q.column) })
				c.Panels[i].Marks = append(c.Panels[i].Marks, curve)
				forms |= curve.Form
			}
		}
	}
	if forms == 0 {
		return errors.New("no measurement has the nodes, ranks and size of any curve; simulate what was measured")
	}
	markMeasured(c, g, forms)
	return nil
}

// markMeasured takes the markers off the lines, since they now mean measurements.
func markMeasured(c *chart.Chart, g *grid, forms chart.Form) {
	for _, p := range c.Panels {
		for i, mark := range p.Marks {
			if curve := mark.(chart.Curve); curve.Form&chart.Line != 0 {
				curve.Form &^= chart.Markers
				p.Marks[i] = curve
			}
		}
	}
	annotate(c, "Lines: simulated. Markers: measured")
	if c.Legend == nil {
		c.Legend = []chart.Entry{{Name: "simulated", Style: g.series[0].style}}
	}
	for i := range c.Legend {
		c.Legend[i].Form = chart.Line | forms&chart.Markers
	}
	if forms&chart.Markers != 0 {
		c.Legend = append(c.Legend, chart.Entry{Name: "simulated", Style: chart.Key, Form: chart.Line}, chart.Entry{Name: "measured", Style: chart.Key, Form: chart.Markers})
	}
	if forms&chart.Crosses != 0 {
		c.Legend = append(c.Legend, chart.Entry{Name: "measured", Style: chart.Neutral, Form: chart.Crosses})
	}
}
