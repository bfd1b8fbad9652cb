package sequence

import (
	"iter"

	"simrun/patterns"
	"simrun/sim"
)

// Groups divides the ranks into groups that do not overlap. The zero value is one
// group of all.
type Groups struct {
	size, stride, within int
	only                 patterns.Group
}

// Strided returns groups of size ranks, stride apart. A block of size times stride
// ranks holds stride of them, and those of the last block may be smaller. A size
// of zero has no limit.
func Strided(size, stride int) Groups { return Groups{size: size, stride: stride} }

// Within divides each run of a given number of ranks by itself, so that no group leaves its run.
func (g Groups) Within(ranks int) Groups {
	g.within = ranks
	return g
}

// Only returns one group, which leaves the other ranks out.
func Only(g patterns.Group) Groups { return Groups{only: g} }

// Of returns a rank's group, and whether it has one.
func (g Groups) Of(rank, ranks int) (patterns.Group, bool) {
	if g.only.Size() > 0 {
		_, ok := g.only.Member(rank)
		return g.only, ok
	}
	start, end, stride := 0, ranks, max(g.stride, 1)
	for _, block := range [...]int{g.within, g.size * stride} {
		if block > 0 {
			start = rank - (rank-start)%block
			end = min(end, start+block)
		}
	}
	first := start + (rank-start)%stride
	return patterns.Range(first, stride, sim.CeilDiv(end-first, stride)), true
}

// All yields each group of a job's ranks.
func (g Groups) All(ranks int) iter.Seq[patterns.Group] {
	return func(yield func(patterns.Group) bool) {
		if g.only.Size() > 0 {
			yield(g.only)
			return
		}
		for rank := 0; rank < ranks; rank++ {
			group, _ := g.Of(rank, ranks)
			if group.Rank(0) == rank && !yield(group) {
				return
			}
			if g.stride <= 1 {
				rank += group.Size() - 1
			}
		}
	}
}
