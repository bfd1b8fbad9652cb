package loadfile

import (
	"slices"
	"strconv"
)

// A Timeline says which of a recording's phases stands for each phase of a run.
type Timeline struct {
	starts []int
	// Phases is its length, after which it starts over.
	Phases int
}

// Timeline returns one phase after another. With fillGaps, a numbered phase also stands for
// those up to the next, and the last for as many as the shortest of the others.
func (r *Recording) Timeline(fillGaps bool) Timeline {
	t, shortest := Timeline{}, MaxPhases
	for i := range r.Phases {
		span := 1
		if fillGaps && r.numbered && i+1 < len(r.Phases) {
			this, thisErr := strconv.ParseUint(r.Phases[i].Name, 10, 64)
			next, nextErr := strconv.ParseUint(r.Phases[i+1].Name, 10, 64)
			if thisErr != nil || nextErr != nil || next <= this {
				return r.Timeline(false)
			}
			span = int(min(next-this, MaxPhases))
		} else if i > 0 {
			span = shortest
		}
		t.starts, t.Phases, shortest = append(t.starts, t.Phases), t.Phases+span, min(shortest, span)
	}
	return t
}

// At returns the place in Recording.Phases of the one that stands for a phase.
func (t Timeline) At(phase int) int {
	i, _ := slices.BinarySearch(t.starts, phase%t.Phases+1)
	return i - 1
}
