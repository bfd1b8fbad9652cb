package collective

import "simrun/patterns"

// ring passes each of n pieces once around the ring to reduce it, and once more
// to spread it. State.Step counts the steps begun, and State.A is set while a
// piece is being combined.
type ring struct{ buffer patterns.Span }

func (r *ring) String() string { return "the ring allreduce" }

func (r *ring) React(c *patterns.Context, _ patterns.Wake) {
	s, me, n := c.State(), c.Member(), c.Size()
	step := int(s.Step)
	// The piece that has just come in is the next to go out.
	piece := r.buffer.Piece(wrap(me-step+n-1, n), n)
	if step > 0 && step < n && s.A == 0 {
		if combine(c, piece.Size); c.Waiting() {
			s.A = 1
			return
		}
	}
	if step == 2*(n-1) {
		return
	}
	s.Step, s.A = s.Step+1, 0
	effect := patterns.Replace
	if step < n-1 {
		effect = patterns.Combine
	}
	c.Send(wrap(me+1, n), step, piece.Size).Carry(piece, effect).Detach()
	c.Recv(wrap(me-1, n), step)
}
