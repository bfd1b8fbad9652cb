package pscr

import (
	"iter"

	"simrun/sim"
)

// A Stage is one of the two sweeps over the steps.
type Stage uint8

const (
	// Reduction goes from step 1 to the last but one.
	Reduction Stage = iota
	// BackSubstitution goes from the last step down to 1.
	BackSubstitution
)

// A Kernel is what a launch does. A stage runs them in this order at each step.
type Kernel uint8

const (
	// Build makes the right-hand side of each tridiagonal system.
	Build Kernel = iota
	// Solve solves them.
	Solve
	// Sum is the first pass over the weighted sums of their solutions.
	Sum
	// SumAgain is a later pass, of which there may be several or none.
	SumAgain
	// Update adds the sums to the boundaries, or stores them as solved rows.
	Update
)

// A Launch is one kernel on some work groups.
type Launch struct {
	Stage  Stage
	Step   int
	Kernel Kernel
	Groups int

	// In a pass over sums, each has this many groups, and each of its terms stands
	// for this many solutions.
	groupsPerSum, solutionsPerTerm int
}

// String returns pscrCL's name for the kernel.
func (l Launch) String() string {
	return [...][5]string{{"11", "solve", "12a", "y2b", "12c"}, {"21", "solve", "22a", "y2b", "22c"}}[l.Stage][l.Kernel]
}

// stages yields the steps in the order in which they run.
func (p *Plan) stages(yield func(Stage, int) bool) {
	for step := 1; step < p.Steps(); step++ {
		if !yield(Reduction, step) {
			return
		}
	}
	for step := p.Steps(); step > 0; step-- {
		if !yield(BackSubstitution, step) {
			return
		}
	}
}

// Launches returns the launches of a solve on one GPU, each Solve counted as one.
func (p *Plan) Launches() []Launch {
	var all []Launch
	for stage, step := range p.stages {
		h := p.whole(step)
		all = h.appendLaunches(all, stage)
	}
	return all
}

func (h *share) appendLaunches(all []Launch, stage Stage) []Launch {
	g := h.guide()
	sums, longSums, updates := g.Stage1SumCount, g.Stage1BSumCount, g.Stage1UpdateCount
	if stage == BackSubstitution {
		sums, longSums, updates = g.Stage2SumCount, g.Stage2BSumCount, g.Stage2UpdateCount
	}
	l := Launch{Stage: stage, Step: h.step, groupsPerSum: sim.CeilDiv(g.MaxSumSize, h.maxSumA), solutionsPerTerm: 1}
	add := func(k Kernel, groups int) {
		l.Kernel, l.Groups = k, groups
		if groups > 0 {
			all = append(all, l)
		}
	}
	add(Build, g.TotalSystemCount)
	add(Solve, g.TotalSystemCount)
	add(Sum, sums*l.groupsPerSum)
	for l.solutionsPerTerm = h.maxSumA; l.groupsPerSum > 1; l.solutionsPerTerm *= h.maxSumB {
		l.groupsPerSum = sim.CeilDiv(l.groupsPerSum, h.maxSumB)
		add(SumAgain, longSums*l.groupsPerSum)
	}
	add(Update, updates)
	return all
}

// A Group is the work of one work group. Between Build and Update the data is in
// scratch vectors, which belong to a segment.
type Group struct {
	// Segment is the place of its segment in the step.
	Segment int
	// Reads and Writes are the block rows that it reads and writes.
	Reads, Writes []int32
	// For is the row whose sum it works on, or -1 for Build and Solve.
	For int32
	// It works on Count scratch vectors from First on: a system of the segment, or
	// terms of a sum. The Count of a group past the end of a short sum is 0.
	First, Count int
}

// Groups yields the work groups of one of the plan's launches. Each one's rows are
// valid until the next.
func (p *Plan) Groups(l Launch) iter.Seq[Group] {
	return func(yield func(Group) bool) {
		h, more := p.whole(l.Step), true
		h.runs(l, func(g Group, count int) {
			for ; count > 0 && more; count-- {
				more = yield(g)
				g.First += g.Count
			}
		})
	}
}

// runs gives the share's groups of a launch as runs: a group, and how many like it
// take the scratch vectors in turn.
func (h *share) runs(l Launch, run func(g Group, count int)) {
	var s segment
	for j := h.from; j < h.to; j++ {
		h.segment(&s, h.step, j)
		switch g := (Group{Segment: j, For: -1, Count: 1}); {
		case l.Kernel == Update && l.Stage == Reduction:
			if h.updates(&s, j) {
				g.For, g.Reads = s.hi, s.ends()[s.sides-1:]
				g.Writes = g.Reads
				run(g, 1)
			}
		case s.eliminates == 0:
		case l.Kernel == Update:
			for i, row := range s.eliminated() {
				g.For, g.Writes = row, s.rows[i:i+1]
				if h.owns(row) {
					run(g, 1)
				}
			}
		case l.Kernel == Build:
			g.Reads = s.inputs(l.Stage)
			run(g, h.size(&s))
		case l.Kernel == Solve:
			run(g, h.size(&s))
		case l.Kernel == Sum || h.size(&s) > h.maxSumA:
			h.sumRuns(l, &s, j, run)
		}
	}
}

func (h *share) sumRuns(l Launch, s *segment, j int, run func(g Group, count int)) {
	terms, most := h.size(s), h.maxSumA
	if l.Kernel == SumAgain {
		terms, most = sim.CeilDiv(terms, l.solutionsPerTerm), h.maxSumB
	}
	full, rest := terms/most, terms%most
	for _, row := range s.outputs(l.Stage) {
		run(Group{Segment: j, For: row, Count: most}, full)
		run(Group{Segment: j, For: row, First: terms - rest, Count: rest}, min(rest, 1))
		run(Group{Segment: j, For: row, First: terms}, l.groupsPerSum-full-min(rest, 1))
	}
}

// inputs returns the rows from which a segment's right-hand sides are built.
func (s *segment) inputs(stage Stage) []int32 {
	if stage == Reduction {
		return s.eliminated()
	}
	return s.rows[:s.eliminates+s.sides]
}

// outputs returns the rows for which it makes a sum.
func (s *segment) outputs(stage Stage) []int32 {
	if stage == Reduction {
		return s.ends()
	}
	return s.eliminated()
}
