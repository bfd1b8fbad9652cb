package sim

import (
	"math/bits"
	"slices"
)

// settleLast moves the last event to its place among the sorted ones before it.
func settleLast(events []Event) {
	i := len(events) - 1
	e := events[i]
	for ; i > 0 && e.Before(events[i-1]); i-- {
		events[i] = events[i-1]
	}
	events[i] = e
}

// sort orders the events of one instant. They are a few ascending series woven
// together (new events, and those that kept an old number), so it peels off one
// series, sorts the rest and merges.
func (p *slicePool) sort(events []Event, depth int) {
	const mostSeries = 6
	kept := min(1, len(events))
	for kept < len(events) && events[kept-1].Seq <= events[kept].Seq {
		kept++
	}
	if kept == len(events) {
		return
	}
	if depth == mostSeries {
		slices.SortFunc(events, func(a, b Event) int { return int(a.Seq - b.Seq) })
		return
	}
	rest := p.take(len(events) - kept)
	for _, e := range events[kept:] {
		if e.Seq < events[kept-1].Seq {
			rest = append(rest, e)
		} else {
			events[kept] = e
			kept++
		}
	}
	p.sort(rest, depth+1)
	for i, j := kept-1, len(rest)-1; j >= 0; {
		if i >= 0 && rest[j].Seq < events[i].Seq {
			events[i+j+1] = events[i]
			i--
		} else {
			events[i+j+1] = rest[j]
			j--
		}
	}
	p.release(rest)
}

// A slicePool recycles slices of events, so that a queue's memory follows what
// it holds and not what has passed through it.
type slicePool struct {
	spare [40][][]Event // by the logarithm of their capacity
}

// take returns an empty slice with room for n events.
func (p *slicePool) take(n int) []Event {
	class := bits.Len(uint(max(n, 8)-1)) | 1 // few classes, for much reuse
	if spare := p.spare[class]; len(spare) > 0 {
		p.spare[class] = spare[:len(spare)-1]
		return spare[len(spare)-1]
	}
	return Flat[Event](0, 1<<class)
}

func (p *slicePool) release(events []Event) {
	if cap(events) > 0 {
		class := bits.Len(uint(cap(events))) - 1
		p.spare[class] = append(p.spare[class], events[:0])
	}
}

func (p *slicePool) grow(events []Event) []Event {
	bigger := append(p.take(4*len(events)), events...)
	p.release(events)
	return bigger
}
