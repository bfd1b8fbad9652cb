package pointtopoint

import (
	"slices"

	"simrun/patterns"
	"simrun/sim"
)

// A Halo has each member of a grid exchange a face with both of its neighbours
// in every dimension, all at once.
type Halo struct {
	// Dims multiply to the size of the group. The first varies fastest.
	Dims     []int
	Periodic bool
	Face     sim.Bytes
}

func (*Halo) String() string { return "the halo exchange" }

// Synchronizes implements patterns.Synchronizer.
func (*Halo) Synchronizes() bool { return false }

// Messages returns how many messages a group of that size sends.
func (h *Halo) Messages(members int) int {
	messages := 0
	for _, extent := range h.Dims {
		messages += 2 * members / extent * Exchange{Offset: 1, Periodic: h.Periodic}.Messages(extent)
	}
	return messages
}

// React implements patterns.Machine.
func (h *Halo) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason != patterns.Begin {
		return
	}
	h.neighbours(c.Member(), func(member, side int) { c.Send(member, side, h.Face) })
	h.neighbours(c.Member(), func(member, side int) { c.Recv(member, side^1) })
}

// neighbours visits a member's neighbours. Opposite sides differ in their lowest bit.
func (h *Halo) neighbours(member int, visit func(member, side int)) {
	stride := 1
	for dim, extent := range h.Dims {
		place := member / stride % extent
		for side, offset := range [2]int{1, -1} {
			if other, ok := neighbour(place, offset, extent, h.Periodic); ok {
				visit(member+(other-place)*stride, 2*dim+side)
			}
		}
		stride *= extent
	}
}

// Grid fills in the extents that are zero so that all multiply to n, and reports
// whether they can. Like MPI_Dims_create, it makes them as equal as it can, the
// largest first.
func Grid(dims []int, n int) ([]int, bool) {
	free := 0
	for _, extent := range dims {
		switch {
		case extent == 0:
			free++
		case n%extent != 0:
			return nil, false
		default:
			n /= extent
		}
	}
	var divisors []int
	for d := 1; d*d <= n; d++ {
		if n%d == 0 {
			divisors = append(divisors, d, n/d)
		}
	}
	slices.Sort(divisors)
	factors, ok := factorize(n, free, slices.Compact(divisors))
	if !ok {
		return nil, false
	}
	dims = slices.Clone(dims)
	for i := range slices.Backward(dims) {
		if dims[i] == 0 {
			dims[i], factors = factors[0], factors[1:]
		}
	}
	return dims, true
}

// factorize returns count of the candidates, which ascend, with the product n and
// with the largest as small as possible.
func factorize(n, count int, candidates []int) ([]int, bool) {
	if count == 0 {
		return nil, n == 1
	}
	for i, largest := range candidates {
		if n%largest != 0 {
			continue
		}
		if rest, ok := factorize(n/largest, count-1, candidates[:i+1]); ok {
			return append(rest, largest), true
		}
	}
	return nil, false
}
