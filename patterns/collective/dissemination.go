package collective

import (
	"simrun/patterns"
	"simrun/sim"
)

// dissemination signals the member 2^k ahead in round k.
type dissemination struct{ size sim.Bytes }

func planDissemination(j job) patterns.Machine { return DisseminationBarrier(j.Size) }

func disseminationTraffic(_ Kind, o Options, s patterns.Shape) Traffic {
	return logTraffic(Allgather, o, s)
}

func (d *dissemination) String() string { return "the dissemination barrier" }

func (d *dissemination) React(c *patterns.Context, _ patterns.Wake) {
	round, me, n := int(c.State().Step), c.Member(), c.Size()
	if distance := 1 << round; distance < n {
		c.State().Step++
		c.Send(wrap(me+distance, n), round, d.size).Detach()
		c.Recv(wrap(me-distance, n), round)
	}
}
