package network

import (
	"unsafe"

	"simrun/sim"
	"simrun/topology"
)

// OpID names an operation while it is live. Zero names none.
type OpID int32

// A Waiter says whom to tell about an operation. Only the Host reads it; an
// Owner of zero is told nothing.
type Waiter struct {
	Owner int32
	Token uint32
}

// An Op is a message, a computation or a pause. It fills one cache line.
type Op struct {
	// Size is a message's length. For the other kinds see Duration.
	Size sim.Bytes
	// Src is the rank of a computation or a pause too.
	Src, Dst         int32
	Sender, Receiver Waiter
	// The receive counts as posted from then on, which is never until the two are paired.
	posted moment
	// key tells apart the messages of one pair of ranks. A free operation has the next free one here.
	key uint64
	way
}

// way is the small fields of an Op, which are compared as one word.
type way struct {
	Protocol ProtocolID
	// Lane is the processor of the rank that does the work.
	Lane    uint8
	Channel uint8
	Via     topology.Via
	state   state
}

// A moment is a place in the order of events.
type moment struct {
	at  sim.Time
	seq uint64
}

func (m moment) before(at sim.Time, seq uint64) bool { return m.at < at || m.at == at && m.seq < seq }

type state uint8

const (
	sendDone state = 1 << iota
	recvDone
	arrived
	rendezvous
	reportsStart
	loose // the host does the matching
	noisy // a pause that counts as noise
)

// Duration returns the length of a computation, or the end of a pause.
func (o *Op) Duration() sim.Time { return sim.Time(o.Size) }

// Plain reports whether the message goes from GPU to GPU with no protocol.
func (o *Op) Plain() bool { return o.Protocol == 0 && o.Via == topology.Direct }

// ReportStart asks that the Sender be told when the operation starts.
func (o *Op) ReportStart() { o.state |= reportsStart }

// ReportsStart says whether Net.Started will tell the host.
func (o *Op) ReportsStart() bool { return o.state&reportsStart != 0 }

// Rendezvous is a model's call, in place of Net.Sent, for a send that is done when the
// message meets its receive.
func (o *Op) Rendezvous() { o.state |= rendezvous }

// Usual reports whether a message goes from GPU to GPU on the host lane and channel 0.
func (o *Op) Usual() bool { return o.Lane|o.Channel|uint8(o.Via) == 0 }

func (w *way) word() uint64 { return *(*uint64)(unsafe.Pointer(w)) }

// Flow returns what a message's route depends on.
func (n *Net) Flow(op *Op) topology.Flow {
	return topology.Flow{Src: op.Src, Dst: op.Dst, Channel: op.Channel, Via: op.Via, PXN: n.protocols[op.Protocol].PXN}
}
