package nccl

import "simrun/patterns"

// direct is a sendrecv, a gather or a scatter, with all its messages at once.
type direct struct {
	operation Operation
	buffer    patterns.Span
	// holdsUp is set for a sendrecv between nodes. Over many calls the hop between
	// them slows every GPU, so an empty message passes its end on through each node.
	holdsUp bool
}

const releaseTag = 1

func sameNode(c *patterns.Context, a, b int) bool {
	return c.Topology().Local(int32(c.Group().Rank(a)), int32(c.Group().Rank(b)))
}

func (d *direct) React(c *patterns.Context, w patterns.Wake) {
	me, n := c.Member(), c.Size()
	if w.Reason != patterns.Begin {
		if s := c.State(); d.holdsUp && s.Step == 0 && me+1 < n && sameNode(c, me, me+1) {
			s.Step++
			c.Send(me+1, releaseTag, 0)
		}
		return
	}
	// pass moves the block of a member other than the root.
	pass := func(member int) {
		from, to := member, 0
		if d.operation == Scatter {
			from, to = to, from
		}
		if me == from {
			c.Send(to, 0, d.buffer.Piece(member, n).Size)
		} else {
			c.Recv(from, 0)
		}
	}
	switch {
	case d.operation == SendRecv:
		c.Send((me+1)%n, 0, d.buffer.Size)
		c.Recv((me+n-1)%n, 0)
		if d.holdsUp && me > 0 && sameNode(c, me-1, me) {
			c.Recv(me-1, releaseTag)
		}
	case me > 0:
		pass(me)
	default:
		for member := 1; member < n; member++ {
			pass(member)
		}
	}
}
