package network

import "simrun/sim"

// The calls in this file are the host's. Each returns something whose waiter, lane,
// channel and protocol may be set until the next is issued.

// The kinds of request, in the order in which one rank's reach the model. A pause counts as a receive.
const (
	sendRequest = iota
	recvRequest
	computeRequest
	requestKinds
)

// A request is something that was issued since the last Flush.
type request struct {
	rank int32
	kind int32
	// id is its operation. A receive has none, but the rest and, under a Trace, the place of its mark here.
	id     OpID
	side   side
	key    uint64
	waiter Waiter
}

func (r *request) order() int32 { return r.rank*requestKinds + r.kind }

// requests holds them. Most reactions issue at most a send and a receive, which have places of their own.
type requests struct {
	// send is zero if there is none, and so is the side of receive. While list holds all, neither is.
	send     OpID
	receive  request
	list     []request
	accepted []OpID
}

// useList moves all requests to the list, until the next Flush.
func (d *Driver) useList() {
	if d.send < 0 {
		return
	}
	if d.send > 0 {
		d.list = append(d.list, request{rank: d.ops[d.send].Src, kind: sendRequest, id: d.send})
	}
	if d.receive.side != 0 {
		d.list = append(d.list, d.receive)
	}
	d.send, d.receive.side = -1, -1
}

// enlist adds a request to the list.
func (d *Driver) enlist(rank, kind int32, id OpID) *request {
	d.useList()
	d.list = append(d.list, request{})
	r := &d.list[len(d.list)-1]
	r.rank, r.kind, r.id = rank, kind, id
	return r
}

// newOp takes a free operation.
func (d *Driver) newOp(src, dst int32, key uint64) (OpID, *Op) {
	id := d.free
	op := &d.ops[id]
	d.free = OpID(op.key)
	*op = Op{}
	op.Src, op.Dst, op.key, op.posted.at = src, dst, key, sim.Forever
	return id, op
}

// issue issues any operation.
//
//go:noinline
func (d *Driver) issue(src, dst int32, key uint64, kind int32) (OpID, *Op) {
	if d.free == 0 {
		d.free, d.ops = OpID(len(d.ops)), sim.Extend(d.ops)
	}
	id, op := d.newOp(src, dst, key)
	if d.send == 0 && kind == sendRequest {
		d.send = id
		return id, op
	}
	d.enlist(src, kind, id)
	if d.Trace != nil {
		d.Trace.issue(id)
	}
	return id, op
}

// Send issues a message, whose Size the caller sets. The k-th send and the k-th
// receive with one source, destination and key are a pair, whatever the order of
// arrival.
func (d *Driver) Send(src, dst int32, key uint64) (id OpID, op *Op) {
	if d.send != 0 || d.free == 0 {
		return d.issue(src, dst, key, sendRequest)
	}
	d.send, op = d.newOp(src, dst, key)
	return d.send, op
}

// Recv issues a receive on the host lane. The caller sets whom it tells.
func (d *Driver) Recv(src, dst int32, key uint64) *Waiter {
	r := &d.receive
	if r.side != 0 {
		r = d.enlistReceive()
	}
	r.rank, r.side, r.key = dst, receiveFrom(src), key
	return &r.waiter
}

//go:noinline
func (d *Driver) enlistReceive() *request {
	r := d.enlist(0, recvRequest, 0)
	if t := d.Trace; t != nil {
		for len(t.receives) < len(d.list) {
			t.receives = append(t.receives, Mark{})
		}
		r.id = OpID(len(d.list) - 1)
		t.receives[r.id] = t.cause
	}
	return r
}

// SendLoose issues a message that the host matches itself: its Receiver is told
// when it has Arrived, and calls Accept when a receive takes it.
func (d *Driver) SendLoose(src, dst int32) (OpID, *Op) {
	id, op := d.Send(src, dst, 0)
	op.state = loose
	return id, op
}

// Accept matches a loose message that has arrived.
func (d *Driver) Accept(id OpID) {
	d.useList()
	d.accepted = append(d.accepted, id)
}

// Compute issues work that occupies a lane for some time, and longer under noise.
func (d *Driver) Compute(rank int32, duration sim.Time) (OpID, *Op) {
	return d.local(rank, duration, computeRequest)
}

// Launch is Compute on the device lane. The host lane launches the work, so it
// begins only when that is through with what it has begun.
func (d *Driver) Launch(rank int32, duration sim.Time) (OpID, *Op) {
	device := &d.Clocks(rank, DeviceLane).Lane
	*device = max(*device, d.Clocks(rank, HostLane).Lane)
	if t := d.Trace; t != nil {
		clock := t.Lane(rank, DeviceLane)
		t.Hold(clock, t.After(t.holders[clock], t.Lane(rank, HostLane)))
	}
	id, op := d.Compute(rank, duration)
	op.Lane = DeviceLane
	return id, op
}

// Pause issues an operation that occupies nothing and is done at a time, or when
// its lane is free if that is later. It is ordered like a receive, so a pause
// until 0 marks the moment at which a loose receive is posted.
func (d *Driver) Pause(rank int32, until sim.Time) (OpID, *Op) {
	return d.local(rank, until, recvRequest)
}

// Delay issues a pause that counts as noise.
func (d *Driver) Delay(rank int32, until sim.Time) (OpID, *Op) {
	id, op := d.Pause(rank, until)
	op.state |= noisy
	return id, op
}

func (d *Driver) local(rank int32, t sim.Time, kind int32) (OpID, *Op) {
	id, op := d.issue(rank, rank, 0, kind)
	op.Size, op.state = sim.Bytes(t), recvDone
	return id, op
}
