package phases_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/phases"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
)

// Four objects of 10 ms and 1 GB start on the first of two GPUs.
func Example() {
	machine, err := topology.New(topology.Ideal(), 2)
	if err != nil {
		log.Fatal(err)
	}
	problem := lb.Machine(2, 1)
	problem.Objects = slices.Repeat([]lb.Object{{GPULoad: 0.01, Size: 1e9}}, 4)
	run, err := phases.New(phases.Config{Topology: machine, Problem: problem, Phases: 10, Balancer: phases.Balancer{Period: 1}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := patterns.Run(context.Background(), patterns.Config{Config: network.Config{Topology: machine, Model: flow.Spec{}}}, run)
	if err != nil {
		log.Fatal(err)
	}
	first := run.Record().Phases[0]
	fmt.Println(result.Time.Rounded(), "in all;", first.Migrations, "moves took", first.Balance.Rounded())
	// Output: 260.0 ms in all; 2 moves took 40.00 ms
}
