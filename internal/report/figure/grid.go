package figure

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

const (
	// Past usualSeries, an axis becomes panels if that gives at most usualPanels.
	usualSeries, usualPanels = 7, 16
	mostPanels               = 48
	// Past mostNamed, series are shaded in order and the legend has a few of them.
	mostNamed = 30
)

// A grid is a table's rows dealt out to panels and series.
type grid struct {
	seriesBy, panelsBy []string
	series             []series
	panels             []panel
}

type series struct {
	name  string
	style chart.Style
	row   int // one of its rows
}

type panel struct {
	title string
	// rows holds those of each series.
	rows [][]int
}

// free returns what still tells points apart once some columns are drawn along
// the axes. Nodes, ranks and an axis with one value where it applies count only if
// they do not follow from the rest.
func (d data) free(taken ...string) []string {
	columns := slices.DeleteFunc(d.identity(), func(c string) bool { return slices.Contains(taken, c) || d.count(c) == 1 })
	doubtful := slices.DeleteFunc(slices.Clone(columns), func(c string) bool { return d.count(c) > 2 || !d.partial(c) })
	for _, column := range append(doubtful, ranks, nodes) {
		without := slices.DeleteFunc(slices.Clone(columns), func(c string) bool { return c == column })
		if len(without) < len(columns) && d.count(slices.Concat(taken, without)...) == d.count(slices.Concat(taken, columns)...) {
			columns = without
		}
	}
	return columns
}

// pickColumn returns the column that a key names. The default is the size of the machine,
// unless that is fixed or would leave a longer axis to fill many panels. Then it is the
// numeric axis with most values, else any.
func (d data) pickColumn(key, name string, taken ...string) (string, error) {
	if name != "" {
		return d.resolve(key, name, d.Columns)
	}
	taken = append(taken, d.named()...)
	free := d.free(taken...)
	merit := func(column string) int {
		switch values := d.count(column); {
		case d.partial(column) && values > 3 && d.unit(column) != table.Text:
			return values - 1
		case d.partial(column):
			return 0
		case d.unit(column) == table.Text:
			return 1
		default:
			return values
		}
	}
	if len(free) == 0 {
		if slices.Contains(taken, nodes) {
			return ranks, nil
		}
		return nodes, nil
	}
	longest := slices.MaxFunc(free, func(a, b string) int { return cmp.Compare(merit(a), merit(b)) })
	for _, size := range []string{ranks, nodes} {
		others := slices.DeleteFunc(slices.Clone(free), func(c string) bool { return c == size })
		savesPanels := key == "x" && len(others) > 1 && d.count(others...) > usualSeries && merit(longest) > max(merit(size), 4) && !d.partial(longest)
		if len(others) < len(free) && !savesPanels {
			return size, nil
		}
	}
	return longest, nil
}

func (d data) numbersFirst(a, b string) int {
	return cmp.Compare(min(d.unit(b), table.Number), min(d.unit(a), table.Number))
}

// named returns the axes that the spec gives to series and panels.
func (d data) named() (columns []string) {
	for _, name := range slices.Concat(d.spec.Series, d.spec.Panels) {
		column, _ := d.resolve("", name, d.identity()) // deal reports a wrong name
		columns = append(columns, column)
	}
	return columns
}

// partial reports whether an axis applies to only some of the points.
func (d data) partial(column string) bool {
	i := d.Index(column)
	return slices.ContainsFunc(d.Rows, func(row []table.Cell) bool { return row[i].Unit == table.Empty })
}

func (d data) resolveAll(key string, names, taken []string) (columns []string, err error) {
	for _, name := range names {
		column, err := d.resolve(key, name, d.identity())
		if err != nil {
			return nil, err
		}
		if slices.Contains(taken, column) || slices.Contains(columns, column) {
			return nil, &SpecError{Key: key, Advice: column + " is named twice among x, series and panels; name it in only one of them"}
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// deal makes series and panels of every axis but those along the figure's own,
// so that no two points fall together. It may repeat rows of d.
func (d *data) deal(along ...string) (*grid, error) {
	seriesBy, err := d.resolveAll("series", d.spec.Series, along)
	if err != nil {
		return nil, err
	}
	panelsBy, err := d.resolveAll("panels", d.spec.Panels, slices.Concat(along, seriesBy))
	if err != nil {
		return nil, err
	}
	if n := d.count(panelsBy...); n > mostPanels {
		return nil, &SpecError{Key: "panels", Advice: fmt.Sprintf("this gives %d panels, and the limit is %d; draw that axis as x or as series", n, mostPanels)}
	}
	rest := d.free(slices.Concat(along, seriesBy, panelsBy)...)
	// Numbers make the better panels, since names are what people compare. Algorithms and
	// balancers stay together unless the spec has other series.
	candidates := slices.DeleteFunc(slices.Clone(rest), func(c string) bool {
		return table.IsMethod(c) && (seriesBy == nil || d.partial(c)) || c == runAxis || d.partial(c) && (d.Index(runAxis) >= 0 || seriesBy != nil)
	})
	slices.Reverse(candidates)
	slices.SortStableFunc(candidates, d.numbersFirst)
	candidates = slices.Concat(slices.DeleteFunc(slices.Clone(candidates), d.partial), slices.DeleteFunc(candidates, func(c string) bool { return !d.partial(c) }))
	for _, column := range candidates {
		others := slices.DeleteFunc(slices.Clone(rest), func(c string) bool { return c == column })
		crowded := d.count(rest...) > usualSeries && d.count(others...) > 1 || d.spec.Kind == Winner && len(others) > 0 && d.unit(column) != table.Text && !d.partial(column)
		labelled := len(d.spec.SeriesLabels) == d.count(slices.Concat(seriesBy, rest)...) // these are the series that the author means
		if d.spec.Panels == nil && !labelled && (crowded || seriesBy != nil) && d.count(append(slices.Clip(panelsBy), column)...) <= usualPanels {
			rest, panelsBy = others, slices.Insert(panelsBy, 0, column)
		}
	}
	if d.Index(runAxis) < 0 { // another run may have had a value that it did not sweep
		d.repeatAlong(panelsBy...)
	}
	if len(along) == 1 || d.spec.Kind == Winner {
		d.repeatAlong(along...)
	}
	return d.newGrid(append(seriesBy, rest...), panelsBy)
}

// repeatAlong gives a point that an axis does not apply to a row at each of its values, so
// that no balancing, say, stands beside the balancers at every period.
func (d *data) repeatAlong(columns ...string) {
	for _, column := range columns {
		i := d.Index(column)
		if i >= d.Axes || !d.partial(column) || d.count(column) == 1 {
			continue
		}
		values, filled := d.Split(d.AllRows(), column), &table.Table{Columns: d.Columns, Axes: d.Axes}
		for _, row := range d.Rows {
			if row[i].Unit != table.Empty {
				filled.Rows = append(filled.Rows, row)
				continue
			}
			for _, having := range values {
				if value := d.Rows[having[0]][i]; value.Unit != table.Empty {
					filled.Rows = append(filled.Rows, slices.Replace(slices.Clone(row), i, i+1, value))
				}
			}
		}
		d.Table = filled
	}
}

func (d data) newGrid(seriesBy, panelsBy []string) (*grid, error) {
	g := &grid{seriesBy: seriesBy, panelsBy: panelsBy}
	place := make([]int, len(d.Rows))
	for i, rows := range d.Split(d.AllRows(), seriesBy...) {
		name := d.describe(rows[0], seriesBy)
		if name == "" && len(seriesBy) > 0 {
			name = d.kindOf(rows)
		}
		g.series = append(g.series, series{name, chart.Series(i), rows[0]})
		for _, row := range rows {
			place[row] = i
		}
	}
	for i := 0; i < len(g.series) && g.crowded(); i++ {
		g.series[i].style = chart.Shade(float64(i) / float64(len(g.series)-1))
	}
	if labels := d.spec.SeriesLabels; labels != nil && len(labels) != len(g.series) {
		return nil, &SpecError{Key: "series_labels", Advice: fmt.Sprintf("write one label for each of the %d series: %.200s", len(g.series), strings.Join(g.names(), "; "))}
	}
	for i, label := range d.spec.SeriesLabels {
		g.series[i].name = label
	}
	for _, rows := range d.Split(d.AllRows(), panelsBy...) {
		p := panel{d.describe(rows[0], panelsBy), make([][]int, len(g.series))}
		for _, row := range rows {
			p.rows[place[row]] = append(p.rows[place[row]], row)
		}
		g.panels = append(g.panels, p)
	}
	return g, nil
}

func (g *grid) crowded() bool { return len(g.series) > mostNamed }

func (g *grid) entry(i int, form chart.Form) chart.Entry {
	return chart.Entry{Name: cmp.Or(g.series[i].name, "others"), Style: g.series[i].style, Form: form}
}

// annotate adds a remark, if there is one, to a chart's caption.
func annotate(c *chart.Chart, remark string) {
	if remark != "" {
		c.Notes = append(c.Notes, remark)
	}
}

func (g *grid) names() []string {
	names := make([]string, len(g.series))
	for i, s := range g.series {
		names[i] = s.name
	}
	return names
}

// draw makes a chart in which marks draws each series of each panel.
func (g *grid) draw(x, y *chart.Axis, form chart.Form, marks func(series int, rows []int) []chart.Mark) *chart.Chart {
	c := &chart.Chart{}
	switch n := len(g.series); {
	case g.crowded():
		const listed = 6
		for i := range listed {
			c.Legend = append(c.Legend, g.entry(i*(n-1)/(listed-1), form))
		}
		annotate(c, fmt.Sprintf("%d series, shaded in order; the legend names %d of them", n, listed))
	case n > 1 || g.series[0].name != "":
		for i := range n {
			c.Legend = append(c.Legend, g.entry(i, form))
		}
	}
	for _, p := range g.panels {
		drawn := chart.Panel{Title: p.title, X: x, Y: y}
		for i, rows := range p.rows {
			if len(rows) > 0 {
				drawn.Marks = append(drawn.Marks, marks(i, rows)...)
			}
		}
		c.Panels = append(c.Panels, drawn)
	}
	return c
}

// slot returns the stretch that one of n bars has at a category.
func slot(category, i, n int) (left, right float64) {
	const filled = 0.8
	width := filled / float64(n)
	left = float64(category) - filled/2 + width*float64(i)
	return left, left + width
}
