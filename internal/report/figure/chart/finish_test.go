package chart

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"

	"simrun/internal/table"
)

var counts = Axis{Unit: table.Number, Swept: true}

func TestASmallChangeLooksSmall(t *testing.T) {
	for _, scale := range []Scale{Auto, Linear, Log} {
		y := checkPage(t, curve(counts, Axis{Unit: table.Seconds, Scale: scale}, At(1, 1), At(2, 0.97))).cells[0].y
		if drop := y.share(1) - y.share(0.97); drop > 0.05 {
			t.Errorf("%v: 3%% takes %.2f of the height", scale, drop)
		}
	}
}

func TestLimitsCutWhatLiesBeyond(t *testing.T) {
	c := curve(counts, Axis{Unit: table.Number, Min: new(2.0), Max: new(4.0)}, Point{1, 0, -9, 9}, At(2, 3), At(3, 1000))
	c.Panels[0].Marks = append(c.Panels[0].Marks, Boxes{Series(1), []Box{{X0: 1, X1: 2, Y1: 1e9}}}, Segments{Faint, []Box{{1, -50, 3, 50}}})
	if y := checkPage(t, c).cells[0].y; y.share(2) != 0 || y.share(4) != 1 {
		t.Errorf("the axis runs from %v to %v", y.low, y.high)
	}
	if !strings.Contains(c.Caption(), "beyond") {
		t.Errorf("the caption is silent on it: %s", c.Caption())
	}
}

func twoPanels(scale Scale) *Chart {
	c := curve(counts, Axis{Unit: table.Seconds, Scale: scale}, At(1, 1), At(2, 2))
	second := c.Panels[0]
	second.Marks = []Mark{Curve{Series(0), Line, []Point{At(1, 20), At(2, 21)}}}
	c.Panels = append(c.Panels, second)
	return c
}

func TestPanelsShareAxes(t *testing.T) {
	for _, test := range []struct {
		sharing Sharing
		scale   Scale
		want    bool
	}{{SharedIfLegible, Auto, true}, {SharedIfLegible, Linear, false}, {Shared, Linear, true}, {Separate, Log, false}} {
		c := twoPanels(test.scale)
		c.Sharing = test.sharing
		if cells := checkPage(t, c).cells; (cells[0].y == cells[1].y) != test.want {
			t.Errorf("%+v does not hold", test)
		}
	}
}

func TestLargerTypeKeepsTheWidth(t *testing.T) {
	c, r := twoPanels(Auto), &recording{}
	c.FontSize, c.Lettered, c.Notes = 15, true, []string{"Bands"}
	l := newLayout(c)
	l.draw(r)
	i := slices.IndexFunc(r.texts, func(w written) bool { return w.text == "(b)" })
	if i < 0 || math.Abs(float64(r.texts[i].Size().X-2*regular.width("(b)"))) > 0.1 || l.page().X != snap(vg.Point{X: TwoColumns}).X {
		t.Errorf("a page of %v has %v", l.page(), r.texts)
	}
	if slices.ContainsFunc(r.texts, func(w written) bool { return w.text == "Bands" }) {
		t.Error("a note is in the picture")
	}
}

func TestMissingCharactersAreBoxedAndListed(t *testing.T) {
	c, r := curve(counts, counts, At(1, 1)), &recording{}
	c.Title = "µ 漢 😀漢"
	newLayout(c).draw(boxed{r})
	if r.texts[0].text != "µ □ □□" || c.Missing() != "漢😀" || lacksGlyph('□') {
		t.Errorf("drew %q, and misses %q", r.texts[0].text, c.Missing())
	}
}
