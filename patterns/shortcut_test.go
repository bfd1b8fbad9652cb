package patterns_test

import (
	"testing"

	"simrun/patterns"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network/flow"
)

// meeter has rank i work for i microseconds before it meets the others.
type meeter struct{}

func (*meeter) React(c *patterns.Context, _ patterns.Wake) {
	s := c.State()
	s.Step++
	switch s.Step {
	case 1:
		c.Compute(sim.Time(c.Rank()) * sim.Microsecond)
	case 2:
		c.Meet()
	}
}

func TestAllLeaveAMeetingWithTheLast(t *testing.T) {
	r := patterntest.Run(t, patterntest.Config(t, topology.Ideal(), 5, flow.Spec{}), patterntest.Same(&meeter{}))
	for rank, finish := range r.Finish {
		if finish != 4*sim.Microsecond {
			t.Errorf("rank %d left at %v", rank, finish)
		}
	}
}
