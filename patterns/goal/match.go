package goal

import "simrun/sim"

// every is the source or tag of an index that lists them all, for the wildcards
// of the other side.
const every = -2

type matchKey struct {
	rank, source int32
	tag          int64
}

type matchQueue struct{ head, tail int32 }

type matchEntry struct {
	age      uint64
	op, next int32
}

// A matchList holds one side of the matching: the posted receives or the
// unexpected messages. An operation is filed in one queue for each way in which
// it can be asked for, so the oldest that fits is at the head of a queue, however
// many wait. Taking it leaves stale entries in its other queues, which are
// dropped when they reach the head.
type matchList struct {
	queues  map[matchKey]matchQueue
	entries []matchEntry // 0 is none
	free    int32
	age     uint64
	taken   []bool // by operation
	// The wildcards that this side holds, and that the other side asks with.
	holdsAnySource, holdsAnyTag bool
	askedAnySource, askedAnyTag bool
}

// choices is a value and, perhaps, a second.
func choices[T int32 | int64](first, second T, both bool) ([2]T, int) {
	if both {
		return [2]T{first, second}, 2
	}
	return [2]T{first}, 1
}

func (l *matchList) add(op int32, key matchKey) {
	l.age++
	sources, m := choices(key.source, every, l.askedAnySource)
	tags, n := choices(key.tag, every, l.askedAnyTag)
	for _, key.source = range sources[:m] {
		for _, key.tag = range tags[:n] {
			i := l.free
			if i == 0 {
				i, l.entries = int32(len(l.entries)), sim.Extend(l.entries)
			}
			l.free, l.entries[i] = l.entries[i].next, matchEntry{age: l.age, op: op}
			q, ok := l.queues[key]
			if ok {
				l.entries[q.tail].next = i
			} else {
				q.head = i
			}
			l.queues[key] = matchQueue{q.head, i}
		}
	}
}

// take removes the oldest operation that fits.
func (l *matchList) take(key matchKey) (int32, bool) {
	sources, m := choices(key.source, wildcard, l.holdsAnySource)
	if key.source == wildcard {
		sources[0], m = every, 1
	}
	tags, n := choices(key.tag, wildcard, l.holdsAnyTag)
	if key.tag == wildcard {
		tags[0], n = every, 1
	}
	var oldest int32
	var where matchKey
	for _, key.source = range sources[:m] {
		for _, key.tag = range tags[:n] {
			if i := l.head(key); i != 0 && (oldest == 0 || l.entries[i].age < l.entries[oldest].age) {
				oldest, where = i, key
			}
		}
	}
	if oldest == 0 {
		return 0, false
	}
	op := l.entries[oldest].op
	l.taken[op] = true
	l.head(where)
	return op, true
}

// head returns the first entry of a queue that is not stale, or 0.
func (l *matchList) head(key matchKey) int32 {
	q := l.queues[key]
	first := q.head
	for q.head != 0 && l.taken[l.entries[q.head].op] {
		e := &l.entries[q.head]
		q.head, e.next, l.free = e.next, l.free, q.head
	}
	switch q.head {
	case first:
	case 0:
		delete(l.queues, key)
	default:
		l.queues[key] = q
	}
	return q.head
}
