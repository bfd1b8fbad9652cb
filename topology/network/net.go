// Package network says how long messages and computations take.
//
// A Host issues operations through a Driver, which has the one event loop. A Model turns them
// into events, and reports their progress to the Net. That holds what all models share: the
// operations, each rank's clocks, the pairing of sends with receives, and the noise.
package network

import (
	"simrun/sim"
	"simrun/topology"
)

// A Spec describes a model, and starts one for each simulation.
type Spec interface {
	Start(n *Net) (Model, error)
}

// A Model times the operations of one simulation. No operation may begin before
// the clock of its lane.
//
// For a message it calls Net.Started, and then Net.Sent and Net.Arrived in either
// order. For a computation it calls Net.Work. It reports a message's progress from Handle alone.
// That runs the host, which may move the operations in memory, so an *Op does not outlive it.
type Model interface {
	// Send and Compute take an operation that was just issued.
	Send(id OpID, op *Op)
	Compute(id OpID, op *Op)
	// Handle takes an event that the model queued, with a kind of at least FirstModelEvent.
	Handle(e *sim.Event)
}

// A Settler is a model that has work to do when no event is left at the present time.
type Settler interface {
	Settle()
}

// Config describes one simulation.
type Config struct {
	Topology *topology.Topology
	Model    Spec
	Noise    Noise
	Seed     sim.Seed
	// Lanes and Ports count each rank's processors (at least 2) and NIC queues
	// (at least 1). A message uses the port of its channel modulo Ports.
	Lanes, Ports int
	// Exact rules out the shortcuts that are not exact. Those that are taken are added to
	// Taken, if that is set.
	Exact bool
	Taken *Shortcuts
	// Observer, if set, is told of all that happens.
	Observer Observer
	// Progress, if set, is told now and then how many more messages were received.
	Progress func(messages int64)
}

// The lanes that every rank has.
const (
	// HostLane sends, receives and combines.
	HostLane = 0
	// DeviceLane runs kernels, which overlap with communication.
	DeviceLane = 1
)

// Further lanes, for a machine that asks for so many.
const (
	// CPULane is the first that is no part of the GPU.
	CPULane = 2
	// StreamLanes is the first of the GPU's further streams.
	StreamLanes = 128
)

// Events of the Net itself.
const (
	// Arrives is for a model to queue, in place of an event of its own that would only call Net.Arrived.
	Arrives = iota
	messageMatches
	eagerSendStarts
	operationEnds
	computeStarts
	// FirstModelEvent is the lowest kind of event that is a model's own.
	FirstModelEvent
)

// A Net is one simulation's network, as its model sees it.
type Net struct {
	Config
	// Trace is nil unless there is an observer.
	Trace *Trace

	ranks []rankState
	// moreClocks has all ranks' second Clocks, then their third, and so on. Memory that is never
	// touched costs nothing.
	moreClocks []Clocks
	moreUsed   bool
	ops        []Op
	free       OpID
	pairing    pairing
	host       Host
	protocols  []Protocol
	noise      noiseState
	seq        uint64    // of the event being handled
	messages   int64     // since Progress was last called
	afterStart sim.Event // what follows an eagerSendStarts
	touched    int64     // keeps the loads that prefetch from being optimised away
	err        error
	interrupt  func() error

	Queue sim.Queue
}

// Clocks say when a rank's i-th lane, and the two directions of its i-th port, are next free.
type Clocks struct{ Lane, TX, RX sim.Time }

// rankState is all that most messages need of a rank. It fills one cache line.
type rankState struct {
	clocks   Clocks
	unpaired half
}

// Op returns a live operation.
func (n *Net) Op(id OpID) *Op { return &n.ops[id] }

// Clocks returns those of one of a rank's lanes or ports.
func (n *Net) Clocks(rank int32, i uint8) *Clocks {
	if i == 0 {
		return &n.ranks[rank].clocks
	}
	n.moreUsed = true
	return &n.moreClocks[int(i-1)*len(n.ranks)+int(rank)]
}

// Free returns when a lane is next free, which is now at the earliest.
func (n *Net) Free(rank int32, lane uint8) sim.Time {
	return max(n.Queue.Now(), n.Clocks(rank, lane).Lane)
}

// Poll reports progress, and ends a run that was cancelled. The Driver calls it by a count
// of events, so a model calls it too where a few of them take long.
func (n *Net) Poll() {
	n.reportProgress()
	if n.err == nil {
		n.err = n.interrupt()
	}
}

func (n *Net) reportProgress() {
	if n.Progress != nil {
		n.Progress(n.messages)
		n.messages = 0
	}
}
