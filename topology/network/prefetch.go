package network

import "simrun/sim"

// One event's cache misses depend on one another. In the short loops of this file, those of a whole
// batch are in flight at once. Go has no prefetch instruction, hence the loads.

// beyondCache reports whether waiting for memory costs more than prefetching does.
func (n *Net) beyondCache() bool { return len(n.ranks)+len(n.ops) > 1<<14 }

// prefetch reads what the next events will need. An event whose Ref is no operation
// wastes the loads and does no harm.
func (d *Driver) prefetch(events []sim.Event) {
	if len(events) == 0 {
		return
	}
	ops, ranks, sum := d.ops, d.ranks, int64(0)
	// Events on neighbouring operations and ranks are fetched ahead by the processor itself.
	if first, last := uint(events[0].Ref), uint(events[len(events)-1].Ref); max(first, last) < uint(len(ops)) &&
		near(int32(first), int32(last), len(events)) && near(ops[first].Src, ops[last].Src, len(events)) {
		return
	}
	for i := range events {
		if id := uint(events[i].Ref); id < uint(len(ops)) {
			sum += int64(ops[id].Size)
		}
	}
	owners, places := d.owners[:len(events)], d.places[:len(events)]
	for i := range events {
		op := &ops[min(uint(events[i].Ref), uint(len(ops)-1))]
		place, owner := op.Src, op.Sender.Owner
		if op.state&(sendDone|rendezvous) != 0 {
			place, owner = op.Dst, op.Receiver.Owner
		}
		places[i], owners[i] = place, owner
	}
	for _, rank := range places {
		sum += int64(ranks[rank].clocks.Lane)
	}
	if jitter := d.noise.jitter; jitter != nil {
		for _, rank := range places {
			sum += int64(jitter[rank].next)
		}
	}
	d.host.Touch(owners)
	d.touched = sum
}

func near(a, b int32, count int) bool { return int(max(a-b, b-a)) < 4*count }

func (n *Net) prefetchDestinations(sends []OpID) {
	ops, ranks, sum := n.ops, n.ranks, int64(0)
	if len(sends) == 0 || near(ops[sends[0]].Dst, ops[sends[len(sends)-1]].Dst, len(sends)) {
		return
	}
	for _, id := range sends {
		sum += int64(ranks[ops[id].Dst].unpaired.side)
	}
	n.touched = sum
}
