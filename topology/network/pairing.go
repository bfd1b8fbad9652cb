package network

import "simrun/sim"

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

// pair issues one side of a message: in the oldest operation that lacks it, or in
// a new one.
func (n *Net) pair(src, dst int32, key uint64, side state) (id OpID, op *Op) {
	n.room()
	list := &n.unpaired.lists[dst]
	for link, room := &list.head, longestList; ; link, room = &op.next, room-1 {
		if id = *link; id != 0 {
			if op = &n.ops[id]; !op.lacks(src, key, side) {
				continue
			}
			*link = op.next
		} else if room > 0 && list.spilled == 0 {
			id, op = n.newOp(src, dst, key, 0)
			*link = id
		} else { // once some have spilled, newer ones follow them, which keeps their order
			id, op = n.pairSpilled(src, dst, key, side)
		}
		break
	}
	if op.state |= side; side == sendIssued {
		n.request(src, sendRequest, id)
	} else {
		n.request(dst, recvRequest, id)
	}
	if n.Trace != nil {
		n.Trace.issue(id, side == recvIssued)
	}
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
