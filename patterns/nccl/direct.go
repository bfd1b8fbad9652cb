package nccl

import "simrun/patterns"

// direct is a sendrecv, a gather or a scatter, with all its messages at once.
type direct struct {
	operation Operation
	buffer    patterns.Span
}

func (d *direct) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason != patterns.Begin {
		return
	}
	me, n := c.Member(), c.Size()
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
	case me > 0:
		pass(me)
	default:
		for member := 1; member < n; member++ {
			pass(member)
		}
	}
}
