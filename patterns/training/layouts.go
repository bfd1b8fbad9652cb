package training

import (
	"iter"
	"math"
	"slices"
	"strings"

	"simrun/sim"
)

// Layouts yields the valid layouts that fill in the open choices of one. Of several that
// would run alike, such as the ZeRO stages of a lone replica, it yields the plainest.
func (j *Job) Layouts(asked Layout) iter.Seq[Layout] {
	degrees, sizes := divisors(j.Ranks), divisors(j.GlobalBatch)
	var fill func(l Layout, c Choice, yield func(Layout) bool) bool
	fill = func(l Layout, c Choice, yield func(Layout) bool) bool {
		if c == Choices {
			return yield(l)
		}
		values := asked[c : c+1]
		if asked[c] == Auto {
			values = j.values(l, c, degrees, sizes)
		}
		for _, l[c] = range values {
			broken := slices.ContainsFunc(rules, func(r rule) bool { return r.last == c && !r.holds(j, l) })
			if !broken && !fill(l, c+1, yield) {
				return false
			}
		}
		return true
	}
	return func(yield func(Layout) bool) { fill(asked, 0, yield) }
}

// values lists those worth trying for a choice, once the earlier ones are made.
func (j *Job) values(l Layout, c Choice, degrees, sizes []int) []int {
	switch {
	case c <= EP:
		return degrees
	case c == MicroBatch:
		return sizes
	case c == SequenceParallel && l[TP] > 1:
		return []int{1, 0}
	case c == Recompute && j.Flash: // it stores no scores, so selective recomputation saves nothing
		return []int{int(None), int(Full)}
	case c == Recompute:
		return []int{int(None), int(Selective), int(Full)}
	case c == VirtualStages && l[PP] > 1:
		return j.interleavings(l[PP])
	case c == ZeroStage && j.DP(l)*l[CP] > 1:
		return []int{0, 1, 2, 3}
	}
	return Plain[c : c+1]
}

// interleavings lists the counts of chunks for a stage that leave no chunk between the first
// and the last without a layer.
func (j *Job) interleavings(stages int) (counts []int) {
	for count := 1; count*stages <= max(j.Model.Layers+2, len(j.ChunkLayers)); count++ {
		counts = append(counts, count)
	}
	return counts
}

func divisors(n int) (all []int) {
	for d := 1; d*d <= n; d++ {
		if n%d == 0 {
			all = append(all, d, n/d)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Refusal says why no layout fills in one: the choice to blame, the rule, and the nearest change that works.
func (j *Job) Refusal(asked Layout) (blamed, text string) {
	mistake := j.Check(j.furthest(asked))
	nearest, least := Layout{}, math.Inf(1)
	for l := range j.Layouts(Open) {
		if d := distance(asked, l); d < least {
			nearest, least = l, d
		}
	}
	if math.IsInf(least, 1) {
		return "global_batch", mistake.Rule + ", and no other layout works either; make the global batch a multiple of the GPUs, or change their number"
	}
	var changes []string
	blamed = mistake.Setting
	for c := range Choices {
		if asked[c] != Auto && asked[c] != nearest[c] && structural(c) {
			changes, blamed = append(changes, c.String()+" = "+nearest.Text(c)), c.String()
		}
	}
	return blamed, mistake.Rule + "; the nearest layout that works has " + strings.Join(changes, " and ")
}

// structural reports whether any rule looks at a choice.
func structural(c Choice) bool { return c <= MicroBatch || c == VirtualStages }

// furthest fills in the open choices so that the layout keeps as many rules as it can, and
// so breaks one that the given choices are to blame for.
func (j *Job) furthest(asked Layout) Layout {
	l := asked
	for c := range Choices {
		if l[c] == Auto {
			l[c] = Plain[c]
		}
	}
	if asked[PP] == Auto && l[VirtualStages] > 1 {
		l[PP] = 2
	}
	return l
}

// distance counts the given choices that a layout changes, and then by what factors.
func distance(asked, l Layout) (d float64) {
	const each = 100
	for c := range Choices {
		if asked[c] != Auto && asked[c] != l[c] && structural(c) {
			d += each + math.Abs(sim.Log(float64(l[c])/float64(asked[c])))
		}
	}
	return d
}

// Only returns the layout that fills in one, if there is no other.
func (j *Job) Only(asked Layout) (only Layout, is bool) {
	for l := range j.Layouts(asked) {
		if is {
			return l, false
		}
		only, is = l, true
	}
	return only, is
}
