package network

import "simrun/sim"

// beyondCache is the number of operations from which waiting for memory costs
// more than prefetch does.
const beyondCache = 1 << 14

// prefetch reads what the next events will need. One event's cache misses depend
// on one another, but here those of a whole batch are in flight at once. Go has
// no prefetch instruction, hence the loads. An event whose Ref is no operation
// wastes them and does no harm.
func (n *Net) prefetch(events []sim.Event) {
	ops, lists, sum := n.ops, n.unpaired.lists, uint64(0)
	for i := range events {
		if id := uint(events[i].Ref); id < uint(len(ops)) {
			sum += ops[id].Key
		}
	}
	owners := n.owners[:0]
	for i := range events {
		if id := uint(events[i].Ref); id-1 < uint(len(ops)-1) {
			op := &ops[id]
			rank, owner := op.Src, op.Sender.Owner
			if op.state&sendDone != 0 {
				rank, owner = op.Dst, op.Receiver.Owner
			}
			sum += uint64(n.Clocks[int(rank)*n.stride]) + uint64(lists[rank].head)
			owners = append(owners, owner)
		}
	}
	n.host.Touch(owners)
	n.owners, n.touched = owners, sum
}
