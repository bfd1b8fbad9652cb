package figure

import (
	"cmp"
	"slices"
	"strings"

	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

var timeParts = []string{"compute", "communication", "waiting"}

// scaling draws strong scaling against the ideal and then, where the pattern
// reports it, how each series' time divides.
func (d data) scaling() (*chart.Chart, error) {
	x, err := d.resolve("x", cmp.Or(d.spec.X, ranks), []string{ranks, nodes})
	if err != nil {
		return nil, err
	}
	g, err := d.deal(x)
	if err != nil {
		return nil, err
	}
	if x == ranks {
		d.spec.XLabel = cmp.Or(d.spec.XLabel, "GPUs")
	}
	d.spec.XScale, d.spec.YScale = cmp.Or(d.spec.XScale, chart.Log), cmp.Or(d.spec.YScale, chart.Log)
	time := quantity{meanTime, &chart.Axis{Label: d.timeTitle(), Unit: table.Seconds}, func(row int) (chart.Point, bool) { return d.value(row, meanTime) }}
	c := d.lines(g, x, time)
	if c.Legend == nil {
		c.Legend = []chart.Entry{{Name: "simulated", Style: g.series[0].style, Form: chart.Line | chart.Markers}}
	}
	c.Legend = append(c.Legend, chart.Entry{Name: "ideal", Style: chart.Guide, Form: chart.Line})
	for i, p := range g.panels {
		c.Panels[i].Marks = append(d.ideals(p, x, time), c.Panels[i].Marks...)
	}
	if d.Index("waiting_s") >= 0 && len(g.panels)*len(g.series) < usualPanels {
		d.addSplits(c, g, x)
	}
	return c, nil
}

// ideals returns a line of perfect scaling from the start of each series, unless
// one that is already drawn nearly hides it.
func (d data) ideals(p panel, x string, time quantity) (marks []chart.Mark) {
	var drawn []float64
	for _, rows := range p.rows {
		points := d.trace(rows, x, time.of)
		if len(points) == 0 {
			continue
		}
		work := points[0].X * points[0].Y
		if slices.ContainsFunc(drawn, func(other float64) bool { return max(work, other) < 1.15*min(work, other) }) {
			continue
		}
		for i, at := range points {
			points[i] = chart.At(at.X, work/at.X)
		}
		drawn, marks = append(drawn, work), append(marks, chart.Curve{Style: chart.Guide, Form: chart.Line, Points: points})
	}
	return marks
}

func (d data) addSplits(c *chart.Chart, g *grid, x string) {
	across, places := d.categories(x)
	across.Label = c.Panels[0].X.Label
	up := &chart.Axis{Label: "Share of the time", Unit: table.Share, FromZero: true, Tight: true}
	for i, part := range timeParts {
		c.Legend = append(c.Legend, chart.Entry{Name: part, Style: chart.Part(i), Form: chart.Area})
	}
	for _, p := range g.panels {
		for s, rows := range p.rows {
			if len(rows) == 0 {
				continue
			}
			split := chart.Panel{Title: strings.Trim(p.title+", "+g.series[s].name, ", "), X: across, Y: up}
			below := make([]float64, len(rows))
			for i, part := range timeParts {
				layer := chart.Boxes{Style: chart.Part(i)}
				for k, row := range rows {
					if total := d.Cell(row, meanTime).Number; total > 0 {
						left, right := slot(places[row], 0, 1)
						top := min(1, below[k]+d.Cell(row, part+"_s").Number/total)
						layer.Boxes, below[k] = append(layer.Boxes, chart.Box{X0: left, Y0: below[k], X1: right, Y1: top}), top
					}
				}
				split.Marks = append(split.Marks, layer)
			}
			c.Panels = append(c.Panels, split)
		}
	}
}
