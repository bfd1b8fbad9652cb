package collective

import (
	"cmp"

	"simrun/patterns"
	"simrun/sim"
)

const usualWindow = 8

// ring passes each member's block once around the ring to reduce it, and once
// more to spread it. Cut into chunks, the blocks go round in laps of a window of
// chunks each, so that one chunk travels while the next is sent.
//
// A rank's messages are numbered in the order sent. State.Step counts those that
// it has received and combined, State.A those that it has sent, and State.B holds
// flags.
type ring struct {
	name    string
	blocks  blocks
	combine sim.PerByte
	n       int
	// A reduce-scatter is steps 0 to n-2, and an allgather the next n-1.
	firstStep, steps int
	messages         int32
	queued           bool
	// whole is set if a message is a whole block and the ring is in the group's
	// order, and then the rest is not needed.
	whole             bool
	owners            []int32 // of the block that belongs at each place in the ring
	channel, channels int
	chunks, window    int
}

const (
	ringCombining = 1 << iota
	ringSending
)

func planRing(j job) patterns.Machine {
	n := j.group.Size()
	r := ring{
		name: j.name, blocks: j.blocks, combine: j.combine(), n: n, steps: int(j.kind.passes()) * (n - 1),
		channels: j.channels(), chunks: j.chunks(n * j.channels()),
	}
	if !j.kind.reduces() {
		r.firstStep = n - 1
	}
	r.window, r.messages = min(r.chunks, cmp.Or(max(j.Window, 0), usualWindow)), int32(r.steps*r.chunks)
	r.queued = j.Queued && r.chunks == 1
	if r.whole = r.channels == 1 && r.chunks == 1; r.whole {
		return &r
	}
	var all strands
	for r.channel, r.owners = range j.orders(layout.ring) {
		if r.channels == 1 {
			return &r
		}
		all.add(new(r), j.subgroup(r.owners), r.channel)
	}
	return &all
}

func ringTraffic(k Kind, o Options, s Shape) Traffic {
	n, channels, chunks := float64(s.Ranks), float64(o.channels()), float64(o.chunks(s.Ranks*o.channels()))
	return Traffic{k.passes() * (n - 1) * n * channels * chunks, n * channels * min(chunks+0.5, 3), 150 * n * channels}
}

func (r *ring) String() string { return r.name }

func (r *ring) React(c *patterns.Context, w patterns.Wake) {
	s, me := c.State(), c.Member()
	switch w.Reason {
	case patterns.Done:
		s.B &^= ringSending
		r.send(c, s, me)
		return
	case patterns.Joined:
		if r.combine != (sim.PerByte{}) && r.beginCombining(c, s, me) {
			return
		}
		s.Step++
	}
	r.send(c, s, me)
	if s.Step < r.messages {
		c.Recv(wrap(me-1, r.n), int(s.Step))
	}
}

// beginCombining reports whether the message that has come in keeps the rank busy.
func (r *ring) beginCombining(c *patterns.Context, s *patterns.State, me int) bool {
	if s.B&ringCombining != 0 {
		s.B &^= ringCombining
		return false
	}
	if piece, step, _ := r.message(wrap(me-1, r.n), int(s.Step)); step < r.n-1 {
		if compute(c, r.combine.Time(piece.Size)); c.Waiting() {
			s.B |= ringCombining
		}
	}
	return c.Waiting()
}

// send sends the next message, if its data is here and the last has left.
func (r *ring) send(c *patterns.Context, s *patterns.State, me int) {
	number := int(s.A)
	if s.A == r.messages || s.B&ringSending != 0 {
		return
	}
	var piece patterns.Span
	step := r.firstStep + number
	if r.whole {
		piece = r.blocks.of(r.place(me, step))
	} else {
		var window int
		if piece, step, window = r.message(me, number); number >= int(s.Step)+window {
			return
		}
	}
	s.A++
	effect := patterns.Replace
	if step < r.n-1 {
		effect = patterns.Combine
	}
	if send := c.Send(wrap(me+1, r.n), number, piece.Size).Carry(piece, effect); r.queued {
		send.Detach()
	} else if r.window > 1 {
		send.Notify(0)
		s.B |= ringSending
	}
}

// place returns where the block that is sent in a step belongs.
func (r *ring) place(sender, step int) int { return wrap(sender-step+r.n-1, r.n) }

// message returns what a message carries, its step, and the chunks in its lap.
func (r *ring) message(sender, number int) (piece patterns.Span, step, window int) {
	if r.whole {
		step = r.firstStep + number
		return r.blocks.of(r.place(sender, step)), step, 1
	}
	lap := uint32(r.steps * r.window)
	firstChunk, within := int(uint32(number)/lap)*r.window, uint32(number)%lap
	window = min(r.window, r.chunks-firstChunk)
	step = r.firstStep + int(within/uint32(window))
	chunk := firstChunk + int(within%uint32(window))
	block := r.blocks.of(int(r.owners[r.place(sender, step)]))
	return block.Piece(chunk*r.channels+r.channel, r.chunks*r.channels), step, window
}
