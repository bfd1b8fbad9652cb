package sequence_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"slices"
	"testing"

	"simrun/patterns"
	"simrun/patterns/patterntest"
	"simrun/patterns/pointtopoint"
	"simrun/patterns/sequence"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
	"simrun/topology/network/loggops"
)

const ms = sim.Millisecond

// shift takes d on the ideal machine.
func shift(d sim.Time) func(int) patterns.Machine {
	return func(int) patterns.Machine {
		return pointtopoint.Exchange{Offset: 1, Periodic: true, Size: sim.Bytes(d / 20)}
	}
}

func Example() {
	machine, err := topology.New(topology.Ideal(), 4)
	if err != nil {
		log.Fatal(err)
	}
	steps := []sequence.Step{
		{Machine: shift(3 * ms), Background: true},
		{Time: 2 * ms},
		{Time: 1 * ms, After: []int{0}},
	}
	result, err := patterns.Run(context.Background(), patterns.Config{Config: network.Config{Topology: machine, Model: flow.Spec{}}}, sequence.New(steps, 10))
	fmt.Println(result.Time.Seconds(), err)
	// Output: 0.04 <nil>
}

func TestFinishTimes(t *testing.T) {
	pairs, ends := sequence.Strided(2, 1), sequence.Only(patterns.List(3, 0))
	for name, test := range map[string]struct {
		steps  []sequence.Step
		repeat int
		want   []sim.Time // in ms
	}{
		"in order":             {[]sequence.Step{{Time: ms}, {Machine: shift(2 * ms), Repeat: 3}, {Time: ms, Repeat: 2}}, 2, []sim.Time{18, 18, 18, 18}},
		"a pass waits":         {[]sequence.Step{{Machine: shift(3 * ms), Background: true}, {Time: ms}}, 2, []sim.Time{6, 6, 6, 6}},
		"kernels queue":        {[]sequence.Step{{Time: 2 * ms, Background: true}, {Time: ms}}, 1, []sim.Time{3, 3, 3, 3}},
		"others skip":          {[]sequence.Step{{Machine: shift(2 * ms), Groups: ends}, {Time: ms}}, 1, []sim.Time{3, 1, 1, 3}},
		"a late rank holds up": {[]sequence.Step{{Time: 5 * ms, Groups: sequence.Only(patterns.List(0))}, {Machine: shift(ms), Groups: pairs}}, 1, []sim.Time{6, 6, 1, 1}},
		"links are shared": {[]sequence.Step{
			{Machine: shift(ms), Background: true}, {Machine: shift(3 * ms), Background: true}, {Time: 5 * ms, After: []int{0}},
		}, 1, []sim.Time{7, 7, 7, 7}},
		"only a group waits": {[]sequence.Step{
			{Machine: shift(4 * ms), Background: true}, {After: []int{0}, Groups: ends}, {Time: ms},
		}, 1, []sim.Time{5, 4, 4, 5}},
	} {
		c := patterntest.Config(t, topology.Ideal(), 4, flow.Spec{})
		got := patterntest.Run(t, c, func() patterns.Machine { return sequence.New(test.steps, test.repeat) }).Finish
		if !slices.EqualFunc(got, test.want, func(got, want sim.Time) bool { return got == want*ms }) {
			t.Errorf("%s: ended at %v, want %d ms", name, got, test.want)
		}
	}
}

func TestAKernelWaitsForTheLastByte(t *testing.T) {
	c := patterntest.Config(t, topology.Ideal(), 2, loggops.Params{})
	steps := []sequence.Step{{Machine: shift(2*ms + 20)}, {Time: ms}} // LogGOPS does not charge for the first byte
	if got := patterntest.Run(t, c, func() patterns.Machine { return sequence.New(steps, 1) }).Time; got != 3*ms {
		t.Errorf("took %v, want 3 ms", got)
	}
}

func TestStridedGroupsDivideTheRanks(t *testing.T) {
	if g, _ := sequence.Strided(2, 4).Of(13, 32); g != patterns.List(9, 13) {
		t.Errorf("rank 13 is in %v, want 9 and 13", g)
	}
	for ranks := 1; ranks <= 20; ranks++ {
		for size := range 6 {
			for stride := 1; stride <= 9; stride++ {
				groups := sequence.Strided(size, stride).Within(ranks % 3 * 4)
				found, told := map[int]int{}, map[int]int{}
				for rank := range ranks {
					g, _ := groups.Of(rank, ranks)
					member, ok := g.Member(rank)
					if first, _ := groups.Of(g.Rank(0), ranks); !ok || first != g || g.Rank(g.Size()-1) >= ranks {
						t.Fatalf("%+v of %d ranks puts rank %d in %+v", groups, ranks, rank, g)
					}
					if member == 0 {
						found[g.Size()]++
					}
				}
				for g := range groups.All(ranks) {
					told[g.Size()]++
				}
				if !maps.Equal(found, told) {
					t.Fatalf("%+v of %d ranks has groups of %v, but lists %v", groups, ranks, found, told)
				}
			}
		}
	}
}
