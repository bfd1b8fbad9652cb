package phases

import (
	"simrun/patterns"
	"simrun/sim"
	"simrun/topology/network"
)

// Work is what the GPUs do in a phase, for a pattern whose time is not the sum
// of its objects' loads. It is called on all ranks, with the phase in State.A.
type Work interface {
	patterns.Machine
	// Plan is told which objects a GPU holds, in ascending order, and returns how
	// long its kernels take without noise. It is called for every GPU before any
	// begins the phase, and after all have finished the last. held is valid until
	// the next phase is planned.
	Plan(phase, gpu int, held []int32) sim.Time
	// Busy returns how long a GPU's kernels took in the phase that has just ended.
	Busy(gpu int) sim.Time
}

// kernels is the usual Work: one kernel as long as the GPU's load.
type kernels struct {
	run  *Run
	busy []sim.Time
}

func (k *kernels) Plan(_, gpu int, _ []int32) sim.Time { return sim.Seconds(k.run.planned.GPU[gpu]) }

func (k *kernels) Busy(gpu int) sim.Time { return k.busy[gpu] }

func (k *kernels) React(c *patterns.Context, w patterns.Wake) {
	busy, now := &k.busy[c.Member()], c.Clock(network.DeviceLane)
	switch planned := k.run.ranks[c.Member()].gpu.planned; {
	case w.Reason != patterns.Begin:
		*busy += now
	case planned > 0:
		*busy = -now
		c.Kernel(planned)
	default:
		*busy = 0
	}
}
