package loggops_test

import (
	"context"
	"fmt"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/loggops"
)

// Each of a dissemination barrier's ten rounds on 1,024 ranks takes 2o + L.
func Example() {
	machine, _ := topology.New(topology.Ideal(), 1024)
	model := loggops.Params{Latency: new(sim.Microsecond), Overhead: new(200 * sim.Nanosecond)}
	config := patterns.Config{Config: network.Config{Topology: machine, Model: model}}
	result, err := patterns.Run(context.Background(), config, collective.DisseminationBarrier(0))
	fmt.Println(result.Time, err)
	// Output: 14 us <nil>
}
