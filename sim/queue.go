package sim

import (
	"math/bits"
	"slices"
)

// An Event is something that happens at one instant. Kind and Ref mean what
// the one who scheduled it wants them to.
type Event struct {
	At   Time
	Seq  uint64
	Kind uint32
	Ref  int32
}

// Before orders events. Equal times fall back to the sequence number, so that
// a result never depends on the shape of the queue.
func (e Event) Before(o Event) bool {
	return e.At < o.At || e.At == o.At && e.Seq < o.Seq
}

const (
	digitBits = 6
	digits    = 1 << digitBits
	levels    = (63 + digitBits - 1) / digitBits
	// A bucket of up to this many events is cheaper to sort than to split.
	smallBucket = 24
)

type level struct {
	used    uint64
	buckets [digits]bucket
}

type bucket struct {
	events []Event
	// mixed is set unless the events share one time and are in order.
	mixed bool
}

// A Queue gives out events in order. Time never runs backwards in it, which
// lets it be a radix heap: an event waits in the bucket of the highest digit in
// which its time differs from base, and moves down only when that bucket is
// the earliest. A bucket whose events share one time, as in any symmetric
// pattern, is given out as it stands.
//
// The zero value is an empty queue at time 0.
type Queue struct {
	now Time
	seq uint64

	// Events up to limit are in run, which is sorted, or in late.
	limit Time
	run   []Event
	next  int
	late  Heap
	// Next may give out run[next:batch] without a look at anything else.
	batch int

	// hot is the bucket that the last event went into, at time hotAt.
	hot   *bucket
	hotAt Time

	base   Time
	used   uint32
	levels [levels]*level
	spare  [64][][]Event // emptied slices, by the logarithm of their capacity
}

// Now returns the time of the last event given out.
func (q *Queue) Now() Time { return q.now }

// NextSeq draws a sequence number, for an event that may be queued later.
func (q *Queue) NextSeq() uint64 {
	q.seq++
	return q.seq
}

// Schedule queues an event with a new sequence number.
func (q *Queue) Schedule(at Time, kind uint32, ref int32) {
	q.seq++
	if b := q.hot; at == q.hotAt && b != nil && len(b.events) < cap(b.events) {
		b.add(at, q.seq, kind, ref)
		return
	}
	q.push(at, q.seq, kind, ref)
}

// add fills the event in field by field: a copy of one that was just built would
// stall the processor.
func (b *bucket) add(at Time, seq uint64, kind uint32, ref int32) {
	n := len(b.events)
	b.events = b.events[:n+1]
	e := &b.events[n]
	e.At, e.Seq, e.Kind, e.Ref = at, seq, kind, ref
}

// Push queues an event that already has its sequence number. It panics if the
// event lies in the past.
func (q *Queue) Push(e Event) { q.push(e.At, e.Seq, e.Kind, e.Ref) }

func (q *Queue) push(at Time, seq uint64, kind uint32, ref int32) {
	if at <= q.limit {
		q.pushNear(Event{at, seq, kind, ref})
		return
	}
	depth := uint32(bits.Len64(uint64(at^q.base))-1) / digitBits
	digit := uint64(at) >> (depth * digitBits & 63) % digits
	l := q.levels[depth]
	if l == nil {
		l = new(level)
		q.levels[depth] = l
	}
	b := &l.buckets[digit]
	if n := len(b.events); n == 0 {
		l.used |= 1 << digit
		q.used |= 1 << (depth & 31)
	} else if !b.mixed {
		b.mixed = b.events[n-1].At != at || b.events[n-1].Seq > seq
	}
	if len(b.events) == cap(b.events) {
		b.events = q.grow(b.events)
	}
	b.add(at, seq, kind, ref)
	q.hot, q.hotAt = b, at
}

func (q *Queue) pushNear(e Event) {
	if e.At < q.now {
		panic("sim: event scheduled in the past")
	}
	if q.next == len(q.run) {
		q.run, q.next, q.batch = q.run[:0], 0, 0
	} else if e.Before(q.run[len(q.run)-1]) {
		q.late.Push(e)
		q.batch = 0
		return
	}
	if len(q.run) == cap(q.run) {
		q.run = q.grow(q.run)
	}
	q.run = append(q.run, e)
}

// Due reports whether an event is left at the present instant.
func (q *Queue) Due() bool {
	return q.next < len(q.run) && q.run[q.next].At == q.now || len(q.late) > 0 && q.late[0].At == q.now
}

// Pop removes the first event and moves time to it. It reports false if the
// queue is empty.
func (q *Queue) Pop() (Event, bool) {
	if len(q.late) > 0 && (q.next == len(q.run) || q.late[0].Before(q.run[q.next])) {
		e := q.late.Pop()
		q.now = e.At
		return e, true
	}
	if q.next == len(q.run) {
		if q.used == 0 {
			return Event{}, false
		}
		q.refill()
	}
	e := q.run[q.next]
	q.next++
	q.now = e.At
	return e, true
}

// Batch readies up to most of the events that Pop would give next, for Next to
// give more cheaply, and returns them for a look ahead. It may ready none. With
// oneInstant, they are all at the present time.
func (q *Queue) Batch(most int, oneInstant bool) []Event {
	if len(q.late) > 0 {
		return nil
	}
	events := q.run[q.next:min(q.next+most, len(q.run))]
	if n := len(events); oneInstant && n > 0 && events[n-1].At != q.now {
		n = 0
		for events[n].At == q.now {
			n++
		}
		events = events[:n]
	}
	q.batch = q.next + len(events)
	return events
}

// Next is Pop for the events of a Batch. It returns nil when they have run out,
// or a new event has come between them. The event is valid until the next push.
func (q *Queue) Next() *Event {
	if q.next >= q.batch {
		return nil
	}
	e := &q.run[q.next]
	q.next++
	q.now = e.At
	return e
}

// refill makes the next run from the earliest bucket.
func (q *Queue) refill() {
	depth := bits.TrailingZeros32(q.used)
	l := q.levels[depth]
	digit := bits.TrailingZeros64(l.used)
	b := &l.buckets[digit]
	events, mixed := b.events, b.mixed
	b.events, b.mixed, q.hot = nil, false, nil
	if l.used &^= 1 << digit; l.used == 0 {
		q.used &^= 1 << depth
	}

	first, last := events[0].At, events[0].At
	if mixed {
		for i := range events {
			first, last = min(first, events[i].At), max(last, events[i].At)
		}
	}
	q.base, q.limit = first, last
	if first != last && len(events) > smallBucket {
		q.limit = first
		events = q.split(events)
	}
	if mixed {
		q.sort(events, 0)
	}
	q.release(q.run)
	q.run, q.next, q.batch = events, 0, 0
}

// split keeps the events at base and moves the others to lower levels.
func (q *Queue) split(bucket []Event) []Event {
	kept := bucket[:0]
	for _, e := range bucket {
		if e.At == q.base {
			kept = append(kept, e)
		} else {
			q.Push(e)
		}
	}
	return kept
}

// sort orders events. A large bucket is a few ascending series woven together
// (new events, and those that kept an old number), so it peels off one series,
// sorts the rest and merges.
func (q *Queue) sort(events []Event, depth int) {
	if len(events) <= smallBucket {
		insertionSort(events)
		return
	}
	if depth == 6 {
		slices.SortFunc(events, func(a, b Event) int {
			if a.Before(b) {
				return -1
			}
			return 1
		})
		return
	}
	rest, kept := q.take(len(events)), 1
	for _, e := range events[1:] {
		if e.Before(events[kept-1]) {
			rest = append(rest, e)
		} else {
			events[kept] = e
			kept++
		}
	}
	q.sort(rest, depth+1)
	for i, j := kept-1, len(rest)-1; j >= 0; {
		if i >= 0 && rest[j].Before(events[i]) {
			events[i+j+1] = events[i]
			i--
		} else {
			events[i+j+1] = rest[j]
			j--
		}
	}
	q.release(rest)
}

func insertionSort(events []Event) {
	for i := 1; i < len(events); i++ {
		e, j := events[i], i
		for ; j > 0 && e.Before(events[j-1]); j-- {
			events[j] = events[j-1]
		}
		events[j] = e
	}
}

func (q *Queue) grow(events []Event) []Event {
	bigger := append(q.take(4*len(events)), events...)
	q.release(events)
	return bigger
}

// take returns an empty slice with room for n events.
func (q *Queue) take(n int) []Event {
	class := (bits.Len(uint(max(n, 16)-1)) + 1) &^ 1 // capacities are powers of four
	if spare := q.spare[class]; len(spare) > 0 {
		q.spare[class] = spare[:len(spare)-1]
		return spare[len(spare)-1]
	}
	return Flat[Event](0, 1<<class)
}

func (q *Queue) release(events []Event) {
	if cap(events) > 0 {
		class := bits.Len(uint(cap(events))) - 1
		q.spare[class] = append(q.spare[class], events[:0])
	}
}
