package experiment

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"simrun/internal/table"
	"simrun/patterns/training"
	"simrun/topology/network"
)

// A Training is a job whose layout may have open choices. Points that differ only in their
// noise or in a drawn placement share one, so that they run the same layout.
type Training struct {
	*training.Simulator
	Job   *training.Job
	Asked training.Layout
	// Healthy is the machine with no noise and no fault, on which the layout is chosen.
	Healthy network.Config

	mutex sync.Mutex
	step  *training.Step
}

// Step returns the job under its best layout.
func (t *Training) Step(ctx context.Context) (*training.Step, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.step != nil {
		return t.step, nil
	}
	if only, is := t.Job.Only(t.Asked); is {
		t.step = t.Job.Step(only)
		return t.step, nil
	}
	ranking, err := t.Rank(ctx, t.Asked, t.Healthy, 1)
	if err != nil {
		return nil, err
	}
	t.step = ranking.Best[0].Step
	return t.step, nil
}

// Rates returns the columns that follow from a step's time.
func (t *Training) Rates(seconds float64) []table.Field {
	return []table.Field{
		{Name: "tokens_per_s", Cell: table.Number.Of(t.Job.Tokens() / seconds)}, {Name: "mfu", Cell: table.Share.Of(t.Job.MFU(seconds))},
	}
}

// MemoryParts are the columns that add up to memory_bytes.
var MemoryParts = []string{"weights_bytes", "gradients_bytes", "optimizer_bytes", "activations_bytes"}

// Columns returns the layout, memory and time by cause of a simulated step.
func (t *Training) Columns(o *training.Outcome) (fields []table.Field) {
	add := func(name string, c table.Cell) { fields = append(fields, table.Field{Name: name, Cell: c}) }
	layout, memory := o.Step.Layout(), o.Step.Memory()
	for _, c := range []training.Choice{training.TP, training.CP, training.PP} {
		add(c.String(), table.Count(layout[c]))
	}
	add("dp", table.Count(t.Job.DP(layout)))
	for _, c := range []training.Choice{training.EP, training.VirtualStages, training.MicroBatch, training.ZeroStage} {
		add(c.String(), table.Count(layout[c]))
	}
	for _, c := range []training.Choice{training.SequenceParallel, training.Recompute} {
		add(c.String(), table.Label(layout.Text(c)))
	}
	add("parameters", table.Number.Of(float64(t.Job.Model.Parameters(t.Job.Seq))))
	add("memory_bytes", table.Bytes.Of(math.Round(memory.Total())))
	add("fits", table.Flag(o.Step.Fits()))
	for cause, spent := range o.Causes {
		add(training.Cause(cause).String()+"_s", table.Seconds.Of(spent.Seconds()))
	}
	for i, bytes := range []float64{memory.Weights, memory.Gradients, memory.Optimizer, memory.Activations} {
		add(MemoryParts[i], table.Bytes.Of(math.Round(bytes)))
	}
	return fields
}

// Plan tabulates so many of the point's best layouts, on its machine without noise.
func (p *Point) Plan(ctx context.Context, wanted int) (caption string, t *table.Table, err error) {
	job := p.Workload.Training
	ranking, err := job.Rank(ctx, job.Asked, job.Healthy, wanted)
	if err != nil {
		return "", nil, err
	}
	if p.Network.Exact { // the search takes shortcuts, which the reported times must not
		exact := job.Healthy
		exact.Exact = true
		for i, o := range ranking.Best {
			if ranking.Best[i], err = job.Simulate(ctx, o.Step, exact); err != nil {
				return "", nil, err
			}
		}
		slices.SortStableFunc(ranking.Best, func(a, b training.Outcome) int { return cmp.Compare(a.Time, b.Time) })
	}
	t = &table.Table{}
	for i, o := range ranking.Best {
		seconds := o.Time.Seconds()
		fields := []table.Field{
			{Name: "place", Cell: table.Count(i + 1)}, {Name: "nodes", Cell: table.Count(p.Nodes)}, {Name: "ranks", Cell: table.Count(p.Ranks)},
			{Name: "mean_s", Cell: table.Seconds.Of(seconds)},
		}
		fields = slices.Concat(fields, job.Rates(seconds), job.Columns(&o))
		if o.Shortcuts != 0 {
			fields = append(fields, table.Field{Name: "shortcuts", Cell: table.Label(o.Shortcuts.String())})
		}
		t.Add(fields...)
	}
	caption = fmt.Sprintf("%s on %s: the best of %d valid layouts, of which %d were simulated", p.Workload.Name, p.Machine, ranking.Valid, ranking.Simulated)
	return caption, t, nil
}
