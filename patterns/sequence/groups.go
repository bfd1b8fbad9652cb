package sequence

import "simrun/patterns"

// Groups divides the ranks into groups that do not overlap. The zero value is one
// group of all.
type Groups struct {
	size, stride int
	only         patterns.Group
}

// Strided returns groups of size ranks, stride apart. A block of size times stride
// ranks holds stride of them, and those of the last block may be smaller. A size
// of zero has no limit.
func Strided(size, stride int) Groups { return Groups{size: size, stride: stride} }

// Only returns one group, which leaves the other ranks out.
func Only(g patterns.Group) Groups { return Groups{only: g} }

// Of returns the group of one of so many ranks, and whether it has one.
func (g Groups) Of(rank, ranks int) (patterns.Group, bool) {
	if g.only.Size() > 0 {
		_, ok := g.only.Member(rank)
		return g.only, ok
	}
	stride, block := g.block(ranks)
	start := rank - rank%block
	first, end := start+rank%stride, min(start+block, ranks)
	return patterns.Range(first, stride, (end-first+stride-1)/stride), true
}

func (g Groups) block(ranks int) (stride, size int) {
	stride = min(max(g.stride, 1), ranks)
	if g.size == 0 {
		return stride, ranks * stride
	}
	return stride, g.size * stride
}

// A Class is the groups of one size.
type Class struct {
	First patterns.Group
	Count int
}

// Classes returns the groups of each size among so many ranks, the largest first.
func (g Groups) Classes(ranks int) []Class {
	if g.only.Size() > 0 {
		return []Class{{g.only, 1}}
	}
	var classes []Class
	add := func(rank, count int) {
		if count == 0 {
			return
		}
		group, _ := g.Of(rank, ranks)
		if last := len(classes) - 1; last >= 0 && classes[last].First.Size() == group.Size() {
			classes[last].Count += count
		} else {
			classes = append(classes, Class{group, count})
		}
	}
	stride, block := g.block(ranks)
	rest := ranks % block
	add(0, ranks/block*stride)
	add(ranks-rest, rest%stride)
	add(ranks-rest+rest%stride, min(rest, stride)-rest%stride)
	return classes
}
