// Package collective holds the collective algorithms, each a patterns.Machine
// that runs on any group of ranks and on every network model.
package collective

import (
	"simrun/patterns"
	"simrun/sim"
)

// TreeAllreduce returns an allreduce that reduces up a tree and broadcasts down it.
func TreeAllreduce(tree Tree, size sim.Bytes) patterns.Machine {
	return &treeAllreduce{tree: tree, buffer: patterns.Span{Size: size}}
}

// TreeBarrier returns a barrier on the deep tree.
func TreeBarrier() patterns.Machine { return &treeAllreduce{barrier: true} }

// RingAllreduce returns a reduce-scatter and an allgather around a ring.
func RingAllreduce(size sim.Bytes) patterns.Machine { return &ring{patterns.Span{Size: size}} }

// DisseminationBarrier returns a barrier of log2(n) rounds, rounded up.
func DisseminationBarrier(size sim.Bytes) patterns.Machine { return &dissemination{size} }

// Loop returns the measuring loop around an operation.
func Loop(operation patterns.Machine, ops int) patterns.Loop {
	return patterns.Loop{Barrier: TreeBarrier(), Operation: operation, Collect: TreeAllreduce(Deep, 8), Ops: ops}
}

// compute spares a free step its events.
func compute(c *patterns.Context, d sim.Time) {
	if d > 0 {
		c.Compute(d)
	}
}

func combine(c *patterns.Context, size sim.Bytes) {
	compute(c, c.Topology().Cluster.GPU.Combine.Time(size))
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
