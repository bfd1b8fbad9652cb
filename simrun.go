// Package simrun is the front door of the simulator. A program adds its own algorithms,
// balancers, patterns or fabrics to [Builtin], and hands that registry to [Main] or [Run].
// docs/extending/main.go is such a program.
package simrun

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"simrun/internal/catalog"
	"simrun/internal/cli"
	"simrun/internal/experiment"
	"simrun/internal/sweep"
	"simrun/internal/sweep/memory"
	"simrun/internal/table"
	"simrun/patterns"
	"simrun/sim"
)

type (
	// A Registry holds what a scenario can name, in its lists Algorithms (see
	// collective.Define), Balancers (see lb.Define), Patterns and Fabrics.
	Registry = catalog.Registry
	// A Pattern is a value of pattern.kind: a Name, the Keys of its own, and either Read,
	// which gives the work of all ranks, or Operation, which gives work for any group.
	Pattern = catalog.Pattern
	// A Fabric is a value of cluster.fabric.kind: a Name, the Keys of its own, and Read.
	Fabric = catalog.Fabric

	// A Point is what one row simulates: its Nodes, Ranks, Cluster and Topology.
	Point = experiment.Point
	// A Workload is a pattern with its settings. Only Start is required. If it is
	// Repeatable, the measuring loop times it.
	Workload = experiment.Workload
	// An Instance is a workload's Machine, ready for one sample.
	Instance = experiment.Instance

	// Results has the tables Summary, Samples and Details, as a run's folder has them.
	Results = table.Run
	// A Table gives the Cell at a row and a column's name, with its Number in seconds,
	// bytes or bytes a second.
	Table = table.Table
)

// Builtin returns all that simrun has, for a program to add to.
func Builtin() Registry { return catalog.Builtin() }

// Stateless is the Workload.Start of a machine that keeps nothing of a run.
func Stateless(m patterns.Machine) func(context.Context, sim.Seed) (Instance, error) {
	return catalog.Stateless(m)
}

// Main is the whole simrun command, with what the registry holds. It does not return.
func Main(r Registry) {
	c, err := catalog.New(r)
	if err != nil {
		fmt.Fprintln(os.Stderr, "simrun:", err)
		os.Exit(1)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cli.Main(ctx, c, os.Args[1:], os.Stdout, os.Stderr))
}

// Run simulates a scenario file, or a built-in one by its name, under KEY=VALUE overrides.
// It uses all cores, and writes and prints nothing. The notes are the cautions that the
// command would print. If only some points fail, the others' rows come with the error.
func Run(ctx context.Context, r Registry, scenario string, overrides ...string) (results *Results, notes []string, err error) {
	c, err := catalog.New(r)
	if err != nil {
		return nil, nil, err
	}
	s, err := c.Load(scenario, overrides)
	if err != nil {
		return nil, nil, err
	}
	places := sweep.Whole.Of(s.Points)
	budget, err := sweep.Fit(s, places, memory.Available())
	if err != nil {
		return nil, s.Notes, err
	}
	done := make([]*sweep.Result, len(places))
	err = sweep.Pool{Workers: runtime.GOMAXPROCS(0), Memory: budget}.Each(ctx, s.Points, places, func(r *sweep.Result) error {
		done[r.Point] = r
		return nil
	})
	if err != nil {
		return nil, s.Notes, err
	}
	return sweep.OutlineOf(s).Assemble(done).Run, s.Notes, sweep.Failures(done)
}
