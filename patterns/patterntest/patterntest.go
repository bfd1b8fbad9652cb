// Package patterntest runs patterns in tests.
package patterntest

import (
	"slices"
	"testing"

	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// Config returns a noise-free simulation of so many ranks.
func Config(t testing.TB, cluster topology.Cluster, ranks int, model network.Spec) patterns.Config {
	t.Helper()
	machine, err := topology.New(cluster, ranks)
	if err != nil {
		t.Fatal(err)
	}
	return patterns.Config{Config: network.Config{Topology: machine, Model: model}}
}

// Run simulates a machine twice, the second time under an observer. It fails
// the test unless both runs agree and the critical path adds up to the time.
func Run(t testing.TB, c patterns.Config, machine func() patterns.Machine) patterns.Result {
	t.Helper()
	plain, err := patterns.Run(t.Context(), c, machine())
	if err != nil {
		t.Fatal(err)
	}
	c.Observer = &causes{t: t, ends: []sim.Time{0}}
	observed, err := patterns.Run(t.Context(), c, machine())
	if err != nil || !slices.Equal(plain.Finish, observed.Finish) {
		t.Fatalf("an observer changed the result from %v to %v (%v)", plain.Time, observed.Time, err)
	}
	var sum sim.Time
	for _, part := range observed.Critical.Path {
		sum += part
	}
	if sum != plain.Time {
		t.Fatalf("the critical path %v adds up to %v, not %v", observed.Critical.Path, sum, plain.Time)
	}
	return observed
}

// Same returns m each time, for a machine that keeps nothing of a run.
func Same(m patterns.Machine) func() patterns.Machine {
	return func() patterns.Machine { return m }
}

// causes checks that each activity begins as its cause ends.
type causes struct {
	t    testing.TB
	ends []sim.Time
}

func (c *causes) Activity(a network.Activity) {
	if c.ends[a.Cause] != a.Start {
		c.t.Fatalf("%+v does not begin at the end of its cause, %v", a, c.ends[a.Cause])
	}
	c.ends = append(c.ends, a.End)
}

func (c *causes) Message(topology.Flow, sim.Bytes, sim.Time, sim.Time) {}
