package sim

import "math/bits"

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

// A Queue gives out events in order. Time never runs backwards in it, which lets
// it sort only the next few: the others wait in a radix heap.
//
// The zero value is an empty queue at time 0.
type Queue struct {
	now Time
	seq uint64

	// The events up to limit are in order in run[next:] and then in ahead, but for
	// those that came too late for their place.
	limit Time
	run   []Event
	next  int
	ahead bucket
	late  Heap
	// Next may give out run[next:batch] without a look at anything else.
	batch int

	// The run lies in this block or, if that is nil, in the sorter.
	block  *block
	popped Event // from late
	sorter sorter
	radix
}

// Now returns the time of the last event given out.
func (q *Queue) Now() Time { return q.now }

// NextSeq draws a sequence number, for an event that may be queued later.
func (q *Queue) NextSeq() uint64 {
	q.seq++
	return q.seq
}

// Schedule queues an event with a new sequence number. It panics if the event
// lies in the past.
func (q *Queue) Schedule(at Time, kind uint32, ref int32) {
	if !q.Follow(at, kind, ref) {
		q.Push(Event{at, q.NextSeq(), kind, ref})
	}
}

// Follow is the part of Schedule that is small enough to be inlined: it queues an
// event that has the time of the last one queued, and otherwise reports false.
func (q *Queue) Follow(at Time, kind uint32, ref int32) bool {
	b := q.hot
	if at != q.hotAt || b == nil || b.length >= blockSize {
		return false
	}
	q.seq++
	b.events[b.length] = Event{at, q.seq, kind, ref}
	b.length++
	return true
}

// Push is Schedule for an event that already has its sequence number.
func (q *Queue) Push(e Event) {
	if e.At <= q.limit {
		q.pushNear(e)
		return
	}
	level := uint64(levelOfBit[bits.Len64(uint64(e.At^q.base))%64])
	index := level*digits + uint64(e.At)>>(level*digitBits%64)%digits
	b := &q.buckets[index]
	tail := b.tail
	if tail != nil && !b.mixed {
		last := tail.last()
		b.mixed = last.At != e.At || last.Seq > e.Seq
	}
	if tail == nil || tail.length >= blockSize {
		q.placeInNewBlock(index, e)
		return
	}
	tail.events[tail.length] = e
	tail.length++
	q.hot, q.hotAt = tail, e.At
}

// pushNear queues an event among those that are already sorted.
func (q *Queue) pushNear(e Event) {
	if e.At < q.now {
		panic("sim: event scheduled in the past")
	}
	n, tail := len(q.run), q.ahead.tail
	switch {
	case tail == nil && n < cap(q.run) && (n-shortRun < q.next || !e.Before(q.run[n-shortRun])):
		q.run = append(q.run, e)
		settleLast(q.run[q.next:])
	case tail == nil && (n == q.next || !e.Before(q.run[n-1])), tail != nil && !e.Before(tail.last()):
		q.append(&q.ahead, e)
	default:
		q.late.Push(e)
		q.batch = 0
	}
}

// Due reports whether an event is left at the present instant.
func (q *Queue) Due() bool {
	if len(q.late) > 0 && q.late[0].At == q.now {
		return true
	}
	if q.next < len(q.run) {
		return q.run[q.next].At == q.now
	}
	return q.ahead.head != nil && q.ahead.head.events[0].At == q.now
}

// BatchSize events, and all that they touch, fit in the processor's nearest cache.
const BatchSize = 64

// Pop removes the first event and moves time to it. It returns nil if the queue is empty.
// The event is valid until the next Pop.
//
// It also readies a batch of the events that follow, none past EndOfTime, for Next to give more cheaply.
func (q *Queue) Pop() *Event {
	const crowd = 256
	if len(q.late) > crowd && q.limit > q.now {
		q.unsort()
	}
	if q.next == len(q.run) {
		if q.ahead.head != nil {
			q.advance()
		} else if len(q.late) == 0 {
			q.refill()
		}
	}
	e := &q.popped
	switch {
	case len(q.late) > 0 && (q.next == len(q.run) || q.late[0].Before(q.run[q.next])):
		*e = q.late.Pop()
	case q.next == len(q.run):
		q.batch = 0
		return nil
	default:
		e = &q.run[q.next]
		q.next++
	}
	q.now, q.batch = e.At, min(q.next+BatchSize, len(q.run))
	until := EndOfTime
	if len(q.late) > 0 {
		until = min(until, q.late[0].At-1)
	}
	if q.batch > q.next && q.run[q.batch-1].At > until {
		for q.batch = q.next; q.run[q.batch].At <= until; {
			q.batch++
		}
	}
	return e
}

// Next is Pop for the events of a batch, and returns nil when that has run out.
func (q *Queue) Next() *Event {
	if q.next >= q.batch {
		return nil
	}
	e := &q.run[q.next]
	q.next++
	q.now = e.At
	return e
}

// Rest returns what is left of the batch.
func (q *Queue) Rest() []Event { return q.run[q.next:max(q.next, q.batch)] }

// Relay passes over the first count events of Rest, which are at the present
// time, and for each schedules one of the given kind with the same Ref.
func (q *Queue) Relay(count int, at Time, kind uint32) {
	from := q.run[q.next:][:count]
	q.next += count
	for len(from) > 0 {
		q.Schedule(at, kind, from[0].Ref)
		from = from[1:]
		if b := q.hot; b != nil && q.hotAt == at {
			to, seq := b.events[b.length:], q.seq
			to = to[:min(len(to), len(from))]
			for i := range to {
				seq++
				to[i] = Event{at, seq, kind, from[i].Ref}
			}
			b.length, q.seq, from = b.length+uint(len(to)), seq, from[len(to):]
		}
	}
}

// setRun replaces the run with some events, which lie in b or in the sorter.
func (q *Queue) setRun(events []Event, b *block) {
	if q.block != nil {
		q.release(q.block)
	}
	q.run, q.next, q.block = events, 0, b
}

// advance makes the first block of ahead the run.
func (q *Queue) advance() {
	b := q.ahead.head
	q.ahead.head = b.next
	if b.next == nil {
		q.ahead = bucket{}
	}
	q.setRun(b.filled(), b)
}

// unsort gives the sorted events back to the radix heap, when they reach so far ahead that
// most new ones come too late.
func (q *Queue) unsort() {
	q.limit = -1
	for _, events := range [][]Event{q.run[q.next:], q.late} {
		for _, e := range events {
			q.Push(e)
		}
	}
	q.spread(q.ahead)
	q.next, q.ahead, q.late = len(q.run), bucket{}, q.late[:0]
}

// refill makes the next run from the earliest buckets, if there are any.
func (q *Queue) refill() {
	run := q.sorter.empty()
	for len(run) < shortRun/2 && q.usedLevels != 0 {
		first := q.earliest()
		short := q.buckets[first].short()
		if !short && len(run) > 0 {
			break
		}
		b := q.remove(first)
		switch {
		case short:
			for _, e := range b.head.filled() {
				run = append(run, e)
				settleLast(run)
			}
			q.release(b.head)
		case !b.mixed:
			q.ahead, q.base, q.limit, q.hot = b, b.head.events[0].At, b.head.events[0].At, nil
			q.advance()
			return
		default:
			run = q.sortOrSplit(b)
		}
	}
	q.setRun(run, nil)
	q.hot = nil
	if len(run) > 0 {
		q.base, q.limit = run[0].At, run[len(run)-1].At
	}
}

// sortOrSplit returns a bucket's events in order or, where that is dear, moves them
// to lower levels and returns none.
func (q *Queue) sortOrSplit(b bucket) []Event {
	if run := q.sorter.byStretches(b.head); run != nil {
		q.releaseAll(b)
		return run
	}
	count, first, last := b.survey()
	run := q.sorter.sort(b.head, count, first, last)
	if len(run) == 0 {
		q.base = first
		q.spread(b)
	} else {
		q.releaseAll(b)
	}
	return run
}

// spread queues the events of a bucket again.
func (q *Queue) spread(b bucket) {
	for part := b.head; part != nil; {
		events := part.filled()
		for i := range events {
			q.Push(events[i])
		}
		spent := part
		part = part.next
		q.release(spent)
	}
}
