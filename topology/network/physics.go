package network

import (
	"simrun/sim"
	"simrun/topology"
)

// Physics is what a model is sure to charge, and what it costs to run. The zero value
// promises nothing.
type Physics struct {
	// SharesLinks says that no link carries more than its bandwidth.
	SharesLinks bool
	// OverheadOnLane says that a message's overhead keeps a processor busy, and Queued that
	// a rank sends one message at a time.
	OverheadOnLane, Queued bool
	// Carry, if set, returns the least time in which bytes pass a link, in any messages.
	Carry func(link topology.Link, bytes sim.Bytes) sim.Time
	// Price, if set, is for a message from GPU to GPU.
	Price func(t *topology.Topology, f topology.Flow, size sim.Bytes) Price
	// A message takes about this long to simulate, and this much memory while it is in
	// flight. BytesForLink is kept for each link of the whole machine, used or not.
	SecondsEach, BytesEach, BytesForLink float64
	// SecondsBeyondCache is what it takes more when those in flight are far too many for the processor's cache.
	SecondsBeyondCache float64
}

// A Described model states its physics.
type Described interface {
	Spec
	Physics() Physics
}

// A Price is the least that a message takes.
type Price struct {
	// Alone is its time with the network to itself.
	Alone sim.Time
	// Receiving is how long it keeps one Port of its receiver from all others.
	Receiving sim.Time
	Port      uint8
}

// Carry is the Physics.Carry of a link that costs only its own latency and bandwidth.
func Carry(link topology.Link, bytes sim.Bytes) sim.Time {
	return link.Latency.Add(link.Bandwidth.LeastTime(float64(bytes)))
}
