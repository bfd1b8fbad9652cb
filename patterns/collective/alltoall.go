package collective

import (
	"simrun/patterns"
	"simrun/sim"
)

// parcel returns the block that one member has for another. So that each block
// has one name wherever it is, the members' buffers are numbered end to end.
func (b *blocks) parcel(from, to int) patterns.Span {
	block := b.of(to)
	block.Offset += sim.Bytes(from) * b.whole.Size
	return block
}

func (b *blocks) sendParcel(c *patterns.Context, distance int) {
	to := wrap(c.Member()+distance, b.owners)
	parcel := b.parcel(c.Member(), to)
	c.Send(to, 0, parcel.Size).Carry(parcel, patterns.Replace)
}

func planDirect(j job) patterns.Machine {
	n := j.group.Size()
	return j.rounds(1, func(c *patterns.Context, _ int) {
		for distance := 1; distance < n; distance++ {
			j.blocks.sendParcel(c, distance)
		}
		for distance := 1; distance < n; distance++ {
			c.Recv(wrap(c.Member()-distance, n), 0)
		}
	})
}

func directTraffic(_ Kind, _ Options, s patterns.Shape) Traffic {
	pairs := float64(s.Ranks) * float64(s.Ranks-1)
	return Traffic{Messages: pairs, InFlight: pairs}
}

func planPairwise(j job) patterns.Machine {
	n := j.group.Size()
	return j.rounds(n-1, func(c *patterns.Context, round int) {
		j.blocks.sendParcel(c, round+1)
		c.Recv(wrap(c.Member()-round-1, n), 0)
	})
}

func pairwiseTraffic(_ Kind, _ Options, s patterns.Shape) Traffic {
	const secondsForRoute = 80e-9 // each message has a new one
	n := float64(s.Ranks)
	return Traffic{Messages: n * (n - 1), InFlight: 1.5 * n, Seconds: secondsForRoute * n * (n - 1)}
}

// planBruckAlltoall moves a parcel 2^k members ahead in round k if its whole
// distance has bit k set.
func planBruckAlltoall(j job) patterns.Machine {
	n, b := j.group.Size(), &j.blocks
	return j.rounds(log2(n), func(c *patterns.Context, round int) {
		me, hop := c.Member(), 1<<round
		// moving counts the parcels of this round that are bound for members less
		// than a given distance ahead.
		moving := func(ahead int) sim.Bytes {
			end := min(n, (max(ahead, 0)+hop-1)&-hop)
			return sim.Bytes(end>>(round+1)<<round + max(0, end&(2*hop-1)-hop))
		}
		longer := int(b.longer)
		size := moving(n)*b.each + moving(longer-me) + moving(n-me+longer) - moving(n-me)
		send := c.Send(wrap(me+hop, n), round, size)
		for distance := hop; c.Audited() && distance < n; distance = (distance + 1) | hop {
			from := wrap(me-distance&(hop-1), n)
			send.Carry(b.parcel(from, wrap(from+distance, n)), patterns.Replace)
		}
		c.Recv(wrap(me-hop, n), round)
	})
}
