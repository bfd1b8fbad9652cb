package collective

import (
	"simrun/patterns"
)

// straggler is an allreduce for a job in which one rank is known to come late. The
// others reduce-scatter among themselves while they wait. The late rank then deals its
// data out to them, and each hands its finished block to everyone. Those two passes
// overlap, slice by slice, so the late rank's arrival is followed by
// (slices+1)/slices times Size over a link's bandwidth, where a ring takes nearly twice Size.
//
// The idea is that of Devraj et al., arXiv 2505.23523; the schedule is not theirs.
type straggler struct {
	late, slices int
	// blocks has one for each punctual member.
	blocks   blocks
	punctual patterns.Group
	// prepare runs before the late rank comes, and finish with it.
	prepare, finish patterns.Machine
}

func stragglerTraffic(_ Kind, o Options, s patterns.Shape) Traffic {
	n := float64(s.Ranks)
	return Traffic{Messages: float64(o.channels())*(n-1)*(n-2) + float64(max(o.Slices, 1))*n*(n-1), InFlight: n * n}
}

func planStraggler(j job) patterns.Machine {
	n, slices := j.group.Size(), max(j.Slices, 1)
	s := &straggler{late: n - 1, slices: slices, blocks: cut(j.buffer(), n-1), prepare: ringReduceScatter.New(Options{Size: j.Size, Queued: j.Queued, Channels: j.Channels, AllLinks: j.AllLinks})}
	if member, ok := j.group.Member(j.LateRank); ok {
		s.late = member
	}
	var punctual []int32
	for member := range n {
		if member != s.late {
			punctual = append(punctual, int32(member))
		}
	}
	s.punctual = j.subgroup(punctual)
	s.finish = j.rounds(slices+1, s.round)
	return s
}

func (s *straggler) React(c *patterns.Context, w patterns.Wake) {
	switch state := c.State(); {
	case w.Reason == patterns.Begin && c.Member() != s.late:
		c.Call(s.prepare, s.punctual)
	case state.Step == 0:
		state.Step++
		c.Call(s.finish, c.Group())
	}
}

// round r deals slice r and spreads the slice before it.
func (s *straggler) round(c *patterns.Context, round int) {
	me, dealt, spread := c.Member(), round, round-1
	for step := 1; step < c.Size(); step++ {
		to, from := wrap(me+step, c.Size()), wrap(me-step, c.Size())
		if me == s.late && dealt < s.slices {
			s.send(c, to, round, s.slice(to, dealt), patterns.Combine)
		} else if me != s.late && spread >= 0 {
			s.send(c, to, round, s.slice(me, spread), patterns.Replace)
		}
		if from == s.late && dealt < s.slices || from != s.late && spread >= 0 {
			c.Recv(from, round)
		}
	}
}

func (s *straggler) send(c *patterns.Context, to, round int, piece patterns.Span, effect patterns.Effect) {
	c.Send(to, round, piece.Size).Carry(piece, effect)
}

// slice returns a part of the block that a punctual member finishes.
func (s *straggler) slice(member, i int) patterns.Span {
	if member > s.late {
		member--
	}
	return s.blocks.of(member).Piece(i, s.slices)
}
