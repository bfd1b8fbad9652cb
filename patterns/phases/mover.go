package phases

import (
	"math"
	"slices"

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
	if m.inRounds() {
		byRound := func(i, j int32) int { return m.round(i) - m.round(j) }
		for gpu := range p.GPUs {
			slices.SortFunc(m.out.of(gpu), byRound)
			slices.SortFunc(m.in.of(gpu), byRound)
		}
	}
	if r.Balancer.Overlap {
		m.cargo.group(len(m.messages), len(moved), func(i int) (int32, int32) { return message[i], moved[i] })
		m.gpuFree, m.peFree = make([]sim.Time, len(p.GPUs)), make([]sim.Time, len(p.PEs))
	}
}

func (m *mover) String() string { return "the migration" }

// inRounds reports whether a migration has so many messages that each GPU takes its peers in turn.
func (e *exchange) inRounds() bool {
	const most, mostForEach = 1 << 16, 64
	return len(e.messages) > max(most, mostForEach*len(e.latest))
}

// round is how far ahead of a message's sender its receiver is.
func (e *exchange) round(message int32) int {
	ranks := len(e.latest)
	return (int(e.messages[message].to-e.messages[message].from) + ranks) % ranks
}

// nextRound begins a rank's next round once its last is through. State.Step counts its
// sends, State.A its receives, and State.B those under way.
func (m *mover) nextRound(c *patterns.Context) {
	s := c.State()
	if s.B = max(s.B-1, 0); s.B > 0 {
		return
	}
	out, in := m.out.of(c.Member())[s.Step:], m.in.of(c.Member())[s.A:]
	next := func(messages []int32) int {
		if len(messages) == 0 {
			return math.MaxInt
		}
		return m.round(messages[0])
	}
	if len(out) > 0 && next(out) <= next(in) {
		s.Step, s.B = s.Step+1, s.B+1
		c.Send(int(m.messages[out[0]].to), 0, m.messages[out[0]].size).Notify(uint32(len(m.messages)))
	}
	if len(in) > 0 && next(in) <= next(out) {
		s.A, s.B = s.A+1, s.B+1
		m.issue(c, nil, in[:1], true)
	}
}

// React holds an overlapped phase open until the objects that arrive during it
// can have been worked on. The phase's own work, which includes theirs, gives the
// other bound on its end.
func (m *mover) React(c *patterns.Context, w patterns.Wake) {
	switch w.Reason {
	case patterns.Begin:
		if m.inRounds() {
			m.nextRound(c)
		} else {
			m.issue(c, m.out.of(c.Member()), m.in.of(c.Member()), m.run.Balancer.Overlap)
		}
	case patterns.Done:
		if m.inRounds() {
			m.nextRound(c)
		}
		if !m.run.Balancer.Overlap || int(w.Token) == len(m.messages) {
			return
		}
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
