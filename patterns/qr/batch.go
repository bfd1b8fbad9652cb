package qr

import (
	"errors"

	"simrun/lb"
	"simrun/patterns/phases"
	"simrun/patterns/workload"
	"simrun/topology"
	"simrun/topology/gpu"
)

// Many is independent matrices, each of which is factorized on one GPU.
type Many struct {
	Matrices []Matrix
	Options
	Efficiency
}

// Batch plans the matrices on a job's GPUs. They are the objects that can migrate,
// and those on one GPU share its launches.
func (m Many) Batch(t *topology.Topology, placement phases.Placement) (*workload.Batch, error) {
	if err := errors.Join(m.Options.check(), m.Efficiency.check()); err != nil {
		return nil, err
	}
	plans, loads := profiles{m.Options, map[profileKey]*profile{}}, map[*profile]float64{}
	planner := &batchPlanner{Efficiency: m.Efficiency, device: t.Cluster.GPU}
	objects := make([]lb.Object, len(m.Matrices))
	for i, matrix := range m.Matrices {
		if err := matrix.Check(); err != nil {
			return nil, err
		}
		p := plans.of(matrix)
		if loads[p] == 0 {
			loads[p] = planner.load(p)
		}
		planner.matrices = append(planner.matrices, p)
		objects[i] = lb.Object{GPULoad: loads[p], Size: 8 * int64(matrix.Rows*matrix.Cols)}
	}
	return workload.NewBatch(placement.Place(t, objects), t.Cluster.GPU.Memory, planner)
}

type batchPlanner struct {
	Efficiency
	device   topology.GPU
	matrices []*profile
}

// load returns the seconds that a matrix adds to launches that fill the GPU.
func (b *batchPlanner) load(p *profile) (seconds float64) {
	for _, launch := range *p {
		for _, class := range launch.classes {
			seconds += float64(float64(class.count) * gpu.Saturated(b.device, b.work(class.Shape)))
		}
	}
	return seconds
}

// Kernels implements workload.Planner.
func (b *batchPlanner) Kernels(objects []int32) []*workload.Kernels {
	matrices := make([]*profile, len(objects))
	for i, object := range objects {
		matrices[i] = b.matrices[object]
	}
	return []*workload.Kernels{b.kernels(b.device, matrices...)}
}

// Exchange implements workload.Planner. There is only one stage.
func (b *batchPlanner) Exchange(*workload.Schedule, int) {}
