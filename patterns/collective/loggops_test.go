package collective_test

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/goal"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network/loggops"
)

// The LogGOPS parameters L, o and G of these tests.
const (
	wire     = 1000 * sim.Nanosecond
	overhead = 200 * sim.Nanosecond
	perByte  = 20 * sim.Picosecond
)

func logGOPS(o sim.Time) loggops.Params {
	return loggops.Params{Latency: new(wire), Overhead: &o, GapPerByte: new(sim.PerBytes(perByte, 1)), EagerLimit: 65535}
}

func run(t *testing.T, c patterns.Config, kind collective.Kind, name string, o collective.Options) patterns.Result {
	t.Helper()
	return patterntest.Run(t, c, func() patterns.Machine { return collective.Find(kind, name).New(o) })
}

func ceilLog2(n int) sim.Time { return sim.Time(bits.Len(uint(n - 1))) }

func TestRingAndDisseminationUnderLogGOPS(t *testing.T) {
	for n := 1; n <= 33; n++ {
		c := patterntest.Config(t, topology.Ideal(), n, logGOPS(overhead))
		for _, block := range []sim.Bytes{1, 65535, 65536} {
			step := 2*overhead + wire + sim.Time(block-1)*perByte
			for _, queued := range []bool{false, true} {
				got := run(t, c, collective.Allreduce, "ring", collective.Options{Size: sim.Bytes(n) * block, Queued: queued}).Time
				if want := 2 * sim.Time(n-1) * step; got != want {
					t.Errorf("ring of %d with blocks of %v took %v, want %v", n, block, got, want)
				}
			}
			if got, want := run(t, c, collective.Barrier, "dissemination", collective.Options{Size: block}).Time, ceilLog2(n)*step; got != want {
				t.Errorf("dissemination of %v on %d took %v, want %v", block, n, got, want)
			}
		}
	}
}

func TestTreesTakeTwiceTheirDepthWhenOnlyLatencyCounts(t *testing.T) {
	for n := 1; n <= 33; n++ {
		c := patterntest.Config(t, topology.Ideal(), n, logGOPS(0))
		// Both are as deep as the largest complete binomial tree that fits.
		want := 2 * sim.Time(bits.Len(uint(n))-1) * wire
		for _, tree := range []collective.Tree{collective.Deep, collective.Binary} {
			if got := run(t, c, collective.Allreduce, "tree", collective.Options{Size: 1, Tree: tree}).Time; got != want {
				t.Errorf("%v tree of %d took %v, want %v", tree, n, got, want)
			}
		}
	}
}

// treeFinish works out when each member ends, if messages cost L and o alone.
func treeFinish(tree collective.Tree, n int, combine sim.Time) []sim.Time {
	at := make([]sim.Time, n)
	for member := n - 1; member >= 0; member-- {
		var arrivals []sim.Time
		for _, child := range childrenServed(tree, member, n) {
			arrivals = append(arrivals, at[child]+overhead+wire)
		}
		for _, arrival := range slices.Sorted(slices.Values(arrivals)) {
			at[member] = max(at[member], arrival) + overhead + combine
		}
	}
	for member := range n {
		for _, child := range childrenServed(tree, member, n) {
			at[member] += overhead
			at[child] = at[member] + wire + overhead
		}
	}
	return at
}

func TestEveryRankOfATreeEndsWhenItShould(t *testing.T) {
	const combine = 7 * sim.Nanosecond
	cluster := topology.Ideal()
	cluster.GPU.Combine = sim.PerBytes(combine, 1)
	for n := 1; n <= 33; n++ {
		c := patterntest.Config(t, cluster, n, logGOPS(overhead))
		for _, tree := range []collective.Tree{collective.Deep, collective.Binary} {
			got := run(t, c, collective.Allreduce, "tree", collective.Options{Size: 1, Tree: tree}).Finish
			if want := treeFinish(tree, n, combine); !slices.Equal(got, want) {
				t.Errorf("%v tree of %d ended at %v, want %v", tree, n, got, want)
			}
		}
		got := run(t, c, collective.Barrier, "tree", collective.Options{Size: 1}).Finish
		if want := treeFinish(collective.Deep, n, 0); !slices.Equal(got, want) {
			t.Errorf("barrier of %d ended at %v, want %v", n, got, want)
		}
	}
}

func TestLoopGivesThePeriodAndSingleTheLatency(t *testing.T) {
	for n := 2; n <= 33; n++ {
		c := patterntest.Config(t, topology.Ideal(), n, loggops.Params{Latency: new(wire), GapPerByte: new(sim.PerByte)})
		depth := sim.Time(bits.Len(uint(n)) - 1)
		for _, test := range []struct {
			kind         collective.Kind
			name         string
			single, loop sim.Time
			messages     int
		}{
			{collective.Allreduce, "tree", 2 * depth * wire, 2 * depth * wire, 2 * (n - 1)},
			{collective.Allreduce, "ring", 2 * sim.Time(n-1) * wire, 2 * sim.Time(n-1) * wire, 2 * (n - 1) * n},
			// The root waits for nobody, and still each broadcast takes its whole latency.
			{collective.Broadcast, "ring", sim.Time(n-1) * wire, sim.Time(n-1) * wire, n - 1},
		} {
			if got := run(t, c, test.kind, test.name, collective.Options{}).Time; got != test.single {
				t.Errorf("one %s %v on %d took %v, want %v", test.name, test.kind, n, got, test.single)
			}
			got, err := collective.Loop(collective.Find(test.kind, test.name).New(collective.Options{}), 3).Measure(t.Context(), c)
			if err != nil || math.Abs(got.Seconds-test.loop.Seconds()) > 1e-15 || got.Messages != float64(test.messages) {
				t.Errorf("a loop of %s %v on %d gave %+v (%v), want %v and %d messages", test.name, test.kind, n, got, err, test.loop, test.messages)
			}
		}
	}
}

// goalRounds writes a schedule in which each round waits for the last one's receive.
func goalRounds(n, rounds int, size sim.Bytes, distance func(round int) int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "num_ranks %d\n", n)
	for rank := range n {
		fmt.Fprintf(&b, "rank %d {\n", rank)
		for k := range rounds {
			fmt.Fprintf(&b, "s%d: send %db to %d tag %[1]d\n", k, int(size), (rank+distance(k))%n)
			fmt.Fprintf(&b, "r%d: recv %db from %d tag %[1]d\n", k, int(size), (rank+n-distance(k))%n)
			if k > 0 {
				fmt.Fprintf(&b, "s%d requires r%d\nr%[1]d requires r%[2]d\n", k, k-1)
			}
		}
		b.WriteString("}\n")
	}
	return b.String()
}

func TestAlgorithmsEqualTheirGOALTwins(t *testing.T) {
	for _, n := range []int{2, 7, 16} {
		for _, size := range []sim.Bytes{8, 100_000} {
			for twin, builtIn := range map[string]patterns.Machine{
				goalRounds(n, 2*(n-1), size, func(int) int { return 1 }):                 collective.RingAllreduce(sim.Bytes(n) * size),
				goalRounds(n, int(ceilLog2(n)), size, func(k int) int { return 1 << k }): collective.DisseminationBarrier(size),
			} {
				schedule, err := goal.Read(strings.NewReader(twin), sim.Nanosecond)
				if err != nil {
					t.Fatal(err)
				}
				c := patterntest.Config(t, topology.Ideal(), n, logGOPS(overhead))
				c.Noise.MessageJitter, c.Noise.LateRank, c.Noise.LateBy = 100*sim.Nanosecond, 1, 150*sim.Nanosecond
				got, want := patterntest.Run(t, c, patterntest.Same(builtIn)), patterntest.Run(t, c, schedule.Machine)
				if !slices.Equal(got.Finish, want.Finish) {
					t.Errorf("%d ranks, %v: ended at %v, and its twin at %v", n, size, got.Finish, want.Finish)
				}
			}
		}
	}
}

func TestThroughputSharesTheLatencyAmongOverlappingOperations(t *testing.T) {
	const ranks, ops = 9, 4
	c := patterntest.Config(t, topology.Ideal(), ranks, loggops.Params{Latency: new(wire), GapPerByte: new(sim.PerByte)})
	got, err := patterns.Throughput(t.Context(), c, collective.Find(collective.Broadcast, "ring").New(collective.Options{}), ops)
	if want := ((ranks - 1) * wire / ops).Seconds(); err != nil || math.Abs(got.Seconds-want) > 1e-15 {
		t.Errorf("got %+v (%v), want %v s", got, err, want)
	}
}
