package patterns_test

import (
	"context"
	"fmt"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
)

// pipeline is a pattern of one's own: each rank takes a batch from the one before
// it, works on it and passes it on, and then all meet at a barrier.
type pipeline struct {
	size    sim.Bytes
	work    sim.Time
	barrier patterns.Machine
}

// React issues steps until one has to be waited for.
func (p *pipeline) React(c *patterns.Context, _ patterns.Wake) {
	me := c.Member()
	for s := c.State(); s.Step < 4 && !c.Waiting(); s = c.State() {
		switch s.Step++; {
		case s.Step == 1 && me > 0:
			c.Recv(me-1, 0)
		case s.Step == 2:
			c.Kernel(p.work)
		case s.Step == 3 && me < c.Size()-1:
			c.Send(me+1, 0, p.size)
		case s.Step == 4:
			c.Call(p.barrier, c.Group())
		}
	}
}

func Example() {
	machine, err := topology.New(topology.Ideal(), 4)
	if err != nil {
		panic(err)
	}
	config := patterns.Config{Config: network.Config{Topology: machine, Model: flow.Spec{}}}
	result, err := patterns.Run(context.Background(), config, &pipeline{sim.GB, 5 * sim.Millisecond, collective.Find(collective.Barrier, "tree").New(collective.Options{})})
	if err != nil {
		panic(err)
	}
	// Four kernels of 5 ms, and three transfers of 1 GB at 50 GB/s.
	fmt.Println(result.Time)
	// Output: 80 ms
}
