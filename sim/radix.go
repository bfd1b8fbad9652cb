package sim

import "math/bits"

const (
	digitBits = 6
	digits    = 1 << digitBits
	levels    = (63 + digitBits - 1) / digitBits
	// So many events are cheaper to sort by insertion than to split further.
	shortRun = 24
	// A bucket up to this level spans a few nanoseconds, in which few new events fall.
	narrowDepth = 2
)

// radix holds a queue's later events. Each waits in the bucket of the highest
// digit in which its time differs from base, and moves down only when that bucket
// is the earliest. A bucket whose events share one time, as in any symmetric
// pattern, becomes the run as it stands.
type radix struct {
	// hot is the bucket that the last event went into, at time hotAt.
	hot   *bucket
	hotAt Time

	base   Time
	used   uint32
	levels [levels]*level
	slicePool
	counts []int32 // distribute's
}

type level struct {
	used    uint64
	buckets [digits]bucket
}

type bucket struct {
	events []Event
	// mixed is set unless the events share one time and are in order.
	mixed bool
}

func (q *Queue) push(at Time, seq uint64, kind uint32, ref int32) {
	if at <= q.limit {
		q.pushNear(Event{at, seq, kind, ref})
		return
	}
	depth := depthOfBit[bits.Len64(uint64(at^q.base))%64]
	digit := uint64(at) >> (depth * digitBits % 64) % digits
	l := q.levels[depth]
	if l == nil || len(l.buckets[digit].events) == cap(l.buckets[digit].events) {
		q.makeRoom(depth, digit, Event{at, seq, kind, ref})
		return
	}
	b := &l.buckets[digit]
	n := len(b.events)
	b.events = b.events[:n+1]
	b.events[n] = Event{at, seq, kind, ref}
	if n == 0 {
		l.used |= 1 << digit
		q.used |= 1 << (depth % 32)
	} else if last := &b.events[n-1]; !b.mixed {
		b.mixed = last.At != at || last.Seq > seq
	}
	q.hot, q.hotAt = b, at
}

// depthOfBit gives the level for the length of a difference.
var depthOfBit = func() (depths [64]uint8) {
	for length := 1; length < len(depths); length++ {
		depths[length] = uint8((length - 1) / digitBits)
	}
	return depths
}()

// makeRoom keeps the calls that allocate out of push, where they would cost every
// event its registers.
func (q *Queue) makeRoom(depth uint8, digit uint64, e Event) {
	if q.levels[depth] == nil {
		q.levels[depth] = new(level)
	}
	b := &q.levels[depth].buckets[digit]
	b.events = q.grow(b.events)
	q.Push(e)
}

// refill makes the next run from the earliest buckets.
func (q *Queue) refill() {
	q.run, q.next, q.batch, q.hot = q.run[:0], 0, 0, nil
	for len(q.run) < shortRun/2 && q.used != 0 {
		depth := bits.TrailingZeros32(q.used)
		l := q.levels[depth]
		digit := bits.TrailingZeros64(l.used)
		b := &l.buckets[digit]
		short := len(b.events) <= shortRun
		if !short && len(q.run) > 0 {
			return
		}
		l.used &^= 1 << digit
		if l.used == 0 {
			q.used &^= 1 << depth
		}
		if short {
			q.gather(b)
		} else if !b.mixed || depth > narrowDepth || !q.distribute(b, depth) {
			q.promote(b)
		}
	}
}

// gather sorts a short bucket on to the end of the run.
func (q *Queue) gather(b *bucket) {
	start := len(q.run)
	for cap(q.run) < start+len(b.events) {
		q.run = q.grow(q.run[:cap(q.run)])[:start]
	}
	run := q.run[start:start]
	for _, e := range b.events {
		run = append(run, e)
		settleLast(run)
	}
	q.run, b.events, b.mixed = q.run[:start+len(run)], b.events[:0], false
	q.base, q.limit = run[0].At, run[len(run)-1].At
}

// distribute makes a whole bucket the run, by a counting sort on its times. It
// reports false if they are too bunched for that.
func (q *Queue) distribute(b *bucket, depth int) bool {
	events := b.events
	cellBits := min(bits.Len(uint(len(events))), depth*digitBits)
	if len(events) > shortRun<<cellBits {
		return false
	}
	shift, mask := uint(depth*digitBits-cellBits)%64, Time(1)<<cellBits-1
	q.counts = append(q.counts[:0], make([]int32, mask+1)...)
	counts := q.counts
	for i := range events {
		counts[events[i].At>>shift&mask]++
	}
	var start int32
	for i, count := range counts {
		if count > shortRun {
			return false
		}
		counts[i], start = start, start+count
	}
	if cap(q.run) < len(events) {
		q.release(q.run)
		q.run = q.take(len(events))
	}
	run := q.run[:len(events)]
	for i := range events {
		cell := &counts[events[i].At>>shift&mask]
		run[*cell] = events[i]
		*cell++
	}
	for i := 1; i < len(run); i++ {
		if run[i].Before(run[i-1]) {
			settleLast(run[:i+1])
		}
	}
	q.refit(b, events)
	q.run, q.base, q.limit = run, run[0].At, run[len(run)-1].At
	return true
}

// promote makes the earliest events of a long bucket the run, and moves the
// others to lower levels.
func (q *Queue) promote(b *bucket) {
	events, mixed := b.events, b.mixed
	q.refit(b, q.run)
	q.run = nil
	first := events[0].At
	if mixed {
		for i := range events {
			first = min(first, events[i].At)
		}
	}
	q.base, q.limit = first, first
	if mixed {
		kept := 0
		for i := range events {
			if e := &events[i]; e.At == first {
				events[kept] = *e
				kept++
			} else {
				q.push(e.At, e.Seq, e.Kind, e.Ref)
			}
		}
		events, q.hot = events[:kept], nil
		q.sort(events, 0)
	}
	q.run = events
}

// refit empties a bucket, and leaves it a spare slice unless that is large.
func (q *Queue) refit(b *bucket, spare []Event) {
	const small = 512
	*b = (bucket{})
	if cap(spare) <= small {
		b.events = spare[:0]
	} else {
		q.release(spare)
	}
}
