package figure

import (
	"errors"
	"slices"

	"simrun/internal/report/figure/chart"
)

// overlay adds measured points to the panels that they belong in: in the colour
// of their series if they have just one, else in black.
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
	found := false
	for i, p := range g.panels {
		owners := map[string][]int{}
		for s, rows := range p.rows {
			for _, alike := range d.split(rows, shared...) {
				key := d.key(alike[0], shared)
				owners[key] = append(owners[key], s)
			}
		}
		for _, rows := range measured.split(measured.allRows(), shared...) {
			style, series := chart.Neutral, owners[measured.key(rows[0], shared)]
			if len(series) == 1 && len(g.series) > 1 {
				style = g.series[series[0]].style
			}
			if len(series) > 0 {
				points := measured.trace(rows, x, func(row int) (chart.Point, bool) { return measured.value(row, q.column) })
				c.Panels[i].Marks = append(c.Panels[i].Marks, chart.Curve{Style: style, Form: chart.Crosses, Points: points})
				found = true
			}
		}
	}
	if !found {
		return errors.New("no measurement has the nodes, ranks and size of any curve; simulate what was measured")
	}
	markMeasured(c, g)
	return nil
}

// markMeasured leaves the crosses as the only markers, so that the eye compares
// them with the lines.
func markMeasured(c *chart.Chart, g *grid) {
	if c.Legend == nil {
		c.Legend = []chart.Entry{{Name: "simulated", Style: g.series[0].style}}
	}
	for i := range c.Legend {
		c.Legend[i].Form = chart.Line
	}
	for _, p := range c.Panels {
		for i, mark := range p.Marks {
			if curve := mark.(chart.Curve); len(curve.Points) > 1 {
				curve.Form &^= chart.Markers
				p.Marks[i] = curve
			}
		}
	}
	c.Legend = append(c.Legend, chart.Entry{Name: "measured", Style: chart.Neutral, Form: chart.Crosses})
}
