package lb_test

import (
	"fmt"
	"math"
	"testing"

	"simrun/lb"
	"simrun/sim"
)

// A family is a kind of input. Its loads give both sides about as much to do,
// unless cpu says otherwise.
type family struct {
	name                string
	objects, gpus, each int
	draw                func(*sim.Stream) (gpu, cpu float64)
	cpu                 float64
	start               func(s *sim.Stream, object, pes int) int
	// The shares of objects that are pinned and of PEs that are unavailable.
	pinned, unavailable float64
	background, slow    bool
}

func uniform(s *sim.Stream) (gpu, cpu float64) { return 1 + 9*s.Uniform(), 1 + 9*s.Uniform() }
func steady(s *sim.Stream) (gpu, cpu float64)  { return 0.95 + s.Uniform()/10, 0.95 + s.Uniform()/10 }

func pareto(s *sim.Stream) (gpu, cpu float64) {
	return min(math.Pow(s.Uniform(), -1/1.5), 50), min(math.Pow(s.Uniform(), -1/1.5), 50)
}

func opposed(s *sim.Stream) (gpu, cpu float64) {
	gpu = 1 + 9*s.Uniform()
	return gpu, 11 - gpu
}

func bimodal(s *sim.Stream) (gpu, cpu float64) {
	if gpu, cpu = uniform(s); s.IntN(2) == 0 {
		return gpu, cpu / 50
	}
	return gpu / 50, cpu
}

func anywhere(s *sim.Stream, _, pes int) int  { return s.IntN(pes) }
func skewed(s *sim.Stream, _, pes int) int    { return int(math.Pow(s.Uniform(), 2) * float64(pes)) }
func onFirst(*sim.Stream, int, int) int       { return 0 }
func inTurn(_ *sim.Stream, object, n int) int { return object % n }

var families = []family{
	{name: "tiny", objects: 8, gpus: 2, each: 2, draw: uniform, cpu: 0.9, start: anywhere},
	{name: "all on one", objects: 12, gpus: 2, each: 2, draw: uniform, cpu: 1, start: onFirst},
	{name: "one GPU", objects: 32, gpus: 1, each: 8, draw: uniform, cpu: 4, start: anywhere},
	{name: "one PE for each GPU", objects: 64, gpus: 8, each: 1, draw: uniform, cpu: 1, start: anywhere},
	{name: "small heavy tail", objects: 64, gpus: 4, each: 4, draw: pareto, cpu: 1, start: anywhere},
	{name: "small opposed", objects: 96, gpus: 4, each: 4, draw: opposed, cpu: 1, start: anywhere},
	{name: "uniform", objects: 256, gpus: 8, each: 4, draw: uniform, cpu: 1, start: anywhere, background: true},
	{name: "GPU-bound", objects: 256, gpus: 8, each: 4, draw: uniform, cpu: 0.1, start: skewed},
	{name: "CPU-bound", objects: 256, gpus: 8, each: 4, draw: uniform, cpu: 20, start: skewed},
	{name: "nearly balanced", objects: 256, gpus: 8, each: 4, draw: steady, cpu: 1, start: inTurn},
	{name: "pinned", objects: 400, gpus: 8, each: 4, draw: uniform, cpu: 1, start: anywhere, pinned: 0.2, background: true},
	{name: "unavailable", objects: 400, gpus: 8, each: 4, draw: uniform, cpu: 0.8, start: anywhere, unavailable: 0.25},
	{name: "mixed speeds", objects: 512, gpus: 8, each: 4, draw: uniform, cpu: 4, start: anywhere, slow: true},
	{name: "middling", objects: 1000, gpus: 16, each: 4, draw: uniform, cpu: 1, start: anywhere},
	{name: "middling skewed", objects: 1000, gpus: 16, each: 4, draw: uniform, cpu: 1, start: skewed},
	{name: "bimodal", objects: 1024, gpus: 16, each: 4, draw: bimodal, cpu: 1, start: anywhere},
	{name: "heavy tail", objects: 2000, gpus: 16, each: 8, draw: pareto, cpu: 1, start: anywhere},
	{name: "large", objects: 4000, gpus: 32, each: 8, draw: uniform, cpu: 1, start: anywhere},
	{name: "large GPU-bound", objects: 4000, gpus: 32, each: 8, draw: uniform, cpu: 0.1, start: skewed},
	{name: "large CPU-bound", objects: 4000, gpus: 32, each: 8, draw: uniform, cpu: 20, start: anywhere},
	{name: "large opposed", objects: 4000, gpus: 32, each: 8, draw: opposed, cpu: 1, start: anywhere},
	{name: "large nearly balanced", objects: 4096, gpus: 32, each: 8, draw: steady, cpu: 1, start: inTurn},
	{name: "everything", objects: 4000, gpus: 32, each: 8, draw: pareto, cpu: 1, start: skewed, pinned: 0.1, unavailable: 0.05, background: true, slow: true},
}

func (f family) problem(seed int) *lb.Problem {
	s, p := sim.NewSeed(1, seed).For(f.name).Stream(0), lb.Machine(f.gpus, f.each)
	for i := range p.PEs {
		pe := &p.PEs[i]
		if pe.Unavailable = int(float64(i+1)*f.unavailable) > int(float64(i)*f.unavailable); f.background {
			pe.Background = 5e-3 * s.Uniform()
		}
		if f.slow {
			pe.Speed = 0.5 + s.Uniform()/2
		}
	}
	for i := range f.objects {
		gpu, cpu := f.draw(&s)
		pe := f.start(&s, i, len(p.PEs))
		p.Objects = append(p.Objects, lb.Object{
			GPULoad: 1e-3 * gpu, CPULoad: 1e-3 * cpu * f.cpu * float64(f.each), PE: int32(pe),
			Pinned: s.Uniform() < f.pinned && !p.PEs[pe].Unavailable,
		})
	}
	return p
}

func TestDescentOnFreshInputs(t *testing.T) {
	var all score
	for seed := range 3 {
		for _, f := range families {
			p := f.problem(seed)
			all.add(t, f.name, p, balance(t, lb.Descent, p, lb.Options{}))
		}
	}
	all.require(t)
}

func BenchmarkStrategies(b *testing.B) {
	for _, objects := range []int{100_000, 1_000_000} {
		for _, f := range []family{
			{name: "random", draw: uniform, start: anywhere},
			{name: "skewed", draw: pareto, start: skewed},
			{name: "piled", draw: uniform, start: onFirst},
		} {
			f.objects, f.gpus, f.each, f.cpu = objects, 1024, 8, 1
			for _, s := range []lb.Strategy{lb.Descent, lb.Refine, lb.Greedy} {
				b.Run(fmt.Sprintf("%v/%s/%d", s, f.name, objects), func(b *testing.B) {
					p := f.problem(0)
					var assignment []int32
					for b.Loop() {
						assignment = balance(b, s, p, lb.Options{})
					}
					migrations, _ := p.Moved(assignment)
					b.ReportMetric(p.Loads(assignment).Objective()/p.LowerBound(), "of-bound")
					b.ReportMetric(100*float64(migrations)/float64(objects), "%moved")
				})
			}
		}
	}
}
