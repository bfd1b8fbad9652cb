package pointtopoint_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"simrun/patterns/collective"
	"simrun/patterns/patterntest"
	"simrun/patterns/pointtopoint"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network/flow"
	"simrun/topology/network/shuffle"
)

// A message of this size drains in 1 ms on the ideal machine.
const size = 50 * sim.MB

func Example() {
	dims, _ := pointtopoint.Grid([]int{0, 0, 0}, 24)
	halo := pointtopoint.Halo{Dims: dims, Periodic: true, Face: sim.MiB}
	fmt.Println(dims, halo.Messages(24))
	// Output: [4 3 2] 144
}

func TestPingPongTakesARoundTripHoweverManyRanksIdle(t *testing.T) {
	cluster := topology.Ideal()
	cluster.NIC.Latency = 5 * sim.Microsecond
	const want = 2 * (sim.Millisecond + 10*sim.Microsecond)
	for ranks := 2; ranks <= 9; ranks++ {
		c, m := patterntest.Config(t, cluster, ranks, flow.Spec{}), pointtopoint.PingPong{Peer: ranks / 2, Size: size}
		if r := patterntest.Run(t, c, patterntest.Same(m)); r.Time != want || r.Messages != 2 {
			t.Errorf("%d ranks: %d messages took %v, want 2 and %v", ranks, r.Messages, r.Time, want)
		}
		if s, err := collective.Loop(m, 4).Measure(t.Context(), c); err != nil || math.Abs(s.Seconds/want.Seconds()-1) > 1e-9 {
			t.Errorf("%d ranks: the loop gave %v s (%v), want %v", ranks, s.Seconds, err, want)
		}
	}
}

func TestHaloSharesTheNICAmongItsFaces(t *testing.T) {
	for _, test := range []struct {
		dims            []int
		periodic        bool
		messages, faces int
	}{
		{[]int{3, 3, 3}, true, 162, 6},
		{[]int{2, 1, 4}, true, 32, 4},
		{[]int{5}, false, 8, 2},
		{[]int{2, 2}, false, 8, 2},
		{[]int{1, 1}, true, 0, 0},
	} {
		ranks := 1
		for _, extent := range test.dims {
			ranks *= extent
		}
		m := &pointtopoint.Halo{Dims: test.dims, Periodic: test.periodic, Face: size}
		r := patterntest.Run(t, patterntest.Config(t, topology.Ideal(), ranks, flow.Spec{}), patterntest.Same(m))
		if want := float64(test.faces) / 1000; math.Abs(r.Time.Seconds()-want) > 1e-9 || int(r.Messages) != test.messages || m.Messages(ranks) != test.messages {
			t.Errorf("%+v: %d messages (%d foretold) took %v", test, r.Messages, m.Messages(ranks), r.Time)
		}
	}
}

func TestExchangeCountsItsMessages(t *testing.T) {
	const ranks = 7
	for offset := -15; offset <= 15; offset++ {
		for _, periodic := range []bool{false, true} {
			m := pointtopoint.Exchange{Offset: offset, Periodic: periodic, Size: size}
			r := patterntest.Run(t, patterntest.Config(t, topology.Ideal(), ranks, flow.Spec{}), patterntest.Same(m))
			if int(r.Messages) != m.Messages(ranks) {
				t.Errorf("%+v: sent %d messages, not %d", m, r.Messages, m.Messages(ranks))
			}
			if _, err := collective.Loop(m, 2).Measure(t.Context(), patterntest.Config(t, topology.Ideal(), ranks, shuffle.Spec{})); err != nil {
				t.Errorf("%+v: %v", m, err)
			}
		}
	}
}

func TestGrid(t *testing.T) {
	for _, test := range []struct {
		given []int
		ranks int
		want  []int
	}{
		{[]int{0, 0}, 6, []int{3, 2}},
		{[]int{0, 0}, 7, []int{7, 1}},
		{[]int{0, 3, 0}, 6, []int{2, 3, 1}},
		{[]int{0, 3, 0}, 7, nil},
		{[]int{0, 0, 0}, 1 << 24, []int{256, 256, 256}},
		{[]int{0, 0}, 72, []int{9, 8}},
		{[]int{2, 2}, 8, nil},
	} {
		if got, ok := pointtopoint.Grid(test.given, test.ranks); !slices.Equal(got, test.want) || ok != (test.want != nil) {
			t.Errorf("%v for %d ranks is %v, want %v", test.given, test.ranks, got, test.want)
		}
	}
}
