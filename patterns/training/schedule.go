package training

import "iter"

// A turn is one pass of a micro-batch through one of a stage's chunks.
type turn struct {
	back              bool
	microBatch, local int
}

// turns yields a stage's passes under 1F1B: some forward passes, then one of each direction in turn,
// then the backward passes that are left. With several chunks, it takes as many micro-batches
// as there are stages through one chunk before the next.
func (s *Step) turns(stage int) iter.Seq[turn] {
	stages, chunks := s.grid.stages, s.layout[VirtualStages]
	nth := func(n int, back bool) turn {
		t := turn{back, n/(stages*chunks)*stages + n%stages, n / stages % chunks}
		if back {
			t.local = chunks - 1 - t.local
		}
		return t
	}
	return func(yield func(turn) bool) {
		all, ahead := s.microBatches*chunks, s.warmUp(stage)
		for n := range all + ahead {
			if n < all && !yield(nth(n, false)) || n >= ahead && !yield(nth(n-ahead, true)) {
				return
			}
		}
	}
}

// warmUp counts the forward passes that a stage makes before it alternates.
func (s *Step) warmUp(stage int) int {
	later, chunks := s.grid.stages-1-stage, s.layout[VirtualStages]
	if chunks == 1 {
		return min(s.microBatches, later)
	}
	return min(s.microBatches*chunks, 2*later+(chunks-1)*s.grid.stages)
}
