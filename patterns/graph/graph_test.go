package graph_test

import (
	"slices"
	"strings"
	"testing"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/graph"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network/flow"
)

func program(t testing.TB, b *graph.Builder) *graph.Program {
	p, err := b.Program()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func run(t *testing.T, r graph.Run) patterns.Result {
	return patterntest.Run(t, patterntest.Config(t, topology.Ideal(), len(r.Graph), flow.Spec{}), func() patterns.Machine {
		fresh := r
		return &fresh
	})
}

func compute(d sim.Time, lane uint8) graph.Node {
	return graph.Node{Op: graph.Compute, Amount: int64(d), Lane: lane}
}

func TestRanksShareAProgramWhoseRepeatsAreNotUnrolled(t *testing.T) {
	const ranks, outer, inner = 100_000, 2, 3
	var b graph.Builder
	b.Repeat(outer, 0, func() {
		end := b.Repeat(inner, 0, func() { b.Add(compute(sim.Millisecond, 0)) })
		b.Add(compute(5*sim.Millisecond, 0), end)
	})
	p := program(t, &b)
	result, err := patterns.Run(t.Context(), patterntest.Config(t, topology.Ideal(), ranks, flow.Spec{}), &graph.Run{Graph: slices.Repeat(graph.Graph{p}, ranks)})
	if want := outer * (inner + 5) * sim.Millisecond; err != nil || result.Time != want || p.Len() != 6 {
		t.Errorf("%d nodes took %v (%v), want 6 and %v", p.Len(), result.Time, err, want)
	}
}

// With s stages and m micro-batches, a pipeline takes s + m - 1 slots.
func TestAPipelineFillsAndDrains(t *testing.T) {
	const stages, batches, slot = 5, 7, 3 * sim.Millisecond
	var b graph.Builder
	g := make(graph.Graph, stages)
	for stage := range g {
		b.Repeat(batches, 0, func() {
			s := graph.Stream{Builder: &b}
			if stage > 0 {
				s.Add(graph.Node{Op: graph.Recv, Peer: -1, Mode: graph.Relative})
			}
			s.Add(compute(slot, 0))
			if stage < stages-1 {
				s.Add(graph.Node{Op: graph.Send, Peer: 1, Mode: graph.Relative})
			}
		})
		g[stage] = program(t, &b)
	}
	if result := run(t, graph.Run{Graph: g}); result.Time != (stages+batches-1)*slot || result.Messages != (stages-1)*batches {
		t.Errorf("took %v and %d messages", result.Time, result.Messages)
	}
}

// A ring of two sends its 100 MB in 2 ms, of which 0.5 ms lie behind a kernel.
func TestAProfileTellsHiddenTimeFromExposed(t *testing.T) {
	var b graph.Builder
	b.Add(graph.Node{Op: graph.Call, Name: 1})
	b.Add(graph.Node{Op: graph.Kernel, Amount: int64(500 * sim.Microsecond), Name: 2})
	ring, profile := collective.Find(collective.Allreduce, "ring").New(collective.Options{Size: 100 * sim.MB}), graph.NewProfile(4, 2)
	result, err := patterns.Run(t.Context(), patterntest.Config(t, topology.Ideal(), 4, flow.Spec{}), &graph.Run{
		Graph: slices.Repeat(graph.Graph{program(t, &b)}, 4), Watcher: profile,
		Resolve: func(c *patterns.Context, _ *graph.Node) (patterns.Machine, patterns.Group) {
			return ring, patterns.Range(c.Rank()%2, 2, 2)
		},
	})
	if got := profile.Of(1); err != nil || result.Time != 2*sim.Millisecond || got != (graph.StepTime{Total: 4 * 2e9, Exposed: 4 * 1.5e9}) {
		t.Errorf("took %v (%v), and the call %+v", result.Time, err, got)
	}
}

// Each node has a lane to itself, so the time is that of the longest path.
func TestARandomGraphTakesItsLongestPath(t *testing.T) {
	for seed := range 50 {
		var b graph.Builder
		dice, ends := sim.NewSeed(1, seed).Stream(0), []sim.Time{0}
		for lane := range uint8(40) {
			first, second, d := dice.IntN(len(ends)), dice.IntN(len(ends)), sim.Time(dice.IntN(1000))
			b.Add(compute(d, lane), graph.ID(first), graph.ID(second))
			ends = append(ends, max(ends[first], ends[second])+d)
		}
		if got := run(t, graph.Run{Graph: graph.Graph{program(t, &b)}}).Time; got != slices.Max(ends) {
			t.Errorf("seed %d took %v, want %v", seed, got, slices.Max(ends))
		}
	}
}

func TestACycleIsRefused(t *testing.T) {
	var b graph.Builder
	first := b.Add(compute(1, 0))
	b.Depend(first, b.Add(compute(2, 0), first), false)
	if _, err := b.Program(); err == nil {
		t.Error("got no error")
	}
}

// BenchmarkMillionNodes builds and runs two streams that wait for each other, as in a trace.
func BenchmarkMillionNodes(b *testing.B) {
	for b.Loop() {
		var builder graph.Builder
		host, device := graph.Stream{Builder: &builder}, graph.Stream{Builder: &builder}
		for range 500_000 {
			device.Add(compute(3*sim.Microsecond, 1), host.Add(compute(2*sim.Microsecond, 0)))
		}
		result, err := patterns.Run(b.Context(), patterntest.Config(b, topology.Ideal(), 1, flow.Spec{}), &graph.Run{Graph: graph.Graph{program(b, &builder)}})
		if err != nil || result.Time != 1_500_002*sim.Microsecond {
			b.Fatal(result.Time, err)
		}
	}
}

// A producer of 1 ms a round runs ahead of its consumer of 3 ms, and holds up one of 0.5 ms.
func TestAnAwaitFollowsAnotherRepeatRoundByRound(t *testing.T) {
	const rounds = 10
	for consumes, want := range map[sim.Time]sim.Time{3 * sim.Millisecond: 31 * sim.Millisecond, 500 * sim.Microsecond: 10_500 * sim.Microsecond} {
		var b graph.Builder
		var produced, await graph.ID
		b.Repeat(rounds, 0, func() { produced = b.Add(compute(sim.Millisecond, 1)) })
		b.Repeat(rounds, 0, func() {
			await = b.Add(graph.Node{Op: graph.Await})
			b.Add(graph.Node{Op: graph.Pause, Amount: int64(consumes)}, await)
		})
		b.Signal(await, produced)
		if got := run(t, graph.Run{Graph: graph.Graph{program(t, &b)}}).Time; got != want {
			t.Errorf("took %v, want %v", got, want)
		}
	}
}

// onUpperPair runs a graph on ranks 2 and 3.
type onUpperPair struct{ run graph.Run }

func (m *onUpperPair) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Begin && c.Rank() >= 2 {
		c.Call(&m.run, patterns.Range(2, 1, 2))
	}
}

func TestAStallOnSomeRanksNamesTheirNode(t *testing.T) {
	var b graph.Builder
	idle := program(t, &b)
	b.Add(graph.Node{Op: graph.Recv, Line: 7})
	m := &onUpperPair{graph.Run{Graph: graph.Graph{idle, program(t, &b)}}}
	_, err := patterns.Run(t.Context(), patterntest.Config(t, topology.Ideal(), 4, flow.Spec{}), m)
	if want := `rank 3 awaits a message for "recv 0b from 0 tag 0" on line 7`; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}
