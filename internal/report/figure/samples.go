package figure

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

// sampled returns the column of the samples that y names, with an axis for it.
func (d data) sampled() (string, *chart.Axis, error) {
	column := "time_s"
	if name := d.spec.Y; name != "" && name != "time" && name != meanTime {
		var err error
		if column, err = d.resolve("y", name, d.Columns[d.Index(column):]); err != nil {
			return "", nil, err
		}
	}
	return column, &chart.Axis{Label: title(column), Unit: max(d.unit(column), table.Number)}, nil
}

func (d data) sorted(rows []int, column string) []float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = d.Cell(row, column).Number
	}
	slices.Sort(values)
	return values
}

// boxes draws the quartiles and the range of each point's samples.
func (d data) boxes() (*chart.Chart, error) {
	const mostDots = 30
	along, g, err := d.dealAlongX()
	if err != nil {
		return nil, err
	}
	column, up, err := d.sampled()
	if err != nil {
		return nil, err
	}
	across, places := d.categories(along...)
	d.styleAxes(across, up)
	dotted := len(d.Rows) <= mostDots*d.count(d.identity()...) && len(across.Names)*len(g.series) <= mostDots
	c := g.draw(across, up, chart.Area, func(i int, rows []int) []chart.Mark {
		boxes, lines := chart.Boxes{Style: g.series[i].style}, chart.Segments{Style: chart.Neutral}
		var dots []chart.Mark
		for _, point := range d.split(rows, along...) {
			v := d.sorted(point, column)
			n := len(v)
			lower, median, upper := stat.Quantile(0.25, stat.Empirical, v, nil), (v[(n-1)/2]+v[n/2])/2, stat.Quantile(0.75, stat.Empirical, v, nil)
			left, right := slot(places[point[0]], i, len(g.series))
			middle, half := (left+right)/2, min(0.42*(right-left), 0.15*float64(len(across.Names)))
			boxes.Boxes = append(boxes.Boxes, chart.Box{X0: middle - half, Y0: lower, X1: middle + half, Y1: upper})
			lines.Segments = append(lines.Segments, chart.Box{X0: middle - half, Y0: median, X1: middle + half, Y1: median},
				chart.Box{X0: middle, Y0: v[0], X1: middle, Y1: lower}, chart.Box{X0: middle, Y0: upper, X1: middle, Y1: v[n-1]})
			if dotted {
				each := chart.Curve{Style: chart.Neutral, Form: chart.Dots}
				for k, row := range point {
					each.Points = append(each.Points, chart.At(middle+half*(float64(2*k+1)/float64(n)-1)/2, d.Cell(row, column).Number))
				}
				dots = append(dots, each)
			}
		}
		return append([]chart.Mark{boxes, lines}, dots...)
	})
	if c.Note = "Boxes: quartiles and median; whiskers: range"; dotted {
		c.Note += "; dots: samples"
	}
	return c, nil
}

// cumulative draws the share of each point's samples up to each value.
func (d data) cumulative() (*chart.Chart, error) {
	g, err := d.deal()
	if err != nil {
		return nil, err
	}
	column, across, err := d.sampled()
	if err != nil {
		return nil, err
	}
	up := &chart.Axis{Label: "Cumulative share of samples", Unit: table.Share, Scale: chart.Linear}
	d.styleAxes(across, up)
	return g.draw(across, up, chart.Line, func(i int, rows []int) []chart.Mark {
		steps, n := chart.Curve{Style: g.series[i].style, Form: chart.Line}, float64(len(rows))
		for k, v := range d.sorted(rows, column) {
			steps.Points = append(steps.Points, chart.At(v, float64(k)/n), chart.At(v, float64(k+1)/n))
		}
		return []chart.Mark{steps}
	}), nil
}
