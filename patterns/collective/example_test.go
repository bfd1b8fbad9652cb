package collective_test

import (
	"context"
	"fmt"
	"log"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
)

func Example() {
	machine, err := topology.New(topology.Ideal(), 8)
	if err != nil {
		log.Fatal(err)
	}
	ring := collective.Find(collective.Allreduce, "ring").New(collective.Options{Size: 100 * sim.MB})
	result, err := patterns.Run(context.Background(), patterns.Config{Config: network.Config{Topology: machine, Model: flow.Spec{}}}, ring)
	fmt.Println(result.Time.Seconds(), result.Messages, err)
	// Output: 0.0035 112 <nil>
}

// doubling is an allreduce whose author forgot that groups need not have a power
// of two of members.
type doubling struct{ buffer patterns.Span }

func (d doubling) React(c *patterns.Context, _ patterns.Wake) {
	for s := c.State(); !c.Waiting() && 1<<s.Step < c.Size(); s.Step++ {
		if peer := c.Member() ^ 1<<s.Step; peer < c.Size() {
			c.Send(peer, 0, d.buffer.Size).Carry(d.buffer, patterns.Combine)
			c.Recv(peer, 0)
		}
	}
}

func ExampleCheck() {
	for ranks := 2; ranks <= 4; ranks++ {
		machine, err := topology.New(topology.Ideal(), ranks)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(collective.Check(context.Background(), machine, 1, collective.Allreduce, 8, doubling{patterns.Span{Size: 8}}))
	}
	// Output:
	// <nil>
	// wrong allreduce: bytes 0 to 7 of member 1 hold the contribution of member 2 0 times, not once
	// <nil>
}
