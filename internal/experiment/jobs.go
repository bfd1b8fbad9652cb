package experiment

import (
	"context"
	"slices"
	"sync"

	"simrun/internal/table"
	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// The columns that a job's row has besides those of its pattern.
const (
	AloneColumn    = "alone_s"
	SlowdownColumn = "slowdown"
)

// A Job is one of several on a fabric.
type Job struct {
	Start    sim.Time
	Topology *topology.Topology
	Workload Workload
}

// Sharing says which jobs run beside a point's own.
type Sharing struct {
	// Jobs holds them all, and Own is the place of the one that the row is about.
	Jobs []Job
	Own  int
	// Topology has the ranks of all, one job after another.
	Topology *topology.Topology
	// Rows counts the points that differ only in Own, and Runs is theirs.
	Rows int
	Runs *Runs
}

// Runs keeps each job's sample of each set, so that the jobs are simulated together only once.
type Runs struct {
	mutex sync.Mutex
	bySet map[int][]Sample
}

func (r *Runs) of(set int, simulate func() ([]Sample, error)) ([]Sample, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.bySet[set] == nil {
		samples, err := simulate()
		if err != nil {
			return nil, err
		}
		if r.bySet == nil {
			r.bySet = map[int][]Sample{}
		}
		r.bySet[set] = samples
	}
	return r.bySet[set], nil
}

// runJobs simulates the point's own job, alone or beside the others. Either way it has the same
// GPUs and the same start, and meets the same noise.
func (p *Point) runJobs(ctx context.Context, set int, w Watchers, alone bool) ([]Sample, []patterns.Result, error) {
	s := p.Sharing
	config := p.config(set, w)
	config.Topology = s.Topology
	jobs, instances, first := make([]patterns.Job, len(s.Jobs)), make([]Instance, len(s.Jobs)), 0
	for i, j := range s.Jobs {
		if i == s.Own || !alone {
			var err error
			instances[i], err = j.Workload.Start(ctx, config.Seed)
			if err != nil {
				return nil, nil, err
			}
		}
		if i == s.Own && w.Observer != nil {
			config.Observer = jobObserver{w.Observer, int32(first), int32(j.Topology.Ranks()), j.Start}
			w.meet(instances[i].Machine)
		}
		jobs[i], first = patterns.Job{Topology: j.Topology, Machine: instances[i].Machine, Start: j.Start}, first+j.Topology.Ranks()
	}
	results, err := patterns.RunJobs(ctx, config, jobs)
	samples := make([]Sample, len(results))
	for i, result := range results {
		samples[i] = instances[i].sample(config, result)
	}
	return samples, results, err
}

// jobSample is Sample for a job.
func (p *Point) jobSample(ctx context.Context, set int, w Watchers, runs *Runs) (Sample, error) {
	together, err := runs.of(set, func() ([]Sample, error) {
		samples, _, err := p.runJobs(ctx, set, w, false)
		return samples, err
	})
	if err != nil {
		return Sample{}, err
	}
	return p.withSlowdown(ctx, set, w, together[p.Sharing.Own])
}

func (p *Point) withSlowdown(ctx context.Context, set int, w Watchers, sample Sample) (Sample, error) {
	samples, _, err := p.runJobs(ctx, set, Watchers{Progress: w.Progress}, true)
	if err != nil {
		return Sample{}, err
	}
	alone, slowdown := samples[p.Sharing.Own].Seconds, 1.0
	if alone > 0 {
		slowdown = sample.Seconds / alone
	}
	sample.Metrics = slices.Concat([]table.Field{
		{Name: AloneColumn, Cell: table.Seconds.Of(alone)}, {Name: SlowdownColumn, Cell: table.Number.Of(slowdown)},
	}, sample.Metrics)
	return sample, nil
}

// A jobObserver passes on what one job does, in that job's own ranks and time.
type jobObserver struct {
	network.Observer
	first, ranks int32
	start        sim.Time
}

func (o jobObserver) has(rank int32) bool { return rank >= o.first && rank < o.first+o.ranks }

func (o jobObserver) own(f topology.Flow) topology.Flow {
	f.Src, f.Dst = f.Src-o.first, f.Dst-o.first
	return f
}

func (o jobObserver) Activity(a network.Activity) {
	if !o.has(a.Rank) || a.End <= o.start {
		return
	}
	a.Rank, a.Start, a.End = a.Rank-o.first, max(a.Start-o.start, 0), a.End-o.start
	if a.Message {
		a.Flow = o.own(a.Flow)
	}
	o.Observer.Activity(a)
}

func (o jobObserver) Message(f topology.Flow, size sim.Bytes, issued, arrived sim.Time) {
	if o.has(f.Src) {
		o.Observer.Message(o.own(f), size, issued-o.start, arrived-o.start)
	}
}

func (o jobObserver) Crossed(f topology.Flow, route []topology.LinkID, bytes float64) {
	if inner, ok := o.Observer.(network.RouteObserver); ok && o.has(f.Src) {
		inner.Crossed(o.own(f), route, bytes)
	}
}
