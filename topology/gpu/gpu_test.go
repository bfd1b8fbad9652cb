package gpu_test

import (
	"fmt"
	"slices"
	"testing"

	"simrun/sim"
	"simrun/topology"
	"simrun/topology/gpu"
)

func Example() {
	device := topology.Ideal().GPU // 100 SMs, 10 Tflop/s, 1 TB/s
	device.LaunchOverhead = 5 * sim.Microsecond
	launch := gpu.NewLaunch(device)
	launch.Begin(1)
	launch.Add(250, gpu.Work{Flops: 1e6, Bytes: 1e3}) // three waves of 10 us
	fmt.Println(launch.End().Seconds())
	// Output: 3.5e-05
}

func TestWavesAreBoundByFlopsOrBandwidth(t *testing.T) {
	const us = sim.Microsecond
	launch := gpu.NewLaunch(topology.Ideal().GPU)
	for _, c := range []struct {
		slotsPerSM, units int
		work              gpu.Work
		want              sim.Time
	}{
		{1, 0, gpu.Work{Flops: 1e5}, 0},
		{1, 1, gpu.Work{Flops: 1e5}, us},
		{1, 100, gpu.Work{Flops: 1e5, Bytes: 1e3}, us},
		{1, 101, gpu.Work{Flops: 1e5, Bytes: 1e3}, 2 * us},
		{1, 100, gpu.Work{Flops: 1e5, Bytes: 3e4}, 3 * us},
		{4, 400, gpu.Work{Bytes: 1e4}, 4 * us},
		{1, 1e12, gpu.Work{Bytes: 1e4}, 1e10 * us},
		{1, 1e12, gpu.Work{Flops: 1e30}, sim.Forever},
	} {
		launch.Begin(c.slotsPerSM)
		launch.Add(c.units, c.work)
		if got := launch.End(); got != c.want {
			t.Errorf("%+v: took %v", c, got)
		}
	}
}

func TestEqualsPlacingOneUnitAtATime(t *testing.T) {
	for trial := range 500 {
		random := sim.Seed(1).Stream(trial)
		slots := make([]sim.Time, 1+random.IntN(20))
		// A flop takes a picosecond in a slot.
		launch := gpu.NewLaunch(topology.GPU{SMs: len(slots), Flops: sim.Flops(len(slots)) * 1e12})
		launch.Begin(1)
		for range random.IntN(30) {
			count, length := random.IntN(1<<random.IntN(8)), random.IntN(1<<random.IntN(10))
			launch.Add(count, gpu.Work{Flops: float64(length)})
			for range count {
				slots[slices.Index(slots, slices.Min(slots))] += sim.Time(length)
			}
		}
		if got, want := launch.End(), slices.Max(slots); got != want {
			t.Fatalf("trial %d: took %v, want %v", trial, got, want)
		}
	}
}
