package figure

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
	"simrun/sim"
)

// The made-up times are 1 us for each node on a ring, 3 us for each level of a
// deep tree and twice that for a binary one, and 1 us for each KiB.
func madeUp(algorithm, tree string, size, nodes float64) float64 {
	steps := nodes
	if algorithm == "tree" {
		steps = map[string]float64{"deep": 3, "binary": 6}[tree] * math.Log2(nodes)
	}
	return (steps + size/1024) * 1e-6
}

func sweep(sizes, nodeCounts []float64) *table.Run {
	run := &table.Run{Name: "sweep", Summary: &table.Table{Axes: 3}, Samples: &table.Table{Axes: 3}}
	for _, variant := range [][2]string{{"ring", ""}, {"tree", "deep"}, {"tree", "binary"}} {
		for _, size := range sizes {
			for _, n := range nodeCounts {
				tree, time := table.Cell{}, madeUp(variant[0], variant[1], size, n)
				if variant[1] != "" {
					tree = table.Label(variant[1])
				}
				point := slices.Clip(fields("pattern.algorithm pattern.tree_type pattern.size nodes ranks",
					table.Label(variant[0]), tree, table.Bytes.Of(size), table.Number.Of(n), table.Number.Of(8*n)))
				run.Summary.Add(append(point, fields("samples min_s mean_s max_s busbw_GBps", table.Count(5),
					table.Seconds.Of(time/2), table.Seconds.Of(time), table.Seconds.Of(2*time), table.Number.Of(size/max(time, 1e-12)/1e9))...)...)
				for _, factor := range []float64{2, 0.5, 1, 0.6, 0.9} {
					run.Samples.Add(append(point, fields("time_s", table.Seconds.Of(factor*time))...)...)
				}
			}
		}
	}
	return run
}

func fields(names string, cells ...table.Cell) (all []table.Field) {
	for i, name := range strings.Fields(names) {
		all = append(all, table.Field{Name: name, Cell: cells[i]})
	}
	return all
}

func mustCompose(t *testing.T, spec Spec, measured *table.Table, runs ...*table.Run) *chart.Chart {
	t.Helper()
	c, err := compose(spec, join(runs), measured)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.Encode([]string{"svg"}); err != nil {
		t.Fatal(err)
	}
	return c
}

// outline says what a chart has along x, in its legend and over its panels.
func outline(c *chart.Chart) string {
	var legend, panels []string
	for _, e := range c.Legend {
		legend = append(legend, e.Name)
	}
	for _, p := range c.Panels {
		panels = append(panels, p.Title)
	}
	x := c.Panels[0].X
	return strings.Join(append([]string{x.Label}, x.Names...), "; ") + " | " + strings.Join(legend, "; ") + " | " + strings.Join(panels, "; ")
}

func checkClose[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		t.Error(diff)
	}
}

var (
	oneSize, threeSizes = []float64{1024}, []float64{1024, 1 << 20, 1 << 30}
	oneCount, twoCounts = []float64{4}, []float64{4, 64}
)

func TestAxesAreDealtOut(t *testing.T) {
	const trees = "ring; deep tree; binary tree"
	for _, test := range []struct {
		spec         Spec
		sizes, nodes []float64
		want         string
	}{
		{Spec{}, oneSize, twoCounts, "Nodes | " + trees + " | "},
		{Spec{}, threeSizes, oneCount, "Message size | " + trees + " | "},
		{Spec{}, oneSize, oneCount, "Algorithm; " + trees + " |  | "},
		{Spec{}, threeSizes, twoCounts, "Nodes | " + trees + " | 1 KiB; 1 MiB; 1 GiB"},
		{Spec{Panels: []string{"nodes"}}, threeSizes, twoCounts, "Message size | " + trees + " | 4 nodes; 64 nodes"},
		{Spec{X: "algorithm"}, oneSize, twoCounts, "Algorithm; " + trees + " | 4 nodes; 64 nodes | "},
		{Spec{X: "ranks", SeriesLabels: []string{"a", "b", "c"}}, oneSize, twoCounts, "Ranks | a; b; c | "},
		{Spec{Kind: CDF}, oneSize, oneCount, "Time | " + trees + " | "},
	} {
		if got := outline(mustCompose(t, test.spec, nil, sweep(test.sizes, test.nodes))); got != test.want {
			t.Errorf("%+v:\n got %s\nwant %s", test.spec, got, test.want)
		}
	}
}

func points(c *chart.Chart, panel, mark int) []chart.Point {
	return c.Panels[panel].Marks[mark].(chart.Curve).Points
}

func TestValuesAndTheirRanges(t *testing.T) {
	run := sweep(oneSize, twoCounts)
	at := func(x, y float64) chart.Point { return chart.Point{X: x, Y: y, Low: y / 2, High: 2 * y} }
	checkClose(t, points(mustCompose(t, Spec{}, nil, run), 0, 1), []chart.Point{at(4, 7e-6), at(64, 19e-6)})
	checkClose(t, points(mustCompose(t, Spec{Y: "busbw"}, nil, run), 0, 0), []chart.Point{at(4, 1.024/5), at(64, 1.024/65)})
	checkClose(t, points(mustCompose(t, Spec{Baseline: "ring"}, nil, run), 0, 1), []chart.Point{at(4, 5.0/7), at(64, 65.0/19)})
	checkClose(t, points(mustCompose(t, Spec{Baseline: "binary"}, nil, run), 0, 0), []chart.Point{at(4, 13.0/5), at(64, 37.0/65)})
}

func TestABaselineIsMatchedInTheOtherAxes(t *testing.T) {
	c := mustCompose(t, Spec{Baseline: "ring"}, nil, sweep([]float64{0, 2048}, twoCounts))
	// The fourth series is the deep tree at 2 KiB.
	checkClose(t, points(c, 0, 3)[1].Y, (64.0+2)/(18+2))
}

func TestACrowdOfSeriesGetsAShortLegend(t *testing.T) {
	var sizes []float64
	for size := range 100 {
		sizes = append(sizes, float64(size))
	}
	for _, kind := range []string{Lines, Bars, Distribution, CDF, Scaling} {
		if c := mustCompose(t, Spec{Kind: kind, X: "nodes"}, nil, sweep(sizes, twoCounts)); len(c.Legend) > 7 || !strings.Contains(c.Caption(), "300 series") {
			t.Errorf("%s: the legend has %d entries and the note is %q", kind, len(c.Legend), c.Caption())
		}
	}
}

func TestWinners(t *testing.T) {
	c := mustCompose(t, Spec{Kind: Winner}, nil, sweep([]float64{0, 1024}, twoCounts))
	if got, want := outline(c), "Message size; 0 B; 1 KiB | ring; deep tree; binary tree (never) | "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for series, bottom := range []float64{-0.5, 0.5} { // the ring at 4 nodes, the tree at 64
		checkClose(t, c.Panels[0].Marks[series].(chart.Boxes).Boxes,
			[]chart.Box{{X0: -0.5, Y0: bottom, X1: 0.5, Y1: bottom + 1}, {X0: 0.5, Y0: bottom, X1: 1.5, Y1: bottom + 1}})
	}
	if c := mustCompose(t, Spec{Kind: Winner}, nil, sweep(threeSizes, []float64{1, 2})); c.Legend[len(c.Legend)-1].Name != "tie" {
		t.Error("the trees tie on one node")
	}
}

func TestQuartiles(t *testing.T) {
	box := mustCompose(t, Spec{Kind: Distribution}, nil, sweep(oneSize, oneCount)).Panels[0].Marks[0].(chart.Boxes).Boxes[0]
	checkClose(t, []float64{box.Y0, box.Y1}, []float64{0.6 * 5e-6, 5e-6})
}

func TestScaling(t *testing.T) {
	run := &table.Run{Summary: &table.Table{}}
	for _, n := range []float64{2, 8} {
		run.Summary.Add(fields("nodes ranks mean_s compute_s communication_s waiting_s", table.Count(1), table.Number.Of(n),
			table.Seconds.Of(8/n+4), table.Seconds.Of(8/n), table.Seconds.Of(3), table.Seconds.Of(1))...)
	}
	c := mustCompose(t, Spec{Kind: Scaling}, nil, run)
	checkClose(t, points(c, 0, 0), []chart.Point{chart.At(2, 8), chart.At(8, 2)})
	communication := c.Panels[1].Marks[1].(chart.Boxes).Boxes[1]
	checkClose(t, []float64{communication.Y0, communication.Y1}, []float64{0.2, 0.8})
}

func TestObjectsGiveTwoMoreFigures(t *testing.T) {
	run, phases, loads := sweep(oneSize, oneCount), &table.Table{}, &table.Table{}
	for i, moved := range []int{0, 3, 0} {
		phases.Add(fields("phase time_s balance_s migrations", table.Count(i), table.Seconds.Of(2), table.Seconds.Of(0), table.Count(moved))...)
		loads.Add(fields("gpu before_s after_s", table.Count(i), table.Seconds.Of(float64(i)), table.Seconds.Of(1))...)
	}
	run.Details = map[string]*table.Table{Phases: phases, Loads: loads}
	checkClose(t, points(mustCompose(t, Spec{Kind: Phases}, nil, run), 0, 1), []chart.Point{chart.At(1, 2)})
	checkClose(t, mustCompose(t, Spec{Kind: Loads}, nil, run).Panels[0].Marks[0].(chart.Boxes).Boxes[2].Y1, 2)

	files, err := Render(Spec{Formats: []string{"svg", "svg"}}, run)
	var names []string
	for _, f := range files {
		names = append(names, f.Name)
	}
	if !slices.Equal(names, []string{"figure.svg", "figure.caption.txt", "phases.svg", "phases.caption.txt", "loads.svg", "loads.caption.txt"}) {
		t.Errorf("got %v, %v", names, err)
	}
}

func TestRunsAndMeasurementsAreLaidOver(t *testing.T) {
	a, b := sweep(oneSize, twoCounts), sweep(oneSize, twoCounts)
	b.Name, b.Summary.Rows = "other", b.Summary.Rows[:2]
	if got, want := outline(mustCompose(t, Spec{}, nil, a, b)), "Nodes | sweep, ring; sweep, deep tree; sweep, binary tree; other, ring | "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	measured := &table.Table{}
	measured.Add(fields("pattern.size nodes mean_s", table.Bytes.Of(512), table.Count(64), table.Seconds.Of(1))...)
	c := mustCompose(t, Spec{X: "size"}, measured, sweep(threeSizes, append(twoCounts, 128)))
	if len(c.Panels[0].Marks) != 3 {
		t.Error("the measurement on 64 nodes is in the panel for 4")
	}
	checkClose(t, points(c, 1, 3), []chart.Point{chart.At(512, 1)})
	if _, err := compose(Spec{}, a, measured); err == nil {
		t.Error("a measurement of another size was drawn")
	}
}

func TestManyPointsAreNarrowedByWholeAxes(t *testing.T) {
	d, note := data{Table: sweep(threeSizes, twoCounts).Samples}.largest(8)
	if want := "Shown are 3 of the run's 18 points: 64 nodes, 1 GiB"; note != want || d.count("pattern.algorithm", "pattern.tree_type") != 3 {
		t.Errorf("kept %q, want %q with every algorithm", note, want)
	}
}

func TestEveryKindDrawsOrRefusesAnyRun(t *testing.T) {
	random := sim.Seed(1).Stream(0)
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	axis := func() string { return pick("", "", "", "nodes", "ranks", "size", "algorithm", "tree_type", "mean_s") }
	kinds, drawn := []string{Lines, Bars, Winner, Distribution, CDF, Scaling, Phases, Loads}, map[string]int{}
	for range 600 {
		run := sweep([]float64{0, 8, 1 << 30}[:1+random.IntN(3)], []float64{1, 2, 64}[:1+random.IntN(3)])
		kept := 1 + random.IntN(len(run.Summary.Rows)) // as if the others had failed
		run.Summary.Rows, run.Samples.Rows = run.Summary.Rows[:kept], run.Samples.Rows[:5*kept]
		run.Details = map[string]*table.Table{Phases: run.Samples, Loads: run.Samples}
		spec := Spec{
			Kind: pick(kinds...), X: axis(), Y: pick("", "", "busbw", Speedup), Formats: []string{"svg"},
			XScale: chart.Scale(random.IntN(3)), YScale: chart.Scale(random.IntN(3)), Sharing: chart.Sharing(random.IntN(3)),
		}
		if random.IntN(3) == 0 {
			spec.YMin, _ = table.Parse(pick("", "0", "1ps", "5us", "1h"))
			spec.YMax, _ = table.Parse(pick("", "0", "1ps", "9us", "2h"))
			spec.XMax, _ = table.Parse(pick("", "", "1", "1000"))
			spec.Where = []string{pick("nodes >= 1", "algorithm = ring", "size != 0", "tree_type = deep")}
		}
		if name := axis(); name != "" {
			spec.Panels = []string{name}
		}
		files, err := Render(spec, run)
		if _, refused := errors.AsType[*SpecError](err); refused {
			continue
		}
		if drawn[spec.Kind]++; err != nil || bytes.Contains(files[0].Data, []byte("NaN")) {
			t.Fatalf("%+v on %d points gave a NaN or %v", spec, kept, err)
		}
	}
	if len(drawn) != len(kinds) {
		t.Errorf("only these were ever drawn: %v", drawn)
	}
}

func TestWrongSpecsNameTheirKey(t *testing.T) {
	for key, spec := range map[string]Spec{
		"x": {X: "sizes"}, "y": {Y: "pattern.algorithm"}, "series": {X: "nodes", Series: []string{"nodes"}},
		"panels": {Panels: []string{"mean_s"}}, "baseline": {Baseline: "tree"}, "kind": {Kind: Phases}, "series_labels": {SeriesLabels: []string{"one"}},
	} {
		if wrong, ok := errors.AsType[*SpecError](Check(spec, sweep(oneSize, twoCounts))); !ok || wrong.Key != key {
			t.Errorf("%+v: got %v, want a mistake in %s", spec, wrong, key)
		}
	}
}

func BenchmarkRender(b *testing.B) {
	var many []float64
	for n := range 3334 {
		many = append(many, float64(n+1))
	}
	for name, run := range map[string]*table.Run{"small": sweep(oneSize, []float64{1, 2, 4, 8, 16, 32, 64}), "10000": sweep(oneSize, many)} {
		for _, format := range Formats {
			b.Run(name+"/"+format, func(b *testing.B) {
				for b.Loop() {
					if _, err := Render(Spec{Formats: []string{format}}, run); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
