package chart

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image/color"
	"image/png"
	"math"
	"slices"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
	"gonum.org/v1/plot/vg/vgtex"

	"simrun/internal/table"
)

var encoders = map[string]func(*layout) ([]byte, error){"pdf": encodePDF, "png": encodePNG, "svg": encodeSVG, "tex": encodeTeX}

// Encode returns the chart's file in each format: "pdf", "png", "svg" or "tex".
// The same chart always gives the same bytes.
func (c *Chart) Encode(formats []string) (files [][]byte, err error) {
	l := newLayout(c)
	files = make([][]byte, len(formats))
	for i := 0; i < len(formats) && err == nil; i++ {
		files[i], err = encoders[formats[i]](l)
	}
	return files, err
}

// A surface is what a format must be able to draw. The origin is at the bottom left.
type surface interface {
	stroke(p vg.Path, with pen)
	fill(p vg.Path, c color.NRGBA)
	text(line string, size typeSize, baseline vg.Point, upright bool)
}

// canvas is a surface on one of gonum/plot's.
type canvas struct{ vg.Canvas }

func (c canvas) stroke(p vg.Path, with pen) {
	if len(p) > 0 {
		c.SetColor(with.color)
		c.SetLineWidth(with.width)
		c.SetLineDash(with.dashes, 0)
		c.Stroke(p)
	}
}

func (c canvas) fill(p vg.Path, with color.NRGBA) {
	if len(p) > 0 {
		c.SetColor(with)
		c.Fill(p)
	}
}

func (c canvas) text(line string, size typeSize, baseline vg.Point, upright bool) {
	c.SetColor(black)
	if upright {
		c.Push()
		defer c.Pop()
		c.Rotate(math.Pi / 2)
		baseline = vg.Point{X: baseline.Y, Y: -baseline.X}
	}
	c.FillString(size.face(), baseline, line)
}

// drawOnPaper also fixes the picture's size in TeX, which measures what is drawn.
func (l *layout) drawOnPaper(c vg.Canvas) {
	canvas{c}.fill(vg.Rectangle{Max: l.page()}.Path(), white)
	l.draw(canvas{c})
}

func encodePNG(l *layout) ([]byte, error) {
	const dpi = 300
	c := vgimg.NewWith(vgimg.UseWH(l.page().X, l.page().Y), vgimg.UseDPI(dpi))
	l.draw(boxed{canvas{c}})
	var out bytes.Buffer
	if err := png.Encode(&out, c.Image()); err != nil {
		return nil, err
	}
	// A pHYs chunk after the header tells a word processor the printed size.
	const headerEnd, dotsPerMetre = 33, dpi * 10000 / 254
	be := binary.BigEndian
	chunk := append(be.AppendUint32(be.AppendUint32([]byte("\x00\x00\x00\x09pHYs"), dotsPerMetre), dotsPerMetre), 1)
	return slices.Insert(out.Bytes(), headerEnd, be.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))...), nil
}

func encodeSVG(l *layout) ([]byte, error) {
	c := vgsvg.New(l.page().X, l.page().Y)
	l.drawOnPaper(c)
	var out bytes.Buffer
	_, err := c.WriteTo(&out)
	// SVG only names its font; these two have the same widths. The quote keeps
	// users' text, in which quotes are escaped, from matching.
	const family = `"font-family:Liberation Sans`
	return bytes.ReplaceAll(out.Bytes(), []byte(family), []byte(family+",Arial,Helvetica,sans-serif")), err
}

func encodeTeX(l *layout) ([]byte, error) {
	c := texCanvas{vgtex.NewDocument(l.page().X, l.page().Y)}
	l.drawOnPaper(c)
	var out bytes.Buffer
	_, err := c.WriteTo(&out)
	return out.Bytes(), err
}

// texCanvas mends vgtex, which passes text on as TeX and darkens translucent colours.
type texCanvas struct{ *vgtex.Canvas }

func (c texCanvas) FillString(face font.Face, at vg.Point, text string) {
	escaped := `\sffamily ` + table.TeX(text)
	// vgtex centres the text on half the width of what it is given.
	at.X += (face.Width(text) - face.Width(escaped)) / 2
	c.Canvas.FillString(face, at, escaped)
}

func (c texCanvas) SetColor(with color.Color) {
	c.Canvas.SetColor(color.RGBA(color.NRGBAModel.Convert(with).(color.NRGBA)))
}
