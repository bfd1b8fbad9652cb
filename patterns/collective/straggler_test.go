package collective_test

import (
	"testing"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network/flow"
)

var stragglerAware = collective.Find(collective.Allreduce, "straggler-aware")

func TestStragglerAwareComputesAnAllreduce(t *testing.T) {
	for n := 1; n <= 17; n++ {
		machine, err := topology.New(topology.Ideal(), n)
		if err != nil {
			t.Fatal(err)
		}
		for i, size := range []sim.Bytes{0, 1, 7, 1_000_003} {
			late, slices := n*i/3, 1+(n+i)%4 // the last is outside the group
			m := stragglerAware.New(collective.Options{Size: size, LateRank: late, Slices: slices})
			if err := collective.Check(t.Context(), machine, sim.NewSeed(int64(n), i), collective.Allreduce, size, m); err != nil {
				t.Errorf("%d ranks, %v, rank %d late, %d slices: %v", n, size, late, slices, err)
			}
		}
	}
}

// At 50 GB/s a buffer of 420 MB takes 8.4 ms, and four slices take five quarters of that.
func TestStragglerAwareHidesTheReduceScatter(t *testing.T) {
	const size, delay, want = 420_000_000, 20 * sim.Millisecond, 30_500 * sim.Microsecond
	for n := 2; n <= 8; n++ {
		c := patterntest.Config(t, topology.Ideal(), n, flow.Spec{})
		c.Noise.LateRank, c.Noise.LateBy = n/2, delay
		options := collective.Options{Size: size, LateRank: n / 2, Slices: 4}
		r := patterntest.Run(t, c, func() patterns.Machine { return stragglerAware.New(options) })
		if r.Time != want {
			t.Errorf("%d ranks took %v, want %v", n, r.Time, want)
		}
		if estimate := stragglerAware.Traffic(options, patterns.Shape{Ranks: n}); estimate.Messages != float64(r.Messages) {
			t.Errorf("%d ranks sent %d messages, not %v", n, r.Messages, estimate.Messages)
		}
	}
}
