package network

import (
	"iter"
	"slices"

	"simrun/sim"
)

// pairing holds the sends and receives whose other half is not issued yet. A
// rank seldom has more than a few, which wait in a short list beside its other
// state. The rest spill into a hash table, so thousands cost no more each.
type pairing struct {
	lists []pairingList // by destination
	table []pairingSlot
	slots int // in use
}

type pairingList struct {
	head    OpID
	spilled int32
}

// A pairingSlot holds the operations of one key as a ring, by its newest.
type pairingSlot struct {
	hash uint32
	tail OpID
}

const longestList = 6

func (o *Op) lacks(src int32, key uint64, side state) bool {
	return o.Key == key && o.Src == src && o.state&side == 0
}

// pair returns the oldest operation that lacks this side, or a new one.
func (n *Net) pair(src, dst int32, key uint64, side state) (OpID, *Op) {
	list := &n.unpaired.lists[dst]
	link, room := &list.head, longestList
	for ; *link != 0; room-- {
		id := *link
		op := &n.ops[id]
		if op.lacks(src, key, side) {
			*link = op.next
			return id, op
		}
		link = &op.next
	}
	// Once some have spilled, newer ones follow them, which keeps their order.
	if room == 0 || list.spilled > 0 {
		return n.pairSpilled(src, dst, key, side)
	}
	id, op := n.newOp(src, dst, key, 0)
	*link = id
	return id, op
}

func (n *Net) pairSpilled(src, dst int32, key uint64, side state) (OpID, *Op) {
	p := &n.unpaired
	if 2*p.slots >= len(p.table) {
		p.grow()
	}
	hash, mask := uint32(sim.Hash(key, uint64(src)<<32|uint64(dst))), uint32(len(p.table)-1)
	i := hash & mask
	for ; p.table[i].tail != 0; i = (i + 1) & mask {
		if p.table[i].hash != hash {
			continue
		}
		if op := &n.ops[p.table[i].tail]; op.Key == key && op.Src == src && op.Dst == dst {
			break
		}
	}
	tail := p.table[i].tail
	if tail != 0 && n.ops[tail].state&side == 0 {
		id := n.ops[tail].next
		op := &n.ops[id]
		n.ops[tail].next = op.next
		if id == tail {
			p.vacate(i)
		}
		p.lists[dst].spilled--
		return id, op
	}
	id, op := n.newOp(src, dst, key, 0)
	op.next = id
	if tail == 0 {
		p.slots++
	} else {
		op.next, n.ops[tail].next = n.ops[tail].next, id
	}
	p.table[i] = pairingSlot{hash, id}
	p.lists[dst].spilled++
	return id, op
}

// vacate empties a slot and closes the gap that would cut a later one off.
func (p *pairing) vacate(gap uint32) {
	mask := uint32(len(p.table) - 1)
	for i := (gap + 1) & mask; p.table[i].tail != 0; i = (i + 1) & mask {
		if (i-p.table[i].hash)&mask >= (i-gap)&mask {
			p.table[gap], gap = p.table[i], i
		}
	}
	p.table[gap] = pairingSlot{}
	p.slots--
}

func (p *pairing) grow() {
	old := p.table
	size := max(64, 4*len(old))
	p.table = sim.Flat[pairingSlot](size, size)
	mask := uint32(size - 1)
	for _, slot := range old {
		if slot.tail == 0 {
			continue
		}
		i := slot.hash & mask
		for p.table[i].tail != 0 {
			i = (i + 1) & mask
		}
		p.table[i] = slot
	}
}

// Unpaired yields each receive whose message was never sent (true) and each
// message that no receive was issued for (false).
func (n *Net) Unpaired() iter.Seq2[*Op, bool] {
	return func(yield func(*Op, bool) bool) {
		if !slices.ContainsFunc(n.unpaired.lists, func(l pairingList) bool { return l != pairingList{} }) {
			return
		}
		for i := range n.ops {
			op := &n.ops[i]
			side := op.state & (sendIssued | recvIssued | loose)
			if (side == sendIssued || side == recvIssued) && !yield(op, side == recvIssued) {
				return
			}
		}
	}
}
