package collective

import "simrun/patterns"

// Loop returns the measuring loop around an operation, with SST's barrier before it
// and SST's collection of times after it.
func Loop(operation patterns.Machine, ops int) patterns.Loop {
	return patterns.Loop{Barrier: treeBarrier(0), Operation: operation, Collect: TreeAllreduce(Deep, 8), Ops: ops}
}
