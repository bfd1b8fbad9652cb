package network

import "simrun/sim"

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

func order(rank int32, kind uint32) uint32 { return uint32(rank)<<requestBits | kind }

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
	if len(n.ops)%61 == 0 {
		n.ops = sim.Extend(n.ops)
	}
	n.free, n.ops = OpID(len(n.ops)), sim.Extend(n.ops)
}

// Send issues a message, whose Size the caller sets. The k-th send and the k-th
// receive with one source, destination and key are a pair, whatever the order of
// arrival.
func (n *Net) Send(src, dst int32, key uint64) (OpID, *Op) {
	return n.issue(src, dst, key, sendIssued)
}

// Recv issues a receive on the host lane.
func (n *Net) Recv(src, dst int32, key uint64) (OpID, *Op) {
	return n.issue(src, dst, key, recvIssued)
}

// issue issues one side of a message. Nearly always the destination has nothing
// unpaired, or has the other side first in line.
func (n *Net) issue(src, dst int32, key uint64, side state) (OpID, *Op) {
	place := order(src, sendRequest)
	if side == recvIssued {
		place = order(dst, recvRequest)
	}
	list := &n.unpaired.lists[dst]
	id := list.head
	var op *Op
	switch {
	case n.Trace != nil:
		return n.issueSlowly(src, dst, key, side, place)
	case id == 0 && n.free != 0 && list.spilled == 0:
		id, op = n.newOp(src, dst, key, side)
		list.head = id
	default:
		op = &n.ops[id]
		if !op.lacks(src, key, side) {
			return n.issueSlowly(src, dst, key, side, place)
		}
		list.head, op.state = op.next, op.state|side
	}
	n.issued = append(n.issued, request{place, id})
	return id, op
}

func (n *Net) issueSlowly(src, dst int32, key uint64, side state, place uint32) (OpID, *Op) {
	n.room()
	id, op := n.pair(src, dst, key, side)
	op.state |= side
	n.issued = append(n.issued, request{place, id})
	if n.Trace != nil {
		n.Trace.issue(id, side == recvIssued)
	}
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
	n.issued = append(n.issued, request{order(src, kind), id})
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
