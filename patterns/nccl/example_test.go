package nccl_test

import (
	"context"
	"fmt"

	"simrun/patterns"
	"simrun/patterns/nccl"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
)

// An empty allreduce on 16 nodes takes NCCL's tree: a call, and four hops each way.
func Example() {
	machine, _ := topology.New(topology.Ideal(), 16)
	call := &nccl.Call{Operation: nccl.Allreduce}
	call.Costs = nccl.Costs{
		Delays:          nccl.Delays{Call: 7 * sim.Microsecond, Network: 5 * sim.Microsecond},
		IntraEfficiency: 1, NetworkEfficiency: 1, TreeEfficiency: 1, NVLSEfficiency: 1,
	}
	config := patterns.Config{Config: network.Config{Topology: machine, Model: flow.Spec{}}}
	result, err := patterns.Run(context.Background(), config, call)
	fmt.Println(result.Time, err)
	// Output: 47 us <nil>
}
