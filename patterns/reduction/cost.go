package reduction

import (
	"simrun/patterns/workload"
	"simrun/sim"
	"simrun/topology/gpu"
)

const (
	// StateBytes is what a system holds for each value of each atom: three doubles.
	StateBytes = 24
	// unitBytes is the descriptor that a block reads.
	unitBytes = 32
)

// work returns what one unit does, given its values and its system's units.
func (k Kernel) work(values, units int) gpu.Work {
	flops, bytes := 10*values, 72*values
	switch k {
	case Gather:
		flops, bytes = 5*values, 16*values+16
	case Scatter:
		flops, bytes = 4*values+2*units, 40*values+16*units+8
	case Rescale:
		flops, bytes = values+units, 16*values+8*units
	}
	return gpu.Work{Flops: float64(flops), Bytes: float64(bytes + unitBytes)}
}

// time returns one launch over all of the plan's units.
func (p Plan) time(k Kernel, timer *gpu.Launch) *workload.Kernels {
	timer.Begin(blocksPerSM * p.Subdivision)
	tasks, flops := 0, 0.0
	for _, atoms := range p.batch.Atoms {
		units, last := cut(atoms, p.Chunk)
		full, rest := k.work(p.Chunk*p.batch.TasksPerAtom, units), k.work(last*p.batch.TasksPerAtom, units)
		timer.Add(units-1, full)
		timer.Add(1, rest)
		tasks, flops = tasks+units, flops+float64(float64(units-1)*full.Flops)+rest.Flops
	}
	launch := &workload.Kernels{}
	launch.Add(timer.End(), tasks, flops)
	return launch
}

// estimate returns about what a system adds to a step, whatever GPU it is on. That is
// more than in proportion to its atoms, since each unit reads the sums of all others.
func estimate(atoms, tasksPerAtom int) (total gpu.Work) {
	units, _ := cut(atoms, warp*(sim.CeilDiv(atoms, warp*aimedUnits)+1))
	for _, k := range threeLaunches {
		w := k.work(sim.CeilDiv(atoms*tasksPerAtom, units), units)
		total.Flops += float64(float64(units) * w.Flops)
		total.Bytes += float64(float64(units) * w.Bytes)
	}
	return total
}
