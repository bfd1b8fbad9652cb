package goal_test

import (
	"context"
	"fmt"
	"strings"

	"simrun/patterns"
	"simrun/patterns/goal"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
)

func Example() {
	schedule, err := goal.Read(strings.NewReader(`num_ranks 2
		rank 0 {
			work: calc 5
			out: send 1000000b to 1
			out requires work
		}
		rank 1 {
			recv 1000000b from 0
		}`), sim.Microsecond)
	if err != nil {
		panic(err)
	}
	machine, _ := topology.New(topology.Ideal(), schedule.Ranks())
	config := patterns.Config{Config: network.Config{Topology: machine, Model: flow.Spec{}}}
	result, err := patterns.Run(context.Background(), config, schedule.Machine())
	fmt.Println(result.Time, err)
	// Output: 25 us <nil>
}
