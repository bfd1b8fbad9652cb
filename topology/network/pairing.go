package network

import (
	"iter"

	"simrun/sim"
)

// A half is a send or a receive whose other half is not issued yet.
type half struct {
	key  uint64
	side side // zero if there is none
	// next is the following half in pairing.listed. At the end of a rank's list it is minus the
	// number of that rank's halves in the table.
	next int32
	// A receive has these two. A send has its operation as the Owner.
	waiter Waiter
	posted moment
}

func (h *half) vacant() bool  { return int32(h.side)|h.next == 0 }
func (h *half) message() OpID { return OpID(h.waiter.Owner) }

// A side names a half's kind and its message's source. The two halves of a message have opposite sides.
type side int32

func sendOf(src int32) side      { return side(src + 1) }
func receiveFrom(src int32) side { return side(^src) }

func (s side) src() int32 { return int32(max(s, -s)) - 1 }

// pairing holds the halves by their destination. A rank seldom has more than one, which lies in
// its own state, or than a few, which follow in a list. The rest spill into a hash table, so
// thousands cost no more each.
type pairing struct {
	listed     []half // 0 is none
	free       int32
	table      []pairingSlot
	slots      int // in use
	taken      half
	unreceived int // sends among the halves
	// The first so many sends are yet to be paired.
	deferred uint
	sends    [sim.BatchSize]OpID
}

// A pairingSlot holds the halves of one source, destination and key as a ring, by its newest.
type pairingSlot struct {
	hash      uint32
	dst, tail int32
}

const longestList = 6

// pairSends gives the latest messages their receives, or leaves them to wait for those. Nothing needs that
// before one of them arrives. Their destinations lie anywhere in memory, and are fetched sooner all together.
func (n *Net) pairSends() {
	p := &n.pairing
	sends := p.sends[:p.deferred]
	p.deferred = 0
	if n.beyondCache() {
		n.prefetchDestinations(sends)
	}
	for {
		sends = sends[p.pairSimply(sends, n.ops, n.ranks):]
		if len(sends) == 0 {
			return
		}
		n.pairSend(sends[0])
		sends = sends[1:]
	}
}

func (n *Net) pairSend(id OpID) {
	op := &n.ops[id]
	if op.state&loose != 0 {
		return
	}
	if h, found := n.pairing.meet(&n.ranks[op.Dst].unpaired, op.Dst, sendOf(op.Src), op.key); found {
		op.Receiver, op.posted = h.waiter, h.posted
	} else {
		h.waiter.Owner = int32(id)
		n.pairing.unreceived++
	}
}

// pairSimply is pairSend for as long as each destination has nothing unpaired, or only the send's receive. It
// returns how many those are. A loop without calls stays in registers.
//
//go:noinline
func (p *pairing) pairSimply(sends []OpID, ops []Op, ranks []rankState) int {
	for i, id := range sends {
		op := &ops[id]
		switch h := &ranks[op.Dst].unpaired; {
		case h.next != 0 || op.state&loose != 0:
			return i
		case h.side == receiveFrom(op.Src) && h.key == op.key:
			op.Receiver, op.posted, h.side = h.waiter, h.posted, 0
		case h.side == 0:
			h.side, h.key, h.waiter.Owner = sendOf(op.Src), op.key, int32(id)
			p.unreceived++
		default:
			return i
		}
	}
	return len(sends)
}

// meet takes out the oldest half that makes a pair with this one, and returns it. If there is none,
// it adds this one for the caller to complete. first is the one in the state of rank dst.
func (p *pairing) meet(first *half, dst int32, s side, key uint64) (h *half, found bool) {
	if first.vacant() {
		first.side, first.key = s, key
		return first, false
	}
	if first.side == -s && first.key == key {
		p.taken, first.side = *first, 0
		if second := first.next; second > 0 {
			*first = p.listed[second]
			p.release(second)
		}
		return &p.taken, true
	}
	if p.free == 0 { // so that adding one will not move the list
		p.free, p.listed = int32(len(p.listed)), sim.Extend(p.listed)
	}
	last, room := first, longestList
	for ; last.next > 0; room-- {
		i := last.next
		h := &p.listed[i]
		if h.side == -s && h.key == key {
			last.next = h.next
			p.release(i)
			return h, true
		}
		last = h
	}
	// Once some have spilled, newer ones follow them, which keeps their order.
	if room == 0 || last.next < 0 {
		return p.searchTable(&last.next, dst, s, key)
	}
	last.next = p.add(s, key)
	return &p.listed[last.next], false
}

func (p *pairing) add(s side, key uint64) int32 {
	i := p.free
	h := &p.listed[i]
	p.free = h.next
	h.side, h.key, h.next = s, key, 0
	return i
}

func (p *pairing) release(i int32) { p.listed[i].next, p.free = p.free, i }

func (p *pairing) searchTable(end *int32, dst int32, s side, key uint64) (h *half, found bool) {
	if 2*p.slots >= len(p.table) {
		p.grow()
	}
	src := s.src()
	hash, mask := uint32(sim.Hash(key, uint64(src)<<32|uint64(dst))), uint32(len(p.table)-1)
	at := hash & mask
	for ; p.table[at].tail != 0; at = (at + 1) & mask {
		if slot := &p.table[at]; slot.hash == hash && slot.dst == dst && p.listed[slot.tail].key == key && p.listed[slot.tail].side.src() == src {
			break
		}
	}
	tail := p.table[at].tail
	if tail != 0 && p.listed[tail].side != s {
		oldest := p.listed[tail].next
		p.listed[tail].next = p.listed[oldest].next
		if oldest == tail {
			p.vacate(at)
		}
		p.release(oldest)
		*end++
		return &p.listed[oldest], true
	}
	i := p.add(s, key)
	h = &p.listed[i]
	h.next = i
	if tail == 0 {
		p.slots++
	} else {
		h.next, p.listed[tail].next = p.listed[tail].next, i
	}
	p.table[at] = pairingSlot{hash, dst, i}
	*end--
	return h, false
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

// An Unpaired is a receive whose message was never sent, or a message that no receive was issued for.
type Unpaired struct {
	Src, Dst int32
	Key      uint64
	// Message is nil for a receive, and Receiver is zero for a message.
	Message  *Op
	Receiver Waiter
}

// Unpaired yields them all. A host that awaits no receive says so, which spares a search.
func (d *Driver) Unpaired(awaiting bool) iter.Seq[Unpaired] {
	return func(yield func(Unpaired) bool) {
		d.pairSends()
		p, more := &d.pairing, true
		if !awaiting && p.unreceived == 0 {
			return
		}
		give := func(dst int32, h *half) {
			switch {
			case more && h.side > 0:
				more = yield(Unpaired{Src: h.side.src(), Dst: dst, Key: h.key, Message: &d.ops[h.message()]})
			case more && h.side < 0:
				more = yield(Unpaired{Src: h.side.src(), Dst: dst, Key: h.key, Receiver: h.waiter})
			}
		}
		for dst := range int32(len(d.ranks)) {
			h := &d.ranks[dst].unpaired
			if h.side == 0 {
				continue
			}
			for give(dst, h); h.next > 0; give(dst, h) {
				h = &p.listed[h.next]
			}
		}
		for _, slot := range p.table {
			for i, done := slot.tail, slot.tail == 0; !done; done = i == slot.tail {
				i = p.listed[i].next
				give(slot.dst, &p.listed[i])
			}
		}
	}
}
