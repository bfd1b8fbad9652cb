package chart

import (
	"slices"

	"gonum.org/v1/plot/vg"
)

// A Point is a value with the range around it, which may be empty.
type Point struct{ X, Y, Low, High float64 }

// At returns a point with no range.
func At(x, y float64) Point { return Point{x, y, y, y} }

// A Form is a way to draw points.
type Form uint8

// The forms, which can be combined.
const (
	Line Form = 1 << iota
	// Markers are left out where they would crowd a line.
	Markers
	Band
	ErrorBars
	Crosses
	Dots
	// Area is only for the legend, where it stands for Boxes.
	Area
)

// A Curve is points in order of X.
type Curve struct {
	Style  Style
	Form   Form
	Points []Point
}

func (c Curve) cover(point func(x, y float64)) {
	for _, p := range c.Points {
		point(p.X, p.Y)
		if c.Form&(Band|ErrorBars) != 0 {
			point(p.X, p.Low)
			point(p.X, p.High)
		}
	}
}

func (c Curve) draw(f frame) {
	n := len(c.Points)
	if n == 0 {
		return
	}
	values, lows, highs := make([]vg.Point, n), make([]vg.Point, n), make([]vg.Point, n)
	for i, p := range c.Points {
		values[i], lows[i], highs[i] = f.at(p.X, p.Y), f.at(p.X, p.Low), f.at(p.X, p.High)
	}
	// Markers and error bars go on a few of a line's points, and on all others.
	spacing := vg.Length(0)
	if c.Form&Line != 0 && vg.Length(n) > f.Size().X/7 {
		spacing = 14
	}
	var shown []vg.Point
	var bars vg.Path
	inside := f.clipped()
	for i, at := range values {
		if p := c.Points[i]; !f.x.admits(p.X) || !f.y.admits(p.Y) || len(shown) > 0 && (at.X-shown[len(shown)-1].X < spacing || snap(at) == snap(values[i-1])) {
			continue
		}
		shown = append(shown, at)
		if lows[i] != highs[i] && (c.Form&ErrorBars != 0 || c.Form&Band != 0 && n == 1) {
			errorBar(&bars, lows[i], highs[i])
		}
	}
	if c.Form&Band != 0 && n > 1 && !slices.Equal(lows, highs) {
		var band vg.Path
		back := simplify(lows)
		slices.Reverse(back)
		outline(&band, append(simplify(highs), back...)...)
		wash := c.Style.color
		wash.A = 56
		inside.fill(band, wash)
	}
	inside.stroke(bars, pen{color: c.Style.color, width: 0.6})
	c.drawLine(inside, values)
	c.drawMarkers(f, shown, n == 1)
}

func (c Curve) drawLine(on surface, line []vg.Point) {
	if c.Form&Line != 0 && len(line) > 1 {
		var p vg.Path
		trace(&p, simplify(line)...)
		on.stroke(p, c.Style.pen(1))
	}
}

// drawMarkers also shows a lone point of a line, which would have no length.
func (c Curve) drawMarkers(on surface, marked []vg.Point, lone bool) {
	switch {
	case c.Form&Markers != 0 || c.Form&Line != 0 && lone:
		c.Style.drawMarkers(on, marked...)
	case c.Form&Crosses != 0:
		c.Style.drawCrosses(on, marked...)
	case c.Form&Dots != 0:
		on.fill(circle.path(0.7, marked), c.Style.color)
	}
}

func errorBar(p *vg.Path, low, high vg.Point) {
	serif := vg.Point{X: 1.5}
	trace(p, low, high)
	trace(p, low.Sub(serif), low.Add(serif))
	trace(p, high.Sub(serif), high.Add(serif))
}

// simplify keeps the extremes of each run of points that print cannot tell apart in X.
func simplify(line []vg.Point) (kept []vg.Point) {
	const resolution = 0.25
	for len(line) > 0 {
		end, lowest, highest := 1, 0, 0
		for ; end < len(line) && max(line[end].X-line[0].X, line[0].X-line[end].X) < resolution; end++ {
			if line[end].Y < line[lowest].Y {
				lowest = end
			}
			if line[end].Y > line[highest].Y {
				highest = end
			}
		}
		kept = append(kept, line[0], line[min(lowest, highest)], line[max(lowest, highest)], line[end-1])
		line = line[end:]
	}
	return slices.Compact(kept)
}

// A Box is a rectangle, or a line from one corner to the other, in the units of
// the axes.
type Box struct{ X0, Y0, X1, Y1 float64 }

func coverBoxes(boxes []Box, point func(x, y float64)) {
	for _, b := range boxes {
		point(b.X0, b.Y0)
		point(b.X1, b.Y1)
	}
}

// Boxes are bars or the cells of a map.
type Boxes struct {
	Style Style
	Boxes []Box
}

func (b Boxes) cover(point func(x, y float64)) { coverBoxes(b.Boxes, point) }

func (b Boxes) draw(f frame) {
	// An edge would hide the colour of a narrow box.
	const narrow = 2
	var edged, bare []vg.Rectangle
	for _, box := range b.Boxes {
		r := vg.Rectangle{Min: f.at(box.X0, min(box.Y0, box.Y1)), Max: f.at(box.X1, max(box.Y0, box.Y1))}
		if f.limited() {
			r.Min, r.Max = vg.Point{X: max(r.Min.X, f.Min.X), Y: max(r.Min.Y, f.Min.Y)}, vg.Point{X: min(r.Max.X, f.Max.X), Y: min(r.Max.Y, f.Max.Y)}
			if r.Min.X > r.Max.X || r.Min.Y > r.Max.Y {
				continue
			}
		}
		if size := r.Size(); size.X > narrow && (size.Y > narrow || f.y.Names == nil) {
			edged = append(edged, r)
		} else {
			bare = append(bare, r)
		}
	}
	b.Style.drawAreas(f, false, bare...)
	b.Style.drawAreas(f, true, edged...)
}

// Segments are separate thin lines.
type Segments struct {
	Style    Style
	Segments []Box
}

func (s Segments) cover(point func(x, y float64)) { coverBoxes(s.Segments, point) }

func (s Segments) draw(f frame) {
	var p vg.Path
	for _, line := range s.Segments {
		trace(&p, f.at(line.X0, line.Y0), f.at(line.X1, line.Y1))
	}
	f.clipped().stroke(p, s.Style.pen(0.55))
}
