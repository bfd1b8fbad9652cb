package network

import "simrun/sim"

// The calls in this file are a model's: they report an operation's progress.

// A Notice is a step in the life of an operation.
type Notice uint8

const (
	// Done is the end of a send, a computation or a pause.
	Done Notice = iota
	// Received is the end of a receive.
	Received
	// Started is given only to those who ask for it.
	Started
	// Arrived is a loose message reaching its destination.
	Arrived
)

// Started says that a send or a computation has begun.
func (n *Net) Started(id OpID) {
	if n.ops[id].state&reportsStart != 0 {
		n.started(id)
	}
}

//go:noinline
func (n *Net) started(id OpID) { n.tell(n.ops[id].Sender, Started, id) }

func (n *Net) tell(w Waiter, what Notice, id OpID) {
	if t := n.Trace; t != nil {
		t.cause = t.ops[id]
	}
	n.host.Notify(w, what, id)
}

// Sent says that a send is done.
func (n *Net) Sent(id OpID) {
	op := &n.ops[id]
	op.state |= sendDone
	if op.state&recvDone != 0 {
		n.release(id, op)
	}
	if op.Sender.Owner != 0 {
		n.tell(op.Sender, Done, id)
	}
}

// Arrived says that a message has reached its destination.
func (n *Net) Arrived(id OpID) {
	op := &n.ops[id]
	if op.posted.before(n.Queue.Now(), n.seq) && n.Trace == nil || n.arrive(id, op) {
		n.match(id, op)
	}
}

// arrive reports whether a message's receive is posted, and else has it wait for that.
func (n *Net) arrive(id OpID, op *Op) (posted bool) {
	if op.posted.at == sim.Forever {
		n.pairSends()
	}
	posted = op.posted.before(n.Queue.Now(), n.seq)
	if n.Trace != nil {
		n.Trace.arrive(id, posted)
	}
	op.state |= arrived
	switch {
	case op.state&loose != 0:
		n.tell(op.Receiver, Arrived, id)
	case !posted && op.posted.at != sim.Forever:
		n.awaitPosting(id, op)
	}
	return posted
}

// match ends a receive.
func (n *Net) match(id OpID, op *Op) {
	if op.state&rendezvous != 0 {
		// The sender is held until now, even if it does not wait for the send.
		clocks := &n.ranks[op.Src].clocks
		clocks.Lane = max(clocks.Lane, n.Queue.Now())
		if op.Sender.Owner != 0 {
			n.host.Notify(op.Sender, Done, id)
			op = &n.ops[id]
		}
	}
	n.messages++
	if op.state&(sendDone|rendezvous) != 0 {
		n.release(id, op)
	} else {
		op.state |= recvDone
	}
	if op.Receiver.Owner != 0 {
		n.host.Notify(op.Receiver, Received, id)
	}
}

// release frees an operation that is done on both sides. That comes before the
// host reacts, so that what it issues next takes the place while it is in cache.
func (n *Net) release(id OpID, op *Op) { op.key, n.free = uint64(n.free), id }

// Work runs a computation as soon as its lane is free, and sees to its notices.
// A model whose lanes serve in order of issue calls it from Compute.
func (n *Net) Work(id OpID) {
	op := &n.ops[id]
	start := n.Free(op.Src, op.Lane)
	end := n.Busy(op.Src, start, n.noise.stretch(op.Src, op.Lane, start, op.Duration()))
	n.Clocks(op.Src, op.Lane).Lane = end
	if t := n.Trace; t != nil {
		lane := t.Lane(op.Src, op.Lane)
		mark := t.Extend(t.After(t.Of(id), lane), id, Compute, op.Src, min(end, start.Add(op.Duration())))
		mark = t.Extend(mark, id, Disturbance, op.Src, end)
		t.Hold(lane, mark)
		t.Set(id, mark)
	}
	if op.state&reportsStart != 0 {
		// It keeps the number of the present event, so that a computation that begins in
		// that is reported before anything else happens.
		n.Queue.Push(sim.Event{At: start, Seq: n.seq, Kind: computeStarts, Ref: int32(id)})
	}
	n.Queue.Schedule(end, operationEnds, int32(id))
}
