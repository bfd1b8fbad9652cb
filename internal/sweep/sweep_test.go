package sweep

import (
	"bytes"
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/table"
	"simrun/sim"
)

const noisy = `
sweep = { nnodes = [1, 2, 3, 4], num_sets = 4 }
pattern.algorithm = ["tree", "ring"]
noise.message_jitter = "100ns"
`

func parse(t *testing.T, text string, overrides ...string) *experiment.Scenario {
	t.Helper()
	s, err := catalog.Default().Parse("test.toml", text, overrides)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func simulateAll(t *testing.T, pool Pool, s *experiment.Scenario) []*Result {
	t.Helper()
	results := make([]*Result, len(s.Points))
	err := pool.Each(t.Context(), s.Points, Whole.Of(s.Points), func(r *Result) error {
		results[r.Point] = r
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// beforeStart makes a point call hook before each of its sets.
func beforeStart(p *experiment.Point, hook func()) {
	start := p.Workload.Start
	p.Workload.Start = func(ctx context.Context, seed sim.Seed) (experiment.Instance, error) {
		hook()
		return start(ctx, seed)
	}
}

func TestResultsDependOnNeitherWorkersNorOtherPoints(t *testing.T) {
	s := parse(t, noisy)
	results := simulateAll(t, Pool{Workers: 1}, s)
	want := encode(OutlineOf(s).Assemble(results))
	for _, workers := range []int{2, 8} {
		if got := encode(OutlineOf(s).Assemble(simulateAll(t, Pool{Workers: workers}, s))); !bytes.Equal(got, want) {
			t.Errorf("%d workers give other bytes than one", workers)
		}
	}
	alone := simulateAll(t, Pool{Workers: 1}, parse(t, noisy, "sweep.nnodes=[4]", "pattern.algorithm=ring"))
	if diff := cmp.Diff(results[7].Samples, alone[0].Samples); diff != "" {
		t.Errorf("a point differs when it runs alone:\n%s", diff)
	}
}

func TestOneSetStandsForAllWithoutNoise(t *testing.T) {
	s := parse(t, noisy, "noise.message_jitter=0s", "network.model=[flow,loggops]", "sweep.timing=[loop,single]", "sweep.nnodes=[1,3]")
	var starts atomic.Int64
	for _, p := range s.Points {
		beforeStart(p, func() { starts.Add(1) })
	}
	results := simulateAll(t, Pool{Workers: 2}, s)
	if int(starts.Load()) != len(s.Points) {
		t.Errorf("%d sets were simulated for %d points", starts.Load(), len(s.Points))
	}
	for i, p := range s.Points {
		for set := range p.Sets {
			want, err := p.Sample(t.Context(), set, experiment.Watchers{})
			if diff := cmp.Diff(want, results[i].Samples[set]); err != nil || diff != "" {
				t.Errorf("%s, set %d: %v\n%s", p.Label(), set, err, diff)
			}
		}
	}
}

func TestStatistics(t *testing.T) {
	seconds := table.Seconds.Of
	for _, c := range []struct {
		times []float64
		want  []table.Cell // min, mean, median, max, sd
	}{
		{[]float64{4, 1, 3, 2}, []table.Cell{seconds(1), seconds(2.5), seconds(2.5), seconds(4), seconds(math.Sqrt(5.0 / 3))}},
		{[]float64{9, 1, 2}, []table.Cell{seconds(1), seconds(4), seconds(2), seconds(9), seconds(math.Sqrt(19))}},
		{[]float64{0.1, 0.1, 0.1}, []table.Cell{seconds(0.1), seconds(0.1), seconds(0.1), seconds(0.1), seconds(0)}},
		{[]float64{7}, []table.Cell{seconds(7), seconds(7), seconds(7), seconds(7), {}}},
	} {
		var samples []experiment.Sample
		for _, time := range c.times {
			samples = append(samples, experiment.Sample{Seconds: time, Metrics: []table.Field{field("twice", seconds(2*time))}})
		}
		var row table.Table
		row.Add(summarize(&experiment.Point{}, samples)...)
		if diff := cmp.Diff(c.want, row.Rows[0][:5]); diff != "" {
			t.Errorf("%v:\n%s", c.times, diff)
		}
		if got := row.Cell(0, "twice").Number; got != 2*c.want[1].Number {
			t.Errorf("%v: the metric's mean is %v", c.times, got)
		}
	}
}

func TestAFailedPointCostsOnlyItsRow(t *testing.T) {
	s := parse(t, noisy)
	beforeStart(s.Points[1], func() { panic("boom") })
	s.Points[6].Workload.Derive = func(float64) []table.Field { return []table.Field{field("odd", table.Number.Of(math.NaN()))} }
	results := simulateAll(t, Pool{Workers: 2}, s)
	if run := OutlineOf(s).Assemble(results); len(run.Summary.Rows) != 6 || run.Failed != 2 {
		t.Errorf("%d rows and %d failures, want 6 and 2", len(run.Summary.Rows), run.Failed)
	}
	for _, want := range []string{"2 of 8 points failed", "tree, nodes = 2", "sweep_test.go", "boom", "odd is not a finite number"} {
		if err := Failures(results); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error lacks %q: %v", want, err)
		}
	}
}

func TestLargePointsStartFirst(t *testing.T) {
	s := parse(t, noisy)
	var seconds []float64
	for _, p := range s.Points {
		beforeStart(p, func() { seconds = append(seconds, -p.Cost().Seconds) })
	}
	if simulateAll(t, Pool{Workers: 1}, s); len(seconds) != 32 || !slices.IsSorted(seconds) {
		t.Errorf("sets started in the order %v", seconds)
	}
}

func TestNoMoreRunAtOnceThanMemoryAllows(t *testing.T) {
	s := parse(t, noisy)
	var mutex sync.Mutex
	running, most := 0, 0
	count := func(change int) {
		mutex.Lock()
		defer mutex.Unlock()
		running += change
		most = max(most, running)
	}
	for _, p := range s.Points {
		p.Workload.Bytes = 1e9
		beforeStart(p, func() {
			count(1)
			for range 100 {
				runtime.Gosched()
			}
			count(-1)
		})
	}
	if simulateAll(t, Pool{Workers: 8, Memory: 2.5e9}, s); most > 2 {
		t.Errorf("%d points of 1 GB ran at once in 2.5 GB", most)
	}
}

func TestAPointThatCannotFitIsRefused(t *testing.T) {
	s := parse(t, "sweep.ranks = [8, 1000000]")
	_, err := Fit(s, []int{0, 1}, 10<<20)
	if !input.IsBad(err) || !strings.Contains(err.Error(), "sweep.ranks: ") || !strings.Contains(err.Error(), "ranks = 1000000 needs about") {
		t.Errorf("got %v", err)
	}
	if _, err := Fit(s, []int{0}, 10<<20); err != nil {
		t.Errorf("a shard without that point: %v", err)
	}
}

func TestProgressMovesWithinAPointAndAddsUp(t *testing.T) {
	s := parse(t, "sweep = { ranks = [400], num_sets = 1 }\npattern.algorithm = 'ring'\nnetwork.model = 'loggops'")
	var steps, total float64
	simulateAll(t, Pool{Workers: 1, Progress: func(seconds float64) { steps, total = steps+1, total+seconds }}, s)
	if want := s.Points[0].Cost().Seconds; steps < 5 || math.Abs(total/want-1) > 1e-9 {
		t.Errorf("%v steps add up to %v of %v", steps, total, want)
	}
}

func TestAnInterruptIsNoFailure(t *testing.T) {
	s := parse(t, noisy)
	ctx, cancel := context.WithCancel(t.Context())
	beforeStart(s.Points[7], cancel)
	err := Pool{Workers: 1}.Each(ctx, s.Points, Whole.Of(s.Points), func(r *Result) error { return Failures([]*Result{r}) })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// Dealing to the lightest shard leaves no two further apart than one point.
func TestShardsShareThePointsByCost(t *testing.T) {
	points := parse(t, "sweep.end_nnodes = 40\npattern.algorithm = ['tree', 'ring']").Points
	for _, count := range []int{1, 2, 7, 80, 100} {
		var all []int
		var largest float64
		loads := make([]float64, count)
		for i := range loads {
			for _, place := range (Shard{i + 1, count}).Of(points) {
				seconds := points[place].Cost().Seconds
				all, loads[i], largest = append(all, place), loads[i]+seconds, max(largest, seconds)
			}
		}
		if slices.Sort(all); len(all) != len(points) || len(slices.Compact(all)) != len(points) {
			t.Errorf("%d shards hold the points %v", count, all)
		}
		if spread := slices.Max(loads) - slices.Min(loads); spread > largest {
			t.Errorf("%d shards differ by %v s, and the largest point takes %v s", count, spread, largest)
		}
	}
}
