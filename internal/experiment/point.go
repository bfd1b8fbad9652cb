// Package experiment holds what a scenario asks for: its points, each a complete
// description of one row's simulations, with their samples and their estimated cost.
package experiment

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"simrun/internal/config"
	"simrun/internal/report/figure"
	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/graph"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// A Scenario is a sweep of points.
type Scenario struct {
	*config.Document
	Points []*Point
	Plot   figure.Spec
}

// Details names the tables that the run will have beside its summary and samples.
func (s *Scenario) Details() (names []string) {
	for _, p := range s.Points {
		for _, name := range p.Workload.Details {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// A Point is a complete description of one row's simulations. It is read-only.
type Point struct {
	// Axes holds the point's value on each of the scenario's axes.
	Axes         []table.Field
	Nodes, Ranks int
	// Swept is set if the keys of [sweep] gave that size.
	Swept bool
	// File is the one that gave it, if that is one of a list.
	File string
	Seed int64
	Sets int
	// Ops counts the timed operations of the measuring loop, or is 0 where the
	// timing is single.
	Ops int
	// Throughput times those operations from a common start, with no warm-up.
	Throughput bool

	// Machine names the cluster, for people.
	Machine  string
	Cluster  topology.Cluster
	Topology *topology.Topology
	Network  Network
	Noise    network.Noise
	Workload Workload

	// Sharing is nil unless the point is one of several jobs.
	Sharing *Sharing
	// Drawn is set if each set has a placement of its own. The point has that of the
	// first, and Redraw gives the point of another.
	Drawn  bool
	Redraw func(set int) (*Point, error)

	// Blame names the key that adds most to a measure of the point's cost.
	Blame func(measure func(Cost) float64) string
}

// A Network is a network model.
type Network struct {
	Name string
	Spec network.Spec
	network.Physics
	// Exact rules out the shortcuts that are not exact.
	Exact bool
	// Crowding, if set, gives the further seconds that sharing links costs each message.
	Crowding func(*Point) float64
}

// A Workload is a pattern with all its settings.
type Workload struct {
	// Name says what runs, such as "allreduce (deep tree)". By default it is the Kind,
	// which is filled in from the pattern's name.
	Name, Kind string
	// Algorithm, if set, says how. Tree is the shape of one that is only a tree.
	Algorithm, Tree string
	// Collective is set for a collective, and InSwitches if switches may reduce its data.
	Collective *collective.Kind
	InSwitches bool
	// Kernels is set if the pattern runs any, which noise can stall.
	Kernels bool
	// Columns and Details name the metrics and the tables that its samples report.
	Columns, Details []string
	// Repeatable is set for an operation that the measuring loop can time, and
	// that needs two ranks to mean anything.
	Repeatable bool
	// Random is set if the pattern itself draws from the seed.
	Random bool
	// Size is that of a collective.
	Size sim.Bytes
	// Messages and InFlight estimate how many messages one operation sends, and
	// how many are live at once. Seconds and Bytes estimate what else it costs to
	// simulate.
	Messages, InFlight float64
	Seconds, Bytes     float64
	// Backlog is how many messages each of several overlapping operations may leave unreceived,
	// where some ranks wait for nobody.
	Backlog float64
	// Start prepares one sample. The context is for work that takes long, here or in the machine.
	Start func(ctx context.Context, seed sim.Seed) (Instance, error)
	// Training is set for the step of a transformer.
	Training *Training
	// Derive, if set, gives the columns that follow from the mean time.
	Derive func(meanSeconds float64) []table.Field
}

// An Instance is a workload ready for one sample.
type Instance struct {
	Machine patterns.Machine
	// Report, if set, adds to a sample with single timing what the machine recorded.
	Report func(result patterns.Result, sample *Sample)
}

// A Sample is what one set measured.
type Sample struct {
	Seconds  float64 `json:"seconds"`
	Messages float64 `json:"messages"`
	Bytes    float64 `json:"bytes"`
	// Shortcuts are those that the simulation took.
	Shortcuts network.Shortcuts `json:"shortcuts,omitempty"`
	// Metrics are further columns. A row shows the mean of each over its samples.
	Metrics []table.Field `json:"metrics,omitempty"`
	// Details are further tables by name, such as "phases". A run stores those of
	// each point's first sample.
	Details map[string]*table.Table `json:"details,omitempty"`
}

// Watchers follow a simulation without changing it. Any may be nil.
type Watchers struct {
	Observer network.Observer
	Progress func(messages int64)
	// Graph is given the graph of a pattern whose nodes have names, before a single run.
	Graph func(*graph.Run)
}

func (w Watchers) meet(m patterns.Machine) {
	if g, ok := m.(graph.Machine); ok && w.Graph != nil && g.Executor().Names != nil {
		w.Graph(g.Executor())
	}
}

func (p *Point) config(set int, w Watchers) patterns.Config {
	return p.Config(sim.NewSeed(p.Seed, set), w)
}

// Config returns that of a simulation on the point's machine, with its model and noise.
func (p *Point) Config(seed sim.Seed, w Watchers) patterns.Config {
	return patterns.Config{Config: network.Config{
		Topology: p.Topology, Model: p.Network.Spec, Noise: p.Noise, Seed: seed,
		Exact: p.Network.Exact, Taken: new(network.Shortcuts), Observer: w.Observer, Progress: w.Progress,
	}}
}

func (i Instance) sample(c patterns.Config, result patterns.Result) Sample {
	sample := Sample{Seconds: result.Time.Seconds(), Messages: float64(result.Messages), Bytes: result.Bytes, Shortcuts: *c.Taken}
	if i.Report != nil {
		i.Report(result, &sample)
	}
	return sample
}

// In returns the point as it is placed in one set.
func (p *Point) In(set int) (*Point, error) {
	if p.Redraw == nil || set == 0 {
		return p, nil
	}
	return p.Redraw(set)
}

// Sample simulates one set, counting from 0.
func (p *Point) Sample(ctx context.Context, set int, w Watchers) (Sample, error) {
	placed, err := p.In(set)
	switch {
	case err != nil:
		return Sample{}, err
	case p.Sharing != nil:
		return placed.jobSample(ctx, set, w, p.Sharing.Runs)
	case p.Ops == 0:
		sample, _, err := placed.Single(ctx, set, w)
		return sample, err
	}
	config := placed.config(set, w)
	instance, err := placed.Workload.Start(ctx, config.Seed)
	if err != nil {
		return Sample{}, err
	}
	s, err := placed.repeat(ctx, config, instance.Machine)
	return Sample{Seconds: s.Seconds, Messages: s.Messages, Bytes: s.Bytes, Shortcuts: *config.Taken}, err
}

func (p *Point) repeat(ctx context.Context, c patterns.Config, operation patterns.Machine) (patterns.Sample, error) {
	if p.Throughput {
		return patterns.Throughput(ctx, c, operation, p.Ops)
	}
	s, err := collective.Loop(operation, p.Ops).Measure(ctx, c)
	// Ranks may take turns at being late. Those that ended the warm-up last are then
	// credited with work done during it, and the mean over a few operations is too short.
	const rounding = 1 - 1e-9
	if least := p.LeastTime(p.Workload.InSwitches, s.Messages); err == nil && s.Seconds < rounding*max(least.Latency, least.Time-least.Latency).Seconds() {
		return patterns.Isolated(ctx, c, operation, p.Ops)
	}
	return s, err
}

// Single simulates one set with single timing, whatever the point's own is.
func (p *Point) Single(ctx context.Context, set int, w Watchers) (Sample, patterns.Result, error) {
	p, err := p.In(set)
	if err != nil {
		return Sample{}, patterns.Result{}, err
	}
	if s := p.Sharing; s != nil {
		samples, results, err := p.runJobs(ctx, set, w, false)
		if err != nil {
			return Sample{}, patterns.Result{}, err
		}
		sample, err := p.withSlowdown(ctx, set, w, samples[s.Own])
		return sample, results[s.Own], err
	}
	config := p.config(set, w)
	instance, err := p.Workload.Start(ctx, config.Seed)
	if err != nil {
		return Sample{}, patterns.Result{}, err
	}
	w.meet(instance.Machine)
	result, err := patterns.Run(ctx, config, instance.Machine)
	if err != nil {
		return Sample{}, result, err
	}
	return instance.sample(config, result), result, nil
}

// Random reports whether the point's sets differ. If not, one stands for all.
func (p *Point) Random() bool {
	return p.Noise.Random() || p.Workload.Random || p.Drawn ||
		p.Sharing != nil && slices.ContainsFunc(p.Sharing.Jobs, func(j Job) bool { return j.Workload.Random })
}

// Label names the point in a message.
func (p *Point) Label() string {
	var parts []string
	for _, axis := range p.Axes {
		if axis.Unit != table.Empty {
			parts = append(parts, table.Printable(axis.Name+" = "+axis.String()))
		}
	}
	return strings.Join(append(parts, fmt.Sprintf("nodes = %d, ranks = %d", p.Nodes, p.Ranks)), ", ")
}

// Identity returns the columns that say which point a row is about.
func (p *Point) Identity() []table.Field {
	return append(slices.Clip(p.Axes),
		table.Field{Name: "nodes", Cell: table.Count(p.Nodes)}, table.Field{Name: "ranks", Cell: table.Count(p.Ranks)})
}
