package lb

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// The parameters that Charm++ searches. A is how far above plain greedy's peak a
// GPU may fill with objects that stay, and B how far ahead of the lightest an
// object's own GPU or PE may be.
var (
	ceilings = [...]float32{1, 1.005, 1.01, 1.015, 1.02, 1.03, 1.04, 1.05, 1.06, 1.07, 1.08, 1.16, 1.2, 1.3}
	leads    = [...]float32{math.MaxFloat32, 1, 1.05, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8, 1.9, 2, 2.1, 2.2, 2.3}
)

// Candidates returns how many placements GreedyRefine tries on so many PEs: in
// Charm++ each PE tries one.
func Candidates(pes int) int { return min(pes, 1+len(ceilings)*len(leads)) }

// parameters returns A and B. Those of candidate 0 let nothing stay.
func parameters(candidate int) (a, b float64) {
	if candidate == 0 {
		return 0, -1
	}
	return float64(ceilings[(candidate-1)/len(leads)]), float64(leads[(candidate-1)%len(leads)])
}

// A packing is what all candidates share.
type packing struct {
	groups []group
	// items are the objects that may move, the largest first.
	items []packedItem
	// target is the GPU peak of plain greedy, and fixedGPU and fixedPE those before
	// any item is placed.
	target, fixedGPU, fixedPE float64
}

// A group is a GPU's available PEs.
type group struct {
	fixed, speed float64
	members      []member
}

type member struct {
	fixed, speed float64
	pe           int32
}

type packedItem struct {
	gpu, cpu float64
	object   int32
	home     seat
}

// A seat is a PE's group, or -1 if it is unavailable, and its place in it.
type seat struct{ group, member int32 }

// An outcome is how a candidate did.
type outcome struct {
	objective  float32
	migrations int
}

func greedyRefine(ctx context.Context, p *Problem, candidates, allowed int) ([]int32, error) {
	if !slices.ContainsFunc(p.Objects, func(o Object) bool { return o.GPULoad > 0 }) {
		if !slices.ContainsFunc(p.Objects, func(o Object) bool { return o.CPULoad > 0 }) {
			return refine(p, 0) // the rules below would pile everything on one PE
		}
		p = oneLevel(p)
	}
	k, best := newPacking(p), 0
	if candidates > 1 {
		outcomes, err := k.search(ctx, candidates)
		if err != nil {
			return nil, err
		}
		best = choose(outcomes, allowed)
	}
	assignment := p.Assignment()
	k.pack(best, assignment)
	return assignment, nil
}

// oneLevel gives each PE a GPU of its own that bears its load, so that the rules
// for GPUs apply to PEs.
func oneLevel(p *Problem) *Problem {
	flat := &Problem{GPUs: make([]GPU, len(p.PEs)), PEs: make([]PE, len(p.PEs)), Objects: slices.Clone(p.Objects)}
	for i, pe := range p.PEs {
		flat.GPUs[i] = GPU{Background: pe.Background, Speed: pe.Speed}
		flat.PEs[i] = PE{GPU: int32(i), Unavailable: pe.Unavailable, Speed: 1}
	}
	for i := range flat.Objects {
		o := &flat.Objects[i]
		o.GPULoad, o.CPULoad = o.CPULoad, 0
	}
	return flat
}

func newPacking(p *Problem) *packing {
	k := &packing{items: make([]packedItem, 0, len(p.Objects))}
	seats := k.formGroups(p)
	for i, o := range p.Objects {
		if !o.Pinned {
			k.items = append(k.items, packedItem{o.GPULoad, o.CPULoad, int32(i), seats[o.PE]})
		}
	}
	slices.SortFunc(k.items, func(a, b packedItem) int {
		if x, y := max(a.gpu, a.cpu), max(b.gpu, b.cpu); x != y {
			return cmp.Compare(y, x)
		}
		return int(a.object - b.object)
	})
	gpus := k.emptyGPUs()
	for _, item := range k.items {
		g := gpus.least()
		load := gpus.key(g) + item.gpu/k.groups[g].speed
		gpus.set(g, load)
		k.target = max(k.target, load)
	}
	return k
}

// formGroups numbers the groups in the order of their lowest PEs.
func (k *packing) formGroups(p *Problem) []seat {
	fixed, members := p.fixedLoads(), p.availablePEs()
	seats := slices.Repeat([]seat{{group: -1}}, len(p.PEs))
	for i, first := range p.PEs {
		if first.Unavailable || seats[i].group >= 0 {
			continue
		}
		g := group{fixed: fixed.GPU[first.GPU], speed: float64(float32(p.GPUs[first.GPU].Speed))}
		for m, pe := range members[first.GPU] {
			seats[pe] = seat{int32(len(k.groups)), int32(m)}
			g.members = append(g.members, member{fixed.PE[pe], float64(float32(p.PEs[pe].Speed)), pe})
			k.fixedPE = max(k.fixedPE, fixed.PE[pe])
		}
		k.groups, k.fixedGPU = append(k.groups, g), max(k.fixedGPU, g.fixed)
	}
	return seats
}

func (k *packing) emptyGPUs() tournament {
	gpus := newTournament(len(k.groups))
	for i, g := range k.groups {
		gpus.set(int32(i), g.fixed)
	}
	return gpus
}

func (k *packing) emptyPEs() []tournament {
	pes := make([]tournament, len(k.groups))
	for i, g := range k.groups {
		pes[i] = newTournament(len(g.members))
		for m, pe := range g.members {
			pes[i].set(int32(m), pe.fixed)
		}
	}
	return pes
}

// pack runs one candidate, and fills in the assignment if there is one.
func (k *packing) pack(candidate int, assignment []int32) outcome {
	const slack = 0.01 // seconds, whatever the scale of the loads
	a, b := parameters(candidate)
	gpus, groups := k.emptyGPUs(), k.emptyPEs()
	ceiling, gpuPeak, pePeak, migrations := float64(k.target*a), k.fixedGPU, k.fixedPE, 0
	for i := range k.items {
		item := &k.items[i]
		g := gpus.least()
		if home := item.home.group; home >= 0 {
			if load := gpus.key(home); load <= (gpus.key(g)+slack)*b && load+item.gpu <= ceiling {
				g = home
			}
		}
		pes := groups[g]
		m := pes.least()
		if home := item.home.member; g == item.home.group && pes.key(home) <= (pes.key(m)+slack)*b {
			m = home
		}
		pe := &k.groups[g].members[m]
		gpuLoad, peLoad := gpus.key(g)+item.gpu/k.groups[g].speed, pes.key(m)+item.cpu/pe.speed
		gpus.set(g, gpuLoad)
		pes.set(m, peLoad)
		if gpuLoad > gpuPeak {
			gpuPeak, ceiling = gpuLoad, max(ceiling, gpuLoad)
		}
		if peLoad > pePeak {
			pePeak = peLoad
		}
		if (seat{g, m}) != item.home {
			migrations++
		}
		if assignment != nil {
			assignment[item.object] = pe.pe
		}
	}
	return outcome{float32(max(gpuPeak, pePeak)), migrations}
}

func (k *packing) search(ctx context.Context, candidates int) ([]outcome, error) {
	outcomes := make([]outcome, candidates)
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range outcomes {
		workers.Go(func() error {
			if ctx.Err() == nil {
				outcomes[i] = k.pack(i, nil)
			}
			return ctx.Err()
		})
	}
	return outcomes, workers.Wait()
}

// choose returns the candidate with the fewest migrations among those nearly as
// good as the best that keeps to the limit, or among all if none does.
func choose(outcomes []outcome, allowed int) int {
	const nearly = 1.003
	lowest := math.Inf(1)
	for _, o := range outcomes {
		if o.migrations <= allowed {
			lowest = min(lowest, float64(o.objective))
		}
	}
	best, chosen := outcome{migrations: math.MaxInt}, 0
	for i, o := range outcomes {
		if float64(o.objective) <= nearly*lowest &&
			cmp.Or(cmp.Compare(o.migrations, best.migrations), cmp.Compare(o.objective, best.objective)) < 0 {
			best, chosen = o, i
		}
	}
	return chosen
}
