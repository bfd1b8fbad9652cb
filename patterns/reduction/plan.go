// Package reduction simulates STORMM's batched reductions: many molecular systems,
// each of which needs sums over its own atoms in a conjugate-gradient step.
//
// NewPlan cuts a batch into STORMM's own work units. A Problem spreads a batch over
// GPUs and times it with the model of package gpu.
package reduction

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"simrun/sim"
)

// Limits on a batch.
const (
	MaxSystems      = 1 << 22
	MaxAtoms        = 1 << 36 // in one system
	MaxTasksPerAtom = 1 << 10
)

const (
	warp          = 32
	warpsPerBlock = 8
	blocksPerSM   = 4
	// A batch whose systems all have fewer atoms has one unit for each.
	smallSystem = 512
	// The largest system should have about this many units; STORMM does not enforce it.
	aimedUnits = 1024
	// A batch with more than this for each SM is launched in half blocks.
	systemsPerSM = 16
	atomsPerSM   = 4096
)

// A Batch is the systems on one GPU.
type Batch struct {
	// Atoms counts the atoms of each system.
	Atoms []int
	// Starts holds the index of each system's first atom. If nil, they are packed.
	Starts []int
	// TasksPerAtom counts the values that each atom has.
	TasksPerAtom int
}

func (b Batch) check() error {
	switch {
	case len(b.Atoms) < 1 || len(b.Atoms) > MaxSystems:
		return fmt.Errorf("a batch has from 1 to %d systems, not %d", MaxSystems, len(b.Atoms))
	case b.Starts != nil && len(b.Starts) != len(b.Atoms):
		return fmt.Errorf("%d systems have %d starts", len(b.Atoms), len(b.Starts))
	case slices.Min(b.Atoms) < 1 || slices.Max(b.Atoms) > MaxAtoms:
		return fmt.Errorf("a system has from 1 to %d atoms", MaxAtoms)
	case b.TasksPerAtom < 1 || b.TasksPerAtom > MaxTasksPerAtom:
		return fmt.Errorf("an atom has from 1 to %d tasks, not %d", MaxTasksPerAtom, b.TasksPerAtom)
	}
	return nil
}

func (b Batch) totalAtoms() (total int) {
	for _, atoms := range b.Atoms {
		total += atoms
	}
	return total
}

// A Unit is a run of one system's atoms, which one thread block serves.
type Unit struct {
	AtomStart, AtomEnd int
	// Result is the slot of its partial sums. It needs those of the slots from
	// DependencyStart up to DependencyEnd, which are its system's.
	Result, DependencyStart, DependencyEnd int
	System                                 int
}

// A Kernel is what a launch does to every unit.
type Kernel uint8

// A step is one Fused launch, or the three others in this order.
const (
	Fused Kernel = iota
	Gather
	Scatter
	Rescale
)

func (k Kernel) String() string { return [...]string{"fused", "gather", "scatter", "rescale"}[k] }

// A Plan is a batch cut into units for one GPU.
type Plan struct {
	// Chunk is the most atoms in a unit, or 0 where all systems are too small to cut.
	Chunk int
	// PerfectFit is set if the units fill every block and every wave.
	PerfectFit bool
	// Subdivision is 2 where launches have twice the blocks, of half the threads.
	Subdivision     int
	Blocks, Threads int
	Launches        []Kernel

	batch Batch
}

// NewPlan plans a batch, which it keeps, for a GPU with a given number of SMs.
func NewPlan(b Batch, sms int) (Plan, error) {
	if sms < 1 {
		return Plan{}, errors.New("a GPU has at least one SM")
	}
	if err := b.check(); err != nil {
		return Plan{}, err
	}
	return newPlan(b, sms), nil
}

var (
	oneLaunch     = []Kernel{Fused}
	threeLaunches = []Kernel{Gather, Scatter, Rescale}
)

func newPlan(b Batch, sms int) Plan {
	p := Plan{Subdivision: 1, Launches: oneLaunch, batch: b}
	total, largest := b.totalAtoms(), slices.Max(b.Atoms)
	if len(b.Atoms) > systemsPerSM*sms || total > atomsPerSM*sms {
		p.Subdivision = 2
	}
	p.Blocks, p.Threads = blocksPerSM*sms*p.Subdivision, warp*warpsPerBlock/p.Subdivision
	if largest < smallSystem {
		return p
	}
	base := warp * sim.CeilDiv(min(sim.CeilDiv(largest, aimedUnits), sim.CeilDiv(total, blocksPerSM*sms)), warp)
	// STORMM scores every candidate, but keeps its best score in an integer. So
	// only a perfect one counts, and failing that the last stands.
	p.Chunk = base + warp
	for chunk := base + warp; chunk >= max(base-warp, warp) && !p.PerfectFit; chunk-- {
		if b.fitsPerfectly(chunk, largest, sms) {
			p.Chunk, p.PerfectFit = chunk, true
		}
	}
	if largest > p.Chunk {
		p.Launches = threeLaunches
	}
	return p
}

func (b Batch) fitsPerfectly(chunk, largest, sms int) bool {
	if largest > chunk && chunk/warp*b.TasksPerAtom%warpsPerBlock != 0 {
		return false
	}
	total := 0
	for _, atoms := range b.Atoms {
		units, last := cut(atoms, chunk)
		if sim.CeilDiv(last, warp)*b.TasksPerAtom%warpsPerBlock != 0 {
			return false
		}
		total += units
	}
	return total%(blocksPerSM*sms) == 0
}

// cut returns how many units a system has, and the atoms of the last.
func cut(atoms, chunk int) (units, last int) {
	if chunk == 0 {
		return 1, atoms
	}
	units = sim.CeilDiv(atoms, chunk)
	return units, atoms - (units-1)*chunk
}

// Units yields the work units in the order in which blocks take them.
func (p Plan) Units() iter.Seq[Unit] {
	return func(yield func(Unit) bool) {
		slot, start := 0, 0
		for system, atoms := range p.batch.Atoms {
			if p.batch.Starts != nil {
				start = p.batch.Starts[system]
			}
			units, last := cut(atoms, p.Chunk)
			for i := range units {
				end := start + p.Chunk
				if i == units-1 {
					end = start + last
				}
				if !yield(Unit{start, end, slot + i, slot, slot + units, system}) {
					return
				}
				start = end
			}
			slot += units
		}
	}
}
