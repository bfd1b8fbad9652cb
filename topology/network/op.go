package network

import (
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

// An Op is a message, a computation or a pause. A send and its receive share
// one Op, which fills one cache line.
type Op struct {
	// Size is a message's length. For the other kinds see Duration.
	Size sim.Bytes
	// Key tells apart the messages of one pair of ranks.
	Key uint64

	// The receive counts as posted from this place in the order of events, which is
	// never until the model has been given it.
	postAt  sim.Time
	postSeq uint64

	// Src is the rank of a computation or a pause too.
	Src, Dst         int32
	Sender, Receiver Waiter

	next OpID // in a list of unpaired or free operations

	// Lane is the processor of the rank that does the work.
	Lane    uint8
	Channel uint8
	way     uint8 // the Via above hasProtocol and pxn
	state   state
}

type state uint8

const (
	sendIssued state = 1 << iota
	sendDone
	recvIssued
	recvDone
	arrived
	awaitsMatch
	reportsStart
	loose // the host does the matching
)

const (
	hasProtocol = 1 << iota
	pxn
	viaShift = iota
)

// Duration returns the length of a computation, or the end of a pause.
func (o *Op) Duration() sim.Time { return sim.Time(o.Size) }

// Via returns where the message begins and ends.
func (o *Op) Via() topology.Via { return topology.Via(o.way >> viaShift) }

// SetVia sets where the message begins and ends.
func (o *Op) SetVia(v topology.Via) { o.way = o.way&(hasProtocol|pxn) | uint8(v)<<viaShift }

// Plain reports whether the message goes from GPU to GPU with no protocol.
func (o *Op) Plain() bool { return o.way == 0 }

// Flow returns what the message's route depends on.
func (o *Op) Flow() topology.Flow {
	return topology.Flow{Src: o.Src, Dst: o.Dst, Channel: o.Channel, Via: o.Via(), PXN: o.way&pxn != 0}
}

// ReportStart asks that the Sender be told when the operation starts.
func (o *Op) ReportStart() { o.state |= reportsStart }

// ReportsStart says whether Net.Started will run the host.
func (o *Op) ReportsStart() bool { return o.state&reportsStart != 0 }

// AwaitMatch is called by a model that wants its Matched method called.
func (o *Op) AwaitMatch() { o.state |= awaitsMatch }

func (o *Op) postedBefore(at sim.Time, seq uint64) bool {
	return o.postAt < at || o.postAt == at && o.postSeq < seq
}
