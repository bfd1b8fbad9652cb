package figure

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

func TestWhatIsComparedSharesAPanel(t *testing.T) {
	const trees = "ring; deep tree; binary tree"
	sizes := []float64{1, 4, 16, 64, 256, 1024}
	if got, want := outline(mustCompose(t, Spec{}, nil, sweep(sizes, []float64{4, 8, 64}))), "Message size | "+trees+" | 4 nodes; 8 nodes; 64 nodes"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	got := outline(mustCompose(t, Spec{X: "nodes"}, nil, balancing(twoCounts)))
	if want := "Nodes | no balancing; greedy; refine; descent | period 1; period 2; period 4; period 8"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// balancing has made-up times of 10 s with no balancing. The k-th balancer is best, at 5 s, with a period of 2^k.
func balancing(nodeCounts []float64) *table.Run {
	run := &table.Run{Summary: &table.Table{Axes: 2}, Details: map[string]*table.Table{Phases: {Axes: 2}, Loads: {Axes: 2}}}
	add := func(strategy string, every table.Cell, seconds float64) {
		for _, n := range nodeCounts {
			point := slices.Clip(fields("balancer.strategy balancer.period nodes ranks", table.Label(strategy), every, table.Number.Of(n), table.Number.Of(8*n)))
			run.Summary.Add(append(point, fields("mean_s", table.Seconds.Of(seconds))...)...)
			for i := range 40 {
				run.Details[Phases].Add(append(point, fields("phase time_s", table.Count(i), table.Seconds.Of(seconds/40))...)...)
				run.Details[Loads].Add(append(point, fields("gpu before_s after_s", table.Count(i), table.Seconds.Of(float64(i)), table.Seconds.Of(seconds))...)...)
			}
		}
	}
	add("none", table.Cell{}, 10)
	for k, strategy := range []string{"greedy", "refine", "descent"} {
		for p := range 4 {
			add(strategy, table.Count(1<<p), 5+float64(max(p-k, k-p)))
		}
	}
	return run
}

func TestNoBalancingIsNamedAndInItsPlace(t *testing.T) {
	const all = "no balancing; greedy; refine; descent"
	run := balancing(oneCount)
	for want, spec := range map[string]Spec{
		"Phases between balancing steps | " + all + " | ":                                 {},
		"Phases between balancing steps; 1; 2; 4; 8 | " + all + " | ":                     {Kind: Bars},
		"Strategy; " + all + " | no balancing; period 1; period 2; period 4; period 8 | ": {X: "strategy"},
		"Strategy; " + all + " |  | period 1; period 2; period 4; period 8":               {Panels: []string{"period"}},
	} {
		if got := outline(mustCompose(t, spec, nil, run)); got != want {
			t.Errorf("%+v:\n got %s\nwant %s", spec, got, want)
		}
	}
	checkClose(t, points(mustCompose(t, Spec{Baseline: "none"}, nil, run), 0, 1),
		[]chart.Point{chart.At(1, 10.0/5), chart.At(2, 10.0/6), chart.At(4, 10.0/7), chart.At(8, 10.0/8)})
}

func TestDetailsShowTheBestPeriod(t *testing.T) {
	const best = "no balancing; greedy, period 1; refine, period 2; descent, period 4 | "
	for kind, want := range map[string]string{Phases: "Phase | " + best, Loads: "GPUs, most loaded first | before (first phase); " + best} {
		if got := outline(mustCompose(t, Spec{Kind: kind}, nil, balancing(oneCount))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWhereChoosesPoints(t *testing.T) {
	run := sweep(threeSizes, twoCounts)
	for want, where := range map[string][]string{
		"Nodes | ring; tree | ":                         {"size = 1MiB", "tree_type != deep"},
		"Message size | deep tree; binary tree | ":      {"nodes > 4", "algorithm == Tree"},
		"Nodes | 1 KiB; 1 GiB | ":                       {"algorithm=ring", "pattern.size = 1024, 1 GiB"},
		"Algorithm; ring; deep tree; binary tree |  | ": {"size < 1MiB", "ranks <= 32"},
	} {
		if got := outline(mustCompose(t, Spec{Where: where}, nil, run)); got != want {
			t.Errorf("%q: got %s, want %s", where, got, want)
		}
	}
	if caption := mustCompose(t, Spec{Where: []string{"size = 1MiB", "tree_type = deep"}}, nil, run).Caption(); !strings.Contains(caption, "For deep tree, 1 MiB.") {
		t.Errorf("the caption does not say what was chosen: %s", caption)
	}
	for _, wrong := range []string{"size", "size = 3", "size > 1us", "nodes > 64", "algorithm > 1", "colour = red"} {
		if refused, ok := errors.AsType[*SpecError](Check(Spec{Where: []string{wrong}}, run)); !ok || refused.Key != "where" {
			t.Errorf("%q gave %v", wrong, refused)
		}
	}
}

func TestLimitsMustSuitTheirAxis(t *testing.T) {
	for key, spec := range map[string]Spec{
		"y_max": {YMax: table.Number.Of(5)},
		"x_max": {XMin: table.Count(8), XMax: table.Count(8)},
		"y_min": {YMin: table.Count(0), YScale: chart.Log},
		"x_min": {X: "algorithm", XMin: table.Count(1)},
	} {
		if wrong, ok := errors.AsType[*SpecError](Check(spec, sweep(oneSize, twoCounts))); !ok || wrong.Key != key {
			t.Errorf("%+v: got %v, want a mistake in %s", spec, wrong, key)
		}
	}
}
