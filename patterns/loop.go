package patterns

import (
	"context"

	"simrun/sim"
)

// A Loop measures an operation as SST and nccl-tests do: a barrier, one untimed
// warm-up, Ops operations back to back, and an allreduce that collects the
// ranks' times. All of that is simulated.
type Loop struct {
	Barrier, Operation, Collect Machine
	Ops                         int
}

// A Sample is the time and the traffic of one operation.
type Sample struct {
	Seconds  float64
	Messages float64
	Bytes    float64
}

// A Synchronizer says whether no rank can leave an operation before all have entered
// it. A machine that is none is taken to be such an operation.
type Synchronizer interface {
	Synchronizes() bool
}

// Measure simulates one set. Its time is the mean over the ranks.
//
// In an operation that does not synchronize, that mean would take in ranks that wait
// for nobody, so it is measured as Isolated does.
func (l Loop) Measure(ctx context.Context, c Config) (Sample, error) {
	if s, ok := l.Operation.(Synchronizer); ok && !s.Synchronizes() {
		return Isolated(ctx, c, l.Operation, l.Ops)
	}
	ranks := c.Topology.Ranks()
	m := &loopMachine{Loop: l, elapsed: make([]sim.Time, ranks)}
	r, err := Run(ctx, c, m)
	if err != nil {
		return Sample{}, err
	}
	var total float64
	for _, t := range m.elapsed {
		total += float64(t)
	}
	runs := float64(l.Ops + 1)
	return Sample{total / (float64(ranks) * float64(l.Ops)) / float64(sim.Second), float64(r.Messages) / runs, r.Bytes / runs}, nil
}

type loopMachine struct {
	Loop
	elapsed []sim.Time // by rank
}

func (m *loopMachine) React(c *Context, w Wake) {
	if w.Reason == Begin {
		c.Call(m.Barrier, c.Group()).Uncounted()
		return
	}
	ended := int(c.State().Step) // operations, the warm-up included
	c.State().Step++
	if ended == 1 {
		m.elapsed[c.Rank()] = -c.Now()
	}
	switch {
	case ended <= m.Ops:
		c.Call(m.Operation, c.Group())
	case ended == m.Ops+1:
		m.elapsed[c.Rank()] += c.Now()
		c.Call(m.Collect, c.Group()).Uncounted()
	}
}
