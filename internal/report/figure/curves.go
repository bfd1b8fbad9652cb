package figure

import (
	"cmp"
	"slices"

	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

// along returns the columns that x stands for. Categories take in the axes that
// apply to only some of them, so that each tree has its own bar, unless that makes many.
func (d data) along(x string) []string {
	const mostFolded = 8
	columns := []string{x}
	if d.unit(x) != table.Text || x == runAxis {
		return columns
	}
	for _, other := range d.free(append(d.named(), x)...) {
		mixed := slices.ContainsFunc(d.Split(d.AllRows(), x), func(rows []int) bool {
			return slices.ContainsFunc(rows, func(row int) bool { return d.Cell(row, other).Unit != d.Cell(rows[0], other).Unit })
		})
		if d.partial(other) && !mixed && d.count(append(slices.Clip(columns), other)...) <= max(mostFolded, d.count(x)+d.count(other)) {
			columns = append(columns, other)
		}
	}
	return columns
}

// dealAlongX picks x and deals the other axes out.
func (d *data) dealAlongX() (along []string, g *grid, err error) {
	x, err := d.pickColumn("x", d.spec.X)
	if err != nil {
		return nil, nil, err
	}
	along = d.along(x)
	g, err = d.deal(along...)
	return along, g, err
}

// curves draws lines or, if x is not a number or the spec asks for them, bars.
func (d data) curves(measured *table.Table) (*chart.Chart, error) {
	along, g, err := d.dealAlongX()
	if err != nil {
		return nil, err
	}
	q, err := d.quantity(g, along)
	if err != nil {
		return nil, err
	}
	x := along[0]
	if d.spec.Kind == Bars || d.unit(x) == table.Text {
		if measured != nil {
			return nil, &SpecError{Key: "x", Advice: `measurements go over curves; write "nodes" or "pattern.size"`}
		}
		return d.bars(g, along, q), nil
	}
	c := d.lines(g, x, q)
	if measured != nil {
		err = d.overlay(c, g, x, q, data{Table: measured})
	}
	return c, err
}

// trace returns the rows' points in order of x.
func (d data) trace(rows []int, x string, y func(row int) (chart.Point, bool)) (points []chart.Point) {
	for _, row := range rows {
		if p, ok := y(row); ok && d.Cell(row, x).Numeric() {
			p.X = d.Cell(row, x).Number
			points = append(points, p)
		}
	}
	slices.SortStableFunc(points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
	return points
}

func (d data) lines(g *grid, x string, q quantity) *chart.Chart {
	form, lone := chart.Line|chart.Markers, d.count(x) == 1
	if g.crowded() && !lone {
		form = chart.Line
	}
	across := &chart.Axis{Label: title(x), Unit: max(d.unit(x), table.Number), Swept: slices.Contains(d.identity(), x)}
	d.styleAxes(across, q.axis)
	spread, note := d.spread(g, q, lone)
	c := g.draw(across, q.axis, form, func(i int, rows []int) []chart.Mark {
		return []chart.Mark{chart.Curve{Style: g.series[i].style, Form: form | spread, Points: d.trace(rows, x, q.of)}}
	})
	annotate(c, note)
	return c
}

func (d data) bars(g *grid, along []string, q quantity) *chart.Chart {
	across, places := d.categories(along...)
	q.axis.FromZero = true
	d.styleAxes(across, q.axis)
	spread, note := d.spread(g, q, true)
	// On a logarithmic axis a bar's length would mean nothing.
	form := chart.Area
	if q.axis.Scale == chart.Log {
		form = chart.Markers
	}
	// The series of a category stand side by side, with no gaps for those that it lacks.
	present := make([][]int, len(across.Names))
	for i := range g.series {
		for _, p := range g.panels {
			for _, row := range p.rows[i] {
				present[places[row]] = slices.Compact(append(present[places[row]], i))
			}
		}
	}
	most := len(slices.MaxFunc(present, func(a, b []int) int { return cmp.Compare(len(a), len(b)) }))
	c := g.draw(across, q.axis, form, func(i int, rows []int) []chart.Mark {
		style := g.series[i].style
		boxes, tops := chart.Boxes{Style: style}, chart.Curve{Style: chart.Neutral, Form: spread}
		for _, row := range rows {
			if p, ok := q.of(row); ok {
				beside := present[places[row]]
				left, right := slot(places[row], slices.Index(beside, i), most)
				inset := (right - left) * float64(most-len(beside)) / 2
				left, right = left+inset, right+inset
				p.X = (left + right) / 2
				boxes.Boxes, tops.Points = append(boxes.Boxes, chart.Box{X0: left, X1: right, Y1: p.Y}), append(tops.Points, p)
			}
		}
		slices.SortFunc(tops.Points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
		if form == chart.Markers {
			return []chart.Mark{chart.Curve{Style: style, Form: form | spread, Points: tops.Points}}
		}
		return []chart.Mark{boxes, tops}
	})
	annotate(c, note)
	return c
}
