package collective

import (
	"context"

	"simrun/patterns"
)

// A Measurement is the measuring loop with its barrier and its collection of times.
type Measurement struct{ loop patterns.Loop }

// Loop returns the measuring loop around an operation.
func Loop(operation patterns.Machine, ops int) Measurement {
	return Measurement{patterns.Loop{Barrier: treeBarrier(0), Operation: operation, Collect: TreeAllreduce(Deep, 8), Ops: ops}}
}

// A partial operation leaves some ranks idle.
type partial interface {
	Participants(ranks int) int
}

// Measure simulates one set. Its time is the mean over the ranks that take part:
// all, unless the operation has a method Participants(ranks int) int.
func (m Measurement) Measure(ctx context.Context, c patterns.Config) (patterns.Sample, error) {
	sample, err := m.loop.Measure(ctx, c)
	if p, ok := m.loop.Operation.(partial); ok {
		ranks := c.Topology.Ranks()
		sample.Seconds *= float64(ranks) / float64(max(p.Participants(ranks), 1))
	}
	return sample, err
}
