package catalog_test

import (
	"testing"

	"simrun/internal/catalog"
	"simrun/topology"
)

func TestPointsShareAFaultyMachineOnlyIfItIsTheSame(t *testing.T) {
	s, err := catalog.Default().Parse("faulty.toml", `
		sweep.nnodes = [4]
		cluster.preset = "ideal"
		cluster.fabric = { kind = "torus", dims = [4], latency = ["1ps", "10ps"] }
		pattern.size = ["1B", "2B"]
		noise.failed_links = [["router0-router1"], ["router2-router3"]]`, nil)
	if err != nil {
		t.Fatal(err)
	}
	machines, latencies := map[*topology.Topology]bool{}, map[int]int{}
	for _, p := range s.Points {
		machines[p.Topology] = true
		latencies[int(p.Topology.Path(topology.Flow{Src: 0, Dst: 1}).Latency)]++
	}
	// The way round the ring has three links.
	if len(machines) != 4 || latencies[1] != 2 || latencies[3] != 2 || latencies[10] != 2 || latencies[30] != 2 {
		t.Errorf("%d points have %d machines, with the latencies %v", len(s.Points), len(machines), latencies)
	}
}
