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
	return func(yield func(Layout) bool) { j.walk(asked, yield, func(int, Layout) {}) }
}

// walk makes the choices in order. It yields each valid layout, and reports each partial one
// with the index of the first rule that it breaks.
func (j *Job) walk(asked Layout, yield func(Layout) bool, broke func(rule int, l Layout)) {
	degrees, sizes := divisors(j.Ranks), divisors(j.GlobalBatch)
	var fill func(l Layout, c Choice) bool
	fill = func(l Layout, c Choice) bool {
		if c == Choices {
			return yield(l)
		}
		values := asked[c : c+1]
		if asked[c] == Auto {
			values = j.values(l, c, degrees, sizes)
		}
		for _, l[c] = range values {
			if i := slices.IndexFunc(rules, func(r rule) bool { return r.last == c && !r.holds(j, l) }); i >= 0 {
				broke(i, l)
			} else if !fill(l, c+1) {
				return false
			}
		}
		return true
	}
	fill(asked, 0)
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
	case c == ZeroStage && j.replicated(l):
		return []int{0, 1, 2, 3}
	}
	return Plain[c : c+1]
}

// replicated reports whether several GPUs hold the same weights, which ZeRO can then shard.
// Experts can have copies even with no data parallelism.
func (j *Job) replicated(l Layout) bool {
	return j.DP(l)*l[CP] > 1 || j.Model.Experts > 0 && j.Ranks/l[PP] > l[EP]*j.ExpertTP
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

// Refusal says why no valid layout fills in the asked one: the setting to blame, the rule, and the nearest change that works.
func (j *Job) Refusal(asked Layout) (blamed, text string) {
	nearest, least := Layout{}, math.Inf(1)
	for l := range j.Layouts(Open) {
		if d := distance(asked, l); d < least {
			nearest, least = l, d
		}
	}
	if math.IsInf(least, 1) {
		broken, why := j.obstacle(Open)
		why += ", and no other layout works either; "
		switch broken {
		case EP:
			return "expert_tp", why + "make expert_tp a divisor of the GPUs"
		case VirtualStages:
			return "chunk_layers", why + "list as many chunks as a pipeline on these GPUs can have"
		}
		return "global_batch", why + "make the global batch a multiple of the GPUs, or change their number"
	}
	broken, why := j.obstacle(asked)
	var changes []string
	blamed = broken.String()
	for c := range Choices {
		if asked[c] != Auto && asked[c] != nearest[c] && structural(c) {
			changes, blamed = append(changes, c.String()+" = "+nearest.Text(c)), c.String()
		}
	}
	return blamed, why + "; the nearest layout that works has " + strings.Join(changes, " and ")
}

// structural reports whether any rule looks at a choice.
func structural(c Choice) bool { return c <= MicroBatch || c == VirtualStages }

// obstacle returns the rule that stops the most promising way to fill in a layout: the choice
// that it blames, and what it says. An earlier rule could be met by other values of the open choices.
func (j *Job) obstacle(asked Layout) (Choice, string) {
	last, at := -1, asked
	j.walk(asked, func(Layout) bool { return false }, func(rule int, l Layout) {
		if rule > last {
			last, at = rule, l
		}
	})
	return rules[last].last, rules[last].says(j, at)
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
