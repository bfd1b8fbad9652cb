package sim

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

	// Events up to limit are in run, which is sorted, or in late.
	limit Time
	run   []Event
	next  int
	late  Heap
	// Next may give out run[next:batch] without a look at anything else.
	batch int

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
		q.push(at, q.NextSeq(), kind, ref)
	}
}

// Follow is the part of Schedule that is small enough to be inlined: it queues an
// event that has the time of the last one queued, and otherwise reports false.
func (q *Queue) Follow(at Time, kind uint32, ref int32) bool {
	b := q.hot
	if at != q.hotAt || b == nil || len(b.events) == cap(b.events) {
		return false
	}
	q.seq++
	b.events = append(b.events, Event{at, q.seq, kind, ref})
	return true
}

// Push is Schedule for an event that already has its sequence number.
func (q *Queue) Push(e Event) { q.push(e.At, e.Seq, e.Kind, e.Ref) }

// pushNear queues an event among those that are already sorted.
func (q *Queue) pushNear(e Event) {
	if e.At < q.now {
		panic("sim: event scheduled in the past")
	}
	if q.next > len(q.run)/2 && len(q.run) == cap(q.run) {
		q.run, q.batch, q.next = q.run[:copy(q.run, q.run[q.next:])], q.batch-q.next, 0
	}
	if far := len(q.run) - shortRun; far >= q.next && e.Before(q.run[far]) {
		q.late.Push(e)
		q.batch = 0
		return
	}
	if len(q.run) == cap(q.run) {
		q.run = q.grow(q.run)
	}
	q.run = append(q.run, e)
	settleLast(q.run[q.next:])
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

// Batch readies up to most of the events that Pop would give next, none later
// than until, for Next to give more cheaply. It returns them for a look ahead.
func (q *Queue) Batch(most int, until Time) []Event {
	if len(q.late) > 0 {
		until = min(until, q.late[0].At-1)
	}
	events := q.run[q.next:min(q.next+most, len(q.run))]
	if n := len(events); n > 0 && events[n-1].At > until {
		n = 0
		for events[n].At <= until {
			n++
		}
		events = events[:n]
	}
	q.batch = q.next + len(events)
	return events
}

// Next is Pop for the events of a Batch, and returns nil when it has run out.
// The event is valid until the next is queued.
func (q *Queue) Next() *Event {
	if q.next >= q.batch {
		return nil
	}
	e := &q.run[q.next]
	q.next++
	q.now = e.At
	return e
}

// Rest returns what is left of the Batch.
func (q *Queue) Rest() []Event { return q.run[q.next:max(q.next, q.batch)] }

// Relay passes over the next count events of the Batch, which are at the present
// time, and for each schedules one of the given kind with the same Ref.
func (q *Queue) Relay(count int, at Time, kind uint32) {
	for ; count > 0; count-- {
		q.next++
		q.Schedule(at, kind, q.run[q.next-1].Ref)
		if b := q.hot; b != nil && q.hotAt == at {
			from := q.run[q.next:][:min(count-1, cap(b.events)-len(b.events))]
			to, seq := b.events[len(b.events):len(b.events)+len(from)], q.seq
			for i := range from {
				seq++
				to[i] = Event{at, seq, kind, from[i].Ref}
			}
			b.events, q.seq = b.events[:len(b.events)+len(from)], seq
			q.next, count = q.next+len(from), count-len(from)
		}
	}
}
