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
		column, err = d.resolve("y", name, d.Columns[d.Index(column):])
		if err != nil {
			return "", nil, err
		}
	}
	return column, &chart.Axis{Label: title(column), Unit: max(d.unit(column), table.Number)}, nil
}

func (d data) values(rows []int, column string) []float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = d.Cell(row, column).Number
	}
	return values
}

func (d data) sorted(rows []int, column string) []float64 {
	return slices.Sorted(slices.Values(d.values(rows, column)))
}

func middleOf(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func deviations(values []float64, from float64) []float64 {
	shares := make([]float64, len(values))
	for i, v := range values {
		if from > 0 {
			shares[i] = v/from - 1
		}
	}
	return shares
}

// dwarfed reports whether the points differ so much more than their samples do
// that no box would have a height.
func (d data) dwarfed(column string) bool {
	widest := 0.0
	for _, rows := range d.Split(d.AllRows(), d.identity()...) {
		v := d.values(rows, column)
		widest = max(widest, slices.Max(v)-slices.Min(v))
	}
	all := d.values(d.AllRows(), column)
	return widest > 0 && widest < (slices.Max(all)-slices.Min(all))/10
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
	relative := d.spec.Y == "" && d.dwarfed(column)
	if relative {
		up = &chart.Axis{Label: "Time relative to its median", Unit: table.Share, Scale: chart.Linear}
	}
	up.Closeup = true
	across, places := d.categories(along...)
	d.styleAxes(across, up)
	dotted := len(d.Rows) <= mostDots*d.count(d.identity()...) && len(across.Names)*len(g.series) <= mostDots
	c := g.draw(across, up, chart.Area, func(i int, rows []int) []chart.Mark {
		boxes, lines := chart.Boxes{Style: g.series[i].style}, chart.Segments{Style: g.series[i].style.Solid()}
		medians := chart.Segments{Style: chart.Neutral}
		var dots []chart.Mark
		for _, point := range d.Split(rows, along...) {
			v := d.sorted(point, column)
			n, samples := len(v), d.values(point, column)
			if relative {
				v, samples = deviations(v, middleOf(v)), deviations(samples, middleOf(v))
			}
			lower, median, upper := stat.Quantile(0.25, stat.Empirical, v, nil), middleOf(v), stat.Quantile(0.75, stat.Empirical, v, nil)
			left, right := slot(places[point[0]], i, len(g.series))
			middle, half := (left+right)/2, min(0.42*(right-left), 0.15*float64(len(across.Names)))
			medians.Segments = append(medians.Segments, chart.Box{X0: middle - half, Y0: median, X1: middle + half, Y1: median})
			boxes.Boxes = append(boxes.Boxes, chart.Box{X0: middle - half, Y0: lower, X1: middle + half, Y1: upper})
			lines.Segments = append(lines.Segments,
				chart.Box{X0: middle, Y0: v[0], X1: middle, Y1: lower}, chart.Box{X0: middle, Y0: upper, X1: middle, Y1: v[n-1]})
			if dotted {
				each := chart.Curve{Style: chart.Neutral, Form: chart.Dots}
				for k, sample := range samples {
					each.Points = append(each.Points, chart.At(middle+half*(float64(2*k+1)/float64(n)-1)/2, sample))
				}
				dots = append(dots, each)
			}
		}
		return append([]chart.Mark{boxes, lines, medians}, dots...)
	})
	annotate(c, "Boxes: quartiles and median. Whiskers: range")
	if dotted {
		annotate(c, "Dots: samples")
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
	across.Closeup = true
	d.styleAxes(across, up)
	c := g.draw(across, up, chart.Line, func(i int, rows []int) []chart.Mark {
		steps, n := chart.Curve{Style: g.series[i].style, Form: chart.Line}, float64(len(rows))
		for k, v := range d.sorted(rows, column) {
			steps.Points = append(steps.Points, chart.At(v, float64(k)/n), chart.At(v, float64(k+1)/n))
		}
		return []chart.Mark{steps}
	})
	for i := 0; i < len(c.Panels) && d.spec.Sharing != chart.Shared; i++ { // each needs its own range to show any shape
		c.Panels[i].X = new(*across)
	}
	return c, nil
}
