package nccl

import (
	"simrun/patterns"
	"simrun/sim"
)

// alltoall is NCCL's between full nodes. A GPU sends to those of its own node at
// once, and meanwhile to the others in rounds, in which each GPU has one sender.
type alltoall struct {
	buffer  patterns.Span
	perNode int
}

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
	if s := c.State(); w.Reason != patterns.Done && int(s.Step) < n-g {
		nodes, places := 1+int(s.Step)/g, int(s.Step)%g
		s.Step++
		send(peer(nodes, places))
		c.Recv(peer(-nodes, -places), 0)
	}
	for places := 1; w.Reason == patterns.Begin && places < g; places++ {
		send(peer(0, places)).Notify(0)
		c.Recv(peer(0, -places), 0).Notify(0)
	}
}
