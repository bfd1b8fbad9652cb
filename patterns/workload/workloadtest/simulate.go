package workloadtest

import (
	"math"
	"slices"
	"testing"

	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/patterntest"
	"simrun/patterns/phases"
	"simrun/patterns/workload"
	"simrun/topology"
	"simrun/topology/network/loggops"
)

// A Problem can be scheduled on any number of GPUs.
type Problem interface {
	Schedule(device topology.GPU, ranks int) (*workload.Schedule, error)
}

// Simulate solves a problem once, with no noise.
func Simulate(t testing.TB, p Problem, cluster topology.Cluster, ranks int) (patterns.Result, workload.Report) {
	t.Helper()
	schedule, err := p.Schedule(cluster.GPU, ranks)
	if err != nil {
		t.Fatal(err)
	}
	var run *workload.Run
	result := patterntest.Run(t, config(t, cluster, ranks), func() patterns.Machine {
		run = schedule.Start()
		return run
	})
	return result, addsUp(t, result, run.Report(result))
}

// Strategies are those that make no replicas unasked.
var Strategies = slices.DeleteFunc(slices.Clone(lb.Strategies), func(s lb.Strategy) bool { return s == lb.EPLB })

// A Batched problem has objects that can migrate.
type Batched interface {
	Batch(*topology.Topology, phases.Placement) (*workload.Batch, error)
}

// Balance runs so many steps of a problem with no noise, and balances after each.
func Balance(t testing.TB, p Batched, cluster topology.Cluster, ranks, steps int, strategy lb.Strategy) (patterns.Result, workload.Report) {
	t.Helper()
	c := config(t, cluster, ranks)
	batch, err := p.Batch(c.Topology, phases.Block)
	if err != nil {
		t.Fatal(err)
	}
	var run *workload.Run
	result := patterntest.Run(t, c, func() patterns.Machine {
		loop := phases.Config{Topology: c.Topology, Phases: steps, Balancer: phases.Balancer{Strategy: strategy, Period: 1}}
		run = batch.Start(&loop)
		machine, err := phases.New(loop)
		if err != nil {
			t.Fatal(err)
		}
		return machine
	})
	return result, addsUp(t, result, run.Report(result))
}

func config(t testing.TB, cluster topology.Cluster, ranks int) patterns.Config {
	return patterntest.Config(t, cluster, ranks, loggops.Params{EagerLimit: math.MaxInt64})
}

func addsUp(t testing.TB, result patterns.Result, r workload.Report) workload.Report {
	t.Helper()
	if sum := r.Compute + r.Communication + r.Waiting; min(r.Compute, r.Communication, r.Waiting) < 0 || math.Abs(sum-result.Time.Seconds()) > 1e-12*sum {
		t.Fatalf("%+v is no split of %v", r, result.Time)
	}
	return r
}
