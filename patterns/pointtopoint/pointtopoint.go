// Package pointtopoint holds patterns of messages between pairs of ranks. Each is
// a patterns.Machine that keeps nothing of a run.
package pointtopoint

import (
	"simrun/patterns"
	"simrun/sim"
)

// PingPong is one round trip from member 0 to another. The rest do nothing.
type PingPong struct {
	Peer int
	Size sim.Bytes
}

func (PingPong) String() string { return "the ping-pong" }

// Synchronizes implements patterns.Synchronizer.
func (PingPong) Synchronizes() bool { return false }

// React implements patterns.Machine.
func (p PingPong) React(c *patterns.Context, w patterns.Wake) {
	switch s := c.State(); {
	case p.Peer == 0:
	case c.Member() == 0 && w.Reason == patterns.Begin:
		c.Send(p.Peer, 0, p.Size)
		c.Recv(p.Peer, 0)
	case c.Member() == p.Peer && w.Reason == patterns.Begin:
		c.Recv(0, 0)
	case c.Member() == p.Peer && s.Step == 0:
		s.Step++
		c.Send(0, 0, p.Size)
	}
}

// An Exchange has each member send to the one Offset ahead, and receive from the
// one as far behind. If it is not Periodic, nothing passes the group's ends.
type Exchange struct {
	Offset   int
	Periodic bool
	Size     sim.Bytes
}

func (Exchange) String() string { return "the exchange" }

// Messages returns how many messages a group of that size sends.
func (e Exchange) Messages(members int) int {
	switch {
	case e.Offset%members == 0:
		return 0
	case e.Periodic:
		return members
	}
	return max(0, members-max(e.Offset, -e.Offset))
}

// Synchronizes implements patterns.Synchronizer.
func (Exchange) Synchronizes() bool { return false }

// React implements patterns.Machine.
func (e Exchange) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason != patterns.Begin {
		return
	}
	if to, ok := neighbour(c.Member(), e.Offset, c.Size(), e.Periodic); ok {
		c.Send(to, 0, e.Size)
	}
	if from, ok := neighbour(c.Member(), -e.Offset, c.Size(), e.Periodic); ok {
		c.Recv(from, 0)
	}
}

// neighbour returns the place at an offset in a line of n, if there is another there.
func neighbour(place, offset, n int, periodic bool) (int, bool) {
	other := place + offset
	if periodic && (other < 0 || other >= n) {
		other = (other%n + n) % n
	}
	return other, other >= 0 && other < n && other != place
}
