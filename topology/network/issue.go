package network

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"simrun/sim"
)

// The calls in this file are the host's. Each returns an operation whose
// waiter, lane, channel and protocol may be set until the next Flush.

// The order in which one rank's requests reach the model.
const (
	sendRequest = iota
	recvRequest
	computeRequest
	requestBits = 2
)

type request struct {
	order uint32 // the rank above the kind
	id    OpID
}

func (n *Net) request(rank int32, kind uint32, id OpID) {
	n.issued = append(n.issued, request{uint32(rank)<<requestBits | kind, id})
}

// newOp takes a free operation. Call room first.
func (n *Net) newOp(src, dst int32, key uint64, s state) (OpID, *Op) {
	id := n.free
	op := &n.ops[id]
	n.free = op.next
	*op = Op{}
	op.Src, op.Dst, op.Key, op.state, op.postAt = src, dst, key, s, sim.Forever
	return id, op
}

// room makes sure of a free operation.
func (n *Net) room() {
	if n.free == 0 {
		n.grow()
	}
}

// grow leaves a gap now and then. Trees visit ranks a power of two apart, whose
// operations would otherwise compete for the same few lines of the cache.
func (n *Net) grow() {
	if len(n.ops)%251 == 0 {
		n.ops = sim.Extend(n.ops)
	}
	n.free, n.ops = OpID(len(n.ops)), sim.Extend(n.ops)
}

// Send issues a message, whose Size the caller sets. The k-th send and the k-th
// receive with one source, destination and key are a pair, whatever the order of
// arrival.
func (n *Net) Send(src, dst int32, key uint64) (OpID, *Op) {
	list := &n.unpaired.lists[dst]
	id := list.head
	var op *Op
	switch {
	case n.Trace != nil:
		return n.pair(src, dst, key, sendIssued)
	case id == 0 && n.free != 0 && list.spilled == 0:
		id, op = n.newOp(src, dst, key, sendIssued)
		list.head = id
	default:
		if op = &n.ops[id]; !op.lacks(src, key, sendIssued) {
			return n.pair(src, dst, key, sendIssued)
		}
		list.head, op.state = op.next, op.state|sendIssued
	}
	n.request(src, sendRequest, id)
	return id, op
}

// Recv issues a receive on the host lane. Like Send, it spells out the two usual
// cases of pair, which is a tenth of a message's cost.
func (n *Net) Recv(src, dst int32, key uint64) (OpID, *Op) {
	list := &n.unpaired.lists[dst]
	id := list.head
	var op *Op
	switch {
	case n.Trace != nil:
		return n.pair(src, dst, key, recvIssued)
	case id == 0 && n.free != 0 && list.spilled == 0:
		id, op = n.newOp(src, dst, key, recvIssued)
		list.head = id
	default:
		if op = &n.ops[id]; !op.lacks(src, key, recvIssued) {
			return n.pair(src, dst, key, recvIssued)
		}
		list.head, op.state = op.next, op.state|recvIssued
	}
	n.request(dst, recvRequest, id)
	return id, op
}

// SendLoose issues a message that the host matches itself: its Receiver is told
// when it has Arrived, and calls Accept when a receive takes it.
func (n *Net) SendLoose(src, dst int32) (OpID, *Op) {
	return n.single(src, dst, sendIssued|loose, sendRequest)
}

// single issues an operation that needs no pairing.
func (n *Net) single(src, dst int32, s state, kind uint32) (OpID, *Op) {
	n.room()
	id, op := n.newOp(src, dst, 0, s)
	n.request(src, kind, id)
	if n.Trace != nil {
		n.Trace.issue(id, false)
	}
	return id, op
}

// Accept matches a loose message that has arrived.
func (n *Net) Accept(id OpID) { n.accepted = append(n.accepted, id) }

// Launch is Compute on the device lane. The host lane launches the work, so it
// begins only when that is through with what it has begun.
func (n *Net) Launch(rank int32, d sim.Time) (OpID, *Op) {
	host, device := n.Lane(rank, HostLane), n.Lane(rank, DeviceLane)
	n.Clocks[device] = max(n.Clocks[device], n.Clocks[host])
	if t := n.Trace; t != nil {
		t.Hold(device, t.After(t.holders[device], host))
	}
	id, op := n.Compute(rank, d)
	op.Lane = DeviceLane
	return id, op
}

// Delay issues a pause that counts as noise.
func (n *Net) Delay(rank int32, until sim.Time) (OpID, *Op) {
	id, op := n.Pause(rank, until)
	op.Key = delayKey
	return id, op
}

// delayKey marks a pause that counts as noise.
const delayKey = 1

// Compute issues work that occupies a lane for d, and longer under noise.
func (n *Net) Compute(rank int32, d sim.Time) (OpID, *Op) {
	return n.local(rank, d, computeRequest)
}

// Pause issues an operation that occupies nothing and is done at a time, or when
// its lane is free if that is later. It is ordered like a receive, so a pause
// until 0 marks the moment at which a loose receive is posted.
func (n *Net) Pause(rank int32, until sim.Time) (OpID, *Op) {
	return n.local(rank, until, recvRequest)
}

func (n *Net) local(rank int32, d sim.Time, kind uint32) (OpID, *Op) {
	id, op := n.single(rank, rank, sendIssued|recvIssued|recvDone, kind)
	op.Size = sim.Bytes(d)
	return id, op
}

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
		if send, recv := &n.ops[r[0].id], &n.ops[r[1].id]; send.Simple() && recv.state&(recvDone|arrived) == 0 {
			q, clocks := &n.Queue, n.ClocksOf(send.Src)
			free := max(q.Now(), clocks[HostLane])
			n.issued = n.issued[:0]
			n.messages++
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
			n.messages++
			if n.drainer == nil || !op.Simple() {
				n.model.Send(r.id)
				continue
			}
			clocks := n.ClocksOf(op.Src)
			at := max(n.Queue.Now(), clocks[HostLane], clocks[SimpleTX])
			if r.order == sender {
				at = ahead.Add(n.spacing)
			}
			if sender, ahead = r.order, at; !n.Queue.Follow(at, n.sendKind, int32(r.id)) {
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
	for i := 0; i < len(n.accepted); i++ {
		id := n.accepted[i]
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

// Unpaired yields each receive whose message was never sent (true) and each
// message that no receive was issued for (false).
func (n *Net) Unpaired() iter.Seq2[*Op, bool] {
	return func(yield func(*Op, bool) bool) {
		if !slices.ContainsFunc(n.unpaired.lists, func(l pairingList) bool { return l != pairingList{} }) {
			return
		}
		for i := range n.ops {
			op := &n.ops[i]
			side := op.state & (sendIssued | recvIssued | loose)
			if (side == sendIssued || side == recvIssued) && !yield(op, side == recvIssued) {
				return
			}
		}
	}
}
