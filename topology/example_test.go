package topology_test

import (
	"fmt"

	"simrun/topology"
)

func Example() {
	c := topology.Ideal()
	c.Fabric = topology.FatTree{Leaves: topology.Leaves{NodesPerLeaf: 32, Spines: 16}}
	machine, err := topology.New(c, 128)
	if err != nil {
		panic(err)
	}
	for _, link := range machine.Route(nil, topology.Flow{Src: 0, Dst: 99}) {
		fmt.Println(machine.LinkName(link))
	}
	// Output:
	// nic0-leaf0
	// leaf0-spine3
	// spine3-leaf3
	// leaf3-nic99
}
