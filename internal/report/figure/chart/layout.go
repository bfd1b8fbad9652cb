package chart

import (
	"cmp"
	"math"
	"strings"

	"gonum.org/v1/plot/vg"
)

const (
	edge       vg.Length = 2
	panelGap   vg.Length = 7
	leastSide  vg.Length = 40
	leastWidth vg.Length = 110 // of a panel with its labels
)

// A layout is a chart with everything measured.
type layout struct {
	// size and all other lengths are before the zoom, which makes the type as large as was asked.
	size    vg.Point
	zoom    vg.Length
	title   []string
	legend  legend
	cells   []cell
	columns int
	// data is the size inside each panel's axes. Around it, lefts are the margins
	// of the columns, and tops and bottoms those of the rows.
	data                 vg.Point
	lefts, tops, bottoms []vg.Length
}

// A cell is a panel in the grid. It leaves out the titles and labels that it
// shares with a neighbour.
type cell struct {
	Panel
	x, y                  *ruler
	xs, ys                ticks
	title, xTitle, yTitle []string
	labelsY               bool
}

func newLayout(c *Chart) *layout {
	zoom, n := cmp.Or(c.FontSize/vg.Length(small), 1), len(c.Panels)
	usual := OneColumn
	if n > 1 || len(c.Legend) > 12 {
		usual = TwoColumns
	}
	l := &layout{size: vg.Point{X: cmp.Or(c.Width, usual) / zoom}, zoom: zoom, cells: c.fitCells()}
	height := c.Height / zoom
	width := l.size.X - 2*edge
	most := 3 // four abreast are cramped, and pay only where they save rows
	if n > 6 {
		most = 4
	}
	most = max(1, min(int(width/leastWidth), most))
	rows := (n + most - 1) / most
	l.columns = (n + rows - 1) / rows
	l.title, l.legend = large.paragraph(c.Title, width), newLegend(c.Legend, width)

	l.measure(min(max(0.54*width/vg.Length(l.columns), 85), 180))
	if height > 0 {
		// Labels wrap to the new height and so move the margins; twice settles that.
		for range 2 {
			l.measure(max(leastSide, l.data.Y+(height-l.size.Y)/vg.Length(rows)))
		}
		l.size.Y = max(l.size.Y, height)
	}
	l.size = snap(l.size)
	return l
}

// page returns the printed size.
func (l *layout) page() vg.Point { return snap(l.size.Scale(l.zoom)) }

func (c *Chart) fitCells() []cell {
	cells, sharing := make([]cell, len(c.Panels)), map[*Axis][]**ruler{}
	for i, p := range c.Panels {
		if c.Lettered {
			p.Title = strings.TrimSpace("(" + letter(i) + ") " + p.Title)
		}
		own := &cells[i]
		*own = cell{Panel: p, x: &ruler{Axis: p.X}, y: &ruler{Axis: p.Y}}
		for _, m := range p.Marks {
			m.cover(func(x, y float64) {
				own.x.values = append(own.x.values, x)
				if p.X.admits(x) {
					own.y.values = append(own.y.values, y)
				}
			})
		}
		sharing[p.X], sharing[p.Y] = append(sharing[p.X], &own.x), append(sharing[p.Y], &own.y)
	}
	for _, rulers := range sharing {
		c.Sharing.fit(rulers)
	}
	return cells
}

// letter counts a to z, and then aa, ab and so on.
func letter(i int) string {
	if i >= 26 {
		return letter(i/26-1) + letter(i%26)
	}
	return string(rune('a' + i))
}

// fit gives the panels on one axis one ruler, or else their own, all on the same kind of scale.
func (s Sharing) fit(rulers []**ruler) {
	const unlike = 8
	common := &ruler{Axis: (*rulers[0]).Axis}
	least, most, ownLog := math.Inf(1), 0.0, false
	for _, r := range rulers {
		own := *r
		common.values = append(common.values, own.values...)
		own.sort()
		if peak := own.values[len(own.values)-1]; peak > 0 {
			least, most, ownLog = min(least, peak), max(most, peak), ownLog || own.suitsLog()
		}
	}
	common.sort()
	flattens := most > unlike*least && !common.Swept && common.Names == nil
	common.fit(common.suitsLog() || flattens && common.Scale == Auto && !common.FromZero)
	for _, r := range rulers {
		if s == Separate || s == SharedIfLegible && flattens && (!common.log || common.Closeup) {
			(*r).fit(ownLog)
		} else {
			*r = common
		}
	}
}

func (l *layout) headHeight() vg.Length {
	return edge + large.height(l.title) + gap*vg.Length(min(len(l.title), 1)) + sum(l.legend.heights)
}

// measure finds the margins around panels of a height, and from them the rest.
func (l *layout) measure(height vg.Length) {
	rows := (len(l.cells) + l.columns - 1) / l.columns
	l.lefts, l.tops, l.bottoms = make([]vg.Length, l.columns), make([]vg.Length, rows), make([]vg.Length, rows)
	for i := range l.cells {
		c, column := &l.cells[i], i%l.columns
		c.ys, c.yTitle = c.y.ticks(height, false), nil
		left := tickLength
		c.labelsY = column == 0 || l.cells[i-1].y != c.y
		if c.labelsY {
			if column == 0 || l.cells[i-1].ys.title != c.ys.title {
				c.yTitle = regular.paragraph(c.ys.title, height+10)
			}
			left += gap + c.ys.extent().X + regular.height(c.yTitle) + gap*vg.Length(min(len(c.yTitle), 1))
		}
		l.lefts[column] = max(l.lefts[column], left)
	}
	l.data = vg.Point{X: max(leastSide, (l.size.X-edge-sum(l.lefts))/vg.Length(l.columns)-panelGap), Y: height}
	l.size.X = max(l.size.X, vg.Length(math.Floor(float64(edge+sum(l.lefts)+(l.data.X+panelGap)*vg.Length(l.columns)))))
	for i := range l.cells {
		c, row := &l.cells[i], i/l.columns
		c.xs, c.title = c.x.ticks(l.data.X, true), regular.paragraph(c.Title, l.data.X+panelGap/2)
		if below := i + l.columns; below >= len(l.cells) || l.cells[below].x != c.x {
			c.xTitle = regular.paragraph(c.xs.title, l.data.X+panelGap/2)
		}
		l.tops[row] = max(l.tops[row], 2*gap+regular.height(c.title))
		l.bottoms[row] = max(l.bottoms[row], tickLength+gap+c.xs.extent().Y+regular.height(c.xTitle))
	}
	l.size.Y = l.headHeight() + sum(l.tops) + height*vg.Length(rows) + sum(l.bottoms) + edge
}

func (l *layout) draw(s surface) {
	if l.zoom != 1 {
		s = zoomed{s, l.zoom}
	}
	top := vg.Point{X: l.size.X / 2, Y: l.size.Y - edge}
	large.write(s, l.title, top, anchor{x: 0.5}, false)
	top.Y = l.size.Y - l.headHeight()
	l.legend.draw(s, top.Add(vg.Point{Y: sum(l.legend.heights)}))
	for i, c := range l.cells {
		row, column := i/l.columns, i%l.columns
		corner := vg.Point{
			X: edge + sum(l.lefts[:column+1]) + (l.data.X+panelGap)*vg.Length(column),
			Y: top.Y - sum(l.tops[:row+1]) - sum(l.bottoms[:row]) - l.data.Y*vg.Length(row+1),
		}
		f := frame{s, vg.Rectangle{Min: corner, Max: corner.Add(l.data)}, c.x, c.y}
		f.drawGrid(c.xs, c.ys)
		for _, m := range c.Marks {
			m.draw(f)
		}
		f.drawAxes(c.xs, c.ys)
		c.drawLabels(f, l.lefts[column])
	}
}

func (c cell) drawLabels(f frame, left vg.Length) {
	middle := f.Min.Add(f.Max).Scale(0.5)
	regular.write(f, c.title, vg.Point{X: middle.X, Y: f.Max.Y + 1.5}, anchor{0.5, 1}, false)
	under := f.Min.Y - tickLength - 1
	for _, t := range c.xs.labelled {
		at := vg.Point{X: f.at(t.value, 0).X, Y: under}
		if c.xs.upright {
			small.write(f, t.lines, at, anchor{1, 0.5}, true)
			continue
		}
		at.X = f.Min.X + c.x.centre(t, f.Size().X)
		small.write(f, t.lines, at, anchor{x: 0.5}, false)
	}
	regular.write(f, c.xTitle, vg.Point{X: middle.X, Y: under - c.xs.extent().Y - 1.5}, anchor{x: 0.5}, false)
	if !c.labelsY {
		return
	}
	for _, t := range c.ys.labelled {
		small.write(f, t.lines, vg.Point{X: f.Min.X - tickLength - 1.5, Y: f.at(0, t.value).Y}, anchor{1, 0.5}, false)
	}
	regular.write(f, c.yTitle, vg.Point{X: f.Min.X - left, Y: middle.Y}, anchor{x: 0.5}, true)
}
