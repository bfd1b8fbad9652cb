package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Style tells a series from the others, in colour and without it.
type Style struct {
	color  color.NRGBA
	dashes []vg.Length
	shape  shape
	hollow bool
	bold   bool
	// hatch holds the directions of the lines across an area.
	hatch []vg.Point
	// ink is how strongly an area is coloured, from 0 to 1.
	ink float64
}

type pen struct {
	color  color.NRGBA
	width  vg.Length
	dashes []vg.Length
}

func grey(level uint8) color.NRGBA { return color.NRGBA{level, level, level, 255} }

var (
	black, white = grey(0), grey(255)

	// Okabe and Ito's colours for colour-blind readers, less the yellow, which
	// is faint on white.
	palette = []color.NRGBA{
		{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255},
		{230, 159, 0, 255}, {86, 180, 233, 255}, black,
	}
	dashes = [][]vg.Length{nil, {4, 1.6}, {1.1, 1.3}, {5, 1.4, 1.1, 1.4}, {8, 2}}
	shapes = []shape{circle, square, triangle, diamond, wedge, cross}

	rising, falling, level, plumb = vg.Point{X: 1, Y: 1}, vg.Point{X: 1, Y: -1}, vg.Point{X: 1}, vg.Point{Y: 1}

	hatches = [][]vg.Point{nil, {rising}, {falling}, {rising, falling}, {level}, {plumb}, {level, plumb}, {rising, level}}

	// Guide is for what is not data, such as an ideal line.
	Guide = Style{color: grey(120), dashes: []vg.Length{2, 2}, ink: 0.2}
	// Neutral is for data that belong to no one series.
	Neutral = Style{color: black}
	// Key is for a legend's entry about the lines or the markers of all series.
	Key = Style{color: black, shape: circle}
	// Faint is for a crowd of lines.
	Faint = Style{color: grey(150)}
	// Emphasis is for the one among them that matters.
	Emphasis = Style{color: palette[1], bold: true}
)

// Series returns the style of the i-th series. The numbers of dashes and shapes
// share no factor, so the first 30 lines differ even in greyscale.
func Series(i int) Style {
	s := Style{
		color: palette[i%len(palette)], dashes: dashes[i%len(dashes)], hatch: hatches[i%len(hatches)],
		shape: shapes[i%len(shapes)], hollow: i%2 == 1, ink: 0.35,
	}
	if s.hatch == nil {
		s.ink = 0.75
	}
	return s
}

// Shade returns the style of one of very many series, from 0 for the first to 1 for
// the last. It grows lighter, so the order shows in greyscale too.
func Shade(along float64) Style {
	stops := []color.NRGBA{{40, 20, 90, 255}, palette[0], palette[2], {235, 190, 40, 255}}
	at := along * float64(len(stops)-1)
	i := min(int(at), len(stops)-2)
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + float64((at-float64(i))*(float64(b)-float64(a)))) }
	from, to := stops[i], stops[i+1]
	return Style{color: color.NRGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 255}, shape: diamond, ink: 1}
}

// Part returns the style of the i-th part of a whole. Parts are grey, so that
// none is taken for a series in the same figure.
func Part(i int) Style {
	return []Style{{color: black, ink: 0.55}, {color: black, hatch: hatches[1], ink: 0.15}, {color: black}}[i]
}

// Thin returns the style in an ordinary line's weight.
func (s Style) Thin() Style {
	s.bold = false
	return s
}

// Solid returns the style without its dashes.
func (s Style) Solid() Style {
	s.dashes = nil
	return s
}

func (s Style) pen(width vg.Length) pen {
	if s.bold {
		width = 1.4
	}
	return pen{s.color, width, s.dashes}
}

// tint is the colour on a share of white paper.
func (s Style) tint(share float64) color.NRGBA {
	mix := func(c uint8) uint8 { return 255 - uint8(share*float64(255-c)) }
	return color.NRGBA{mix(s.color.R), mix(s.color.G), mix(s.color.B), 255}
}

// A shape is a marker's outline around the origin, for a radius of about 1.
type shape []vg.Point

func polygon(sides int, radius, turn float64) (s shape) {
	for i := range sides {
		sin, cos := math.Sincos(2 * math.Pi * (float64(i)/float64(sides) + turn))
		s = append(s, vg.Point{X: vg.Length(radius * sin), Y: vg.Length(radius * cos)})
	}
	return s
}

var (
	circle, square, diamond = polygon(16, 1, 0), polygon(4, 1.3, 0.125), polygon(4, 1.3, 0)
	triangle, wedge         = polygon(3, 1.3, 0), polygon(3, 1.3, 0.5)

	cross = shape{
		{X: -0.4, Y: 1.2}, {X: 0.4, Y: 1.2}, {X: 0.4, Y: 0.4}, {X: 1.2, Y: 0.4}, {X: 1.2, Y: -0.4}, {X: 0.4, Y: -0.4},
		{X: 0.4, Y: -1.2}, {X: -0.4, Y: -1.2}, {X: -0.4, Y: -0.4}, {X: -1.2, Y: -0.4}, {X: -1.2, Y: 0.4}, {X: -0.4, Y: 0.4},
	}
)

func (s shape) path(radius vg.Length, centres []vg.Point) (p vg.Path) {
	points := make([]vg.Point, len(s))
	for _, centre := range centres {
		for i, corner := range s {
			points[i] = centre.Add(corner.Scale(radius))
		}
		outline(&p, points...)
	}
	return p
}

// drawMarkers leaves hollow ones open, so that a series beneath still shows.
func (s Style) drawMarkers(on surface, centres ...vg.Point) {
	switch {
	case s.shape == nil: // a guide has no markers
	case s.hollow:
		on.stroke(s.shape.path(2.2, centres), pen{color: s.color, width: 0.7})
	default:
		on.fill(s.shape.path(2, centres), s.color)
	}
}

func (s Style) drawCrosses(on surface, centres ...vg.Point) {
	var p vg.Path
	for _, at := range centres {
		for _, arm := range []vg.Point{rising, falling} {
			trace(&p, at.Sub(arm.Scale(2)), at.Add(arm.Scale(2)))
		}
	}
	on.stroke(p, pen{color: s.color, width: 0.8})
}

func (s Style) drawAreas(on surface, edged bool, areas ...vg.Rectangle) {
	var edges, lines vg.Path
	for _, r := range areas {
		outline(&edges, corners(r)...)
		for _, direction := range s.hatch {
			hatchArea(&lines, r, direction)
		}
	}
	on.fill(edges, s.tint(s.ink))
	on.stroke(lines, pen{color: s.color, width: 0.45})
	if edged {
		on.stroke(edges, pen{color: grey(40), width: 0.3})
	}
}

// hatchArea takes its lines from one lattice, so that neighbours join up.
func hatchArea(p *vg.Path, r vg.Rectangle, direction vg.Point) {
	const pitch = 3.6
	normal := vg.Point{X: -direction.Y, Y: direction.X}
	least, most := vg.Length(math.Inf(1)), vg.Length(math.Inf(-1))
	for _, corner := range corners(r) {
		least, most = min(least, corner.Dot(normal)), max(most, corner.Dot(normal))
	}
	clip, reach := draw.Canvas{Rectangle: r}, direction.Scale(r.Max.X+r.Max.Y)
	for offset := pitch * vg.Length(math.Ceil(float64(least/pitch))); offset < most; offset += pitch {
		through := normal.Scale(offset / normal.Dot(normal))
		for _, line := range clip.ClipLinesXY([]vg.Point{through.Sub(reach), through.Add(reach)}) {
			trace(p, line...)
		}
	}
}
