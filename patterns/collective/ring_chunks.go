package collective

import (
	"cmp"

	"simrun/patterns"
)

const usualWindow = 8

// chunkedRing is a ring in any order, for one channel's part of each block. The
// blocks go round in laps of a window of chunks each, so that one chunk travels
// while the next is sent.
//
// A rank's messages are numbered in the order sent. State.Step counts those that
// it has received, and State.A those that it has sent. State.B is 1 while one
// is leaving.
type chunkedRing struct {
	ring
	owners            []int32 // of the block that belongs at each place in the ring
	places            []int32 // in the ring, by member
	channel, channels int
	chunks, window    int
	messages          int32
}

func planChunkedRing(j job, plain ring, chunks int) *strands {
	r := chunkedRing{
		ring: plain, channels: j.channels(), chunks: chunks,
		window: min(chunks, cmp.Or(max(j.Window, 0), usualWindow)), messages: int32(plain.steps * chunks),
	}
	r.queued = r.queued && chunks == 1
	var all strands
	for port, owners := range j.orders(j.ringOrder) {
		r.channel, r.owners = len(all), owners
		r.places = make([]int32, len(r.owners))
		for place, member := range r.owners {
			r.places[member] = int32(place)
		}
		all = append(all, strand{new(r), port})
	}
	return &all
}

func (r *chunkedRing) React(c *patterns.Context, w patterns.Wake) {
	s, me := c.State(), int(r.places[c.Member()])
	switch w.Reason {
	case patterns.Done:
		s.B = 0
		r.send(c, s, me)
		return
	case patterns.Joined:
		s.Step++
	}
	r.send(c, s, me)
	if s.Step < r.messages {
		c.Recv(int(r.owners[wrap(me-1, r.n)]), int(s.Step))
	}
}

// send sends the next message, if its data is here and the last has left.
func (r *chunkedRing) send(c *patterns.Context, s *patterns.State, me int) {
	number := int(s.A)
	if s.A == r.messages || s.B != 0 {
		return
	}
	piece, step, window := r.message(me, number)
	if number >= int(s.Step)+window {
		return
	}
	s.A++
	if send := c.Send(int(r.owners[wrap(me+1, r.n)]), number, piece.Size).Carry(piece, r.effect(step)); r.queued {
		send.Detach()
	} else if r.window > 1 {
		send.Notify(0)
		s.B = 1
	}
}

// message returns what a message carries, its step, and the chunks in its lap.
func (r *chunkedRing) message(sender, number int) (piece patterns.Span, step, window int) {
	lap := uint32(r.steps * r.window)
	// Only a rehearsal has more laps than chunks.
	firstChunk, within := min(int(uint32(number)/lap)*r.window, r.chunks-1), uint32(number)%lap
	window = min(r.window, r.chunks-firstChunk)
	step = r.firstStep + int(within/uint32(window))
	chunk := firstChunk + int(within%uint32(window))
	block := r.blocks.of(int(r.owners[r.place(sender, step)]))
	return block.Piece(chunk*r.channels+r.channel, r.chunks*r.channels), step, window
}
