package lb

import (
	"cmp"
	"slices"
)

// refine visits the bins above a ceiling once, the heaviest first. Each sheds its
// largest objects that fit under the ceiling in one of the lightest places.
func refine(p *Problem, allowed int) ([]int32, error) {
	const ceiling, others = 1.05, 16
	b := newBoard(p)
	if err := b.evacuate(); err != nil {
		return nil, err
	}
	var heavy []int32
	for _, gpu := range b.open {
		heavy = append(append(heavy, b.gpus[gpu].members...), int32(len(b.pes))+gpu)
	}
	heavy = slices.DeleteFunc(heavy, func(bin int32) bool { return b.bins[bin].load <= ceiling })
	slices.SortStableFunc(heavy, func(x, y int32) int { return cmp.Compare(b.bins[y].load, b.bins[x].load) })
	var places []int32
	turn := 0
	for _, bin := range heavy {
		for _, it := range b.largestFirst(bin) {
			if b.bins[bin].load <= ceiling || b.moved >= allowed {
				break
			}
			likely := b.lightest(b.pes[b.at[it.object]].gpu)
			places = append(places[:0], likely[:]...)
			for range min(others, len(b.open)) { // what is lightest on one side may be full on the other
				turn = (turn + 1) % len(b.open)
				places = append(places, b.lightestOf(b.open[turn]))
			}
			places = slices.DeleteFunc(places, func(pe int32) bool { return pe == bin || b.gpuBin(pe) == &b.bins[bin] })
			if to, load := b.roomiest(it, places); load <= ceiling {
				b.move(it.object, to)
			}
		}
	}
	return b.at, nil
}

// largestFirst returns the items that load a bin.
func (b *board) largestFirst(bin int32) []item {
	load := func(it item) float64 { return it.gpu }
	if int(bin) < len(b.pes) {
		load = func(it item) float64 { return it.cpu }
	}
	var items []item
	for _, pe := range b.pesOf(bin) {
		items = append(items, b.pes[pe].items...)
	}
	slices.SortFunc(items, func(x, y item) int { return cmp.Or(cmp.Compare(load(y), load(x)), int(x.object-y.object)) })
	return slices.DeleteFunc(items, func(it item) bool { return load(it) == 0 })
}
