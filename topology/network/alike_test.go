package network_test

import (
	"testing"

	"simrun/patterns"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network/loggops"
)

// shifts sends a few messages in each round, at distances and in ways that follow from the seed. Ranks
// mostly do alike, so that many events share a time, and now and then one does not.
type shifts struct{ seed sim.Seed }

func (m *shifts) React(c *patterns.Context, _ patterns.Wake) {
	const rounds = 12
	for s, n := c.State(), c.Size(); !c.Waiting() && s.Step < rounds; s.Step++ {
		all, own := m.seed.Stream(int(s.Step)), m.seed.For("own").Stream(int(s.Step)*n+c.Member())
		for range 1 + all.IntN(2)*all.IntN(10) {
			distance, size := 1+all.IntN(n-1), sim.Bytes(1+100*all.IntN(3))
			detached, lane := all.IntN(3) > 0, uint8(all.IntN(8)/7)
			switch own.IntN(60) {
			case 0:
				size += 100
			case 1:
				detached = !detached
			case 2:
				lane = 1 - lane
			case 3:
				c.Compute(sim.Time(100 * own.IntN(4)))
			}
			if send := c.Send((c.Member()+distance)%n, 0, size).OnLane(lane); detached {
				send.Detach()
			}
			c.Recv((c.Member()+n-distance)%n, 0)
		}
	}
}

// A traced run times each event by itself, and patterntest.Run compares the two.
func TestEventsThatAreAlikeGetTheirOwnTimes(t *testing.T) {
	for trial := range 200 {
		seed := sim.NewSeed(1, trial)
		dice := seed.For("parameters").Stream(0)
		some := func() sim.Time { return sim.Time(100 * dice.IntN(3)) }
		model := loggops.Params{
			Latency: new(some()), Overhead: new(some()), Gap: some(),
			GapPerByte: new(sim.PerBytes(sim.Time(dice.IntN(2)), 1)), EagerLimit: sim.Bytes(150 * dice.IntN(4)),
		}
		patterntest.Run(t, patterntest.Config(t, topology.Ideal(), 2+dice.IntN(90), model), patterntest.Same(&shifts{seed}))
	}
}
