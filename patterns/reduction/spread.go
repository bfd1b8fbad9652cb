package reduction

import (
	"slices"

	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/phases"
	"simrun/patterns/workload"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/gpu"
)

// A Problem is a batch of systems for several GPUs.
type Problem struct {
	Atoms        []int
	TasksPerAtom int
	// SplitAbove is the most atoms that a system may have and always stay whole. If
	// zero, it is 4,096 for each SM, from which on STORMM takes a GPU to be full.
	SplitAbove int
}

// Batch plans the problem on a job's GPUs. Whole systems are the objects that can
// migrate, and each GPU plans the units of what it holds.
//
// A system is split if it has more than a GPU's fair share of all atoms, and either
// passes SplitAbove or does not fit in memory. Its pieces stay where they are, and
// their GPUs allreduce its sums after the gather and its norm after the scatter.
func (p Problem) Batch(t *topology.Topology, placement phases.Placement) (*workload.Batch, error) {
	device := t.Cluster.GPU
	all := Batch{Atoms: p.Atoms, TasksPerAtom: p.TasksPerAtom}
	if err := all.check(); err != nil {
		return nil, err
	}
	if p.SplitAbove == 0 {
		p.SplitAbove = atomsPerSM * device.SMs
	}
	s := &spread{tasksPerAtom: p.TasksPerAtom, device: device}
	share := sim.CeilDiv(all.totalAtoms(), t.Ranks())
	limit := max(share, min(p.SplitAbove, int(device.Memory)/(StateBytes*p.TasksPerAtom)))
	var whole []lb.Object
	var large []int
	for _, atoms := range p.Atoms {
		if atoms <= limit {
			whole = append(whole, s.object(atoms))
		} else {
			large = append(large, atoms)
		}
	}
	s.whole = len(whole)
	problem := placement.Place(t, whole)
	s.split(problem, large, share)
	return workload.NewBatch(problem, device.Memory, s)
}

// A spread is a problem's objects: the whole systems, then the pieces of the others.
type spread struct {
	tasksPerAtom int
	device       topology.GPU
	atoms        []int // by object
	whole        int
	// groups holds the GPUs of each split system.
	groups []patterns.Group
}

// object returns the next object.
func (s *spread) object(atoms int) lb.Object {
	s.atoms = append(s.atoms, atoms)
	return lb.Object{GPULoad: gpu.Saturated(s.device, estimate(atoms, s.tasksPerAtom)), Size: int64(StateBytes * atoms * s.tasksPerAtom)}
}

// split lays the large systems end to end from the first GPU on, a share of atoms on
// each, and squeezes the whole systems into the room that is left.
func (s *spread) split(problem *lb.Problem, large []int, share int) {
	gpus := len(problem.GPUs)
	pesPerGPU, laid := int32(len(problem.PEs)/gpus), 0
	for _, atoms := range large {
		first, end := laid/share, laid+atoms
		for laid < end {
			size := min(end-laid, share-laid%share)
			piece := s.object(size)
			piece.PE, piece.Pinned = int32(laid/share)*pesPerGPU, true
			problem.Objects, laid = append(problem.Objects, piece), laid+size
		}
		s.groups = append(s.groups, patterns.Range(first, 1, (end-1)/share-first+1))
	}
	taken := float64(laid) / float64(share) // GPUs
	for i := range problem.Objects[:s.whole] {
		pe := &problem.Objects[i].PE
		to := taken + (float64(gpus)-taken)*(float64(*pe/pesPerGPU)+0.5)/float64(gpus)
		*pe = int32(min(int(to), gpus-1))*pesPerGPU + *pe%pesPerGPU
	}
}

// Kernels implements workload.Planner.
func (s *spread) Kernels(objects []int32) []*workload.Kernels {
	stages := slices.Repeat([]*workload.Kernels{{}}, len(threeLaunches))
	if len(objects) == 0 {
		return stages
	}
	batch, shared := Batch{Atoms: make([]int, len(objects)), TasksPerAtom: s.tasksPerAtom}, false
	for i, object := range objects {
		batch.Atoms[i], shared = s.atoms[object], shared || int(object) >= s.whole
	}
	plan, timer := newPlan(batch, s.device.SMs), gpu.NewLaunch(s.device)
	if shared {
		plan.Launches = threeLaunches // a fused launch could not stop for the other pieces
	}
	for i, kernel := range plan.Launches {
		stages[i] = plan.time(kernel, timer)
	}
	return stages
}

// Exchange implements workload.Planner.
func (s *spread) Exchange(schedule *workload.Schedule, stage int) {
	doubles := [...]sim.Bytes{2, 1}[stage]
	allreduce := collective.Find(collective.Allreduce, "recursive-doubling")
	for _, group := range s.groups {
		schedule.Collective(allreduce, 8*doubles, group)
	}
}
