package network

import (
	"cmp"
	"slices"

	"simrun/sim"
)

// Flush hands the model what the host has issued: lower ranks first, and for
// each its sends, then its receives, then its computations. Run calls it after each event.
func (d *Driver) Flush() {
	id, r := d.send, &d.receive
	if id < 0 {
		d.flushList()
		return
	}
	if id > 0 {
		op := &d.ops[id]
		if r.side != 0 && r.rank < op.Src {
			d.flushList()
			return
		}
		d.send = 0
		d.passSend(id, op)
	}
	if r.side == 0 {
		return
	}
	rank := &d.ranks[r.rank]
	switch h := &rank.unpaired; { // the first two are what post would do
	case h.vacant():
		h.key, h.side, h.waiter, h.posted = r.key, r.side, r.waiter, d.posting(rank)
	case h.side == -r.side && h.key == r.key && h.next == 0:
		h.side = 0
		d.join(h.message(), r.waiter, d.posting(rank))
	default:
		d.post(r)
	}
	r.side = 0
}

func (d *Driver) flushList() {
	d.useList()
	if len(d.accepted) > 0 {
		d.matchAccepted()
	}
	list := d.list
	for i := 1; i < len(list); i++ {
		if list[i].order() < list[i-1].order() {
			slices.SortStableFunc(list, func(a, b request) int { return cmp.Compare(a.order(), b.order()) })
			break
		}
	}
	for i := range list {
		switch r := &list[i]; {
		case r.kind == sendRequest:
			d.passSend(r.id, &d.ops[r.id])
		case r.kind == computeRequest:
			d.model.Compute(r.id, &d.ops[r.id])
		case r.side == 0:
			d.pause(r.id)
		default:
			d.post(r)
		}
	}
	d.list = list[:0]
	if d.Trace == nil {
		d.send, d.receive.side = 0, 0
	}
}

func (d *Driver) passSend(id OpID, op *Op) {
	p := &d.pairing
	p.sends[p.deferred%sim.BatchSize] = id
	p.deferred++
	if p.deferred == sim.BatchSize {
		d.pairSends()
	}
	d.model.Send(id, op)
}

// posting returns when a receive counts as posted, which is when the host lane is free. That needs an
// event only if its message gets there first.
func (d *Driver) posting(rank *rankState) moment {
	return moment{max(d.Queue.Now(), rank.clocks.Lane), d.Queue.NextSeq()}
}

func (d *Driver) matchAccepted() {
	for done := 0; done < len(d.accepted); done++ { //nolint:intrange // a reaction may accept more
		id := d.accepted[done]
		op := &d.ops[id]
		op.Receiver = Waiter{}
		if t := d.Trace; t != nil {
			t.match(id, t.cause)
		}
		d.match(id, op)
	}
	d.accepted = d.accepted[:0]
}

// post gives a receive to its message, or leaves it to wait for that.
func (d *Driver) post(r *request) {
	rank := &d.ranks[r.rank]
	posted := d.posting(rank)
	if d.Trace != nil {
		d.Trace.post(r, posted)
	}
	h, found := d.pairing.meet(&rank.unpaired, r.rank, r.side, r.key)
	if !found {
		h.waiter, h.posted = r.waiter, posted
		return
	}
	d.join(h.message(), r.waiter, posted)
}

// join gives a receive to the message that has waited for it.
func (d *Driver) join(id OpID, receiver Waiter, posted moment) {
	d.pairing.unreceived--
	op := &d.ops[id]
	op.Receiver, op.posted = receiver, posted
	if op.state&arrived != 0 {
		d.awaitPosting(id, op)
	}
}

func (n *Net) awaitPosting(id OpID, op *Op) {
	n.Queue.Push(sim.Event{At: op.posted.at, Seq: op.posted.seq, Kind: messageMatches, Ref: int32(id)})
}

func (d *Driver) pause(id OpID) {
	op := &d.ops[id]
	end := max(d.Free(op.Src, op.Lane), op.Duration())
	d.Queue.Schedule(end, operationEnds, int32(id))
	if t := d.Trace; t != nil {
		part := Overhead
		if op.state&noisy != 0 {
			part = Disturbance
		}
		t.Set(id, t.Extend(t.After(t.Of(id), t.Lane(op.Src, op.Lane)), id, part, op.Src, end))
	}
}
