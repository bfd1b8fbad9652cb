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
	if k.Rooted() {
		return 1
	}
	return k.passes() * float64(ranks-1) / float64(ranks)
}

// Reduces reports whether the kind combines data. An allreduce has a pass that reduces
// and one that spreads; most other kinds are one of the two.
func (k Kind) Reduces() bool { return k == Allreduce || k == Reduce || k == ReduceScatter }
func (k Kind) spreads() bool { return k == Allreduce || k == Broadcast || k == Allgather }

// Rooted reports whether the data only comes from member 0, or only goes there.
func (k Kind) Rooted() bool { return k == Broadcast || k == Reduce }

func (k Kind) passes() float64 {
	if k == Allreduce || k == Barrier {
		return 2
	}
	return 1
}

// LeastBytes returns the least that the busiest of several sets of ranks sends or receives,
// whatever the algorithm. There are n ranks, and most is the size of the largest set.
func (k Kind) LeastBytes(size sim.Bytes, n, most int, inSwitches bool) float64 {
	sets, block := float64(sim.CeilDiv(n, most)), float64(size/sim.Bytes(n))
	switch {
	case k == Barrier:
		return 0
	case k == Allgather || k == ReduceScatter:
		return block * float64(n-most)
	case k == Alltoall:
		return block * float64(most) * float64(n-most)
	case k == Allreduce && !inSwitches:
		// Each byte passes between sets at least sets-1 times on its way into the sum,
		// and as often on its way back.
		return float64(size) * 2 * (sets - 1) / sets
	}
	return float64(size)
}

// Limits of Options.
const (
	MaxChannels = 64
	// MaxChunks bounds Size over Chunk.
	MaxChunks = 1 << 28
)

// Auto leaves Options.Channels or Options.Chunk to be chosen for each group. The
// tree allreduce takes it for zero, and so keeps the shape that it has in SST.
const Auto = -1

// Options are an algorithm's settings. It ignores those that it does not take.
type Options struct {
	// Size is the whole buffer of one rank, as nccl-tests counts it.
	Size sim.Bytes
	Tree Tree
	// Channels share the buffer. Each has its own ring or tree, which crosses
	// between nodes at another GPU. Zero means one, and Auto as many as use all links.
	Channels int
	// AllLinks orders each channel's GPUs another way on a full mesh, so that they take
	// different links. Auto channels imply it.
	AllLinks bool
	// PXN says that the protocol has it, so that a ring can leave each node by the NIC by
	// which it came.
	PXN bool
	// Chunk is the largest part that is passed on at once. Zero cuts nothing up,
	// and Auto fills the pipeline.
	Chunk sim.Bytes
	// Bulk, if above 1, sends that many chunks of a tree, a chain or an algorithm in switches as
	// one message, after the first few. It loads the links as a full pipeline does, so it
	// does not wait for its data, and Check cannot follow it.
	Bulk int
	// Window is how many chunks of each block go round a ring together. Zero
	// means eight.
	Window int
	// Queued says that the network model sends a rank's messages one at a time,
	// as LogGOPS does, so that a ring need not wait for one to send the next.
	Queued bool
	// Intra and Inter are the allreduces of which the hierarchical one is made.
	// Nil means the first that Stages gives.
	Intra, Inter *Algorithm
	// LateRank is expected last; in a group without it, the last member is. Slices are the
	// parts in which its data is pipelined, and zero means one.
	LateRank, Slices int
}

func (o Options) channels() int { return min(max(o.Channels, 1), MaxChannels) }

// chunks returns how many chunks the longest part makes, if the buffer is cut into parts.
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
