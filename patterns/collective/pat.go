package collective

import (
	"simrun/patterns"
	"simrun/sim"
)

// planPAT is NCCL's parallel aggregated trees. It spreads as Bruck's algorithm does, but
// takes the farthest peer first, so that the longest messages go the shortest way. It
// reduces by the same rounds backwards.
func planPAT(j job) patterns.Machine {
	n := j.group.Size()
	levels := log2(n)
	var all strands
	for channel := range j.channels() {
		all = append(all, strand{channel: channel, machine: j.rounds(levels, func(c *patterns.Context, round int) {
			me, distance, effect := c.Member(), 1<<(levels-1-round), patterns.Replace
			to, from, first := wrap(me-distance, n), wrap(me+distance, n), me
			if j.kind.Reduces() {
				distance, effect = 1<<round, patterns.Combine
				to, from = wrap(me+distance, n), wrap(me-distance, n)
				first = to
			}
			// The message has every block at a multiple of twice the distance from the first.
			count := (n + distance - 1) / (2 * distance)
			block := func(i int) patterns.Span {
				return j.blocks.of(wrap(first+2*distance*i, n)).Piece(channel, j.channels())
			}
			var size sim.Bytes
			for i := range count {
				size += block(i).Size
			}
			send := c.Send(to, round, size)
			for i := range count {
				send.Carry(block(i), effect)
			}
			c.Recv(from, round)
		})})
	}
	return &all
}

func patTraffic(k Kind, o Options, s patterns.Shape) Traffic {
	const secondsForBlock = 20e-9
	t, n, channels := logTraffic(k, o, s), float64(s.Ranks), float64(o.channels())
	return Traffic{Messages: channels * t.Messages, InFlight: channels * t.InFlight, Seconds: channels * n * n * secondsForBlock}
}
