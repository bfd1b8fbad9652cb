package collective

import (
	"simrun/patterns"
)

// planBruck spreads by doubling the run of blocks that a member holds, from its
// own on, and reduces by the same rounds backwards. It moves no more than a ring
// does, on any number of members.
func planBruck(j job) patterns.Machine {
	n := j.group.Size()
	levels, reducing := log2(n), 0
	if j.kind.Reduces() {
		reducing = levels
	}
	// A run of blocks may wrap round the end of the buffer.
	run := func(first, count int) (head, tail patterns.Span) {
		return j.blocks.run(first, min(first+count, n)), j.blocks.run(0, max(first+count-n, 0))
	}
	return j.rounds(int(j.kind.passes())*levels, func(c *patterns.Context, round int) {
		me, distance := c.Member(), 1<<max(reducing-1-round, round-reducing)
		count, ahead, behind := min(distance, n-distance), wrap(me+distance, n), wrap(me-distance, n)
		if round >= reducing {
			head, tail := run(me, count)
			c.Send(behind, round, head.Size+tail.Size).Carry(head, patterns.Replace).Carry(tail, patterns.Replace)
			c.Recv(ahead, round)
			return
		}
		head, tail := run(ahead, count)
		c.Send(ahead, round, head.Size+tail.Size).Carry(head, patterns.Combine).Carry(tail, patterns.Combine)
		c.Recv(behind, round)
	})
}

func logTraffic(k Kind, _ Options, s patterns.Shape) Traffic {
	n := float64(s.Ranks)
	return Traffic{Messages: k.passes() * n * float64(log2(s.Ranks)), InFlight: 1.5 * n}
}
