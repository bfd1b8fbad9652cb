package lb_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"testing"

	"simrun/lb"
	"simrun/sim"
)

// holding returns GPUs of one PE each that hold objects with these GPU loads.
func holding(loads ...[]float64) *lb.Problem {
	p := lb.Machine(len(loads), 1)
	for pe, list := range loads {
		for _, load := range list {
			p.Objects = append(p.Objects, lb.Object{GPULoad: load, PE: int32(pe)})
		}
	}
	return p
}

func expect(t *testing.T, s lb.Strategy, p *lb.Problem, o lb.Options, objective float64, migrations int) []int32 {
	t.Helper()
	assignment := balance(t, s, p, o)
	moved, _ := p.Moved(assignment)
	if got := p.Loads(assignment).Objective(); got != objective || migrations >= 0 && moved != migrations {
		t.Errorf("%v reached %v with %d moves, want %v with %d", s, got, moved, objective, migrations)
	}
	return assignment
}

const anyNumber = -1

func Example() {
	p := lb.Machine(2, 1)
	p.Objects = []lb.Object{{GPULoad: 4}, {GPULoad: 3}, {GPULoad: 2}, {GPULoad: 1, PE: 1}}
	assignment, err := lb.Descent.Balance(context.Background(), p, lb.Options{MaxMigrations: lb.Count(1)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(assignment, p.Loads(assignment).GPU, p.LowerBound())
	// Output: [1 0 0 1] [5 5] 5
}

// From vt's issue 769.
func TestGreedyCanDoHarm(t *testing.T) {
	p := holding([]float64{3, 3}, []float64{2, 2, 2})
	expect(t, lb.Greedy, p, lb.Options{}, 7, anyNumber)
	expect(t, lb.Descent, p, lb.Options{}, 6, 0)
	expect(t, lb.Refine, p, lb.Options{}, 6, 0)
}

func TestTheGPUChoiceOfCharmIgnoresCPULoad(t *testing.T) {
	p := lb.Machine(2, 1)
	p.Objects = []lb.Object{{GPULoad: 0.4, CPULoad: 10}, {GPULoad: 0.1, CPULoad: 9, PE: 1}, {GPULoad: 0.11, CPULoad: 8, PE: 1}, {GPULoad: 0.15, CPULoad: 7}}
	expect(t, lb.GreedyRefine, p, lb.Options{}, 24, anyNumber)
	expect(t, lb.Descent, p, lb.Options{}, 17, 0)
}

func TestDegenerateProblems(t *testing.T) {
	for _, s := range lb.Strategies {
		expect(t, s, holding(nil, nil), lb.Options{}, 0, 0)
		if s == lb.EPLB { // it gives all GPUs equally many objects
			expect(t, s, holding([]float64{0}, []float64{0, 0, 0}), lb.Options{}, 0, 1)
			continue
		}
		expect(t, s, holding([]float64{0}, []float64{0, 0, 0}), lb.Options{}, 0, 0)
		expect(t, s, holding([]float64{1, 2}), lb.Options{}, 3, 0)
		if s != lb.None {
			expect(t, s, holding([]float64{1, 1}, nil), lb.Options{}, 1, 1)
			expect(t, s, holding([]float64{1, 1}, nil, nil, nil, nil), lb.Options{}, 1, anyNumber)
		}
	}
	if p := holding([]float64{0}, nil); p.Imbalance(p.Loads(p.Assignment())) != 0 {
		t.Error("no load has an imbalance")
	}
}

func TestBackgroundAndSpeed(t *testing.T) {
	for _, s := range []lb.Strategy{lb.Descent, lb.Greedy, lb.Refine, lb.GreedyRefine} {
		p := holding(slices.Repeat([]float64{1}, 12), nil)
		p.GPUs[1].Background = 4
		expect(t, s, p, lb.Options{}, 8, 4)
		p.GPUs[1] = lb.GPU{Speed: 0.5}
		expect(t, s, p, lb.Options{}, 8, 4)

		// Without GPU load, the PEs of all GPUs are one level.
		p = lb.Machine(2, 2)
		p.PEs[1].Background, p.PEs[2].Speed, p.PEs[3].Unavailable = 2, 0.5, true
		p.Objects = slices.Repeat([]lb.Object{{CPULoad: 1}}, 8)
		expect(t, s, p, lb.Options{}, 4, anyNumber)
	}
}

func TestDescentSwaps(t *testing.T) {
	p := holding([]float64{5, 6}, []float64{4, 3})
	expect(t, lb.Descent, p, lb.Options{}, 9, 2)
	expect(t, lb.Descent, p, lb.Options{MaxMigrations: lb.Count(1)}, 11, 0)
}

func TestDescentKeepsToMemory(t *testing.T) {
	p := holding([]float64{1, 1, 1, 1}, nil)
	for i := range p.Objects {
		p.Objects[i].Size = 10
	}
	p.GPUs[1].Memory = 19
	expect(t, lb.Descent, p, lb.Options{}, 3, 1)
	p.PEs[0].Unavailable = true
	if _, err := lb.Descent.Balance(t.Context(), p, lb.Options{}); err == nil || !strings.Contains(err.Error(), "memory") {
		t.Errorf("got %v", err)
	}
}

func TestDescentPrefersNearMoves(t *testing.T) {
	p := lb.Machine(64, 2)
	for i := range p.GPUs {
		p.GPUs[i].Node = int32(i / 4)
	}
	const home = 42
	p.Objects = slices.Repeat([]lb.Object{{CPULoad: 1, PE: 2 * home}}, 2)
	if got := expect(t, lb.Descent, p, lb.Options{}, 1, 1); got[0]/2 != home || got[1]/2 != home {
		t.Errorf("CPU load left its GPU: %v", got)
	}
	p.Objects = slices.Repeat([]lb.Object{{GPULoad: 1, PE: 2 * home}}, 4)
	for _, pe := range expect(t, lb.Descent, p, lb.Options{}, 1, 3) {
		if pe/8 != home/4 {
			t.Errorf("GPU load left its node for PE %d", pe)
		}
	}
}

func TestDescentMovesWhatRepaysBest(t *testing.T) {
	p := holding([]float64{1, 1}, nil)
	p.Objects[0].Size, p.Objects[1].Size = 5, 1
	for phases, want := range map[int][]int32{1: {0, 0}, 100: {0, 1}} {
		if got := balance(t, lb.Descent, p, lb.Options{Payback: lb.Payback{Phases: phases, Near: 2}}); !slices.Equal(got, want) {
			t.Errorf("with %d phases left: %v, want %v", phases, got, want)
		}
	}
}

func TestDescentIgnoresTheUnit(t *testing.T) {
	for _, f := range families[6:13] {
		want := balance(t, lb.Descent, f.problem(0), lb.Options{})
		for _, unit := range []float64{1e-6, 1e3} {
			p := f.problem(0)
			for i := range p.Objects {
				p.Objects[i].GPULoad *= unit
				p.Objects[i].CPULoad *= unit
			}
			for i := range p.PEs {
				p.PEs[i].Background *= unit
			}
			if !slices.Equal(balance(t, lb.Descent, p, lb.Options{}), want) {
				t.Errorf("%s: loads times %g give another placement", f.name, unit)
			}
		}
	}
}

// awkward draws a small problem with ties, zeros and everything that a strategy must honour.
func awkward(s *sim.Stream) *lb.Problem {
	load := func() float64 { return []float64{0, 1, 2, s.Uniform(), 10 * s.Uniform()}[s.IntN(5)] }
	p := lb.Machine(1+s.IntN(4), 0)
	for i := range p.GPUs {
		p.GPUs[i] = lb.GPU{Background: load() / 4, Speed: 1 / float64(1+s.IntN(2)), Node: int32(i / 2)}
	}
	for i := range 1 + s.IntN(9) {
		p.PEs = append(p.PEs, lb.PE{GPU: int32(s.IntN(len(p.GPUs))), Unavailable: i > 0 && s.IntN(8) == 0, Background: load() / 4, Speed: 0.25 + s.Uniform()})
	}
	gpuSide := float64(min(s.IntN(4), 1))
	for range s.IntN(24) {
		pe := s.IntN(len(p.PEs))
		p.Objects = append(p.Objects, lb.Object{
			GPULoad: gpuSide * load(), CPULoad: load(), Size: int64(s.IntN(9)), PE: int32(pe), Pinned: !p.PEs[pe].Unavailable && s.IntN(6) == 0,
		})
	}
	return p
}

func memoryUsed(p *lb.Problem, assignment []int32) []int64 {
	used := make([]int64, len(p.GPUs))
	for i, pe := range assignment {
		used[p.PEs[pe].GPU] += p.Objects[i].Size
	}
	return used
}

func TestPromises(t *testing.T) {
	for seed := range 200 {
		s := sim.NewSeed(2, seed).Stream(0)
		p := awkward(&s)
		start, stranded := p.Assignment(), 0
		for _, o := range p.Objects {
			if p.PEs[o.PE].Unavailable {
				stranded++
			}
		}
		for i := 0; i < len(p.GPUs) && stranded == 0; i++ {
			p.GPUs[i].Memory = int64(s.IntN(60))
		}
		o := lb.Options{MaxMigrations: lb.Count(s.IntN(20)), Payback: lb.Payback{Phases: s.IntN(3), Near: 0.01, Far: 0.1}}
		for _, strategy := range []lb.Strategy{lb.Descent, lb.Refine, lb.Greedy, lb.GreedyRefine} {
			require := func(ok bool, promise string) {
				if !ok {
					t.Fatalf("seed %d: %v breaks the promise that %s", seed, strategy, promise)
				}
			}
			got := balance(t, strategy, p, o)
			require(len(got) == len(start) && slices.Equal(start, p.Assignment()), "each object has one owner, and the problem is unchanged")
			for i, pe := range got {
				require(!p.PEs[pe].Unavailable, "no object is on an unavailable PE")
				require(!p.Objects[i].Pinned || pe == start[i], "pinned objects stay")
			}
			objective := p.Loads(got).Objective()
			require(objective >= p.LowerBound()*(1-1e-12), "nothing beats the bound")
			if strategy == lb.Greedy || strategy == lb.GreedyRefine {
				continue
			}
			migrations, _ := p.Moved(got)
			require(migrations <= max(o.MaxMigrations.Allowed(p), stranded), "the limit holds")
			require(stranded > 0 || objective <= p.Loads(start).Objective(), "it does no harm")
			for gpu, used := range memoryUsed(p, got) {
				require(p.GPUs[gpu].Memory == 0 || used <= max(p.GPUs[gpu].Memory, memoryUsed(p, start)[gpu]), "memory suffices")
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, spoil := range map[string]func(*lb.Problem){
		"object 1: its GPU load is -1":   func(p *lb.Problem) { p.Objects[1].GPULoad = -1 },
		"object 1: its CPU load is NaN":  func(p *lb.Problem) { p.Objects[1].CPULoad = math.NaN() },
		"object 0: its CPU load is +Inf": func(p *lb.Problem) { p.Objects[0].CPULoad = math.Inf(1) },
		"object 1: PE 2 is unknown":      func(p *lb.Problem) { p.Objects[1].PE = 2 },
		"object 1: the sizes":            func(p *lb.Problem) { p.Objects[0].Size, p.Objects[1].Size = lb.MaxBytes, 1 },
		"object 1: it is pinned":         func(p *lb.Problem) { p.Objects[1].Pinned, p.PEs[1].Unavailable = true, true },
		"no PE is available":             func(p *lb.Problem) { p.PEs[0].Unavailable, p.PEs[1].Unavailable = true, true },
		"PE 1: its speed is 0":           func(p *lb.Problem) { p.PEs[1].Speed = 0 },
		"PE 0: GPU 5 is unknown":         func(p *lb.Problem) { p.PEs[0].GPU = 5 },
	} {
		p := holding([]float64{1}, []float64{1})
		spoil(p)
		if _, err := lb.None.Balance(t.Context(), p, lb.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestInterruption(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, s := range []lb.Strategy{lb.Descent, lb.GreedyRefine} {
		if _, err := s.Balance(ctx, holding([]float64{1, 1}, nil), lb.Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%v: got %v", s, err)
		}
	}
}
