package network

import (
	"cmp"
	"math"
	"slices"

	"simrun/sim"
)

// Flush hands the model what the host has issued: lower ranks first, and for
// each its sends, then its receives, then its computations.
func (n *Net) Flush() {
	if len(n.issued)|len(n.accepted) != 0 {
		n.flush()
	}
}

func (n *Net) flush() {
	// The commonest reaction is one send and one receive.
	if r := n.issued; len(r) == 2 && r[0].order%(1<<requestBits) == sendRequest && r[1].order == r[0].order+recvRequest &&
		n.drainer != nil && len(n.accepted) == 0 {
		switch send, recv := &n.ops[r[0].id], &n.ops[r[1].id]; {
		case recv.state&(recvDone|arrived) != 0:
		case !n.queuesSends:
			n.issued = n.issued[:0]
			n.model.Send(r[0].id)
			n.stamp(&n.ops[r[1].id])
			return
		case send.Simple():
			q, clocks := &n.Queue, n.ClocksOf(send.Src)
			free := max(q.Now(), clocks[HostLane])
			n.issued = n.issued[:0]
			if at := max(free, clocks[SimpleTX]); !q.Follow(at, n.sendKind, int32(r[0].id)) {
				q.Schedule(at, n.sendKind, int32(r[0].id))
			}
			recv.postAt, recv.postSeq = free, q.NextSeq()
			return
		}
	}
	n.flushAll()
}

func (n *Net) flushAll() {
	if len(n.accepted) > 0 {
		n.matchAccepted()
	}
	issued := n.issued
	for i := 1; i < len(issued); i++ {
		if issued[i].order < issued[i-1].order {
			sortRequests(issued)
			break
		}
	}
	n.issued = n.issued[:0]
	// Each of a rank's sends is queued no sooner than it can start, which spares it
	// a futile event for each send ahead of it.
	sender, ahead := uint32(math.MaxUint32), sim.Time(0)
	for _, r := range issued {
		op := &n.ops[r.id]
		switch r.order % (1 << requestBits) {
		case sendRequest:
			if !n.queuesSends || !op.Simple() {
				n.model.Send(r.id)
				continue
			}
			clocks := n.ClocksOf(op.Src)
			at := max(n.Queue.Now(), clocks[HostLane], clocks[SimpleTX])
			if r.order == sender {
				at = ahead.Add(n.spacing)
			}
			sender, ahead = r.order, at
			if !n.Queue.Follow(at, n.sendKind, int32(r.id)) {
				n.Queue.Schedule(at, n.sendKind, int32(r.id))
			}
		case recvRequest:
			if op.state&(recvDone|arrived) == 0 && n.Trace == nil {
				n.stamp(op)
			} else {
				n.post(r.id, op)
			}
		default:
			n.model.Compute(r.id)
		}
	}
}

func sortRequests(issued []request) {
	slices.SortStableFunc(issued, func(a, b request) int { return cmp.Compare(a.order, b.order) })
}

func (n *Net) matchAccepted() {
	for done := 0; done < len(n.accepted); { // a reaction may accept more
		id := n.accepted[done]
		done++
		if n.Trace != nil {
			n.Trace.ops[id] = n.Trace.cause
		}
		op := &n.ops[id]
		op.Receiver = Waiter{}
		n.match(id, op)
	}
	n.accepted = n.accepted[:0]
}

// stamp notes when a receive will be posted. It needs an event only if its
// message gets there first.
func (n *Net) stamp(op *Op) {
	op.postAt, op.postSeq = n.Free(n.Lane(op.Dst, HostLane)), n.Queue.NextSeq()
}

func (n *Net) post(id OpID, op *Op) {
	if op.state&recvDone != 0 {
		n.pause(id, op)
		return
	}
	n.stamp(op)
	if t := n.Trace; t != nil {
		t.posts[id] = t.After(t.posts[id], n.Lane(op.Dst, HostLane))
	}
	if op.state&arrived != 0 {
		n.Queue.Push(op.posting(id))
	}
}

func (o *Op) posting(id OpID) sim.Event {
	return sim.Event{At: o.postAt, Seq: o.postSeq, Kind: receivePosted, Ref: int32(id)}
}

func (n *Net) pause(id OpID, op *Op) {
	lane := n.Lane(op.Src, op.Lane)
	end := max(n.Free(lane), op.Duration())
	n.Queue.Schedule(end, operationEnds, int32(id))
	if t := n.Trace; t != nil {
		part := Overhead
		if op.Key == delayKey {
			part = Disturbance
		}
		t.Set(id, t.Extend(t.After(t.Of(id), lane), id, part, op.Src, end))
	}
}
