package phases_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/patterntest"
	"simrun/patterns/phases"
	"simrun/patterns/phases/loads"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
	"simrun/topology/network/hop"
	"simrun/topology/network/loggops"
)

const ms = sim.Millisecond

// A trial is a run on the ideal machine, whose links carry 1 GB in 20 ms.
type trial struct {
	phases.Config
	gpus, each int
	objects    []lb.Object
	generator  *loads.Generator
	noise      network.Noise
	model      network.Spec
	// unavailable counts the last PEs that are.
	unavailable int
}

type outcome struct {
	patterns.Result
	phases.Record
	steps      []int // the phases that a balancing step followed
	migrations int
	bytes      int64
}

func (tr trial) run(t *testing.T) outcome {
	t.Helper()
	if tr.model == nil {
		tr.model = flow.Spec{}
	}
	config := patterntest.Config(t, topology.Ideal(), tr.gpus, tr.model)
	config.Noise = tr.noise
	var run *phases.Run
	o := outcome{Result: patterntest.Run(t, config, func() patterns.Machine {
		c := tr.Config
		c.Topology, c.Problem = config.Topology, lb.Machine(tr.gpus, max(tr.each, 1))
		for i := range tr.unavailable {
			c.Problem.PEs[len(c.Problem.PEs)-1-i].Unavailable = true
		}
		if c.Problem.Objects = slices.Clone(tr.objects); tr.generator != nil {
			c.Loads = tr.generator.Start(1, len(tr.objects))
		}
		var err error
		if run, err = phases.New(c); err != nil {
			t.Fatal(err)
		}
		return run
	})}
	o.Record = run.Record()
	var sum sim.Time
	for i, p := range o.Phases {
		if sum, o.migrations, o.bytes = sum+p.Time+p.Balance, o.migrations+p.Migrations, o.bytes+p.Bytes; p.Balanced {
			o.steps = append(o.steps, i)
		}
		if p.Time < 0 || p.Balance < 0 || math.IsNaN(p.Imbalance) {
			t.Fatalf("phase %d is %+v", i, p)
		}
	}
	if sum != o.Time {
		t.Fatalf("the phases add up to %v, but the run took %v", sum, o.Time)
	}
	return o
}

// takes allows for the few bytes of the allreduces and of the balancer's messages.
func (o outcome) takes(t *testing.T, want sim.Time) {
	t.Helper()
	if o.Time < want || o.Time > want+sim.Microsecond {
		t.Errorf("took %v, want %v", o.Time, want)
	}
}

func piled(n int, o lb.Object) []lb.Object { return slices.Repeat([]lb.Object{o}, n) }

func spread(n, pes int, o lb.Object) []lb.Object {
	return phases.Block.PlaceOn(pes, 1, piled(n, o)).Objects
}

func config(count int, b phases.Balancer) phases.Config {
	return phases.Config{Phases: count, Balancer: b}
}

// Each GPU sends an object to every other, and waits for one to arrive in each round.
func TestAGreatMigrationGoesInRounds(t *testing.T) {
	const gpus = 258
	transpose := lb.Define("transpose", false, func(_ context.Context, p *lb.Problem, _ lb.Options) ([]int32, error) {
		assignment := p.Assignment()
		for i := range assignment {
			assignment[i] = int32(i % gpus)
		}
		return assignment, nil
	})
	for _, overlap := range []bool{false, true} {
		o := trial{
			Config: config(2, phases.Balancer{Strategy: transpose, Period: 1, Overlap: overlap}),
			gpus:   gpus, objects: spread(gpus*gpus, gpus, lb.Object{}), model: loggops.Params{Latency: new(ms)},
		}.run(t)
		const trees = 4 * 2 * 9 * ms // two allreduces, the decision and a barrier go up and down at most nine levels
		if rounds := (gpus - 1) * ms; o.migrations != gpus*(gpus-1) || o.Time < rounds || o.Time > rounds+trees {
			t.Errorf("%d moves took %v, want %v and the trees", o.migrations, o.Time, rounds)
		}
	}
}

// Four objects of 10 ms start on the first of two GPUs, for ten phases.
func TestByHand(t *testing.T) {
	for name, c := range map[string]struct {
		phases.Balancer
		size       sim.Bytes
		want       sim.Time
		migrations int
	}{
		"none":              {phases.Balancer{Strategy: lb.None}, 0, 10 * 40 * ms, 0},
		"no size":           {phases.Balancer{Period: 1}, 0, (40 + 9*20) * ms, 2},
		"1 GB":              {phases.Balancer{Period: 1}, sim.GB, (40 + 40 + 9*20) * ms, 2},
		"just repays":       {phases.Balancer{Period: 1}, 4 * sim.GB, (40 + 160 + 9*20) * ms, 2},
		"just fails to":     {phases.Balancer{Period: 1}, 5 * sim.GB, 400 * ms, 0},
		"100 GB":            {phases.Balancer{Period: 1}, 100 * sim.GB, 400 * ms, 0},
		"refine regardless": {phases.Balancer{Strategy: lb.Refine, Period: 1}, 100 * sim.GB, (40 + 4000 + 9*20) * ms, 2},
		"every fifth":       {phases.Balancer{Period: 5}, 0, (5*40 + 5*20) * ms, 2},
		"one at a time":     {phases.Balancer{Period: 1, MaxMigrations: lb.Count(1)}, 0, (40 + 30 + 8*20) * ms, 2},
		"deciding":          {phases.Balancer{Period: 5, Time: 3 * ms, TimePerObject: ms}, 0, (300 + 3 + 4) * ms, 2},
		// The second GPU gets its objects after 10 ms and then works for 20.
		"overlapped":        {phases.Balancer{Period: 1, Overlap: true}, sim.GB / 4, (40 + 30 + 8*20) * ms, 2},
		"automatic descent": {phases.Balancer{}, sim.GB, (40 + 40 + 9*20) * ms, 2},
		"warming up":        {phases.Balancer{WarmUp: 3}, sim.GB, (4*40 + 40 + 6*20) * ms, 2},
		// 20 ms are lost in each phase, and the step costs 40.
		"automatic":           {phases.Balancer{Strategy: lb.Refine}, sim.GB, (2*40 + 40 + 8*20) * ms, 2},
		"automatic, too dear": {phases.Balancer{Strategy: lb.Greedy}, 100 * sim.GB, 400 * ms, 0},
	} {
		t.Run(name, func(t *testing.T) {
			o := trial{Config: config(10, c.Balancer), gpus: 2, objects: piled(4, lb.Object{GPULoad: 0.01, Size: int64(c.size)})}.run(t)
			o.takes(t, c.want)
			if o.migrations != c.migrations || o.bytes != int64(c.migrations)*int64(c.size) {
				t.Errorf("moved %d objects and %d bytes, want %d objects", o.migrations, o.bytes, c.migrations)
			}
			if o.Phases[0].Imbalance != 1 || !slices.Equal(o.Before, []float64{0.04, 0}) {
				t.Errorf("began with imbalance %v and loads %v", o.Phases[0].Imbalance, o.Before)
			}
		})
	}
}

func TestOverlapHidesMovesBehindWork(t *testing.T) {
	objects := append(piled(6, lb.Object{GPULoad: 0.01, Size: int64(sim.GB / 4)}), lb.Object{GPULoad: 0.02, PE: 1, Pinned: true})
	for overlap, want := range map[bool]sim.Time{false: (60 + 10 + 40) * ms, true: (60 + 40) * ms} {
		trial{Config: config(2, phases.Balancer{Period: 1, Overlap: overlap}), gpus: 2, objects: objects}.run(t).takes(t, want)
	}
}

func TestSidesOverlapAndMovesInsideAGPUSendNothing(t *testing.T) {
	objects := piled(4, lb.Object{GPULoad: 0.006, CPULoad: 0.01, Size: int64(100 * sim.GB)})
	o := trial{Config: config(3, phases.Balancer{Period: 1}), gpus: 1, each: 2, objects: objects}.run(t)
	if o.takes(t, (40+24+24)*ms); o.migrations != 2 || o.bytes != 0 || o.Messages != 0 {
		t.Errorf("%d migrations, %d bytes, %d messages; want 2, 0, 0", o.migrations, o.bytes, o.Messages)
	}
}

func TestMigrationsShareLinks(t *testing.T) {
	// Three objects leave one GPU for three others, through its one link.
	objects := piled(4, lb.Object{GPULoad: 0.1, Size: int64(sim.GB)})
	trial{Config: config(2, phases.Balancer{Period: 1}), gpus: 4, objects: objects}.run(t).takes(t, (400+60+100)*ms)
}

func TestTheBalancerNeverSeesTheFuture(t *testing.T) {
	c := config(10, phases.Balancer{Period: 1})
	c.Loads = func(phase int, objects []lb.Object) {
		for i := range objects {
			if objects[i].GPULoad = 0.01; phase > 0 && i < 2 {
				objects[i].GPULoad = 0.03
			}
		}
	}
	// It acts once the change has lasted for a second phase.
	trial{Config: c, gpus: 2, objects: spread(4, 2, lb.Object{})}.run(t).takes(t, (20+2*60+7*40)*ms)
}

func TestTheBalancerLearnsOfASlowGPU(t *testing.T) {
	tr := trial{Config: config(4, phases.Balancer{Period: 1}), gpus: 2, objects: spread(12, 2, lb.Object{GPULoad: 0.01})}
	tr.noise = network.Noise{Slow: network.Slow{Factor: 2, GPUs: network.Selection{Chosen: []int{1}}}}
	o := tr.run(t)
	if o.takes(t, (120+3*80)*ms); o.migrations != 2 {
		t.Errorf("%d migrations, want 2", o.migrations)
	}
}

func TestTheBalancerDoesNotChaseJitter(t *testing.T) {
	tr := trial{Config: config(50, phases.Balancer{Period: 5}), gpus: 32, objects: spread(1024, 32, lb.Object{GPULoad: 0.001})}
	tr.noise.ComputeJitter = network.ComputeJitter{Share: 0.05}
	if o := tr.run(t); o.migrations > 10 {
		t.Errorf("%d migrations among equal GPUs with equal loads", o.migrations)
	}
}

// With a step that costs C, and imbalance that grows by m in each phase, the best
// period is sqrt(2C/m) (Charm++'s MetaBalancer): 10 for 50 ms and 1 ms.
func TestAHotSpotIsNotScatteredOverUnavailablePEs(t *testing.T) {
	o := trial{
		Config: config(40, phases.Balancer{Strategy: lb.Descent, Period: 4}), gpus: 8, unavailable: 1, objects: spread(224, 7, lb.Object{}),
		generator: &loads.Generator{Shape: loads.HotSpot, GPU: 1e-3, Width: 0.1, Factor: 10, Speed: 0.3},
	}.run(t)
	if o.After[7] != 0 {
		t.Errorf("the unavailable GPU ends with a load of %g", o.After[7])
	}
}

func TestTheBestPeriod(t *testing.T) {
	run := func(period int) outcome {
		return trial{
			Config: config(121, phases.Balancer{Strategy: lb.Greedy, Period: period, Time: 50 * ms}), gpus: 2,
			objects: spread(1000, 2, lb.Object{}), generator: &loads.Generator{GPU: 0.0005, Growth: 0.002},
		}.run(t)
	}
	automatic, best := run(0), run(10)
	if want := []int{10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110}; !slices.Equal(automatic.steps, want) {
		t.Errorf("balanced after the phases %v, want %v", automatic.steps, want)
	}
	for _, period := range []int{5, 20} {
		if other := run(period); other.Time <= max(best.Time, automatic.Time) {
			t.Errorf("a period of %d took %v, 10 took %v, and the automatic one %v", period, other.Time, best.Time, automatic.Time)
		}
	}
}

func TestTraffic(t *testing.T) {
	c := config(1, phases.Balancer{Strategy: lb.None})
	// In blocks, each GPU sends to two others; dealt in turn, each of its objects does.
	c.Traffic = phases.Neighbours{Reach: 1, Size: sim.GB}
	for placement, want := range map[phases.Placement]sim.Time{phases.Block: (40 + 20) * ms, phases.Cyclic: (80 + 20) * ms} {
		trial{Config: c, gpus: 4, objects: placement.PlaceOn(4, 1, piled(8, lb.Object{GPULoad: 0.01})).Objects}.run(t).takes(t, want)
	}
	// The first GPU has three quarters of the load, and gets that share from two others.
	c.Traffic = phases.Experts{Size: sim.GB}
	o := trial{Config: c, gpus: 3, objects: []lb.Object{{GPULoad: 0.03}, {GPULoad: 0.01, PE: 1}}}.run(t)
	if o.takes(t, (30+30)*ms); o.Bytes != 2e9+4*8 {
		t.Errorf("sent %v bytes", o.Bytes)
	}
}

func TestReplicasShareLoadAndTraffic(t *testing.T) {
	// The first GPU has 70 ms of the 80, and receives that share of 1 GB. A copy of its
	// large object takes 20 ms to fetch, and then each GPU has half of both.
	c := config(11, phases.Balancer{Period: 1, Slots: 2})
	c.Traffic = phases.Experts{Size: sim.GB}
	size := int64(sim.GB)
	objects := []lb.Object{{GPULoad: 0.06, Size: size}, {GPULoad: 0.01, Size: size}, {GPULoad: 0.01, Size: size, PE: 1}}
	o := trial{Config: c, gpus: 2, objects: objects}.run(t)
	if o.takes(t, 87500*sim.Microsecond+(20+10*(40+10))*ms); o.bytes != size {
		t.Errorf("copied %d bytes, want %d", o.bytes, size)
	}
}

func TestAHierarchyDecidesSideBySide(t *testing.T) {
	// 400 objects at 1 ms each; or 200 in each group, and then one sum for each of 4 PEs.
	for nodes, deciding := range map[int]sim.Time{0: 400 * ms, 2: (200 + 4) * ms} {
		b := phases.Balancer{Period: 1, TimePerObject: ms, GroupNodes: nodes}
		trial{Config: config(2, b), gpus: 4, objects: spread(400, 4, lb.Object{GPULoad: 1.0 / 64})}.run(t).takes(t, 3125*ms+deciding)
	}
}

func TestAutoRecoversFromAChangeOfRegime(t *testing.T) {
	c := config(20, phases.Balancer{})
	c.Loads = func(phase int, objects []lb.Object) {
		for i := range objects {
			objects[i].GPULoad = 0.01
		}
		if phase < 5 { // no placement cures this
			objects[0].GPULoad = 1
		}
	}
	if o := (trial{Config: c, gpus: 2, objects: spread(8, 2, lb.Object{})}).run(t); o.Phases[3].Imbalance < 0.8 || o.Phases[8].Imbalance > 1e-9 {
		t.Errorf("got the phases %+v", o.Phases)
	}
}

// batch is a Work whose one launch costs 5 ms beside 10 ms for each object.
type batch struct{ times []sim.Time }

func (b *batch) Plan(_, gpu int, held []int32) sim.Time {
	b.times[gpu] = 5*ms + sim.Time(len(held))*10*ms
	return b.times[gpu]
}

func (b *batch) Busy(gpu int) sim.Time { return b.times[gpu] }

func (b *batch) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Begin {
		c.Kernel(b.times[c.Member()])
	}
}

func TestWorkOfItsOwn(t *testing.T) {
	c := config(2, phases.Balancer{Period: 1})
	c.Work = &batch{make([]sim.Time, 2)}
	trial{Config: c, gpus: 2, objects: piled(4, lb.Object{GPULoad: 0.01})}.run(t).takes(t, (45+25)*ms)
}

type instant struct{}

func (instant) React(*patterns.Context, patterns.Wake) {}

func TestAnEndThatWaitsForNobodyIsRefused(t *testing.T) {
	c := patterntest.Config(t, topology.Ideal(), 2, flow.Spec{})
	run, err := phases.New(phases.Config{Topology: c.Topology, Problem: lb.Machine(2, 1), Phases: 2, End: instant{}})
	if err == nil {
		_, err = patterns.Run(t.Context(), c, run)
	}
	if err == nil || !strings.Contains(err.Error(), "before all had entered") {
		t.Errorf("got %v", err)
	}
}

// run checks that every run ends, and that its phases and its critical path add up.
func TestAnyRunAddsUp(t *testing.T) {
	s := sim.NewSeed(1, 0).Stream(0)
	overhead := 2 * sim.Microsecond
	for i := range 150 {
		b := phases.Balancer{Strategy: lb.Strategies[i%len(lb.Strategies)], Period: s.IntN(3), Overlap: s.IntN(2) == 0, TimePerObject: sim.Time(s.IntN(1e6))}
		tr := trial{Config: config(1+s.IntN(6), b), gpus: 1 + s.IntN(7), each: 1 + s.IntN(3)}
		switch n := s.IntN(3); {
		case n == 0 && b.Strategy != lb.EPLB:
			tr.Balancer.GroupNodes = 1 + s.IntN(3)
		case n == 1 && b.Strategy.Replicates():
			tr.Balancer.Slots = 30/tr.gpus + 1
		}
		tr.objects = spread(s.IntN(30), 1+s.IntN(tr.gpus*tr.each), lb.Object{Size: int64(s.IntN(1e7))})
		tr.generator = &loads.Generator{Shape: loads.Shape(i % 4), GPU: 1e-3 * float64(s.IntN(3)), CPU: 1e-3 * float64(s.IntN(3)), Spread: 0.5, Tail: 2, Factor: 3, Drift: 0.2}
		tr.Traffic = []phases.Traffic{nil, phases.Neighbours{Reach: 2, Size: 1e5}, phases.Experts{Size: 1e6}}[s.IntN(3)]
		tr.model = []network.Spec{flow.Spec{}, loggops.Params{Overhead: &overhead}, hop.Params{}}[s.IntN(3)]
		tr.noise.MessageJitter = sim.Time(s.IntN(2)) * ms
		if o := tr.run(t); b.Strategy == lb.None && len(o.steps) > 0 {
			t.Fatalf("none balanced after %v", o.steps)
		}
	}
}
