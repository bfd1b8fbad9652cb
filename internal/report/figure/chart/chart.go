// Package chart lays out and draws panels of curves and boxes at their printed
// size. It knows units, but nothing of runs.
//
// It draws on gonum/plot's canvases but places the axes itself, so that ticks
// are chosen by the room for their labels and the legend stays outside the data.
package chart

import (
	"gonum.org/v1/plot/vg"
)

// The widths of a two-column paper.
const (
	OneColumn  = 3.33 * vg.Inch
	TwoColumns = 7 * vg.Inch
)

// A Chart is panels in a grid, under one title and one legend.
type Chart struct {
	Title  string
	Legend []Entry
	// Notes are sentences for the caption, such as what a band shows. They are not drawn.
	Notes  []string
	Panels []Panel
	// A size of 0 follows from the panels. The height grows if they need more.
	Width, Height vg.Length
	// FontSize is that of the smallest text, or 0 for the usual. Lines and markers grow with it.
	FontSize vg.Length
	Sharing  Sharing
	// Lettered puts (a), (b) and so on before the panels' titles.
	Lettered bool
}

// Sharing says whether panels that point to the same axis have the same range.
type Sharing uint8

// SharedIfLegible gives panels ranges of their own only where a linear scale would flatten some.
const (
	SharedIfLegible Sharing = iota
	Shared
	Separate
)

func (s Sharing) String() string { return [...]string{"auto", "true", "false"}[s] }

// A Panel is one pair of axes.
type Panel struct {
	Title string
	X, Y  *Axis
	Marks []Mark
}

// A Mark is something drawn in a panel.
type Mark interface {
	// cover reports each point that the axes must reach.
	cover(point func(x, y float64))
	draw(f frame)
}

// A frame is a panel's place on a surface.
type frame struct {
	surface
	vg.Rectangle
	x, y *ruler
}

func (f frame) at(x, y float64) vg.Point {
	size := f.Size()
	return vg.Point{X: f.Min.X + size.X*f.x.share(x), Y: f.Min.Y + size.Y*f.y.share(y)}
}

const (
	tickLength vg.Length = 2.5
	gap        vg.Length = 2.5
)

func (f frame) drawGrid(xs, ys ticks) {
	var lines vg.Path
	for _, t := range xs.labelled {
		if x := f.at(t.value, 0).X; f.x.Names == nil {
			trace(&lines, vg.Point{X: x, Y: f.Min.Y}, vg.Point{X: x, Y: f.Max.Y})
		}
	}
	for _, t := range ys.labelled {
		y := f.at(0, t.value).Y
		trace(&lines, vg.Point{X: f.Min.X, Y: y}, vg.Point{X: f.Max.X, Y: y})
	}
	f.stroke(lines, pen{color: grey(228), width: 0.35})
}

func (f frame) drawAxes(xs, ys ticks) {
	var lines vg.Path
	outline(&lines, corners(f.Rectangle)...)
	xs.each(func(v float64, length vg.Length) {
		x := f.at(v, 0).X
		trace(&lines, vg.Point{X: x, Y: f.Min.Y}, vg.Point{X: x, Y: f.Min.Y - length})
	})
	ys.each(func(v float64, length vg.Length) {
		y := f.at(0, v).Y
		trace(&lines, vg.Point{X: f.Min.X, Y: y}, vg.Point{X: f.Min.X - length, Y: y})
	})
	// Two slashes warn that the way from zero is not to scale.
	slashes := func(at, along vg.Point) {
		for _, side := range []vg.Length{-1, 1} {
			middle, half := at.Add(along.Scale(side)), vg.Point{X: 2.2 - 1.2*along.X, Y: 2.2 - 1.2*along.Y}
			trace(&lines, middle.Sub(half), middle.Add(half))
		}
	}
	if f.x.broken {
		slashes(vg.Point{X: f.Min.X + f.Size().X*f.x.breakShare(), Y: f.Min.Y}, vg.Point{X: 1})
	}
	if f.y.broken {
		slashes(vg.Point{X: f.Min.X, Y: f.Min.Y + f.Size().Y*f.y.breakShare()}, vg.Point{Y: 1})
	}
	f.stroke(lines, pen{color: black, width: 0.5})
}

// trace adds a line through the points to a path.
func trace(p *vg.Path, points ...vg.Point) {
	for i, at := range points {
		if i == 0 {
			p.Move(snap(at))
		} else {
			p.Line(snap(at))
		}
	}
}

// outline adds a polygon. It returns to the start itself, since TeX's canvas
// does not close paths.
func outline(p *vg.Path, points ...vg.Point) {
	trace(p, points...)
	p.Line(snap(points[0]))
	p.Close()
}

func corners(r vg.Rectangle) []vg.Point {
	return []vg.Point{r.Min, {X: r.Max.X, Y: r.Min.Y}, r.Max, {X: r.Min.X, Y: r.Max.Y}}
}
