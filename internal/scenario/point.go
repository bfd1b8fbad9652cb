package scenario

import (
	"context"
	"fmt"
	"strings"

	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/sequence"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// A Point is a complete description of one row's simulations. It is read-only.
type Point struct {
	// Axes holds the point's value on each of the scenario's axes.
	Axes         []table.Field
	Nodes, Ranks int
	Seed         int64
	Sets         int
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

	notes    []string
	shapes   map[sequence.Groups][]groupClass
	reader   *reader
	branches []branch
	order    []int
}

// A Network is a network model, with what it costs to run.
type Network struct {
	Name string
	Spec network.Spec
	// SharesLinks says that messages share each link's bandwidth, and Queued that a rank
	// sends one at a time. Exact rules out the shortcuts that are not exact.
	SharesLinks, Queued, Exact bool
	// A message takes about this long to simulate, and this much memory while it
	// is in flight.
	SecondsEach, BytesEach float64
	// BytesForLink is kept for each link of the whole machine, used or not.
	BytesForLink float64
	// Crowding, if set, gives the further seconds that sharing links costs each message.
	Crowding func(*Point) float64
}

// A Workload is a pattern with all its settings.
type Workload struct {
	// Name says what runs, such as "allreduce (deep tree)".
	Name string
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
	// Start prepares one sample.
	Start func(seed sim.Seed) (Instance, error)
	// Derive, if set, gives the columns that follow from the mean time.
	Derive func(meanSeconds float64) []table.Field
}

// An Instance is a workload ready for one sample.
type Instance struct {
	Machine patterns.Machine
	// Report, if set, adds to a sample with single timing what the machine recorded.
	Report func(result patterns.Result, sample *Sample)
	// stopOn, if set, lets a machine that computes at length be interrupted.
	stopOn func(context.Context)
}

// stateless starts a machine that keeps nothing of a run.
func stateless(m patterns.Machine) func(sim.Seed) (Instance, error) {
	return func(sim.Seed) (Instance, error) { return Instance{Machine: m}, nil }
}

// A Sample is what one set measured.
type Sample struct {
	Seconds  float64 `json:"seconds"`
	Messages float64 `json:"messages"`
	Bytes    float64 `json:"bytes"`
	// Metrics are further columns. A row shows the mean of each over its samples.
	Metrics []table.Field `json:"metrics,omitempty"`
	// Details are further tables by name, such as "phases". A run stores those of
	// each point's first sample.
	Details map[string]*table.Table `json:"details,omitempty"`
}

// Watchers follow a simulation without changing it. Either may be nil.
type Watchers struct {
	Observer network.Observer
	Progress func(messages int64)
}

func (p *Point) start(ctx context.Context, set int, w Watchers) (patterns.Config, Instance, error) {
	seed := sim.NewSeed(p.Seed, set)
	instance, err := p.Workload.Start(seed)
	if instance.stopOn != nil {
		instance.stopOn(ctx)
	}
	return patterns.Config{Config: network.Config{
		Topology: p.Topology, Model: p.Network.Spec, Noise: p.Noise, Seed: seed,
		Observer: w.Observer, Progress: w.Progress,
	}}, instance, err
}

// Sample simulates one set, counting from 0.
func (p *Point) Sample(ctx context.Context, set int, w Watchers) (Sample, error) {
	if p.Ops == 0 {
		sample, _, err := p.Single(ctx, set, w)
		return sample, err
	}
	config, instance, err := p.start(ctx, set, w)
	if err != nil {
		return Sample{}, err
	}
	var s patterns.Sample
	if p.Throughput {
		s, err = patterns.Throughput(ctx, config, instance.Machine, p.Ops)
	} else {
		s, err = collective.Loop(instance.Machine, p.Ops).Measure(ctx, config)
	}
	return Sample{Seconds: s.Seconds, Messages: s.Messages, Bytes: s.Bytes}, err
}

// Single simulates one set with single timing, whatever the point's own is.
func (p *Point) Single(ctx context.Context, set int, w Watchers) (Sample, patterns.Result, error) {
	config, instance, err := p.start(ctx, set, w)
	if err != nil {
		return Sample{}, patterns.Result{}, err
	}
	result, err := patterns.Run(ctx, config, instance.Machine)
	sample := Sample{Seconds: result.Time.Seconds(), Messages: float64(result.Messages), Bytes: result.Bytes}
	if err == nil && instance.Report != nil {
		instance.Report(result, &sample)
	}
	return sample, result, err
}

// Random reports whether the point's sets differ. If not, one stands for all.
func (p *Point) Random() bool { return p.Noise.Random() || p.Workload.Random }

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

func readPoint(r *reader) *Point {
	p := &Point{reader: r, Seed: int64(seedKey.get(r))}
	readCluster(r, p)
	p.Network = readNetwork(r, p)
	p.Workload = readWorkload(r, p)
	readSize(r, p)
	readNoise(r, p)
	readTiming(r, p)
	return p
}
