// Package pscr simulates pscrCL, a radix-4 partial solution variant of cyclic
// reduction for separable block tridiagonal systems.
//
// NewPlan gives its boundaries, guides, launches and work groups. A Problem spreads
// the rows over GPUs and times the solve with the model of package gpu.
package pscr

import (
	"fmt"
	"math/bits"
	"slices"
)

// Limits on a problem.
const (
	MaxRows = 1 << 25
	// MinSum and MaxSum bound the vectors that one work group adds, a power of two.
	MinSum = 4
	MaxSum = 256
)

const radix = 4

// A Plan is the steps that solve a system. They count from 1, the finest.
type Plan struct {
	rows, maxSumA, maxSumB int
	boundaries             [][]int32 // by step, from 1
}

// NewPlan plans a system of n block rows. A work group adds at most maxSumA vectors
// in the first pass of a sum, and maxSumB in later ones.
func NewPlan(n, maxSumA, maxSumB int) (*Plan, error) {
	if n < 2 || n > MaxRows {
		return nil, fmt.Errorf("a system has from 2 to %d block rows, not %d", MaxRows, n)
	}
	for _, most := range []int{maxSumA, maxSumB} {
		if most < MinSum || most > MaxSum || most&(most-1) != 0 {
			return nil, fmt.Errorf("a work group adds a power of two from %d to %d vectors, not %d", MinSum, MaxSum, most)
		}
	}
	steps := Steps(n)
	p := &Plan{n, maxSumA, maxSumB, make([][]int32, steps+1)}
	p.boundaries[steps] = []int32{-1, int32(n)}
	for step := steps; step > 1; step-- {
		p.boundaries[step-1] = refine(p.boundaries[step])
	}
	return p, nil
}

// Steps returns how many steps n rows take: the least k for which 4^k > n.
func Steps(n int) int { return (bits.Len(uint(n)) + 1) / 2 }

// separators returns how many rows cut up a segment of this size.
func separators(size int32) int32 { return min(size/radix, radix-1) }

func refine(coarse []int32) []int32 {
	fine := append(make([]int32, 0, radix*len(coarse)), -1)
	for i, hi := range coarse[1:] {
		lo := coarse[i]
		parts := separators(hi-lo-1) + 1
		each, longer := (hi-lo)/parts, (hi-lo)%parts
		for j := int32(1); j <= radix; j++ {
			fine = append(fine, min(hi, lo+j*each+min(j, longer)))
		}
	}
	return fine
}

// Steps returns the number of the coarsest step.
func (p *Plan) Steps() int { return len(p.boundaries) - 1 }

// Boundaries returns the rows that enclose a step's segments, from -1 to n. At step 1
// a row may repeat, which leaves an empty segment. The slice is the plan's own.
func (p *Plan) Boundaries(step int) []int32 { return p.boundaries[step] }

// A segment is the rows between two boundaries, of which its step eliminates some.
type segment struct {
	lo, hi int32
	// rows holds those that it eliminates, then the boundaries that are rows.
	rows              [radix + 1]int32
	eliminates, sides int
}

func (s *segment) eliminated() []int32 { return s.rows[:s.eliminates] }
func (s *segment) ends() []int32       { return s.rows[s.eliminates : s.eliminates+s.sides] }

// segment fills s with the j-th segment of a step.
func (p *Plan) segment(s *segment, step, j int) {
	s.lo, s.hi = p.boundaries[step][j], p.boundaries[step][j+1]
	rows := s.rows[:0]
	if step == 1 {
		for row := s.lo + 1; row < s.hi; row++ {
			rows = append(rows, row)
		}
	} else {
		rows = append(rows, p.boundaries[step-1][radix*j+1:][:separators(s.hi-s.lo-1)]...)
	}
	s.eliminates = len(rows)
	if s.lo >= 0 {
		rows = append(rows, s.lo)
	}
	if int(s.hi) < p.rows {
		rows = append(rows, s.hi)
	}
	s.sides = len(rows) - s.eliminates
}

// A share is what one GPU does of a step. It has the rows from first up to end, and
// of each segment that they reach into, one tridiagonal solve for each of them.
type share struct {
	*Plan
	step       int
	first, end int32
	from, to   int // segments
}

func (p *Plan) share(step int, first, end int32) share {
	from, _ := slices.BinarySearch(p.boundaries[step], first)
	to, _ := slices.BinarySearch(p.boundaries[step], end-1)
	return share{p, step, first, end, from - 1, to}
}

func (p *Plan) whole(step int) share { return p.share(step, 0, int32(p.rows)) }

func (h *share) owns(row int32) bool { return row >= h.first && row < h.end }

func (h *share) size(s *segment) int { return int(min(s.hi, h.end) - max(s.lo+1, h.first)) }

// updates reports whether the share updates the upper boundary of segment j, which is s.
func (h *share) updates(s *segment, j int) bool {
	return h.owns(s.hi) && (s.eliminates > 0 || h.step > 1 && separators(h.boundaries[h.step][j+2]-s.hi-1) > 0)
}

// A Guide counts the work of a step, under pscrCL's names. Stage 1 is the
// reduction, and stage 2 the back substitution.
type Guide struct {
	// PartialSolutionCount counts the segments that eliminate a row, and
	// TotalSystemCount their tridiagonal solves.
	PartialSolutionCount, TotalSystemCount int
	// MaxSumSize is the size of the largest segment.
	MaxSumSize int
	// These count each stage's sums, those of them that need more than one pass (B), and
	// the rows that it updates.
	Stage1SumCount, Stage1BSumCount, Stage1UpdateCount int
	Stage2SumCount, Stage2BSumCount, Stage2UpdateCount int
}

// Guide returns the guide of a step.
func (p *Plan) Guide(step int) Guide {
	h := p.whole(step)
	return h.guide()
}

func (h *share) guide() (g Guide) {
	var s segment
	for j := h.from; j < h.to; j++ {
		h.segment(&s, h.step, j)
		size := h.size(&s)
		g.MaxSumSize = max(g.MaxSumSize, size)
		if h.updates(&s, j) {
			g.Stage1UpdateCount++
		}
		if s.eliminates == 0 {
			continue
		}
		g.PartialSolutionCount++
		g.TotalSystemCount += size
		g.Stage1SumCount += s.sides
		g.Stage2SumCount += s.eliminates
		if size > h.maxSumA {
			g.Stage1BSumCount += s.sides
			g.Stage2BSumCount += s.eliminates
		}
		for _, row := range s.eliminated() {
			if h.owns(row) {
				g.Stage2UpdateCount++
			}
		}
	}
	return g
}
