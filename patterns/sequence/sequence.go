// Package sequence runs steps of computation and communication one after
// another, on all ranks or on groups of them. A step may run in the background
// and be waited for later, which is how a training step hides its gradient
// allreduces behind its backward pass.
package sequence

import (
	"slices"

	"simrun/patterns"
	"simrun/sim"
	"simrun/topology/network"
)

// A Step is one entry of a sequence. With neither a Machine nor a Time it only waits.
type Step struct {
	// Machine, if set, returns what runs on each group of a size.
	Machine func(members int) patterns.Machine
	// Time is the length of a kernel, for a step without a Machine.
	Time sim.Time
	// Groups says who takes part. The other ranks skip the step.
	Groups Groups
	// Repeat runs the step so many times back to back. Zero means once.
	Repeat int
	// Background lets a rank go on to the next step at once.
	Background bool
	// After lists the earlier background steps, by index, that a rank finishes
	// before it begins this one.
	After []int
}

// New returns a machine for one simulation, to be run on all ranks, that goes
// through the steps so many times. A rank finishes its background steps before
// it begins again.
func New(steps []Step, repeat int) patterns.Machine {
	m := &sequence{repeat: int32(repeat)}
	for _, s := range steps {
		m.steps = append(m.steps, step{Step: s})
	}
	return m
}

// In a sequence, State.Step is the next step, State.A counts the finished passes,
// and State.B the steps that run in the background.
type sequence struct {
	steps   []step
	repeat  int32
	running []bool // by member and step
}

func (m *sequence) React(c *patterns.Context, w patterns.Wake) {
	if m.running == nil {
		m.running = make([]bool, c.Size()*len(m.steps))
	}
	running := m.running[c.Member()*len(m.steps):]
	if w.Reason == patterns.Done {
		running[w.Token] = false
		c.State().B--
	}
	// A call may move the state, so it is not kept across one.
	for s := c.State(); !c.Waiting() && s.A < m.repeat; s = c.State() {
		i := int(s.Step)
		if i == len(m.steps) {
			if s.B > 0 {
				return
			}
			s.Step, s.A = 0, s.A+1
			continue
		}
		next := &m.steps[i]
		group, takesPart := next.Groups.Of(c.Rank(), c.Size())
		if takesPart && slices.ContainsFunc(next.After, func(earlier int) bool { return running[earlier] }) {
			return
		}
		s.Step++
		switch {
		case !takesPart || next.Machine == nil && next.Time == 0:
		case next.Background:
			running[i] = true
			s.B++
			c.Call(next, group).Notify(uint32(i))
		default:
			c.Call(next, group)
		}
	}
}

// A step is a machine too, whose State.Step counts the times that it has begun.
type step struct{ Step }

func (t *step) React(c *patterns.Context, _ patterns.Wake) {
	begun, times := int(c.State().Step), max(t.Repeat, 1)
	c.State().Step++
	switch {
	case begun < times && t.Machine == nil:
		c.Kernel(t.Time)
	case begun < times:
		c.Call(t.Machine(c.Size()), c.Group())
	case begun == times && t.Machine != nil && c.Now() > c.Clock(network.DeviceLane):
		// A receive may be done while its bytes are still coming in, and the next
		// kernel must not start on them before they have.
		c.PauseUntil(0)
	}
}
