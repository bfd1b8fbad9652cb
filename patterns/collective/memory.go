package collective

import (
	"math"
	"slices"
	"sort"

	"simrun/patterns"
	"simrun/sim"
)

// A tally counts how often each member's contribution is in some data. Nil holds
// none. It is never changed, so extents and messages can share one.
type tally []uint8

func only(member, n int) tally {
	t := make(tally, n)
	t[member] = 1
	return t
}

func (t tally) count(member int) uint8 {
	if t == nil {
		return 0
	}
	return t[member]
}

func (t tally) plus(other tally) tally {
	if t == nil {
		return other
	}
	sum := slices.Clone(t)
	for member, count := range other {
		sum[member] += min(count, math.MaxUint8-sum[member])
	}
	return sum
}

// An extent is a run of bytes that all hold the same.
type extent struct {
	patterns.Span
	holds tally
}

// A memory is a member's data: extents in order, which cover every offset.
type memory []extent

// split makes an extent begin at an offset, and returns its index.
func (m *memory) split(offset sim.Bytes) int {
	if *m == nil {
		*m = memory{{Span: patterns.Span{Size: math.MaxInt64}}}
	}
	i := sort.Search(len(*m), func(i int) bool { return (*m)[i].Offset > offset }) - 1
	e := &(*m)[i]
	if e.Offset == offset {
		return i
	}
	rest := extent{patterns.Span{Offset: offset, Size: e.Offset + e.Size - offset}, e.holds}
	e.Size -= rest.Size
	*m = slices.Insert(*m, i+1, rest)
	return i + 1
}

// read returns the extents of a span, which hold until the next call.
func (m *memory) read(s patterns.Span) []extent {
	first := m.split(s.Offset)
	end := m.split(s.Offset + s.Size)
	return (*m)[first:end]
}

func (m *memory) write(e extent, effect patterns.Effect) {
	extents := m.read(e.Span)
	for i := range extents {
		if effect == patterns.Combine {
			extents[i].holds = extents[i].holds.plus(e.holds)
		} else {
			extents[i].holds = e.holds
		}
	}
}
