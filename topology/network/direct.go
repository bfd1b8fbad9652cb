package network

import (
	"unsafe"

	"simrun/sim"
)

// The calls in this file let a model take short cuts with simple messages. They
// give the same results as the general calls, and are for runs without a Trace.

// A Drainer is a model with its own loop over a batch of events. After the Net's
// first call of EndInstant, it ends each instant itself.
type Drainer interface {
	// Drain handles e and then each event that Queue.Next gives. It passes those
	// that it has no short cut for to Net.Dispatch.
	Drain(e *sim.Event)
}

// SimpleClocks are the clocks of a rank with the usual lanes and one port.
type SimpleClocks = [4]sim.Time

// The places in SimpleClocks after the lanes.
const (
	SimpleTX = 2
	SimpleRX = 3
)

// Drive has d handle all events, if the run allows short cuts.
func (n *Net) Drive(d Drainer) {
	if n.Trace == nil {
		n.drainer = d
	}
}

// Begin names the event that a Drainer is about to handle.
func (n *Net) Begin(e *sim.Event) { n.seq = e.Seq }

// Shorten is Drive for a model that needs SimpleClocks. The Net also queues each
// Simple send as an event of the given kind, in place of calling Model.Send.
// The model promises that it starts such sends in order, once the lane
// and the port are free, and at least spacing apart.
func (n *Net) Shorten(d Drainer, kind uint32, spacing sim.Time) {
	if n.Trace == nil && n.simpleClocks != nil {
		n.drainer, n.queuesSends, n.sendKind, n.spacing = d, true, kind, spacing
	}
}

// Simple reports whether a message is on the host lane and channel 0, goes from
// GPU to GPU with no protocol, and needs no notice of its start.
func (o *Op) Simple() bool {
	return o.Lane|o.Channel|o.way|uint8(o.state&(reportsStart|loose)) == 0
}

// ClocksOf returns a rank's clocks, in a run that was shortened.
func (n *Net) ClocksOf(rank int32) *SimpleClocks { return &n.simpleClocks[rank] }

func (n *Net) makeClocks(ranks int) {
	if n.stride != len(SimpleClocks{}) {
		n.Clocks = sim.Flat[sim.Time](ranks*n.stride, ranks*n.stride)
		return
	}
	n.simpleClocks = sim.Flat[SimpleClocks](ranks, ranks)
	n.Clocks = unsafe.Slice(&n.simpleClocks[0][0], ranks*n.stride)
}

// SentUnseen is Net.Sent for a message that has not arrived, if nobody waits for
// it. Otherwise it reports false.
func (o *Op) SentUnseen() bool {
	if o.Sender.Owner != 0 {
		return false
	}
	o.state |= sendDone
	return true
}

// Awaited reports whether a message's receive was posted before e.
func (o *Op) Awaited(e *sim.Event) bool { return o.postedBefore(e.At, e.Seq) }

// Unsent reports whether a message's send is still to be done.
func (o *Op) Unsent() bool { return o.state&sendDone == 0 }

// Deliver ends a message that is sent and Awaited. Call Flush after it.
func (n *Net) Deliver(id OpID, op *Op) {
	op.state, op.next, n.free = 0, n.free, id
	n.messages++
	n.host.Notify(op.Receiver, Received, id)
}
