package shuffle_test

import (
	"context"
	"fmt"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/shuffle"
)

// A correct pattern ends under every order of delivery.
func Example() {
	machine, _ := topology.New(topology.Ideal(), 5)
	for seed := range sim.Seed(2) {
		config := patterns.Config{Config: network.Config{Topology: machine, Model: shuffle.Spec{}, Seed: seed}}
		result, err := patterns.Run(context.Background(), config, collective.Find(collective.Barrier, "tree").New(collective.Options{}))
		fmt.Println(result.Messages, err)
	}
	// Output:
	// 8 <nil>
	// 8 <nil>
}
