package workload

import (
	"fmt"
	"slices"

	"simrun/lb"
	"simrun/patterns/collective"
	"simrun/patterns/phases"
	"simrun/sim"
)

// A Planner plans one step of a code whose objects can migrate.
type Planner interface {
	// Kernels returns the launches of a GPU that holds these objects, or none, in as
	// many stages as any other GPU has.
	Kernels(objects []int32) []*Kernels
	// Exchange adds what the GPUs exchange after a stage that is not the last.
	Exchange(s *Schedule, stage int)
}

// A Batch is objects on their first GPUs, and the schedule of a step. It is
// read-only, so that simulations can share it.
type Batch struct {
	problem  *lb.Problem
	planner  Planner
	held     [][]int32 // by GPU
	schedule *Schedule
}

// NewBatch plans the first step of a problem, which it takes over, on GPUs of the given
// memory. An object's load need only be an estimate, to guide the balancer.
func NewBatch(problem *lb.Problem, memory sim.Bytes, planner Planner) (*Batch, error) {
	gpus := len(problem.GPUs)
	b := &Batch{problem, planner, make([][]int32, gpus), NewSchedule(gpus)}
	used := make([]float64, gpus)
	for i, o := range problem.Objects {
		gpu := problem.PEs[o.PE].GPU
		b.held[gpu], used[gpu] = append(b.held[gpu], int32(i)), used[gpu]+float64(o.Size)
	}
	if most := slices.Max(used); most > float64(memory) {
		return nil, fmt.Errorf("GPU %d would start with %.4g GB of data in %.4g GB of memory; use more GPUs, or smaller or more equal objects",
			slices.Index(used, most), most/1e9, float64(memory)/1e9)
	}
	stages := make([][]*Kernels, gpus)
	for gpu, held := range b.held {
		stages[gpu] = planner.Kernels(held)
	}
	for stage := range stages[0] {
		if stage > 0 {
			b.schedule.Round()
			planner.Exchange(b.schedule, stage-1)
		}
		for gpu := range stages {
			b.schedule.Launch(gpu, stages[gpu][stage])
		}
	}
	return b, nil
}

// Start gives a phase loop its problem and its work, for one simulation in which
// each phase is a step. The Run reports on that simulation.
func (b *Batch) Start(loop *phases.Config) *Run {
	w := &batchWork{b.schedule.Start(), b, slices.Clone(b.held), make([]sim.Time, len(b.held))}
	w.kernels = slices.Clone(w.kernels)
	loop.Problem, loop.Work = b.problem.Clone(), w
	if len(b.held) == 1 {
		loop.End = collective.Find(collective.Barrier, "tree").New(collective.Options{}) // one GPU has no flag to copy
	}
	return w.Run
}

// batchWork plans a GPU anew whenever its objects have changed.
type batchWork struct {
	*Run
	batch *Batch
	held  [][]int32
	// computed is each GPU's time in kernels before the phase.
	computed []sim.Time
}

func (w *batchWork) Plan(_, gpu int, held []int32) (planned sim.Time) {
	if !slices.Equal(held, w.held[gpu]) {
		w.held[gpu], w.kernels[gpu] = slices.Clone(held), w.batch.planner.Kernels(held)
	}
	w.computed[gpu] = w.accounts[gpu].compute
	for _, stage := range w.kernels[gpu] {
		for _, d := range stage.Times {
			planned = planned.Add(d)
		}
	}
	return planned
}

func (w *batchWork) Busy(gpu int) sim.Time { return w.accounts[gpu].compute - w.computed[gpu] }
