package nccl

import (
	"simrun/patterns"
	"simrun/sim"
)

// alltoall is NCCL's between full nodes. A GPU sends to those of its own node at
// once, and meanwhile to the others in rounds, in which each GPU has one sender.
// A receiver first says that it is ready. Otherwise a GPU that runs ahead would
// share a NIC with a late one, and make it later still.
type alltoall struct {
	buffer  patterns.Span
	perNode int
}

const readyTag = 1

func (a *alltoall) String() string { return "NCCL's alltoall" }

func (a *alltoall) React(c *patterns.Context, w patterns.Wake) {
	me, n, g := c.Member(), c.Size(), a.perNode
	// peer is so many nodes and places ahead.
	peer := func(nodes, places int) int { return (me-me%g+nodes*g+n)%n + (me+places+g)%g }
	send := func(to int) patterns.Send {
		parcel := a.buffer.Piece(to, n)
		parcel.Offset += a.buffer.Size * sim.Bytes(me) // as collective.Check names it
		return c.Send(to, 0, parcel.Size).Carry(parcel, patterns.Replace)
	}
	if s := c.State(); w.Reason != patterns.Done && int(s.Step) < 2*(n-g) {
		round := int(s.Step) / 2
		to, from := peer(1+round/g, round%g), peer(-1-round/g, -(round%g))
		s.Step++
		if s.Step%2 == 1 {
			c.Send(from, readyTag, 0).Using(0)
			c.Recv(to, readyTag)
		} else {
			send(to)
			c.Recv(from, 0)
		}
	}
	for places := 1; w.Reason == patterns.Begin && places < g; places++ {
		send(peer(0, places)).Notify(0)
		c.Recv(peer(0, -places), 0).Notify(0)
	}
}
