package collective

import (
	"math/bits"

	"simrun/patterns"
)

// A cube fits any number of members to a power of two of corners, as MPICH does.
// The first members pair up; the even one of a pair hands its data to the odd one
// in a round before the others, and gets its result in a round after them.
type cube struct{ dimensions, pairs int }

func newCube(n int) cube {
	dimensions := bits.Len(uint(n)) - 1
	return cube{dimensions, n - 1<<dimensions}
}

// firstMember returns the first of the one or two members at a corner.
func (q cube) firstMember(corner int) int { return corner + min(corner, q.pairs) }

// member returns the member that works at a corner.
func (q cube) member(corner int) int { return q.firstMember(corner+1) - 1 }

// plan puts count rounds among the corners between those of the pairs.
func (q cube) plan(j job, count int, inner func(c *patterns.Context, corner, round int)) patterns.Machine {
	return j.rounds(count+2, func(c *patterns.Context, round int) {
		me := c.Member()
		paired := me < 2*q.pairs
		switch {
		case round == 0 || round > count:
			if paired {
				pairUp(c, &j, round)
			}
		case !paired:
			inner(c, me-q.pairs, round)
		case me%2 == 1:
			inner(c, me/2, round)
		}
	})
}

func pairUp(c *patterns.Context, j *job, round int) {
	me, first := c.Member(), round == 0
	piece, effect := j.buffer(), patterns.Replace
	if first && j.kind.Reduces() {
		effect = patterns.Combine
	} else if first || !j.kind.spreads() {
		piece = j.blocks.of(me &^ 1)
	}
	if first == (me%2 == 1) {
		c.Recv(me^1, round)
		return
	}
	c.Send(me^1, round, piece.Size).Carry(piece, effect)
}

func (q cube) traffic(rounds int) Traffic {
	corners := float64(int(1) << q.dimensions)
	return Traffic{Messages: corners*float64(rounds) + float64(2*q.pairs), InFlight: 1.5 * (corners + float64(q.pairs))}
}

// planDoubling exchanges the whole buffer along each dimension in turn.
func planDoubling(j job) patterns.Machine {
	q, buffer := newCube(j.group.Size()), j.buffer()
	return q.plan(j, q.dimensions, func(c *patterns.Context, corner, round int) {
		peer := q.member(corner ^ 1<<(round-1))
		c.Send(peer, round, buffer.Size).Carry(buffer, patterns.Combine)
		c.Recv(peer, round)
	})
}

func doublingTraffic(_ Kind, _ Options, s patterns.Shape) Traffic {
	q := newCube(s.Ranks)
	return q.traffic(q.dimensions)
}

// planHalving reduces by exchanging ever smaller halves of the buffer, and
// spreads by exchanging ever larger ones.
func planHalving(j job) patterns.Machine {
	q := newCube(j.group.Size())
	// label names the block that a corner ends up with, and is its own inverse.
	label := func(corner int) int { return corner }
	span := func(first, count int) patterns.Span {
		return j.blocks.run(q.firstMember(first), q.firstMember(first+count))
	}
	if j.kind == Allreduce {
		// Any corner may own any block, so the nearest exchange the largest halves.
		even := cut(j.buffer(), 1<<q.dimensions)
		label = func(corner int) int { return int(bits.Reverse32(uint32(corner)) >> (32 - q.dimensions)) }
		span = func(first, count int) patterns.Span { return even.run(first, first+count) }
	}
	halvings := 0
	if j.kind.Reduces() {
		halvings = q.dimensions
	}
	return q.plan(j, int(j.kind.passes())*q.dimensions, func(c *patterns.Context, corner, round int) {
		count := 1 << max(halvings-round, round-halvings-1)
		mine := label(corner)
		peer, kept := q.member(label(mine^count)), span(mine&-count, count)
		if round > halvings {
			c.Send(peer, round, kept.Size).Carry(kept, patterns.Replace)
			c.Recv(peer, round)
			return
		}
		given := span((mine^count)&-count, count)
		c.Send(peer, round, given.Size).Carry(given, patterns.Combine)
		c.Recv(peer, round)
	})
}

func halvingTraffic(k Kind, _ Options, s patterns.Shape) Traffic {
	q := newCube(s.Ranks)
	return q.traffic(int(k.passes()) * q.dimensions)
}
