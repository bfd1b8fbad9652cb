package timeline_test

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/internal/report/figure/chart"
	"simrun/internal/report/timeline"
	"simrun/patterns"
	"simrun/sim"
)

func record(t *testing.T, most timeline.Limit, keys ...string) (*timeline.Timeline, []int, patterns.Result) {
	t.Helper()
	s, err := catalog.Default().Parse("test.toml", "", keys)
	if err != nil {
		t.Fatal(err)
	}
	p := s.Points[0]
	survey := timeline.NewSurvey(p.Ranks)
	_, result, err := p.Single(t.Context(), 0, experiment.Watchers{Observer: survey, Graph: survey.Follow})
	if err != nil {
		t.Fatal(err)
	}
	survey.Steps(result.Critical)
	ranks := survey.Choose(result.Latest, most)
	line := survey.Timeline(p.Topology, result.Critical, ranks, most)
	if _, _, err := p.Single(t.Context(), 0, line.Watchers()); err != nil {
		t.Fatal(err)
	}
	return line, ranks, result
}

type event struct {
	Name, Cat, Ph string
	Pid, Tid      int
	TS, Dur       float64
	Args          struct {
		Name  string
		Bytes float64
	}
}

func events(t *testing.T, line *timeline.Timeline, title string) []event {
	t.Helper()
	var out bytes.Buffer
	if err := line.WritePerfetto(&out, title); err != nil {
		t.Fatal(err)
	}
	var trace struct{ TraceEvents []event }
	if err := json.Unmarshal(out.Bytes(), &trace); err != nil {
		t.Fatal(err)
	}
	return trace.TraceEvents
}

func TestTraceHoldsTheWholeRun(t *testing.T) {
	const title = "\"}]\n\\"
	for _, model := range []string{"flow", "loggops", "hop"} {
		line, _, result := record(t, timeline.PerfettoLimit, "sweep.nnodes=2", "network.model="+model, "noise.message_jitter=1us",
			"pattern.kind=reduction", "pattern.systems=100", "balancer.strategy=descent", "pattern.phases=3", "balancer.period=1")
		all := events(t, line, title)
		if all[0].Args.Name != title {
			t.Errorf("%s: the title became %q", model, all[0].Args.Name)
		}
		threads, free := map[int]string{}, map[int]float64{}
		count, spent, sent := map[string]int64{}, map[string]float64{}, 0.0
		for _, e := range all {
			if e.Name == "thread_name" {
				threads[e.Tid] = e.Args.Name
			}
			if e.Ph != "X" {
				continue
			}
			if math.Round(1000*e.TS) < free[e.Tid] {
				t.Fatalf("%s: %+v overlaps the slice before it", model, e)
			}
			track := threads[e.Tid]
			free[e.Tid] = math.Round(1000*e.TS) + math.Round(1000*e.Dur)
			count[track]++
			if spent[track] += e.Dur; track == "arrivals" {
				sent += e.Args.Bytes
			}
		}
		if count["messages"]+count["migrations"] != result.Messages || count["arrivals"] != result.Messages || sent != result.Bytes {
			t.Errorf("%s: %v with %g bytes, want %d messages with %g", model, count, sent, result.Messages, result.Bytes)
		}
		if count["migrations"] == 0 || count["GPU"] == 0 {
			t.Errorf("%s: %v lacks migrations or kernels", model, count)
		}
		if math.Abs(spent["critical path"]-1e6*result.Time.Seconds()) > 0.001 {
			t.Errorf("%s: the critical path has %g us of %v", model, spent["critical path"], result.Time)
		}
	}
}

func TestALargeRunKeepsTheFirstRanksAndTheLatest(t *testing.T) {
	// Each rank of this ring sends and receives 30 messages.
	ring := []string{"cluster.preset=ideal", "sweep.nnodes=16", "pattern.algorithm=ring", "pattern.size=16kB", "noise.message_jitter=1us"}
	line, ranks, result := record(t, timeline.Limit{Ranks: 100, Events: 200}, ring...)
	if len(ranks) != 3 || ranks[0] != 0 || !slices.Contains(ranks, result.Latest) || line.Cut {
		t.Errorf("chose %v (cut: %v), want 3 ranks with 0 and %d", ranks, line.Cut, result.Latest)
	}
	if line, _, _ := record(t, timeline.Limit{Ranks: 100, Events: 59}, ring...); !line.Cut {
		t.Error("60 events fit in 59")
	}
}

func TestGanttDrawsAMessageFromItsDeparture(t *testing.T) {
	line, _, _ := record(t, timeline.GanttLimit, "cluster.preset=ideal", "sweep.nnodes=2", "pattern.kind=broadcast", "pattern.size=50kB",
		"cluster.nic.overhead=3us", "cluster.nic.latency=2us")
	us := func(n sim.Time) float64 { return (n * sim.Microsecond).Seconds() }
	marks := line.Gantt().Panels[0].Marks
	way := chart.Box{X0: us(3), Y0: 1, X1: us(3 + 1 + 4), Y1: 0}
	if got := marks[1].(chart.Segments).Segments; !slices.Equal(got, []chart.Box{way}) {
		t.Errorf("the message is %v, want %v", got, way)
	}
	if got, want := marks[2].(chart.Segments).Segments, []chart.Box{{Y0: 1, X1: us(3), Y1: 1}, way}; !slices.Equal(got, want) {
		t.Errorf("the critical path is %v, want %v", got, want)
	}
}

// pipeline has five stages of two ranks, of which the middle three run one program.
func pipeline(batches string) []string {
	return []string{
		"cluster.preset=ideal", "sweep.ranks=10", "pattern.kind=sequence", "pattern.repeat=" + batches,
		`pattern.step=[{kind="receive", group={size=2}}, {name="work", time="1ms"}, {name="pass", kind="send", size="50kB", group={size=2}}]`,
	}
}

func TestTraceHasTheNamesOfSteps(t *testing.T) {
	line, ranks, result := record(t, timeline.PerfettoLimit, pipeline("3")...)
	count, critical := map[string]int{}, 0.0
	for _, e := range events(t, line, "") {
		count[e.Cat+" "+e.Name]++
		if e.Cat == "critical" && e.Name == "work" {
			critical += e.Dur
		}
	}
	if len(ranks) != 10 || count["step work"] != 30 || count["step pass"] != 24 || count["step receive"] != 24 || critical != (5+3-1)*1000 {
		t.Errorf("%d ranks have %v, and %g us of %v are critical work", len(ranks), count, critical, result.Time)
	}
}

func TestGanttOfAGraphHasARankOfEachKindAndAllItsTime(t *testing.T) {
	line, ranks, result := record(t, timeline.GanttLimit, append(pipeline("5000"), "noise.slow_gpus=[5]", "noise.slowdown=2")...)
	if len(ranks) != 3 || ranks[1] != 5 || line.Cut {
		t.Fatalf("chose %v (cut: %v), want one of each kind, with the slow rank 5", ranks, line.Cut)
	}
	c := line.Gantt()
	var names []string
	for _, e := range c.Legend {
		names = append(names, e.Name)
	}
	if want := []string{"work", "pass", "receive", "message", "critical path"}; !slices.Equal(names, want) || c.Panels[0].Y.Names[1] != "5 (×6)" {
		t.Errorf("the legend is %q and the rows %q, want %q", names, c.Panels[0].Y.Names, want)
	}
	boxes, end := c.Panels[0].Marks[1].(chart.Boxes).Boxes, 0.0 // after the messages
	for _, b := range boxes {
		end = max(end, b.X1)
	}
	if len(boxes) > 3*timeline.GanttLimit.Columns || end != result.Time.Seconds() {
		t.Errorf("%d boxes reach %g s of %v", len(boxes), end, result.Time)
	}
}
