package collective

import (
	"simrun/patterns"
	"simrun/sim"
)

// rounds runs an algorithm in which a rank finishes the sends and receives of one
// round, and combines what came in, before it begins the next.
//
// State.Step counts the rounds begun. State.A and State.B hold the halves of the
// size that is yet to be combined.
type rounds struct {
	name    string
	count   int
	combine sim.PerByte
	// round issues a round's messages, and returns how many bytes it will combine.
	round func(c *patterns.Context, round int) sim.Bytes
}

func (j job) rounds(count int, round func(c *patterns.Context, round int) sim.Bytes) patterns.Machine {
	return &rounds{j.name, count, j.combine(), round}
}

func (r *rounds) String() string { return r.name }

func (r *rounds) React(c *patterns.Context, _ patterns.Wake) {
	s := c.State()
	compute(c, r.combine.Time(sim.Bytes(s.A)<<32|sim.Bytes(uint32(s.B))))
	var size sim.Bytes
	for ; !c.Waiting() && int(s.Step) < r.count; s.Step++ {
		size = r.round(c, int(s.Step))
	}
	s.A, s.B = int32(size>>32), int32(size)
}
