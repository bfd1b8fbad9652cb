package lb

import (
	"context"
	"math/bits"
	"slices"
)

// An annealing changes slots at random, to fetch fewer copies under the table's limit. With
// few slots on a GPU single steps seldom help, and it takes chains that pass over the limit.
type annealing struct {
	*slotTable
	dice
	fetched int
	// undo holds what the slots of the last change had before.
	undo []slotStep
}

// anneal starts from a table that keeps to a limit, and ends on the one with fewest
// fetches that does too.
func (t *slotTable) anneal(ctx context.Context, limit float64) {
	const workForEachSlot, mostWork = 8000, 20_000_000
	const hottest, coldest = 0.35, 0.07
	t.limit = limit
	t.fill(t.lists())
	a := &annealing{slotTable: t, fetched: t.allFetches()}
	budget, least, best := min(workForEachSlot*len(t.objects), mostWork), a.fetched, slices.Clone(t.objects)
	for try, work := 0, 0; work < budget && least > 0 && (try%4096 > 0 || ctx.Err() == nil); try++ {
		done := float64(work) / float64(budget)
		before := a.cost(done)
		work += a.change()
		// A rise is taken with a chance that halves for each so much heat.
		luck := float64(bits.LeadingZeros32(uint32(a.draw(1<<30))<<2)) + float64(a.draw(16))/16
		if a.cost(done)-before > luck*(hottest+float64(done*(coldest-hottest))) {
			for _, s := range slices.Backward(a.undo) {
				a.set(s.slot, s.object)
			}
		} else if a.over == 0 && a.fetched < least {
			least = a.fetched
			copy(best, t.objects)
		}
	}
	t.objects = best
	t.fill(t.lists())
}

// cost is in fetches. Passing the limit costs the more, the more of the search is done.
func (a *annealing) cost(done float64) float64 {
	const forEachGPU, atFirst, atLast = 2, 60, 1000
	return float64(a.fetched+forEachGPU*a.over) + (atFirst+float64(done*done*(atLast-atFirst)))*a.excess/a.limit
}

// change gives a slot to any object or to one that its GPU had, alone or in a swap. It
// returns the work that this took.
func (a *annealing) change() (work int) {
	slot, other := int32(a.draw(len(a.objects))), int32(a.draw(len(a.objects)))
	if had := a.had[slot/a.each]; len(had) > 0 && a.draw(2) == 0 {
		slots := a.slots[had[a.draw(len(had))]]
		other = slots[a.draw(len(slots))]
	}
	old, object := a.objects[slot], a.objects[other]
	if a.undo = a.undo[:0]; old == object {
		return 1
	}
	swaps := len(a.slots[old]) == 1 || a.draw(2) == 0
	a.undo = append(a.undo, slotStep{slot: slot, object: a.set(slot, object)})
	if swaps {
		a.undo = append(a.undo, slotStep{slot: other, object: a.set(other, old)})
	}
	return 4 + (len(a.slots[old])+len(a.slots[object]))/2
}

// set is put, and keeps count of the fetches.
func (a *annealing) set(slot, object int32) int32 {
	a.fetched -= a.fetchesOf(slot / a.each)
	old := a.put(slot, object)
	a.fetched += a.fetchesOf(slot / a.each)
	return old
}

// fetchesOf counts the objects that a GPU has and did not have.
func (t *slotTable) fetchesOf(gpu int32) (n int) {
	held := t.objects[gpu*t.each:][:t.each]
	for i, object := range held {
		if !slices.Contains(t.had[gpu], object) && !slices.Contains(held[:i], object) {
			n++
		}
	}
	return n
}

func (t *slotTable) allFetches() (n int) {
	for gpu := range int32(len(t.busy)) {
		n += t.fetchesOf(gpu)
	}
	return n
}
