// Package network says how long messages and computations take.
//
// A Net holds what all models share: the operations, each rank's clocks, the
// pairing of sends with receives, and the event loop. A Host issues operations
// and is told of their progress. A Model turns them into events.
package network

import (
	"context"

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
// For a message it calls Net.Started, and then Net.Sent and Net.Arrived in
// either order. For a computation it calls Net.Work. It makes these calls from
// Handle, Matched and EndInstant alone. They run the host, which may move the
// operations in memory, so an *Op does not outlive them.
type Model interface {
	// Send and Compute take an operation that was just issued.
	Send(id OpID)
	Compute(id OpID)
	// Handle takes an event that the model queued, with a kind of at least
	// FirstModelEvent.
	Handle(e sim.Event)
	// Matched says that a message on which the model called AwaitMatch has met
	// its receive.
	Matched(id OpID)
	// EndInstant says that no event is left at the present time.
	EndInstant()
}

// A Notice is a step in the life of an operation.
type Notice uint8

const (
	// Done is the end of a send, a computation or a pause.
	Done Notice = iota
	// Received is the end of a receive.
	Received
	// Started is given only to those who ask for it.
	Started
	// Arrived is a loose message reaching its destination.
	Arrived
)

// A Host runs the ranks. What it issues reaches the model when the present
// event has had all its effects.
type Host interface {
	Notify(w Waiter, what Notice, id OpID)
	// Touch reads the state of owners who are about to be notified, to bring it
	// into the processor's cache.
	Touch(owners []int32)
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
	receivePosted = iota
	operationEnds
	computeStarts
	// FirstModelEvent is the lowest kind of event that is a model's own.
	FirstModelEvent
)

// A Net is one simulation's network.
type Net struct {
	Config
	Queue sim.Queue
	// Clocks holds when each lane and port is next free. Index it with Lane, TX
	// and RX.
	Clocks []sim.Time
	// Trace is nil unless there is an observer.
	Trace *Trace

	model     Model
	host      Host
	stride    int
	ops       []Op
	free      OpID
	unpaired  pairing
	issued    []request
	accepted  []OpID
	owners    [batchSize]int32
	protocols protocols
	noise     noiseState
	seq       uint64    // of the event being handled
	messages  int64     // since Progress was last called
	touched   uint64    // keeps prefetch's loads from being optimised away
	first     sim.Event // of a batch
	err       error
	interrupt func() error

	// See Drive and Shorten.
	simpleClocks []SimpleClocks // the memory of Clocks, if each rank has four
	drainer      Drainer
	queuesSends  bool
	sendKind     uint32
	spacing      sim.Time
}

// New returns an idle network.
func New(c Config, host Host) (*Net, error) {
	ranks := c.Topology.Ranks()
	c.Lanes, c.Ports = max(c.Lanes, 2), max(c.Ports, 1)
	n := &Net{Config: c, host: host, stride: c.Lanes + 2*c.Ports}
	n.protocols = protocols{all: []Protocol{{}}, ids: map[Protocol]ProtocolID{{}: 0}}
	n.makeClocks(ranks)
	n.ops = sim.Flat[Op](1, 2*ranks+8)
	n.ops[0].Src = -1 // so that it pairs with nothing
	n.unpaired.lists = sim.Flat[pairingList](ranks, ranks)
	n.noise = newNoiseState(c.Noise, c.Seed, ranks)
	if c.Observer != nil {
		n.Trace = newTrace(n)
	}
	var err error
	n.model, err = c.Model.Start(n)
	return n, err
}

// Op returns a live operation.
func (n *Net) Op(id OpID) *Op { return &n.ops[id] }

// Lane returns the index in Clocks of one of a rank's processors.
func (n *Net) Lane(rank int32, lane uint8) int { return int(rank)*n.stride + int(lane) }

// TX returns the index in Clocks of the port on which a rank sends a channel.
func (n *Net) TX(rank int32, channel uint8) int {
	port := int(channel)
	if port >= n.Ports {
		port %= n.Ports
	}
	return int(rank)*n.stride + n.Lanes + 2*port
}

// RX returns the index in Clocks of the port on which a rank receives a channel.
func (n *Net) RX(rank int32, channel uint8) int { return n.TX(rank, channel) + 1 }

// Free returns when a clock is next free, which is now at the earliest.
func (n *Net) Free(clock int) sim.Time { return max(n.Queue.Now(), n.Clocks[clock]) }

// Fail ends the simulation with err.
func (n *Net) Fail(err error) {
	if n.err == nil {
		n.err = err
	}
}

// batchSize events, and all that they touch, fit in the processor's nearest cache.
const batchSize = 40

// Run handles events until none is left.
func (n *Net) Run(ctx context.Context) error {
	const checkEvery = 1 << 12
	q := &n.Queue
	n.interrupt = ctx.Err
	if !q.Due() {
		n.endInstant()
	}
	for unchecked := 0; n.err == nil; {
		var ok bool
		n.first, ok = q.Pop()
		if !ok {
			break
		}
		if q.Now() > sim.EndOfTime {
			return sim.ErrEndOfTime
		}
		batch := q.Batch(batchSize, sim.EndOfTime)
		if len(n.ops) > beyondCache {
			n.prefetch(batch)
		}
		if n.drainer != nil {
			n.drainer.Drain(&n.first)
		} else {
			for e := &n.first; e != nil; e = q.Next() {
				n.Dispatch(e)
				if !q.Due() {
					n.endInstant()
				}
			}
		}
		unchecked += 1 + len(batch)
		if unchecked > checkEvery {
			unchecked = 0
			n.Poll()
		}
	}
	n.reportProgress()
	return n.err
}

// Poll reports progress, and ends a run that was cancelled. Run calls it by a count
// of events, so a model calls it too where a few of them take long.
func (n *Net) Poll() {
	n.reportProgress()
	if err := n.interrupt(); err != nil {
		n.Fail(err)
		n.Queue.Batch(0, 0)
	}
}

func (n *Net) endInstant() {
	n.model.EndInstant()
	n.Flush()
}

// Dispatch handles one event, and what the host issues in reaction.
func (n *Net) Dispatch(e *sim.Event) {
	n.Begin(e)
	if e.Kind >= FirstModelEvent {
		n.model.Handle(*e)
	} else {
		n.handle(*e)
	}
	n.Flush()
}

func (n *Net) handle(e sim.Event) {
	id := OpID(e.Ref)
	switch e.Kind {
	case receivePosted:
		if n.Trace != nil {
			n.Trace.ops[id] = n.Trace.posts[id]
		}
		n.match(id, &n.ops[id])
	case operationEnds:
		n.Sent(id)
	case computeStarts:
		n.Started(id)
	}
}

func (n *Net) reportProgress() {
	if n.Progress != nil {
		n.Progress(n.messages)
		n.messages = 0
	}
}
