package lb

import (
	"context"
	"math"
	"slices"
)

// replicate is Descent with slots. From the present placement it first aims at the peak
// that EPLB would reach, and then lower for as long as that is worth the copies. If it
// cannot match EPLB from there, it goes on from EPLB's placement. Where GPUs have few
// slots and that leaves many copies to fetch, it anneals.
func replicate(ctx context.Context, p *Problem, o Options) (Placement, error) {
	const halvings, brief = 4, 24
	margin, patience := 1.004, brief
	if len(p.Replicas) > 0 { // those are worth keeping
		margin, patience = 1.009, 4*len(p.GPUs)+100
	}
	loads, onGPUs, err := p.slotLoads(o.Slots)
	if err != nil || len(loads) == 0 {
		return p.Placement(), err
	}
	t := newSlotTable(p, loads, onGPUs, o.Slots)
	afresh := fillSlots(loads, count(len(loads)), len(p.GPUs), o.Slots)
	t.fill(afresh)
	rival := t.peak()
	var best Placement
	least := math.Inf(1)
	improves := func() bool {
		l := p.seat(t.lists())
		cost := t.peak() + copyingCost(p, l, o.Payback, t.mean)
		if o.Payback.Phases == 0 && t.peak() > margin*rival {
			return false
		}
		if cost < least {
			best, least = l, cost
		}
		return cost == least
	}
	for _, start := range [][][]int32{t.present(), afresh} {
		t.fill(start)
		improves()
		t.lower(ctx, max(rival, target*t.mean), margin*rival, patience)
		matched := t.peak() <= margin*rival
		for i := 0; improves() && i < halvings && t.peak() > margin*target*t.mean; i++ {
			level := (t.peak() + t.mean) / 2
			t.lower(ctx, level, margin*level, brief)
		}
		if matched {
			break
		}
	}
	const fewSlots, tolerated = 3, 0.2 // the share of EPLB's fetches
	if o.Slots <= fewSlots && len(p.Replicas) > 0 && rival > 0 {
		t.fill(afresh)
		rivalFetches := float64(t.allFetches())
		if t.fill(p.Slots(best)); float64(t.allFetches()) > tolerated*rivalFetches {
			t.anneal(ctx, max(t.peak(), margin*rival))
			improves()
		}
	}
	return best, ctx.Err()
}

// copyingCost is what the transfers to a placement cost in each phase. Apart from
// their time, copying 1% of the slots counts as 0.2% of the mean load.
func copyingCost(p *Problem, l Placement, payback Payback, mean float64) float64 {
	const reluctance = 0.2
	transfers, ports := p.Transfers(p.Placement(), l), newPorts(2*len(p.GPUs))
	for _, t := range transfers {
		price := payback.Near
		if p.distance(t.From, t.To) == otherNode {
			price = payback.Far
		}
		price *= float64(t.Bytes) / float64(max(payback.Phases, 1))
		ports.add(2*p.PEs[t.From].GPU, price)
		ports.add(2*p.PEs[t.To].GPU+1, price)
	}
	return ports.busiest() + reluctance*mean*float64(len(transfers))/float64(len(l.PE)+len(l.Replicas))
}

// A slotTable has an object in every slot. Slot s is on GPU s / each.
type slotTable struct {
	each  int32
	loads []float64 // by object
	// These are by GPU. had lists the objects that need not be fetched.
	fixed, slowness, busy, weight []float64
	had                           [][]int32
	// mean is the load of every GPU under a perfect spread.
	mean float64

	objects []int32   // by slot
	slots   [][]int32 // by object
	homes   [][]int32 // by object: the GPUs that had it
	// A step aims at level, and must gain more than negligible.
	level, negligible float64
	// over counts the GPUs above limit, and excess sums by how much they are.
	limit, excess float64
	over          int
}

func newSlotTable(p *Problem, loads []float64, onGPUs bool, each int) *slotTable {
	n := len(p.GPUs)
	t := &slotTable{
		each: int32(each), loads: loads, had: p.Slots(p.Placement()), homes: make([][]int32, len(loads)),
		limit: math.Inf(1), fixed: make([]float64, n), slowness: make([]float64, n),
	}
	var capacity float64
	for gpu, pes := range p.availablePEs() {
		background, speed := p.GPUs[gpu].Background, p.GPUs[gpu].Speed
		if !onGPUs {
			background, speed = 0, 0
			for _, pe := range pes {
				background += p.PEs[pe].Background / float64(len(pes))
				speed += p.PEs[pe].Speed * float64(n) / float64(len(p.PEs))
			}
		}
		t.fixed[gpu], t.slowness[gpu] = background, 1/speed
		t.mean, capacity = t.mean+float64(background*speed), capacity+speed
		for _, object := range t.had[gpu] {
			t.homes[object] = append(t.homes[object], int32(gpu))
		}
	}
	for _, load := range loads {
		t.mean += load
	}
	t.mean /= capacity
	return t
}

// present returns the nearest that full slots come to the present placement. A spare
// slot repeats an object of its GPU, which costs nothing, or else the hottest one.
func (t *slotTable) present() [][]int32 {
	lists, copies := make([][]int32, len(t.had)), make([]float64, len(t.loads))
	spare := len(t.had)*int(t.each) - len(t.loads)
	add := func(gpu int, object int32) {
		if copies[object] > 0 {
			spare--
		}
		lists[gpu] = append(lists[gpu], object)
		copies[object]++
	}
	for gpu, had := range t.had {
		for _, object := range had {
			if len(lists[gpu]) < int(t.each) && (copies[object] == 0 || spare > 0) {
				add(gpu, object)
			}
		}
	}
	hottest := newPeak(len(t.loads))
	for object, load := range t.loads {
		hottest.set(int32(object), load/max(copies[object], 1))
	}
	homeless := slices.DeleteFunc(count(len(t.loads)), func(object int32) bool { return copies[object] > 0 })
	for gpu := range lists {
		for len(lists[gpu]) < int(t.each) {
			object, _ := hottest.largest()
			if len(homeless) > 0 {
				object, homeless = homeless[0], homeless[1:]
			} else if len(t.had[gpu]) > 0 {
				object = lists[gpu][0]
			}
			add(gpu, object)
			hottest.set(object, t.loads[object]/copies[object])
		}
	}
	return lists
}

func (t *slotTable) fill(lists [][]int32) {
	t.objects, t.slots, t.busy = slices.Concat(lists...), make([][]int32, len(t.loads)), slices.Clone(t.fixed)
	t.over, t.excess = 0, 0
	for gpu := range t.busy {
		t.tally(int32(gpu), 1)
	}
	for slot, object := range t.objects {
		t.slots[object] = append(t.slots[object], int32(slot))
	}
	for object := range t.slots {
		t.charge(int32(object), 1)
	}
}

func (t *slotTable) lists() [][]int32 { return slices.Collect(slices.Chunk(t.objects, int(t.each))) }

func (t *slotTable) peak() float64 { return slices.Max(t.busy) }

// share returns the load of an object's copy if it had so many more.
func (t *slotTable) share(object int32, more int) float64 {
	return t.loads[object] / float64(len(t.slots[object])+more)
}

// charge adds an object to the loads of its GPUs, or with a sign of -1 takes it off.
func (t *slotTable) charge(object int32, sign float64) {
	share := sign * t.share(object, 0)
	for _, slot := range t.slots[object] {
		gpu := slot / t.each
		t.tally(gpu, -1)
		t.busy[gpu] += float64(share * t.slowness[gpu])
		t.tally(gpu, 1)
	}
}

// tally counts a GPU that is above the limit, or with a sign of -1 strikes it out.
func (t *slotTable) tally(gpu int32, sign int) {
	if excess := t.busy[gpu] - t.limit; excess > 0 {
		t.over, t.excess = t.over+sign, t.excess+float64(float64(sign)*excess)
	}
}

// put gives a slot to another object, and returns the one that had it.
func (t *slotTable) put(slot, object int32) int32 {
	old := t.objects[slot]
	t.charge(old, -1)
	t.charge(object, -1)
	t.slots[old] = slices.DeleteFunc(t.slots[old], func(s int32) bool { return s == slot })
	t.objects[slot], t.slots[object] = object, append(t.slots[object], slot)
	t.charge(old, 1)
	t.charge(object, 1)
	return old
}
