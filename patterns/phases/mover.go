package phases

import (
	"simrun/lb"
	"simrun/patterns"
	"simrun/sim"
)

// A mover is the machine that carries objects, in one message for each pair of GPUs.
type mover struct {
	run *Run
	exchange
	// With overlap, cargo holds the objects of each message, and gpuFree and peFree
	// when each processor would be through with those that have arrived so far.
	cargo           lists
	gpuFree, peFree []sim.Time
}

func (m *mover) prepare(transfers []lb.Transfer) {
	r, p := m.run, m.run.Problem
	moved, message := m.carry(p, transfers)
	m.finish()
	if r.Balancer.Overlap {
		m.cargo.group(len(m.messages), len(moved), func(i int) (int32, int32) { return message[i], moved[i] })
		m.gpuFree, m.peFree = make([]sim.Time, len(p.GPUs)), make([]sim.Time, len(p.PEs))
	}
}

func (m *mover) String() string { return "the migration" }

// React holds an overlapped phase open until the objects that arrive during it
// can have been worked on. The phase's own work, which includes theirs, gives the
// other bound on its end.
func (m *mover) React(c *patterns.Context, w patterns.Wake) {
	switch w.Reason {
	case patterns.Begin:
		m.issue(c, m.run.Balancer.Overlap)
	case patterns.Done:
		r, me := m.run, c.Member()
		var through sim.Time
		for _, i := range m.cargo.of(int(w.Token)) {
			pe := r.assignment[i]
			gpu, cpu := r.parts.Times(&r.parts.Objects[i], pe)
			gpu *= r.workScale(me) * r.ranks[me].gpu.slowdown()
			m.gpuFree[me] = max(m.gpuFree[me], c.Now()).Add(sim.Seconds(gpu))
			m.peFree[pe] = max(m.peFree[pe], c.Now()).Add(sim.Seconds(cpu * r.ranks[me].pes.slowdown()))
			through = max(through, m.gpuFree[me], m.peFree[pe])
		}
		c.PauseUntil(through)
	}
}
