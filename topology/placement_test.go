package topology_test

import (
	"slices"
	"testing"

	"simrun/sim"
	"simrun/topology"
)

func TestAPlacedRankHasTheRoutesOfItsGPU(t *testing.T) {
	c := topology.Ideal()
	c.GPUsPerNode, c.NIC.PerNode, c.NIC.Latency = 2, 2, sim.Microsecond
	c.Fabric, c.FabricLink = topology.FatTree{Leaves: topology.Leaves{NodesPerLeaf: 2}}, topology.Link{Bandwidth: c.NIC.Bandwidth, Latency: sim.Microsecond}
	placement := c.OnNodes(5, 0, 4)
	placed, err := topology.Place(c, placement)
	if err != nil {
		t.Fatal(err)
	}
	whole, err := topology.New(c, 12)
	if err != nil {
		t.Fatal(err)
	}
	for a, from := range placement {
		for b, to := range placement {
			got, want := placed.Route(nil, topology.Flow{Src: int32(a), Dst: int32(b)}), whole.Route(nil, topology.Flow{Src: from, Dst: to})
			if !slices.Equal(got, want) || placed.Local(int32(a), int32(b)) != (a/2 == b/2) {
				t.Errorf("from rank %d to %d: got %v, want %v", a, b, got, want)
			}
		}
	}
	if _, err := topology.Place(c, c.OnNodes(1, 1)); err == nil {
		t.Error("two ranks share a GPU")
	}
}
