package catalog

import (
	"context"
	"fmt"
	"math"
	"sync"
	"weak"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/table"
	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/phases"
	"simrun/patterns/workload"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/gpu"
)

var (
	workloadSpreadKey = newKey("pattern.size_spread", config.Numbers(0, 3), "(1 for systems, 0.5 for matrices)",
		"The standard deviation of the logarithm of generated sizes; 0 makes them equal. They follow from `seed`, and are the same in every sample.").
		Only(`to generated systems of kind = "reduction", and to several matrices of kind = "qr"`).Displaces("pattern.atom_counts")

	workloadEfficiencies = config.Shares.Where(func(f float64) bool { return f >= 1e-4 && f <= 1 }, `write a share from "0.01%" to "100%"`)
)

// A workloadPlan is made for a point's first sample, and shared by the others. It is
// held weakly, so that a long sweep does not keep the plans of finished points.
type workloadPlan[T any] struct {
	make func() (*T, error)
	mu   sync.Mutex
	made weak.Pointer[T]
}

func (p *workloadPlan[T]) get() (*T, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if plan := p.made.Value(); plan != nil {
		return plan, nil
	}
	plan, err := p.make()
	p.made = weak.Make(plan)
	return plan, err
}

// scheduleOnce completes a workload that runs its schedule once.
func scheduleOnce(r *Reader, p *experiment.Point, w experiment.Workload, columns workloadColumns, schedule func(topology.GPU, int) (*workload.Schedule, error)) experiment.Workload {
	plan := &workloadPlan[workload.Schedule]{make: func() (*workload.Schedule, error) { return schedule(p.Cluster.GPU, p.Ranks) }}
	library := readLibrary(r, p)
	w.Kernels, w.Columns = true, columns.names()
	w.Start = func(context.Context, sim.Seed) (experiment.Instance, error) {
		s, err := plan.get()
		if err != nil {
			return experiment.Instance{}, err
		}
		run := s.Start()
		run.Library = library
		return columns.addedTo(experiment.Instance{Machine: run}, run), nil
	}
	return w
}

// readLibrary returns what makes the collectives that a workload names for itself.
func readLibrary(r *Reader, p *experiment.Point) func(*collective.Algorithm, collective.Options) patterns.Machine {
	if !readStack(r, p) {
		return (*collective.Algorithm).New
	}
	config := readNCCLConfig(r, p)
	return func(a *collective.Algorithm, o collective.Options) patterns.Machine { return config.Stack(a, o) }
}

// readWorkloadBatch completes a workload of a given number of migratable objects, which runs
// as the phases of the phase loop.
func readWorkloadBatch(r *Reader, p *experiment.Point, w *experiment.Workload, objects int, columns workloadColumns, batch func(phases.Placement) (*workload.Batch, error)) {
	const usualSteps = 10
	loop, placement, library := readPhaseLoop(r, p, usualSteps), readPlacement(r), readLibrary(r, p)
	w.Columns = columns.names()
	addPhaseLoopCost(r, p, loop, objects, w)
	if loop.Phases > 1 {
		w.Name += fmt.Sprintf(", %d steps", loop.Phases)
	}
	plan := &workloadPlan[workload.Batch]{make: func() (*workload.Batch, error) { return batch(placement) }}
	if loop.Balancer.Strategy == lb.EPLB {
		strategyKey.Refuse(r, `eplb makes replicas, and only kind = "phases" supports them; choose another strategy`)
	}
	compareWithNone(r, p, w, loop, func(ctx context.Context, loop phases.Config, _ sim.Seed) (experiment.Instance, error) {
		b, err := plan.get()
		if err != nil {
			return experiment.Instance{}, input.Bad(err)
		}
		loop.End = library(collective.Find(collective.Allreduce, "tree"), collective.Options{Size: 8})
		run := b.Start(&loop)
		run.Library = library
		instance, err := startPhaseLoop(ctx, loop)
		return columns.addedTo(instance, run), err
	})
}

// workloadColumns gives a kind's columns.
type workloadColumns func(workload.Report) []table.Field

func (columns workloadColumns) names() (names []string) {
	for _, f := range columns(workload.Report{}) {
		names = append(names, f.Name)
	}
	return names
}

// addedTo returns an instance that reports on run before all else.
func (columns workloadColumns) addedTo(instance experiment.Instance, run *workload.Run) experiment.Instance {
	return experiment.Instance{Machine: instance.Machine, Report: func(result patterns.Result, sample *experiment.Sample) {
		sample.Metrics = columns(run.Report(result))
		if instance.Report != nil {
			instance.Report(result, sample)
		}
	}}
}

func workloadMetrics(r workload.Report) []table.Field {
	return []table.Field{
		{Name: "launches", Cell: table.Number.Of(r.Launches)},
		{Name: "tasks", Cell: table.Number.Of(r.Tasks)},
		{Name: "flops", Cell: table.Number.Of(r.Flops)},
		{Name: "compute_s", Cell: table.Seconds.Of(r.Compute)},
		{Name: "communication_s", Cell: table.Seconds.Of(r.Communication)},
		{Name: "waiting_s", Cell: table.Seconds.Of(r.Waiting)},
	}
}

// workloadMustFit refuses, under the key that gives its size, data that the point's
// GPUs cannot hold between them. It also refuses GPUs past the model's limit.
func workloadMustFit(r *Reader, p *experiment.Point, k *config.KeyInfo, bytes float64) {
	if p.Cluster.GPU.SMs > gpu.MaxSMs {
		smsKey.Refuse(r, fmt.Sprintf("%d passes the limit of the GPU workloads; write at most %d", p.Cluster.GPU.SMs, gpu.MaxSMs))
	}
	if memory := float64(p.Cluster.GPU.Memory); !r.Failed() && bytes > memory*float64(p.Ranks) {
		k.Refuse(r, fmt.Sprintf(
			"%v of data need at least %.0f GPUs of %v; start the sweep there, make the problem smaller, or raise cluster.gpu.memory",
			table.Bytes.Of(bytes), math.Ceil(bytes/max(memory, 1)), table.Bytes.Of(memory)))
	}
}

// workloadScaled returns a generated size.
func workloadScaled(mean int, scale float64) int { return max(1, int(math.Round(float64(mean)*scale))) }
