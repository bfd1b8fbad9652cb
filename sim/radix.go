package sim

import "math/bits"

const (
	digitBits = 6
	digits    = 1 << digitBits
	levels    = (63 + digitBits - 1) / digitBits
	blockSize = 128
)

// radix holds a queue's later events. Each waits in the bucket of the highest
// digit in which its time differs from base, and moves down only when that bucket
// is the earliest. A bucket whose events share one time, as in any symmetric
// pattern, is given out as it stands.
type radix struct {
	// hot is the block that the last event went into, at time hotAt.
	hot   *block
	hotAt Time

	base       Time
	usedLevels uint32
	usedDigits [levels]uint64
	blockPool
	buckets [levels * digits]bucket
}

// A bucket is a chain of blocks, none of them empty.
type bucket struct {
	head, tail *block
	// mixed is set unless the events share one time and are in order.
	mixed bool
}

type block struct {
	next   *block
	length uint
	events [blockSize]Event
}

func (b *block) filled() []Event { return b.events[:b.length] }
func (b *block) last() Event     { return b.events[(b.length-1)%blockSize] }

func (b *bucket) short() bool { return b.head.length <= shortRun }

// survey returns the number of events, and their first and last time.
func (b *bucket) survey() (count int, first, last Time) {
	first = Forever
	for part := b.head; part != nil; part = part.next {
		events := part.filled()
		count += len(events)
		for i := range events {
			first, last = min(first, events[i].At), max(last, events[i].At)
		}
	}
	return count, first, last
}

// levelOfBit gives the level for the length of a difference.
var levelOfBit = func() (table [64]uint8) {
	for length := 1; length < len(table); length++ {
		table[length] = uint8((length - 1) / digitBits)
	}
	return table
}()

// placeInNewBlock keeps all calls out of Push, where they would cost every event its registers.
//
//go:noinline
func (r *radix) placeInNewBlock(index uint64, e Event) {
	b := &r.buckets[index]
	r.append(b, e)
	r.usedDigits[index/digits] |= 1 << (index % digits)
	r.usedLevels |= 1 << (index / digits % 32)
	r.hot, r.hotAt = b.tail, e.At
}

// earliest returns the index of the first bucket in use.
func (r *radix) earliest() int {
	level := bits.TrailingZeros32(r.usedLevels)
	return level*digits + bits.TrailingZeros64(r.usedDigits[level])
}

// remove takes the earliest bucket out.
func (r *radix) remove(index int) bucket {
	b, used := r.buckets[index], &r.usedDigits[index/digits]
	r.buckets[index] = bucket{}
	*used &= *used - 1
	if *used == 0 {
		r.usedLevels &= r.usedLevels - 1
	}
	return b
}

// A blockPool recycles blocks, so that a queue's memory follows what it holds and not
// what has passed through it.
type blockPool struct {
	spare *block
	fresh []block
	made  int
}

// append adds an event to the end of a bucket.
func (p *blockPool) append(b *bucket, e Event) {
	if b.tail == nil {
		b.head = p.take()
		b.tail = b.head
	} else if b.tail.length == blockSize {
		b.tail.next = p.take()
		b.tail = b.tail.next
	}
	b.tail.events[b.tail.length] = e
	b.tail.length++
}

func (p *blockPool) take() *block {
	if b := p.spare; b != nil {
		p.spare, b.next, b.length = b.next, nil, 0
		return b
	}
	if len(p.fresh) == 0 {
		count := p.made + 2
		p.fresh, p.made = Flat[block](count, count), p.made+count
	}
	b := &p.fresh[0]
	p.fresh = p.fresh[1:]
	return b
}

func (p *blockPool) release(b *block)    { b.next, p.spare = p.spare, b }
func (p *blockPool) releaseAll(b bucket) { b.tail.next, p.spare = p.spare, b.head }
