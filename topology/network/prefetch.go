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
	if len(events) == 0 {
		return
	}
	// Events on neighbouring operations are fetched ahead by the processor itself.
	if span := int(events[len(events)-1].Ref - events[0].Ref); max(span, -span) < 4*len(events) {
		return
	}
	ops, lists, clocks, sum := n.ops, n.unpaired.lists, n.Clocks, uint64(0)
	for i := range events {
		if id := uint(events[i].Ref); id < uint(len(ops)) {
			sum += ops[id].Key
		}
	}
	owners := n.owners[:len(events)]
	for i := range events {
		id := uint(events[i].Ref)
		if id-1 >= uint(len(ops)-1) {
			continue
		}
		if op := &ops[id]; op.state&sendDone == 0 {
			sum += uint64(clocks[int(op.Src)*n.stride])
			owners[i] = op.Sender.Owner
		} else {
			sum += uint64(clocks[int(op.Dst)*n.stride]) + uint64(lists[op.Dst].head)
			owners[i] = op.Receiver.Owner
		}
	}
	n.host.Touch(owners)
	n.touched = sum
}
