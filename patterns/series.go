package patterns

import (
	"context"

	"simrun/sim"
)

// Throughput runs an operation ops times back to back from a common start, and
// divides the time until the last rank ends among them. Operations that do not
// synchronize overlap, so each can take less than its latency.
func Throughput(ctx context.Context, c Config, operation Machine, ops int) (Sample, error) {
	return (&series{operation: operation, ops: ops}).measure(ctx, c)
}

// Isolated begins each of ops operations on all ranks at once, and gives the mean time
// until the last rank ends one.
func Isolated(ctx context.Context, c Config, operation Machine, ops int) (Sample, error) {
	return (&series{operation: operation, ops: ops, apart: true}).measure(ctx, c)
}

// A series repeats an operation. State.Step counts those begun, and State.A is 1
// while one is under way.
type series struct {
	operation Machine
	ops       int
	// apart holds each operation back until all ranks have ended the one before.
	apart bool
}

func (s *series) measure(ctx context.Context, c Config) (Sample, error) {
	r, err := Run(ctx, c, s)
	ops := float64(s.ops)
	return Sample{float64(r.Time) / ops / float64(sim.Second), float64(r.Messages) / ops, r.Bytes / ops}, err
}

func (s *series) React(c *Context, _ Wake) {
	switch state := c.State(); {
	case int(state.Step) == s.ops:
	case s.apart && state.A == 1:
		state.A = 0
		c.Meet()
	default:
		state.Step, state.A = state.Step+1, 1
		c.Call(s.operation, c.Group())
	}
}
