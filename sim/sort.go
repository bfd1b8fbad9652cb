package sim

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	// So many events are cheapest to sort by insertion.
	shortRun = 24
	// So many can be sorted by counting without leaving the processor's cache.
	longRun = 4096
)

// settleLast moves the last event to its place among the sorted ones before it, and
// returns how far that is.
func settleLast(events []Event) int {
	i := len(events) - 1
	e := events[i]
	for ; i > 0 && e.Before(events[i-1]); i-- {
		events[i] = events[i-1]
	}
	events[i] = e
	return len(events) - 1 - i
}

// A sorter has the memory in which buckets are sorted. A result holds until the next.
type sorter struct {
	sorted, aside []Event
	counts        []uint16
	stretches     [][]Event
}

// empty returns no events, with room for a few short buckets.
func (s *sorter) empty() []Event { return room(&s.sorted, 2*shortRun)[:0] }

// room returns a buffer with some length, and drops what was in it.
func room(buffer *[]Event, length int) []Event {
	if cap(*buffer) < length {
		*buffer = Flat[Event](0, 2*length)
	}
	return (*buffer)[:length]
}

// sort returns the events of a chain in order, given their count and their first and last
// time. It returns none if they have several times, and are too many or too bunched.
func (s *sorter) sort(chain *block, count int, first, last Time) []Event {
	if first == last {
		run := room(&s.sorted, count)[:0]
		for b := chain; b != nil; b = b.next {
			run = append(run, b.filled()...)
		}
		sortInstant(run, room(&s.aside, count), 0)
		return run
	}
	if count > longRun || !mend(s.byTime(chain, count, first, last)) {
		return s.empty()
	}
	return s.sorted[:count]
}

// byStretches is sort for a chain that consists of a few stretches of one time each, which it copies whole.
// It returns none if there are many, or if they overlap.
func (s *sorter) byStretches(chain *block) []Event {
	const long = 8
	s.stretches = s.stretches[:0]
	count := 0
	for b := chain; b != nil; b = b.next {
		for events := b.filled(); len(events) > 0; {
			length := stretch(events)
			s.stretches, count, events = append(s.stretches, events[:length]), count+length, events[length:]
			if long*len(s.stretches) > count+long*long || count > longRun {
				return nil
			}
		}
	}
	slices.SortStableFunc(s.stretches, func(a, b []Event) int { return cmp.Compare(a[0].At, b[0].At) })
	run := room(&s.sorted, count)[:0]
	for _, events := range s.stretches {
		if len(run) > 0 && events[0].Before(run[len(run)-1]) {
			return nil
		}
		run = append(run, events...)
	}
	return run
}

// stretch returns how many of the first events have one time and are in order.
//
//go:noinline
func stretch(events []Event) int {
	at, seq := events[0].At, events[0].Seq
	for i := range events {
		if events[i].At != at || events[i].Seq < seq {
			return i
		}
		seq = events[i].Seq
	}
	return len(events)
}

// byTime is a counting sort into cells of time, of which there are so many that few hold
// two events. That takes no branch that a processor could guess wrongly.
//
//go:noinline
func (s *sorter) byTime(chain *block, count int, first, last Time) []Event {
	shift := uint(max(0, bits.Len64(uint64(last-first))-bits.Len(uint(count))-1)) % 64
	s.counts = append(s.counts[:0], make([]uint16, (last-first)>>shift+1)...)
	counts, run := s.counts, room(&s.sorted, count)
	for b := chain; b != nil; b = b.next {
		events := b.filled()
		for i := range events {
			counts[(events[i].At-first)>>shift]++
		}
	}
	var start uint16
	for i, n := range counts {
		counts[i], start = start, start+n
	}
	for b := chain; b != nil; b = b.next {
		events := b.filled()
		for i := range events {
			cell := &counts[(events[i].At-first)>>shift]
			run[*cell] = events[i]
			*cell++
		}
	}
	return run
}

// mend sorts events that are nearly in order, and gives up if they are not.
//
//go:noinline
func mend(events []Event) bool {
	moves := 4 * len(events)
	for i := 1; i < len(events) && moves > 0; i++ {
		if events[i].At <= events[i-1].At && events[i].Before(events[i-1]) {
			moves -= settleLast(events[:i+1])
		}
	}
	return moves > 0
}

// sortInstant orders the events of one instant. They are a few ascending series woven
// together (new events, and those that kept an old number), so it puts all but one
// series aside, sorts those and merges. It needs as much spare room as there are events.
func sortInstant(events, spare []Event, depth int) {
	const mostSeries = 6
	if depth == mostSeries {
		slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.Seq, b.Seq) })
		return
	}
	kept, rest := 1, spare[:0]
	for _, e := range events[1:] {
		if e.Seq < events[kept-1].Seq {
			rest = append(rest, e)
		} else {
			events[kept] = e
			kept++
		}
	}
	if len(rest) > 1 {
		sortInstant(rest, events[kept:], depth+1)
	}
	for i, j := kept-1, len(rest)-1; j >= 0; {
		if i >= 0 && rest[j].Seq < events[i].Seq {
			events[i+j+1] = events[i]
			i--
		} else {
			events[i+j+1] = rest[j]
			j--
		}
	}
}
