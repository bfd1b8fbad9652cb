package lb

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// MaxSlots bounds the slots of one GPU, and maxAllSlots those of all. A step of the search costs their product.
const MaxSlots, maxAllSlots = 512, 1 << 20

// CheckSlots refuses so many slots on each GPU if they are too few or too many.
func CheckSlots(objects, gpus, slots int) error {
	if most := min(MaxSlots, maxAllSlots/gpus); slots > most {
		return fmt.Errorf("%d slots on each of %d GPUs pass the limit of %d on one and %d in all; write at most %d", slots, gpus, MaxSlots, maxAllSlots, most)
	}
	if objects > gpus*slots {
		return fmt.Errorf("%d objects do not fit in %d slots on each of %d GPUs; write at least %d", objects, slots, gpus, (objects+gpus-1)/gpus)
	}
	return nil
}

// slotLoads returns each object's load on the side that is busier on the whole, since
// slots are dealt by one load, and whether that is the GPUs' side.
func (p *Problem) slotLoads(slots int) (loads []float64, onGPUs bool, err error) {
	if slices.ContainsFunc(p.Objects, func(o Object) bool { return o.Pinned }) ||
		slices.ContainsFunc(p.PEs, func(pe PE) bool { return pe.Unavailable }) ||
		slices.ContainsFunc(p.availablePEs(), func(pes []int32) bool { return len(pes) == 0 }) {
		return nil, false, errors.New("slots and eplb need every object to be migratable and every PE to be available; use another strategy, with no slots")
	}
	gpuLoads, cpuLoads := make([]float64, len(p.Objects)), make([]float64, len(p.Objects))
	var lead float64
	for i, o := range p.Objects {
		gpuLoads[i], cpuLoads[i] = o.GPULoad, o.CPULoad*float64(len(p.GPUs))/float64(len(p.PEs))
		lead += gpuLoads[i] - cpuLoads[i]
	}
	if lead < 0 {
		return cpuLoads, false, CheckSlots(len(p.Objects), len(p.GPUs), slots)
	}
	return gpuLoads, true, CheckSlots(len(p.Objects), len(p.GPUs), slots)
}

// seat turns each GPU's list of objects into a placement. A copy keeps the PE that its
// object has on that GPU, and otherwise takes the one with least to do.
func (p *Problem) seat(slots [][]int32) Placement {
	copies, had := make([]float64, len(p.Objects)), make([][]Replica, len(p.GPUs))
	for _, object := range slices.Concat(slots...) {
		copies[object]++
	}
	for c := range p.Placement().All {
		had[p.PEs[c.PE].GPU] = append(had[p.PEs[c.PE].GPU], c)
	}
	l, busy := Placement{PE: slices.Repeat([]int32{-1}, len(p.Objects))}, make([]float64, len(p.PEs))
	add := func(object, pe int32) {
		busy[pe] += p.Objects[object].CPULoad / copies[object]
		if l.PE[object] < 0 {
			l.PE[object] = pe
		} else {
			l.Replicas = append(l.Replicas, Replica{object, pe})
		}
	}
	for gpu, pes := range p.availablePEs() {
		kept := map[int32]int32{}
		for _, c := range had[gpu] {
			kept[c.Object] = c.PE
		}
		var arrivals []int32
		for _, object := range slots[gpu] {
			if pe, ok := kept[object]; ok {
				add(object, pe)
			} else {
				arrivals = append(arrivals, object)
			}
		}
		for _, object := range arrivals {
			add(object, slices.MinFunc(pes, func(x, y int32) int { return cmp.Compare(busy[x], busy[y]) }))
		}
	}
	return l
}
