package collective

import (
	"simrun/patterns"
	"simrun/sim"
)

// planBruck spreads by doubling the run of blocks that a member holds, from its
// own on, and reduces by the same rounds backwards. It moves no more than a ring
// does, on any number of members.
func planBruck(j job) patterns.Machine {
	n := j.group.Size()
	levels, reducing := log2(n), 0
	if j.kind.reduces() {
		reducing = levels
	}
	// A run of blocks may wrap round the end of the buffer.
	run := func(first, count int) (head, tail patterns.Span) {
		return j.blocks.run(first, min(first+count, n)), j.blocks.run(0, max(first+count-n, 0))
	}
	return j.rounds(int(j.kind.passes())*levels, func(c *patterns.Context, round int) sim.Bytes {
		me, distance := c.Member(), 1<<max(reducing-1-round, round-reducing)
		count, ahead, behind := min(distance, n-distance), wrap(me+distance, n), wrap(me-distance, n)
		head, tail := run(me, count)
		mine := head.Size + tail.Size
		if round >= reducing {
			c.Send(behind, round, mine).Carry(head, patterns.Replace).Carry(tail, patterns.Replace)
			c.Recv(ahead, round)
			return 0
		}
		head, tail = run(ahead, count)
		c.Send(ahead, round, head.Size+tail.Size).Carry(head, patterns.Combine).Carry(tail, patterns.Combine)
		c.Recv(behind, round)
		return mine
	})
}

func logTraffic(k Kind, _ Options, s Shape) Traffic {
	n := float64(s.Ranks)
	return Traffic{Messages: k.passes() * n * float64(log2(s.Ranks)), InFlight: 1.5 * n}
}
