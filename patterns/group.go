package patterns

import (
	"slices"

	"simrun/sim"
)

// A Group is an ordered set of ranks. Its members are numbered from 0.
// Groups made from the same ranks in the same order name the same instances.
type Group struct {
	first, stride, size int32
	list                *rankList // nil if the ranks are evenly spaced
}

type rankList struct {
	ranks   []int32
	members map[int32]int32
	hash    uint64
}

// Range returns the group of size ranks from first on, stride apart.
func Range(first, stride, size int) Group {
	if size == 1 {
		stride = 1
	}
	return Group{first: int32(first), stride: int32(stride), size: int32(size)}
}

// List returns the group of the given ranks, which are distinct and not none.
// It takes time and memory for each rank: make it once.
func List(ranks ...int) Group {
	stride := 1
	if len(ranks) > 1 {
		stride = ranks[1] - ranks[0]
	}
	i := 0
	if stride > 0 && !slices.ContainsFunc(ranks, func(r int) bool { i++; return r != ranks[0]+(i-1)*stride }) {
		return Range(ranks[0], stride, len(ranks))
	}
	list := &rankList{members: make(map[int32]int32, len(ranks))}
	for member, rank := range ranks {
		list.ranks = append(list.ranks, int32(rank))
		list.members[int32(rank)] = int32(member)
		list.hash = sim.Hash(list.hash, uint64(rank))
	}
	return Group{size: int32(len(ranks)), list: list}
}

// Size returns the number of members.
func (g Group) Size() int { return int(g.size) }

// Rank returns the rank of a member.
func (g Group) Rank(member int) int {
	if uint(member) >= uint(g.size) {
		panic("patterns: no such member of the group")
	}
	if g.list != nil {
		return int(g.list.ranks[member])
	}
	return int(g.first) + member*int(g.stride)
}

// Member returns the place of a rank in g, and whether it has one.
func (g Group) Member(rank int) (int, bool) {
	if g.list != nil {
		member, ok := g.list.members[int32(rank)]
		return int(member), ok
	}
	offset := int32(rank) - g.first
	member := offset / g.stride
	return int(member), offset >= 0 && offset%g.stride == 0 && member < g.size
}

// Sub returns the group of size members of g from first on, stride apart. If g
// is an uneven list, this costs as much as List.
func (g Group) Sub(first, stride, size int) Group {
	if g.list == nil {
		return Range(g.Rank(first), stride*int(g.stride), size)
	}
	ranks := make([]int, size)
	for i := range ranks {
		ranks[i] = g.Rank(first + i*stride)
	}
	return List(ranks...)
}

func (g Group) hash() uint64 {
	if g.list != nil {
		return g.list.hash
	}
	return sim.Hash(sim.Hash(uint64(g.first), uint64(g.stride)), uint64(g.size)<<32|uint64(g.first))
}
