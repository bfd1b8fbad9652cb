package network

import "simrun/sim"

// The calls in this file are a model's: they report an operation's progress.

// Started says that a send or a computation has begun.
func (n *Net) Started(id OpID) {
	if n.ops[id].state&reportsStart != 0 {
		n.started(id)
	}
}

func (n *Net) started(id OpID) {
	n.noteCause(id)
	n.host.Notify(n.ops[id].Sender, Started, id)
}

// Sent says that a send is done.
func (n *Net) Sent(id OpID) {
	op := &n.ops[id]
	w := op.Sender
	n.finish(id, op, sendDone)
	if w.Owner != 0 {
		n.noteCause(id)
		n.host.Notify(w, Done, id)
	}
}

// Arrived says that a message has reached its destination.
func (n *Net) Arrived(id OpID) {
	if n.Trace != nil {
		n.Trace.arrive(id)
	}
	op := &n.ops[id]
	op.state |= arrived
	switch {
	case op.state&recvIssued != 0:
		if op.postedBefore(n.Queue.Now(), n.seq) {
			n.match(id, op)
		} else if op.postAt != sim.Forever {
			n.Queue.Push(op.posting(id))
		}
	case op.state&loose != 0:
		n.noteCause(id)
		n.host.Notify(op.Receiver, Arrived, id)
	}
}

func (n *Net) match(id OpID, op *Op) {
	if op.state&awaitsMatch != 0 {
		n.model.Matched(id)
		op = &n.ops[id]
	}
	w := op.Receiver
	n.messages++
	n.finish(id, op, recvDone)
	if w.Owner != 0 {
		n.noteCause(id)
		n.host.Notify(w, Received, id)
	}
}

func (n *Net) noteCause(id OpID) {
	if t := n.Trace; t != nil {
		t.cause = t.ops[id]
	}
}

// finish frees an operation that is done on both sides. That comes before the
// host reacts, so that what it issues next takes the place while it is in cache.
func (n *Net) finish(id OpID, op *Op, side state) {
	op.state |= side
	if op.state&(sendDone|recvDone) == sendDone|recvDone {
		op.state, op.next, n.free = 0, n.free, id
	}
}

// Work runs a computation as soon as its lane is free, and sees to its notices.
// A model whose lanes serve in order of issue calls it from Compute.
func (n *Net) Work(id OpID) {
	op := &n.ops[id]
	lane := n.Lane(op.Src, op.Lane)
	start := n.Free(lane)
	end := n.Busy(op.Src, op.Lane, start, n.noise.stretch(op.Src, op.Lane, start, op.Duration()))
	n.Clocks[lane] = end
	if t := n.Trace; t != nil {
		from := t.After(t.Of(id), lane)
		mark := t.Extend(from, id, Compute, op.Src, min(end, start.Add(op.Duration())))
		mark = t.Extend(mark, id, Disturbance, op.Src, end)
		t.Hold(lane, mark)
		t.Set(id, mark)
	}
	if op.state&reportsStart != 0 {
		n.reportStart(id, start)
	}
	n.Queue.Schedule(end, operationEnds, int32(id))
}

// reportStart keeps the number of the present event, so that a computation that
// begins in it is reported before anything else happens.
func (n *Net) reportStart(id OpID, at sim.Time) {
	n.Queue.Push(sim.Event{At: at, Seq: n.seq, Kind: computeStarts, Ref: int32(id)})
}
