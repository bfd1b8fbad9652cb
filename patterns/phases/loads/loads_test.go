package loads_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"simrun/lb"
	"simrun/patterns/phases/loads"
	"simrun/sim"
)

// at returns the GPU loads of a phase.
func at(g loads.Generator, seed sim.Seed, count, phase int) []float64 {
	objects, fill := make([]lb.Object, count), g.Start(seed, count)
	for p := range phase + 1 {
		fill(p, objects)
	}
	values := make([]float64, count)
	for i, o := range objects {
		values[i] = o.GPULoad
	}
	return values
}

func TestMoments(t *testing.T) {
	for name, c := range map[string]struct {
		loads.Generator
		phase int
		sd    float64
	}{
		"uniform":   {loads.Generator{Spread: 0.5}, 0, 0.5 / math.Sqrt(3)},
		"lognormal": {loads.Generator{Shape: loads.Lognormal, Spread: 0.8}, 0, 0.8},
		"Pareto":    {loads.Generator{Shape: loads.HeavyTailed, Tail: 8}, 0, 1 / math.Sqrt(8*6)},
		"drift":     {loads.Generator{Drift: 0.1}, 9, math.Sqrt(math.Pow(1.01, 9) - 1)},
	} {
		c.GPU = 2
		mean, sd := stat.MeanStdDev(at(c.Generator, 1, 50_000, c.phase), nil)
		if math.Abs(mean/2-1) > 0.015 || math.Abs(sd/2/c.sd-1) > 0.04 {
			t.Errorf("%s: mean %v and sd %v, want 2 and %v", name, mean, sd, 2*c.sd)
		}
	}
}

func TestOnlyRandomLoadsFollowTheSeed(t *testing.T) {
	for _, g := range []loads.Generator{{}, {Spread: 0.1}, {Drift: 0.1}, {Shape: loads.Lognormal}, {Shape: loads.HeavyTailed, Tail: 2}} {
		if g.GPU = 1; slices.Equal(at(g, 1, 9, 1), at(g, 2, 9, 1)) == g.Random() {
			t.Errorf("%+v: Random is %v", g, g.Random())
		}
	}
}

func Example() {
	g := loads.Generator{Shape: loads.HotSpot, GPU: 1, Width: 0.5, Factor: 3, Speed: 0.25}
	objects, fill := make([]lb.Object, 4), g.Start(sim.NewSeed(1, 0), 4)
	for phase := range 4 {
		fill(phase, objects)
		fmt.Println(objects[0].GPULoad, objects[1].GPULoad, objects[2].GPULoad, objects[3].GPULoad)
	}
	// Output:
	// 3 3 1 1
	// 1 3 3 1
	// 1 1 3 3
	// 3 1 1 3
}
