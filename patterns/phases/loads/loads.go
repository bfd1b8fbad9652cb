// Package loads generates the loads of objects, phase after phase.
package loads

import (
	"math"

	"simrun/lb"
	"simrun/sim"
)

// A Shape is how loads are spread over the objects.
type Shape uint8

const (
	// Uniform loads lie within Spread, at most 1, of the mean.
	Uniform Shape = iota
	// Lognormal loads have a standard deviation of Spread times the mean.
	Lognormal
	// HeavyTailed loads follow Pareto's law with the index Tail, which is above 1.
	HeavyTailed
	// HotSpot loads are uniform ones, raised in a stretch of objects that moves.
	HotSpot
)

func (s Shape) String() string {
	return [...]string{"uniform", "lognormal", "heavy-tailed", "hot-spot"}[s]
}

// A Generator describes loads. An object's GPU and CPU loads are drawn apart,
// and change together.
type Generator struct {
	Shape Shape
	// GPU and CPU are the mean loads in seconds, outside any hot spot.
	GPU, CPU     float64
	Spread, Tail float64
	// The hot spot covers the share Width of the objects, which stand in a ring.
	// It multiplies their loads by Factor, and advances by the share Speed a phase.
	Width, Factor, Speed float64
	// Drift, at most 0.5, is the standard deviation of the share by which each load
	// changes from one phase to the next. The changes add up, and their mean is 0.
	Drift float64
	// Growth is the GPU load that the first object gains in each phase.
	Growth float64
}

// Random reports whether the loads depend on the seed.
func (g Generator) Random() bool { return g.Shape == HeavyTailed || g.Spread > 0 || g.Drift > 0 }

// Start returns a function that sets the loads of so many objects for each phase
// in turn, from phase 0.
func (g Generator) Start(seed sim.Seed, count int) func(phase int, objects []lb.Object) {
	type load struct{ gpu, cpu float64 }
	base := make([]load, count)
	gpus, cpus, drift := seed.For("GPU loads").Stream(0), seed.For("CPU loads").Stream(0), seed.For("drift").Stream(0)
	draw := g.drawer()
	for i := range base {
		base[i] = load{g.GPU * draw(&gpus), g.CPU * draw(&cpus)}
	}
	return func(phase int, objects []lb.Object) {
		for i := range base {
			if phase > 0 && g.Drift > 0 {
				change := around1(&drift, g.Drift*math.Sqrt(3))
				base[i] = load{base[i].gpu * change, base[i].cpu * change}
			}
			objects[i].GPULoad, objects[i].CPULoad = base[i].gpu, base[i].cpu
		}
		if count > 0 {
			g.heat(phase, objects)
			objects[0].GPULoad += float64(g.Growth * float64(phase))
		}
	}
}

func around1(s *sim.Stream, spread float64) float64 {
	return 1 + float64(spread*(float64(2*s.Uniform())-1))
}

// drawer returns a source of numbers with mean 1.
func (g Generator) drawer() func(*sim.Stream) float64 {
	switch g.Shape {
	case Lognormal:
		variance := sim.Log(1 + float64(g.Spread*g.Spread))
		return func(s *sim.Stream) float64 { return sim.Exp(float64(math.Sqrt(variance)*s.Normal()) - variance/2) }
	case HeavyTailed:
		return func(s *sim.Stream) float64 { return (g.Tail - 1) / g.Tail * sim.Exp(s.Exponential()/g.Tail) }
	}
	return func(s *sim.Stream) float64 { return around1(s, g.Spread) }
}

func (g Generator) heat(phase int, objects []lb.Object) {
	if g.Shape != HotSpot {
		return
	}
	n := float64(len(objects))
	first := int(math.Round(g.Speed * float64(phase) * n))
	for i := range max(int(math.Round(g.Width*n)), 1) {
		o := &objects[(first+i)%len(objects)]
		o.GPULoad, o.CPULoad = float64(o.GPULoad*g.Factor), float64(o.CPULoad*g.Factor)
	}
}
