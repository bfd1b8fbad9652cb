package collective

import (
	"simrun/patterns"
)

// ring passes each member's block once around the ring to reduce it, and once
// more to spread it. State.Step counts the steps begun, and State.A is the place of the next block.
type ring struct {
	name   string
	blocks blocks
	n      int
	// A reduce-scatter is steps 0 to n-2, and an allgather the next n-1.
	firstStep, steps int
	queued           bool
}

func plainRing(j job) ring {
	n := j.group.Size()
	r := ring{name: j.name, blocks: j.blocks, n: n, steps: int(j.kind.passes()) * (n - 1), queued: j.Queued}
	if !j.kind.Reduces() {
		r.firstStep = n - 1
	}
	return r
}

func planRing(j job) patterns.Machine {
	r := plainRing(j)
	if chunks := j.chunks(r.n * j.channels()); chunks > 1 || j.channels() > 1 || j.blocks.parts != r.n {
		return planChunkedRing(j, r, chunks)
	}
	return &r
}

func ringTraffic(k Kind, o Options, s patterns.Shape) Traffic {
	n, channels, chunks := float64(s.Ranks), float64(o.channels()), float64(o.chunks(s.Ranks*o.channels()))
	t := Traffic{Messages: k.passes() * (n - 1) * n * channels * chunks, InFlight: n * channels * min(chunks+0.5, 3), Bytes: 150 * n * channels}
	if channels > 1 {
		t.Seconds = secondsForStreamed * t.Messages
	}
	return t
}

func (r *ring) String() string { return r.name }

func (r *ring) React(c *patterns.Context, _ patterns.Wake) {
	s, me := c.State(), c.Member()
	begun := int(s.Step)
	if begun == r.steps {
		return
	}
	if begun == 0 {
		s.A = int32(r.place(me, r.firstStep))
	}
	// The block that has just come in is the next to go out.
	place := int(s.A)
	s.Step, s.A = s.Step+1, int32(r.previous(place))
	block := r.blocks.part(place)
	send := c.Send(r.next(me), begun, block.Size).Carry(block, r.effect(r.firstStep+begun))
	if r.queued {
		send.Detach()
	}
	c.Recv(r.previous(me), begun)
}

func (r *ring) next(place int) int {
	if place == r.n-1 {
		return 0
	}
	return place + 1
}

func (r *ring) previous(place int) int {
	if place == 0 {
		return r.n - 1
	}
	return place - 1
}

// place returns where in the ring the block that is sent in a step belongs.
func (r *ring) place(sender, step int) int { return wrap(sender-step+r.n-1, r.n) }

func (r *ring) effect(step int) patterns.Effect {
	if step < r.n-1 {
		return patterns.Combine
	}
	return patterns.Replace
}
