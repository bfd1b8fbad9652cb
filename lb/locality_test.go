package lb_test

import (
	"slices"
	"testing"

	"simrun/lb"
	"simrun/sim"
)

// cut counts the neighbours in a ring that are on different PEs.
func cut(assignment []int32) (n int) {
	for i, pe := range assignment {
		if pe != assignment[(i+1)%len(assignment)] {
			n++
		}
	}
	return n
}

func TestDescentKeepsNeighboursTogether(t *testing.T) {
	o := lb.Options{Payback: lb.Payback{Phases: 10, Near: 1}}
	for name, start := range map[string]func(object int) int{
		"uneven runs": func(i int) int { return i * i / 400 },
		"scattered":   func(i int) int { return i % 4 },
	} {
		p := lb.Machine(4, 1)
		for i := range 40 {
			p.Objects = append(p.Objects, lb.Object{GPULoad: 1, PE: int32(start(i))})
		}
		p.Traffic = lb.Ring(40, 1, 5)
		if got := expect(t, lb.Descent, p, o, 10, anyNumber); cut(got) != 4 {
			t.Errorf("%s: %v is not four runs", name, got)
		}
	}
}

func TestAMoveMustSaveMoreThanItsTraffic(t *testing.T) {
	for bytes, objective := range map[float64]float64{0.5: 1, 2: 2} {
		p := holding([]float64{1, 1}, nil)
		p.Traffic = lb.Graph(2, []lb.Edge{{From: 0, To: 1, Bytes: bytes}})
		expect(t, lb.Descent, p, lb.Options{Payback: lb.Payback{Phases: 10, Near: 1}}, objective, anyNumber)
	}
}

func TestGroupsOfferOnlyTheirSurplus(t *testing.T) {
	p := holding(slices.Repeat([]float64{1}, 12), nil, []float64{1, 1, 1, 1}, nil)
	assignment, offered, err := lb.Descent.BalanceInGroups(t.Context(), p, lb.Options{}, [][]int32{{0, 1}, {2, 3}})
	if loads := p.Loads(assignment).GPU; err != nil || !slices.Equal(loads, []float64{4, 4, 4, 4}) || len(offered) != 4 {
		t.Errorf("got the loads %v from the offers %v, and %v", loads, offered, err)
	}
}

func TestGroupsKeepThePromises(t *testing.T) {
	for seed := range 100 {
		s := sim.NewSeed(6, seed).Stream(0)
		p := awkward(&s)
		p.Traffic = lb.Ring(len(p.Objects), 2, 1)
		o := lb.Options{MaxMigrations: lb.Count(s.IntN(20)), Payback: lb.Payback{Phases: 3, Near: 0.01, Far: 0.1}}
		got, _, err := lb.Descent.BalanceInGroups(t.Context(), p, o, p.GPUsByNode())
		if err != nil {
			t.Fatal(seed, err)
		}
		stranded := 0
		for i, object := range p.Objects {
			if p.PEs[object.PE].Unavailable {
				stranded++
			}
			if p.PEs[got[i]].Unavailable || object.Pinned && got[i] != object.PE {
				t.Fatalf("seed %d: object %d went to PE %d", seed, i, got[i])
			}
		}
		if moved, _ := p.Moved(got); moved > o.MaxMigrations.Allowed(p)+stranded {
			t.Fatalf("seed %d: %d moves pass the limit", seed, moved)
		}
	}
}

// A million objects with six neighbours each, on 128 nodes of 8 GPUs.
func BenchmarkNeighbours(b *testing.B) {
	const objects = 1_000_000
	for name, start := range map[string]func(*sim.Stream, int, int) int{
		"runs":      func(_ *sim.Stream, object, pes int) int { return object * pes / objects },
		"scattered": anywhere,
	} {
		b.Run(name, func(b *testing.B) {
			p := family{objects: objects, gpus: 1024, each: 1, draw: pareto, start: start}.problem(0)
			for i := range p.GPUs {
				p.GPUs[i].Node = int32(i / 8)
			}
			p.Traffic = lb.Ring(objects, 3, 1<<20)
			var assignment []int32
			for b.Loop() {
				assignment = balance(b, lb.Descent, p, lb.Options{Payback: lb.Payback{Phases: 100, Near: 1 / 450e9, Far: 1 / 50e9}})
			}
			b.ReportMetric(p.Loads(assignment).Objective()/p.LowerBound(), "of-bound")
		})
	}
}
