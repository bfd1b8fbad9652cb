package lb

import (
	"cmp"
	"errors"
	"math"
	"slices"
)

// A board is a placement that is being changed one move at a time. Its loads
// are in units of the lower bound and rounded to a fine grid, so that what is
// decided on it does not depend on the unit in which they came.
type board struct {
	problem *Problem
	unit    float64
	// bins holds the PEs and then the GPUs.
	bins []bin
	pes  []peState
	gpus []gpuState
	// open lists the GPUs that have an available PE.
	open []int32
	// at holds each object's PE, and slot its place among that PE's items.
	at, slot []int32
	// moved counts the objects that are away from home.
	moved int

	heaviest peak // of the bins
	// Both are over the GPUs: by their own loads, and by their lightest PEs'.
	lightestGPU, lightestPE tournament
}

// A bin is a PE or a GPU.
type bin struct {
	load, slowness float64
	// weight is how much Descent minds its excess.
	weight float64
}

type peState struct {
	items []item
	// member is its place among its GPU's members, or -1 if it is unavailable.
	gpu, member int32
}

type gpuState struct {
	members  []int32
	lightest tournament // of the members
	room     int64      // free memory
	near     []int32    // the open GPUs of its node
}

// An item is an object that may move.
type item struct {
	gpu, cpu     float64
	size         int64
	object, home int32
}

func newBoard(p *Problem) *board {
	b := &board{
		problem: p, unit: cmp.Or(p.LowerBound(), 1),
		bins: make([]bin, len(p.PEs)+len(p.GPUs)), pes: make([]peState, len(p.PEs)), gpus: make([]gpuState, len(p.GPUs)),
		at: p.Assignment(), slot: make([]int32, len(p.Objects)),
		heaviest:    newPeak(len(p.PEs) + len(p.GPUs)),
		lightestGPU: newTournament(len(p.GPUs)), lightestPE: newTournament(len(p.GPUs)),
	}
	fixed := p.fixedLoads()
	for i, pe := range p.PEs {
		b.bins[i] = bin{b.scaled(fixed.PE[i]), 1 / pe.Speed, 1}
		b.pes[i] = peState{gpu: pe.GPU, member: -1}
	}
	for i, members := range p.availablePEs() {
		gpu := p.GPUs[i]
		b.bins[len(p.PEs)+i] = bin{b.scaled(fixed.GPU[i]), 1 / gpu.Speed, 1}
		b.gpus[i] = gpuState{members, newTournament(len(members)), cmp.Or(gpu.Memory, MaxBytes), nil}
		for m, pe := range members {
			b.pes[pe].member = int32(m)
		}
		if len(members) > 0 {
			b.open = append(b.open, int32(i))
		}
	}
	b.findNeighbours()
	b.deal()
	for pe := range b.pes {
		b.rank(int32(pe))
	}
	return b
}

func (b *board) findNeighbours() {
	for _, gpus := range b.problem.GPUsByNode() {
		near := slices.DeleteFunc(slices.Clone(gpus), func(gpu int32) bool { return len(b.gpus[gpu].members) == 0 })
		for _, gpu := range gpus {
			b.gpus[gpu].near = near
		}
	}
}

func (b *board) distance(from, to int32) int { return b.problem.distance(from, to) }

func (b *board) scaled(load float64) float64 {
	const grid = 1 << 32
	return math.RoundToEven(load/b.unit*grid) / grid
}

// deal puts the objects on their PEs.
func (b *board) deal() {
	const spare = 4 // most PEs then never outgrow their part of the one array
	counts := make([]int, len(b.pes))
	for _, pe := range b.at {
		counts[pe]++
	}
	items := make([]item, len(b.at)+spare*len(b.pes))
	for pe, n := range counts {
		b.pes[pe].items, items = items[:0:n+spare], items[n+spare:]
	}
	for i, o := range b.problem.Objects {
		if o.Pinned {
			b.gpus[b.pes[o.PE].gpu].room -= o.Size
		} else {
			b.put(item{b.scaled(o.GPULoad), b.scaled(o.CPULoad), o.Size, int32(i), o.PE}, o.PE)
		}
	}
}

// gpuBin returns the bin of a PE's GPU.
func (b *board) gpuBin(pe int32) *bin { return &b.bins[len(b.pes)+int(b.pes[pe].gpu)] }

// pesOf returns the available PEs whose objects load a bin.
func (b *board) pesOf(bin int32) []int32 {
	if gpu := int(bin) - len(b.pes); gpu >= 0 {
		return b.gpus[gpu].members
	}
	pe := &b.pes[bin]
	return b.gpus[pe.gpu].members[pe.member : pe.member+1]
}

func (b *board) item(object int32) item { return b.pes[b.at[object]].items[b.slot[object]] }

func (b *bin) with(load float64) float64 { return b.load + float64(load*b.slowness) }

// charge adds an item to a PE's accounts, or with a sign of -1 takes it off.
func (b *board) charge(it item, pe int32, sign int) {
	cpu, gpu := &b.bins[pe], b.gpuBin(pe)
	cpu.load, gpu.load = cpu.with(float64(sign)*it.cpu), gpu.with(float64(sign)*it.gpu)
	b.gpus[b.pes[pe].gpu].room -= int64(sign) * it.size
	if pe != it.home {
		b.moved += sign
	}
}

func (b *board) put(it item, pe int32) {
	b.at[it.object], b.slot[it.object] = pe, int32(len(b.pes[pe].items))
	b.pes[pe].items = append(b.pes[pe].items, it)
	b.charge(it, pe, 1)
}

func (b *board) move(object, to int32) {
	it, from := b.item(object), b.at[object]
	items := b.pes[from].items
	last := items[len(items)-1]
	items[b.slot[object]], b.slot[last.object] = last, b.slot[object]
	b.pes[from].items = items[:len(items)-1]
	b.charge(it, from, -1)
	b.put(it, to)
	b.rank(from)
	b.rank(to)
}

// rank enters the loads of a PE and its GPU in the tournaments.
func (b *board) rank(pe int32) {
	state := &b.pes[pe]
	gpu := &b.gpus[state.gpu]
	if len(gpu.members) == 0 {
		return
	}
	b.heaviest.set(int32(len(b.pes))+state.gpu, b.gpuBin(pe).load)
	b.lightestGPU.set(state.gpu, b.gpuBin(pe).load)
	if state.member >= 0 {
		b.heaviest.set(pe, b.bins[pe].load)
		gpu.lightest.set(state.member, b.bins[pe].load)
		b.lightestPE.set(state.gpu, gpu.lightest.key(gpu.lightest.least()))
	}
}

// lightestOf returns the lightest PE of an open GPU.
func (b *board) lightestOf(gpu int32) int32 {
	return b.gpus[gpu].members[b.gpus[gpu].lightest.least()]
}

// lightest returns the likeliest places for an object of a GPU: the lightest PE
// of that GPU, of the lightest GPU, and of all.
func (b *board) lightest(gpu int32) [3]int32 {
	if len(b.gpus[gpu].members) == 0 {
		gpu = b.lightestGPU.least()
	}
	return [3]int32{b.lightestOf(gpu), b.lightestOf(b.lightestGPU.least()), b.lightestOf(b.lightestPE.least())}
}

// reach returns the larger of the loads that an item would raise by going to a
// PE, or infinity if there is no memory for it.
func (b *board) reach(it item, from, to int32) float64 {
	var load float64
	if it.cpu > 0 {
		load = b.bins[to].with(it.cpu)
	}
	switch gpu := b.pes[to].gpu; {
	case gpu == b.pes[from].gpu:
	case it.size > max(b.gpus[gpu].room, 0):
		return math.Inf(1)
	case it.gpu > 0:
		load = max(load, b.gpuBin(to).with(it.gpu))
	}
	return load
}

// roomiest returns the PE among these that an item would load least, and that load.
func (b *board) roomiest(it item, pes []int32) (int32, float64) {
	best, least := int32(-1), math.Inf(1)
	for _, pe := range pes {
		if load := b.reach(it, b.at[it.object], pe); load < least {
			best, least = pe, load
		}
	}
	return best, least
}

// evacuate empties the unavailable PEs, the largest object first.
func (b *board) evacuate() error {
	var stranded []item
	for _, pe := range b.pes {
		if pe.member < 0 {
			stranded = append(stranded, pe.items...)
		}
	}
	slices.SortStableFunc(stranded, func(x, y item) int { return cmp.Compare(y.gpu+y.cpu, x.gpu+x.cpu) })
	for _, it := range stranded {
		likely := b.lightest(b.pes[it.home].gpu)
		to, load := b.roomiest(it, likely[:])
		for i := 0; i < len(b.open) && math.IsInf(load, 1); i++ {
			to = b.lightestOf(b.open[i])
			load = b.reach(it, it.home, to)
		}
		if math.IsInf(load, 1) {
			return &ObjectError{int(it.object), errors.New("its PE is unavailable and no GPU has memory left for it; give the GPUs more memory")}
		}
		b.move(it.object, to)
	}
	return nil
}
