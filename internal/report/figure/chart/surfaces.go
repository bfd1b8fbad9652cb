package chart

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// boxed is a surface that has only the built-in font.
type boxed struct{ surface }

func (b boxed) text(line string, size typeSize, baseline vg.Point, upright bool) {
	b.surface.text(withBoxes(line), size, baseline, upright)
}

// zoomed draws everything larger by a factor.
type zoomed struct {
	surface
	by vg.Length
}

func (z zoomed) path(p vg.Path) vg.Path {
	p = slices.Clone(p)
	for i := range p {
		p[i].Pos = snap(p[i].Pos.Scale(z.by))
	}
	return p
}

func (z zoomed) stroke(p vg.Path, with pen) {
	with.width, with.dashes = with.width*z.by, slices.Clone(with.dashes)
	for i := range with.dashes {
		with.dashes[i] *= z.by
	}
	z.surface.stroke(z.path(p), with)
}

func (z zoomed) fill(p vg.Path, c color.NRGBA) { z.surface.fill(z.path(p), c) }

func (z zoomed) text(line string, size typeSize, baseline vg.Point, upright bool) {
	z.surface.text(line, typeSize(math.Round(float64(size)*float64(z.by)*100)/100), snap(baseline.Scale(z.by)), upright)
}

func (f frame) limited() bool {
	return f.x.Min != nil || f.x.Max != nil || f.y.Min != nil || f.y.Max != nil
}

// clipped returns a surface that ends at the panel's axes.
func (f frame) clipped() surface {
	if !f.limited() {
		return f.surface
	}
	return window{f.surface, draw.Canvas{Rectangle: f.Rectangle}}
}

type window struct {
	surface
	edges draw.Canvas
}

func (w window) stroke(p vg.Path, with pen) {
	var inside vg.Path
	for _, line := range w.edges.ClipLinesXY(runs(p)...) {
		trace(&inside, line...)
	}
	w.surface.stroke(inside, with)
}

func (w window) fill(p vg.Path, c color.NRGBA) {
	var inside vg.Path
	for _, polygon := range runs(p) {
		if cut := w.edges.ClipPolygonXY(polygon); len(cut) > 0 {
			outline(&inside, cut...)
		}
	}
	w.surface.fill(inside, c)
}

// runs returns the points of each unbroken line of a path.
func runs(p vg.Path) (lines [][]vg.Point) {
	for _, step := range p {
		switch step.Type {
		case vg.MoveComp:
			lines = append(lines, []vg.Point{step.Pos})
		case vg.LineComp:
			lines[len(lines)-1] = append(lines[len(lines)-1], step.Pos)
		}
	}
	return lines
}
