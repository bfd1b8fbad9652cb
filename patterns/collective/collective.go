// Package collective holds the collective algorithms, each a patterns.Machine
// that runs on any group of ranks and on every network model.
//
// Member 0 of the group is the root of a broadcast or a reduce. Member i owns
// the i-th of n nearly equal blocks of an allgather, a reduce-scatter or an
// all-to-all. A node is a set of ranks that reach each other without a NIC.
package collective

import (
	"simrun/patterns"
	"simrun/sim"
)

// A Kind is what a collective computes.
type Kind uint8

// The kinds of collective.
const (
	Allreduce Kind = iota
	Barrier
	Broadcast
	Reduce
	Allgather
	ReduceScatter
	Alltoall
)

// Kinds returns every kind.
func Kinds() []Kind {
	return []Kind{Allreduce, Barrier, Broadcast, Reduce, Allgather, ReduceScatter, Alltoall}
}

func (k Kind) String() string {
	return [...]string{"allreduce", "barrier", "broadcast", "reduce", "allgather", "reduce-scatter", "alltoall"}[k]
}

// BusFactor is bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
func (k Kind) BusFactor(ranks int) float64 {
	if k == Broadcast || k == Reduce {
		return 1
	}
	return k.passes() * float64(ranks-1) / float64(ranks)
}

// An allreduce has a pass that reduces and one that spreads; most other kinds
// are one of the two.
func (k Kind) reduces() bool { return k == Allreduce || k == Reduce || k == ReduceScatter }
func (k Kind) spreads() bool { return k == Allreduce || k == Broadcast || k == Allgather }

func (k Kind) passes() float64 {
	if k == Allreduce || k == Barrier {
		return 2
	}
	return 1
}

// Limits of Options.
const (
	MaxChannels = 64
	// MaxChunks bounds Size over Chunk.
	MaxChunks = 1 << 28
)

// Options are an algorithm's settings. It ignores those that it does not take.
type Options struct {
	// Size is the whole buffer of one rank, as nccl-tests counts it.
	Size sim.Bytes
	Tree Tree
	// Channels share the buffer. Each has its own ring or tree, which crosses
	// between nodes at another GPU. Zero means one.
	Channels int
	// Chunk is the largest part that is passed on at once. Zero cuts nothing up.
	Chunk sim.Bytes
	// Window is how many chunks of each block go round a ring together. Zero
	// means eight.
	Window int
	// Queued says that the network model sends a rank's messages one at a time,
	// as LogGOPS does, so that a ring need not wait for one to send the next.
	Queued bool
	// NoLocalCost leaves out the GPU's costs of copying and combining.
	NoLocalCost bool
	// Intra and Inter are the allreduces of which the hierarchical one is made.
	// Nil means the first that Stages gives.
	Intra, Inter *Algorithm
}

func (o Options) channels() int { return min(max(o.Channels, 1), MaxChannels) }

// chunks returns how many chunks the longest of so many parts of the buffer makes.
func (o Options) chunks(parts int) int {
	if o.Chunk <= 0 || o.Size == 0 {
		return 1
	}
	return int((o.Size-1)/sim.Bytes(parts)/o.Chunk) + 1
}

// TreeAllreduce returns an allreduce that reduces up a tree and broadcasts down it.
func TreeAllreduce(tree Tree, size sim.Bytes) patterns.Machine {
	return &treeAllreduce{tree: tree, buffer: patterns.Span{Size: size}}
}

// RingAllreduce returns the plain ring with Options.Queued, for one simulation
// at a time.
func RingAllreduce(size sim.Bytes) patterns.Machine {
	return Find(Allreduce, "ring").New(Options{Size: size, Queued: true})
}

// DisseminationBarrier returns a barrier of log2(n) rounds, rounded up.
func DisseminationBarrier(size sim.Bytes) patterns.Machine { return &dissemination{size} }

// compute spares a free step its events.
func compute(c *patterns.Context, d sim.Time) {
	if d > 0 {
		c.Compute(d)
	}
}

// wrap returns i modulo n for i from -n to 2n-1, without a division.
func wrap(i, n int) int {
	if i < 0 {
		return i + n
	}
	if i >= n {
		return i - n
	}
	return i
}
