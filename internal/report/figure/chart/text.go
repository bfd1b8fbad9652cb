package chart

import (
	"math"
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// A type size, in points as printed.
type typeSize vg.Length

const (
	small   typeSize = 7.5
	regular typeSize = 8
	large   typeSize = 9
)

var typeface = sync.OnceValue(func() *opentype.Font {
	f, err := opentype.Parse(liberationsansregular.TTF)
	if err != nil {
		panic("chart: the built-in font: " + err.Error())
	}
	return f
})

func (t typeSize) face() font.Face {
	return font.Face{Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: vg.Length(t)}, Face: typeface()}
}

func (t typeSize) leading() vg.Length { return vg.Length(t) * 1.2 }

func (t typeSize) height(lines []string) vg.Length { return t.leading() * vg.Length(len(lines)) }

func (t typeSize) width(text string) vg.Length {
	face := t.face()
	return face.Width(withBoxes(text))
}

func (t typeSize) widest(lines []string) (width vg.Length) {
	for _, line := range lines {
		width = max(width, t.width(line))
	}
	return width
}

// plain keeps a user's text to one line of characters that every format allows.
func plain(text string) string {
	const longest = 400
	runes := []rune(text)
	for i, r := range runes {
		if !unicode.IsGraphic(r) {
			runes[i] = ' '
		}
	}
	if len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return string(runes)
}

func lacksGlyph(r rune) bool {
	glyph, _ := typeface().GlyphIndex(nil, r) // 0 on an error too
	return glyph == 0
}

// withBoxes puts a box in the place of each character that the font lacks.
func withBoxes(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && lacksGlyph(r) {
			return '□'
		}
		return r
	}, text)
}

// wrap breaks text after spaces and hyphens. A long word may pass the width.
func (t typeSize) wrap(text string, width vg.Length) (lines []string) {
	line := ""
	for word := range strings.SplitAfterSeq(plain(text), " ") {
		for part := range strings.SplitAfterSeq(word, "-") {
			if line != "" && t.width(strings.TrimSpace(line+part)) > width {
				lines, line = append(lines, strings.TrimSpace(line)), ""
			}
			line += part
		}
	}
	line = strings.TrimSpace(line)
	if line != "" {
		lines = append(lines, line)
	}
	return lines
}

// paragraph is wrap that never passes the width.
func (t typeSize) paragraph(text string, width vg.Length) []string {
	lines := t.wrap(text, width)
	for i, line := range lines {
		lines[i] = t.shorten(line, width)
	}
	return lines
}

// shorten cuts the middle out, since names tend to differ at their ends.
func (t typeSize) shorten(text string, width vg.Length) string {
	text = plain(text)
	runes := []rune(text)
	for keep := len(runes) / 2; keep > 0 && t.width(text) > width; keep-- {
		text = string(runes[:keep]) + "…" + string(runes[len(runes)-keep+1:])
	}
	return text
}

// An anchor says which point of a block of text is placed, in shares of its
// width from the left and of its height from the top, as the text reads.
type anchor struct{ x, y vg.Length }

func (t typeSize) write(s surface, lines []string, at vg.Point, a anchor, upright bool) {
	for i, line := range lines {
		const baseline = 0.8 // of the leading, which centres digits in it
		offset := vg.Point{X: -a.x * t.width(line), Y: a.y*t.height(lines) - t.leading()*(vg.Length(i)+baseline)}
		if upright {
			offset = vg.Point{X: -offset.Y, Y: offset.X}
		}
		s.text(line, t, snap(at.Add(offset)), upright)
	}
}

// snap rounds to a hundredth of a point, which keeps files short.
func snap(p vg.Point) vg.Point {
	round := func(l vg.Length) vg.Length { return vg.Length(math.Round(float64(l)*100) / 100) }
	return vg.Point{X: round(p.X), Y: round(p.Y)}
}
