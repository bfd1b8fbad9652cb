package network_test

import (
	"context"
	"fmt"

	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/loggops"
)

// printer is a host that reports the end of each operation.
type printer struct{ net *network.Driver }

func (p *printer) Touch([]int32) {}

func (p *printer) Notify(w network.Waiter, _ network.Notice, _ network.OpID) {
	fmt.Println("waiter", w.Owner, "is told at", p.net.Queue.Now())
}

// Package patterns is the usual host. This one drives a single message by hand.
func Example() {
	machine, _ := topology.New(topology.Ideal(), 2)
	host := &printer{}
	model := loggops.Params{Latency: new(sim.Microsecond), EagerLimit: sim.KiB}
	host.net, _ = network.New(network.Config{Topology: machine, Model: model}, host)

	_, op := host.net.Send(0, 1, 0)
	op.Size, op.Sender.Owner = 8, 1
	*host.net.Recv(0, 1, 0) = network.Waiter{Owner: 2}
	host.net.Flush()
	fmt.Println(host.net.Run(context.Background()))
	// Output:
	// waiter 1 is told at 0 s
	// waiter 2 is told at 1 us
	// <nil>
}
