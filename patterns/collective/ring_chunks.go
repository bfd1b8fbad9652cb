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
// it has received and combined, State.A those that it has sent, and State.B holds
// flags.
type chunkedRing struct {
	ring
	owners            []int32 // of the block that belongs at each place in the ring
	channel, channels int
	chunks, window    int
	messages          int32
}

const (
	ringCombining = 1 << iota
	ringSending
)

func planChunkedRing(j job, plain ring, chunks int) patterns.Machine {
	r := chunkedRing{
		ring: plain, channels: j.channels(), chunks: chunks,
		window: min(chunks, cmp.Or(max(j.Window, 0), usualWindow)), messages: int32(plain.steps * chunks),
	}
	r.queued = r.queued && chunks == 1
	var all strands
	for r.channel, r.owners = range j.orders(layout.ring) {
		if r.channels == 1 {
			return &r
		}
		all.add(new(r), j.subgroup(r.owners), r.channel)
	}
	return &all
}

func (r *chunkedRing) React(c *patterns.Context, w patterns.Wake) {
	s, me := c.State(), c.Member()
	switch w.Reason {
	case patterns.Done:
		s.B &^= ringSending
		r.send(c, s, me)
		return
	case patterns.Joined:
		if r.combines && r.beginCombining(c, s, me) {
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
func (r *chunkedRing) beginCombining(c *patterns.Context, s *patterns.State, me int) bool {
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
func (r *chunkedRing) send(c *patterns.Context, s *patterns.State, me int) {
	number := int(s.A)
	if s.A == r.messages || s.B&ringSending != 0 {
		return
	}
	piece, step, window := r.message(me, number)
	if number >= int(s.Step)+window {
		return
	}
	s.A++
	if send := c.Send(wrap(me+1, r.n), number, piece.Size).Carry(piece, r.effect(step)); r.queued {
		send.Detach()
	} else if r.window > 1 {
		send.Notify(0)
		s.B |= ringSending
	}
}

// message returns what a message carries, its step, and the chunks in its lap.
func (r *chunkedRing) message(sender, number int) (piece patterns.Span, step, window int) {
	lap := uint32(r.steps * r.window)
	firstChunk, within := int(uint32(number)/lap)*r.window, uint32(number)%lap
	window = min(r.window, r.chunks-firstChunk)
	step = r.firstStep + int(within/uint32(window))
	chunk := firstChunk + int(within%uint32(window))
	block := r.blocks.of(int(r.owners[r.place(sender, step)]))
	return block.Piece(chunk*r.channels+r.channel, r.chunks*r.channels), step, window
}
