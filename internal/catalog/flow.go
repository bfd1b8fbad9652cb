package catalog

import (
	"simrun/internal/experiment"
	"simrun/sim"
	"simrun/topology"
)

// flowCrowding prices a message of an all-to-all that sends everything at once. On a
// tree of switches, once an overhead staggers them, each end changes nearly every rate.
func flowCrowding(p *experiment.Point) float64 {
	const (
		fewRanks        = 32
		secondsUnevenly = 10e-9   // for each message in flight
		secondsForPeer  = 0.25e-6 // where ends come in groups
		secondsLumped   = 8e-6
		secondsLocally  = 3e-6
	)
	ranks, size, nic := float64(p.Ranks), p.Workload.Size, p.Cluster.NIC
	pairs := ranks * (ranks - 1)
	if p.Ranks <= fewRanks || p.Workload.InFlight != pairs {
		return 0
	}
	leaves := topology.Leaves{NodesPerLeaf: p.Nodes}
	switch fabric := p.Cluster.Fabric.(type) {
	case topology.FatTree:
		leaves = fabric.Leaves
	case topology.Rails:
		leaves = fabric.Leaves
	}
	_, irregular := p.Cluster.Fabric.(*topology.Irregular)
	uneven := irregular || !p.Topology.Packed() || leaves.Routing == topology.ECMP || leaves.Routing == topology.Adaptive
	switch each := size / sim.Bytes(p.Ranks); {
	case nic.Overhead == 0 || nic.Bandwidth.Time(each) <= nic.Overhead || !p.Topology.FabricReduces():
		return secondsLocally
	case uneven || size%sim.Bytes(p.Ranks) != 0 || p.Ranks%p.Cluster.GPUsPerNode != 0 || p.Ops > 0 && p.Random():
		return secondsUnevenly * pairs
	case p.Nodes > leaves.NodesPerLeaf:
		return secondsForPeer * ranks
	}
	return secondsLumped
}
