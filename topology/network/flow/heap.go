package flow

// A heap holds numbered things with the least key first. Unlike sim.Heap it can
// change or remove any of them, for which it keeps each one's index in places.
type heap []entry

type entry struct {
	key int64
	id  int32
}

const arity = 4

func (h *heap) push(e entry, places []int32) {
	*h = append(*h, e)
	h.put(len(*h)-1, e, places)
}

func (h *heap) remove(i int, places []int32) {
	last := len(*h) - 1
	e := (*h)[last]
	*h = (*h)[:last]
	if i < last {
		h.put(i, e, places)
	}
}

// put overwrites the entry at index i, and restores the order.
func (h heap) put(i int, e entry, places []int32) {
	for i > 0 && e.key < h[(i-1)/arity].key {
		h[i] = h[(i-1)/arity]
		places[h[i].id] = int32(i)
		i = (i - 1) / arity
	}
	for first := arity*i + 1; first < len(h); first = arity*i + 1 {
		least := first
		for child := first + 1; child < min(first+arity, len(h)); child++ {
			if h[child].key < h[least].key {
				least = child
			}
		}
		if e.key <= h[least].key {
			break
		}
		h[i] = h[least]
		places[h[i].id] = int32(i)
		i = least
	}
	h[i], places[e.id] = e, int32(i)
}
