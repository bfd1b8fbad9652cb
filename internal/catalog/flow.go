package catalog

import (
	"simrun/internal/experiment"
	"simrun/sim"
)

// flowCrowding prices a message of an all-to-all that sends everything at once. On a
// tree of switches, once an overhead staggers them, each end changes nearly every rate.
func flowCrowding(p *experiment.Point) float64 {
	const (
		fewRanks       = 32
		secondsLocally = 2e-6
		secondsInBatch = 7e-6
		secondsExactly = 2e-9 // for each message in flight
	)
	ranks, nic := float64(p.Ranks), p.Cluster.NIC
	pairs, each := ranks*(ranks-1), p.Workload.Size/sim.Bytes(p.Ranks)
	switch {
	case p.Ranks <= fewRanks || p.Workload.InFlight < pairs/2:
		return 0
	case nic.Overhead == 0 || each > 0 && nic.Bandwidth.Time(each) <= nic.Overhead || !p.Topology.FabricReduces():
		return secondsLocally
	case p.Network.Exact:
		return secondsInBatch + secondsExactly*pairs
	}
	return secondsInBatch
}
