package lb

import (
	"context"
	"slices"
)

// A slotStep gives a slot to an object. In a swap, the other slot gets what the first had.
type slotStep struct {
	slot, object, other int32
	score               float64
}

// lower takes steps that reduce the weighted squared excess over a level, as a descent
// does, until the peak is low enough or it has been stuck so often. It ends on the lowest peak that it has met.
func (t *slotTable) lower(ctx context.Context, level, enough float64, patience int) {
	const budget = 200_000_000
	t.level, t.weight = level, slices.Repeat([]float64{1}, len(t.busy))
	least, best := t.peak(), slices.Clone(t.objects)
	for work, stuck := 0, 0; least > enough && stuck < patience && work < budget && ctx.Err() == nil; work += int(t.each) * len(t.objects) {
		gpu := int32(slices.Index(t.busy, t.peak()))
		s := slotStep{}
		t.negligible = 1e-9 * t.level * t.level * slices.Max(t.weight)
		t.trySwaps(gpu, &s)
		t.tryRecounts(gpu, &s)
		if s.score == 0 {
			t.weight[gpu] *= 2
			stuck++
			continue
		}
		old := t.put(s.slot, s.object)
		if s.other >= 0 {
			t.put(s.other, old)
		}
		if t.peak() < least {
			least = t.peak()
			copy(best, t.objects)
		}
	}
	t.objects = best
	t.fill(t.lists())
}

// penalty returns what a GPU would add to the sum with so much more load.
func (t *slotTable) penalty(gpu int32, more float64) float64 {
	excess := max(t.busy[gpu]+float64(more*t.slowness[gpu])-t.level, 0)
	return float64(excess * excess * t.weight[gpu])
}

func (t *slotTable) relief(gpu int32, more float64) float64 {
	return t.penalty(gpu, 0) - t.penalty(gpu, more)
}

// fetches returns how many more copies must be fetched if a slot goes to an object.
func (t *slotTable) fetches(slot, object int32) (n float64) {
	if !slices.Contains(t.homes[object], slot/t.each) {
		n++
	}
	if !slices.Contains(t.homes[t.objects[slot]], slot/t.each) {
		n--
	}
	return n
}

// slotPrice is what a step costs beside the copies that it fetches.
const slotPrice = 0.5

// keep makes a step the best if it gains more for its price. Rounding must not make one
// that changes nothing look like a gain.
func (t *slotTable) keep(best *slotStep, s slotStep, gain, fetches float64) {
	s.score = gain / (slotPrice + max(fetches, 0))
	if s.score > best.score && gain > t.negligible {
		*best = s
	}
}

// trySwaps weighs each slot of a GPU against every slot of those below it.
func (t *slotTable) trySwaps(gpu int32, best *slotStep) {
	shares := make([]float64, t.each)
	for i := range t.each {
		shares[i] = t.share(t.objects[gpu*t.each+i], 0)
	}
	for other, partner := range t.objects {
		there, back := int32(other)/t.each, t.share(partner, 0)
		before := t.penalty(gpu, 0) + t.penalty(there, 0)
		for i, share := range shares {
			if share <= back || there == gpu {
				continue
			}
			if gain := before - t.penalty(gpu, back-share) - t.penalty(there, share-back); gain > best.score*slotPrice {
				slot := gpu*t.each + int32(i)
				t.keep(best, slotStep{slot: slot, object: partner, other: int32(other)}, gain, t.fetches(slot, partner)+t.fetches(int32(other), t.objects[slot]))
			}
		}
	}
}

// tryRecounts weighs the steps in which one object loses a replica to another: where the
// winner is on the GPU, or the slot is.
func (t *slotTable) tryRecounts(gpu int32, best *slotStep) {
	// reliefOf is what an object's present slots gain if it has more copies.
	reliefOf := func(object int32, more int) (gain float64) {
		change := t.share(object, more) - t.share(object, 0)
		for _, slot := range t.slots[object] {
			gain += t.relief(slot/t.each, change)
		}
		return gain
	}
	all, wins := count(len(t.loads)), make([]float64, len(t.loads))
	for _, object := range all {
		wins[object] = reliefOf(object, 1)
	}
	own := distinct(t.objects[gpu*t.each:][:t.each], 1)
	for _, loser := range all {
		if len(t.slots[loser]) < 2 {
			continue
		}
		loss, share := reliefOf(loser, -1), t.share(loser, 0)
		for _, slot := range distinct(t.slots[loser], t.each) { // those of one GPU are alike
			there, winners := slot/t.each, own
			if there == gpu {
				winners = all
			}
			elsewhere := loss - t.relief(there, t.share(loser, -1)-share)
			for _, winner := range winners {
				// The estimate is exact unless copies share a GPU.
				estimate := elsewhere + wins[winner] + t.relief(there, t.share(winner, 1)-share)
				if winner == loser || estimate <= best.score*slotPrice {
					continue
				}
				if fetches := t.fetches(slot, winner); estimate > best.score*(slotPrice+max(fetches, 0)) {
					t.keep(best, slotStep{slot: slot, object: winner, other: -1}, t.gainOf(slot, winner), fetches)
				}
			}
		}
	}
}

// distinct copies the first of the numbers that give each quotient.
func distinct(numbers []int32, divisor int32) (first []int32) {
	for _, n := range numbers {
		if !slices.ContainsFunc(first, func(m int32) bool { return m/divisor == n/divisor }) {
			first = append(first, n)
		}
	}
	return first
}

// gainOf tries a slot out on an object.
func (t *slotTable) gainOf(slot, object int32) float64 {
	sum := func() (sum float64) {
		for gpu := range int32(len(t.busy)) {
			sum += t.penalty(gpu, 0)
		}
		return sum
	}
	old := t.put(slot, object)
	after := sum()
	t.put(slot, old)
	return sum() - after
}
