package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"image/color"
	"image/png"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"

	"simrun/internal/table"
	"simrun/sim"
)

// recording is a surface that keeps where everything went.
type recording struct {
	points []vg.Point
	texts  []written
}

type written struct {
	text string
	vg.Rectangle
}

func (r *recording) stroke(p vg.Path, _ pen) { r.fill(p, black) }

func (r *recording) fill(p vg.Path, _ color.NRGBA) {
	for _, step := range p {
		if step.Type != vg.CloseComp {
			r.points = append(r.points, step.Pos)
		}
	}
}

func (r *recording) text(line string, size typeSize, at vg.Point, upright bool) {
	width, height := size.width(line), 0.72*vg.Length(size)
	box := vg.Rectangle{Min: at, Max: at.Add(vg.Point{X: width, Y: height})}
	if upright {
		box = vg.Rectangle{Min: at.Sub(vg.Point{X: height}), Max: at.Add(vg.Point{Y: width})}
	}
	r.texts = append(r.texts, written{line, box})
}

// checkPage fails unless all is on the page and no text touches another.
func checkPage(t *testing.T, c *Chart) *layout {
	t.Helper()
	l, r := newLayout(c), &recording{}
	l.draw(r)
	for i, a := range r.texts {
		r.points = append(r.points, a.Min, a.Max)
		for _, b := range r.texts[:i] {
			if a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y {
				t.Fatalf("%q overlaps %q", a.text, b.text)
			}
		}
	}
	for _, p := range r.points {
		if inside := p.X >= 0 && p.Y >= 0 && p.X <= l.size.X && p.Y <= l.size.Y; !inside {
			t.Fatalf("%v is off a page of %v", p, l.size)
		}
	}
	return l
}

func labels(ts ticks) string {
	var all []string
	for _, t := range ts.labelled {
		all = append(all, strings.Join(t.lines, " "))
	}
	return strings.Join(all, ", ")
}

func curve(x, y Axis, points ...Point) *Chart {
	return &Chart{Panels: []Panel{{X: &x, Y: &y, Marks: []Mark{Curve{Series(0), Line | Markers | Band, points}}}}}
}

func TestTicksAreReadable(t *testing.T) {
	var doublings []float64
	for size := 8.0; size <= 1<<30; size *= 2 {
		doublings = append(doublings, size)
	}
	for _, test := range []struct {
		axis   Axis
		values []float64
		want   string
	}{
		{Axis{Unit: table.Bytes, Swept: true}, doublings, "32 B, 1 KiB, 32 KiB, 1 MiB, 32 MiB, 1 GiB"},
		{Axis{Unit: table.Number, Swept: true}, []float64{1, 2, 4, 8, 16}, "1, 2, 4, 8, 16"},
		{Axis{Unit: table.Number, Swept: true}, []float64{7}, "7"},
		{Axis{Unit: table.Seconds}, []float64{1e-6, 0.1}, "1 µs, 10 µs, 100 µs, 1 ms, 10 ms, 100 ms"},
		{Axis{Unit: table.Seconds, Scale: Log}, []float64{0, 1e-6, 1e-3}, "0, 1 µs, 10 µs, 100 µs, 1 ms"},
		{Axis{Unit: table.Number, Scale: Log}, []float64{20, 80}, "20, 30, 40, 50, 60, 70, 80"},
		{Axis{Unit: table.Share}, []float64{0.1, 1}, "0, 20, 40, 60, 80, 100"},
	} {
		var points []Point
		for _, v := range test.values {
			points = append(points, At(v, 1))
		}
		l := checkPage(t, curve(test.axis, Axis{Unit: table.Number}, points...))
		if got := labels(l.cells[0].xs); got != test.want {
			t.Errorf("%v: ticks %s, want %s", test.values, got, test.want)
		}
	}
}

func TestAnyValuesGiveASensiblePage(t *testing.T) {
	random := sim.Seed(1).Stream(0)
	units := []table.Unit{table.Number, table.Seconds, table.Bytes, table.Rate, table.Share}
	axis := func() (Axis, func() float64) {
		a := Axis{Label: "Label", Unit: units[random.IntN(len(units))], Scale: Scale(random.IntN(3)), Swept: random.IntN(2) == 0}
		size, spread := math.Pow10(random.IntN(13)), []float64{0, 1e-9, 1e-3, 1, 20}[random.IntN(5)]
		if a.Unit == table.Seconds {
			size /= 1e10
		}
		zeros := random.IntN(4) == 0
		return a, func() float64 {
			if zeros && random.IntN(3) == 0 {
				return 0
			}
			return size * math.Exp2(spread*random.Uniform())
		}
	}
	for range 400 {
		x, nextX := axis()
		y, nextY := axis()
		points := make([]Point, 1+random.IntN(12))
		for i := range points {
			points[i] = At(nextX(), nextY())
		}
		slices.SortFunc(points, func(a, b Point) int { return int(math.Copysign(1, a.X-b.X)) })
		t.Run("", func(t *testing.T) {
			t.Log(x, y, points)
			if c := checkPage(t, curve(x, y, points...)).cells[0]; len(c.xs.labelled) == 0 || len(c.ys.labelled) == 0 {
				t.Fatal("an axis has no ticks")
			}
		})
	}
}

func TestLegendStaysAboveTheData(t *testing.T) {
	for _, width := range []vg.Length{OneColumn, TwoColumns} {
		c := curve(Axis{Unit: table.Number}, Axis{Unit: table.Number}, At(1, 1), At(2, 2))
		c.Width, c.Height, c.Title = width, vg.Inch, strings.Repeat("A long title ", 12)
		for i := range 20 {
			c.Legend = append(c.Legend, Entry{strings.Repeat("series", 1+i%12) + fmt.Sprint(i), Series(i), Line})
		}
		l, r := checkPage(t, c), &recording{}
		l.draw(r)
		top := edge + l.bottoms[0] + l.data.Y
		for _, w := range r.texts {
			if strings.HasPrefix(w.text, "series") && w.Min.Y < top {
				t.Errorf("%q reaches into the data", w.text)
			}
		}
		if l.size.X != snap(vg.Point{X: width}).X || l.data.Y < leastSide {
			t.Errorf("the page is %v wide and the data %v high", l.size.X, l.data.Y)
		}
	}
}

func TestSeriesDifferInGreyscale(t *testing.T) {
	seen := map[string]int{}
	for i := range 30 {
		s := Series(i)
		look := fmt.Sprint(s.dashes, s.shape, s.hollow)
		if other, ok := seen[look]; ok {
			t.Errorf("series %d looks like series %d", i, other)
		}
		seen[look] = i
	}
}

const awkward = `</text><script>&"\input{x}$_%#^~ µs 漢😀` + "\x00\n\xff)"

func encodeAwkward(t *testing.T) map[string][]byte {
	t.Helper()
	c := curve(Axis{Unit: table.Number}, Axis{Label: "Time", Unit: table.Seconds}, Point{1, 1e-5, 0, 2e-5}, At(2, 2e-5))
	c.Title = awkward
	formats := []string{"pdf", "png", "svg", "tex"}
	encoded, err := c.Encode(formats)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string][]byte{}
	for i, format := range formats {
		files[format] = encoded[i]
	}
	return files
}

func TestFilesRepeat(t *testing.T) {
	again := encodeAwkward(t)
	for format, data := range encodeAwkward(t) {
		if !bytes.Equal(data, again[format]) {
			t.Errorf("two %s files differ", format)
		}
	}
	if pdf := again["pdf"]; !bytes.Contains(pdf, []byte("/FontFile2")) || !bytes.Contains(pdf, []byte("D:1970")) || len(pdf) > 50_000 {
		t.Errorf("the PDF of %d bytes should embed part of its font and carry no date", len(pdf))
	}
	if image, err := png.Decode(bytes.NewReader(again["png"])); err != nil || image.Bounds().Dx() != 999 {
		t.Errorf("the PNG should be 3.33 inches at 300 dpi: %v", err)
	}
}

func TestTextStaysText(t *testing.T) {
	files := encodeAwkward(t)
	var texts []string
	for svg := xml.NewDecoder(bytes.NewReader(files["svg"])); ; {
		token, err := svg.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok {
			texts = append(texts, string(text))
		}
	}
	if want := `</text><script>&"\input{x}$_%#^~ µs 漢😀  ` + "\ufffd)"; !slices.Contains(texts, want) {
		t.Errorf("the SVG has the texts %q, want %q among them", texts, want)
	}
	want := `\textbackslash{}input\{x\}\$\_\%\#\textasciicircum{}\textasciitilde{} $\mu$s`
	if tex := string(files["tex"]); !strings.Contains(tex, want) || strings.Contains(tex, `\input`) {
		t.Errorf("the TeX lacks %s", want)
	}
}
