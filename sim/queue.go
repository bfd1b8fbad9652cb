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
	buckets [digits][]Event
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
	q.Push(Event{at, q.NextSeq(), kind, ref})
}

// Push queues an event that already has its sequence number. It panics if the
// event lies in the past.
func (q *Queue) Push(e Event) {
	if e.At <= q.limit {
		q.pushNear(e)
		return
	}
	depth := uint(bits.Len64(uint64(e.At^q.base))-1) / digitBits
	digit := uint64(e.At) >> (depth * digitBits & 63) % digits
	l := q.levels[depth]
	if l == nil {
		l = new(level)
		q.levels[depth] = l
	}
	b := &l.buckets[digit]
	if len(*b) == cap(*b) {
		*b = q.grow(*b)
		l.used |= 1 << digit
		q.used |= 1 << depth
	}
	*b = append(*b, e)
}

func (q *Queue) pushNear(e Event) {
	if e.At < q.now {
		panic("sim: event scheduled in the past")
	}
	if q.next == len(q.run) {
		q.run, q.next = q.run[:0], 0
	} else if e.Before(q.run[len(q.run)-1]) {
		q.late.Push(e)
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

// refill makes the next run from the earliest bucket.
func (q *Queue) refill() {
	depth := bits.TrailingZeros32(q.used)
	l := q.levels[depth]
	digit := bits.TrailingZeros64(l.used)
	bucket := l.buckets[digit]
	l.buckets[digit] = nil
	if l.used &^= 1 << digit; l.used == 0 {
		q.used &^= 1 << depth
	}

	first, last := bucket[0].At, bucket[0].At
	ordered, seq := true, uint64(0)
	for i := range bucket {
		e := &bucket[i]
		first, last = min(first, e.At), max(last, e.At)
		if e.Seq < seq {
			ordered = false
		}
		seq = e.Seq
	}
	q.base = first
	if first != last && len(bucket) > smallBucket {
		last = first
		q.limit = first
		bucket = q.split(bucket)
	}
	if !ordered || first != last {
		q.sort(bucket, 0)
	}
	q.release(q.run)
	q.run, q.next, q.limit = bucket, 0, last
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
	return make([]Event, 0, 1<<class)
}

func (q *Queue) release(events []Event) {
	if cap(events) > 0 {
		class := bits.Len(uint(cap(events))) - 1
		q.spare[class] = append(q.spare[class], events[:0])
	}
}
