package flow

import (
	"cmp"
	"slices"

	"simrun/sim"
)

// On a symmetric machine most flows of a flood have doubles: they have as much work
// left, and cross links that carry the doubles of the same flows. Doubles have equal
// rates, so one can stand for all, and one basin for all that are like it. The flood
// then holds only those, and lists a flow on a basin once for each double there.
type lumps struct {
	basinKinds []uint64
	like       []int32 // the basin that stands for each
	doubles    []int32 // the next of each flow's
	newcomers  []int32 // flows that are yet to be lumped

	flowKinds, sums []uint64
	standsFor       map[uint64]int32
}

const (
	// Lumping pays if it divides the flows by this much.
	leastSaving = 3
	noDouble    = -1
)

// lump leaves one flow and one basin of each kind in a flood that was just filled, if that pays.
func (t *traffic) lump() {
	d := t.flood
	l := &lumps{flowKinds: d.kindsByWork(), basinKinds: make([]uint64, len(d.basins)), standsFor: map[uint64]int32{}}
	for at, b := range d.basins[1:] {
		l.basinKinds[at+1] = uint64(toKey(t.grades[t.links[b.link].grade].bandwidth))
	}
	if l.flowKinds == nil || !d.refine(l.flowKinds, l.basinKinds) {
		return
	}
	for _, id := range d.active {
		l.standsFor[l.flowKinds[id]] = id
	}
	saving := len(d.active) / len(l.standsFor)
	if saving < leastSaving {
		return
	}
	firsts := map[uint64]int32{}
	for at, kind := range l.basinKinds {
		if _, ok := firsts[kind]; !ok {
			firsts[kind] = int32(at)
		}
		l.like, d.basins[at].flows = append(l.like, firsts[kind]), nil
	}
	l.doubles, l.sums = make([]int32, len(d.drops)), make([]uint64, len(d.basins))
	l.newcomers, d.active, d.routes = d.active, nil, d.routes[:0]
	d.lumps, d.fills = l, fillsInAFlood*saving
	t.lumpNewcomers()
}

// await takes a new flow, whose kind and route have to wait for the others of its instant.
func (l *lumps) await(id int32, flows int) {
	l.doubles = append(l.doubles, make([]int32, flows-len(l.doubles))...)
	l.flowKinds = append(l.flowKinds, make([]uint64, flows-len(l.flowKinds))...)
	l.doubles[id], l.newcomers = noDouble, append(l.newcomers, id)
}

// keepsSymmetry gives the newcomers their kinds, and reports whether basins that
// were alike still are.
func (t *traffic) keepsSymmetry() bool {
	d, l := t.flood, t.flood.lumps
	clear(l.sums)
	for _, id := range l.newcomers {
		hops, sum := t.hopsOf(&t.flows[id]), uint64(0)
		for _, h := range hops {
			if t.links[h.link].user == 0 {
				return false
			}
			sum += l.basinKinds[t.links[h.link].user]
		}
		l.flowKinds[id] = sim.Hash(sim.Hash(sum, 0), uint64(toKey(d.drops[id].left)))
		for _, h := range hops {
			l.sums[t.links[h.link].user] += l.flowKinds[id]
		}
	}
	for at, like := range l.like {
		if l.sums[at] != l.sums[like] {
			return false
		}
	}
	return true
}

// lumpNewcomers makes the first of each kind active, and the others its doubles.
func (t *traffic) lumpNewcomers() {
	d, l := t.flood, t.flood.lumps
	clear(l.standsFor)
	old := len(d.active)
	for _, id := range slices.Backward(l.newcomers) {
		next, ok := l.standsFor[l.flowKinds[id]]
		if !ok {
			next = noDouble
		}
		l.doubles[id], l.standsFor[l.flowKinds[id]] = next, id
	}
	for _, id := range l.newcomers {
		if l.standsFor[l.flowKinds[id]] == id {
			d.active = append(d.active, id)
		}
	}
	for _, first := range d.active[old:] {
		start := len(d.routes)
		for id := first; id != noDouble; id = l.doubles[id] {
			for _, h := range t.hopsOf(&t.flows[id]) {
				if at := t.links[h.link].user; l.like[at] == at {
					d.routes, d.basins[at].flows = append(d.routes, at), append(d.basins[at].flows, first)
				}
			}
		}
		d.drops[first].first, d.drops[first].length = int32(start), int32(len(d.routes)-start)
	}
	l.newcomers = l.newcomers[:0]
}

// kindsByWork tells flows apart by the work that they have left, but not by its
// rounding errors. It returns nil if too many differ.
func (d *flood) kindsByWork() []uint64 {
	const slack = 1e-3 // picoseconds
	if len(d.active) < leastSaving {
		return nil
	}
	order, kinds := slices.Clone(d.active), make([]uint64, len(d.drops))
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(d.drops[a].left, d.drops[b].left) })
	count, least := 1, d.drops[order[0]].left
	for _, id := range order {
		if p := &d.drops[id]; p.left-least > slack*p.rate {
			count, least = count+1, p.left
		}
		kinds[id] = uint64(count)
	}
	if count*leastSaving > len(order) {
		return nil
	}
	return kinds
}

// refine tells basins apart by the kinds of their flows, and flows by the kinds of
// their basins, and reports whether that soon came to an end. A kind is a 64-bit hash.
func (d *flood) refine(flowKinds, basinKinds []uint64) bool {
	const mostRounds = 12
	mix := func(kind uint64, others []int32, kinds []uint64) uint64 {
		var sum uint64
		for _, other := range others {
			sum += kinds[other]
		}
		return sim.Hash(kind, sum)
	}
	for _, id := range d.active {
		flowKinds[id] = sim.Hash(flowKinds[id], 0)
	}
	before := 0
	for range mostRounds {
		for at, b := range d.basins {
			basinKinds[at] = mix(basinKinds[at], b.flows, flowKinds)
		}
		count := len(slices.Compact(slices.Sorted(slices.Values(basinKinds))))
		if count == before {
			return true
		}
		before = count
		for _, id := range d.active {
			flowKinds[id] = mix(flowKinds[id], d.route(&d.drops[id]), basinKinds)
		}
	}
	return false
}

// withDoubles appends a flow and those that it stands for.
func (d *flood) withDoubles(ids []int32, id int32) []int32 {
	if d.lumps == nil {
		return append(ids, id)
	}
	for ; id != noDouble; id = d.lumps.doubles[id] {
		ids = append(ids, id)
	}
	return ids
}
