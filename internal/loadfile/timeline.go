package loadfile

import (
	"math"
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
			this, thisErr := strconv.ParseFloat(r.Phases[i].Name, 64)
			next, nextErr := strconv.ParseFloat(r.Phases[i+1].Name, 64)
			gap := next - this
			if thisErr != nil || nextErr != nil || gap < 1 || gap != math.Trunc(gap) {
				return r.Timeline(false)
			}
			span = int(min(gap, MaxPhases))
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
