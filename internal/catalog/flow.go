package catalog

import (
	"simrun/internal/experiment"
	"simrun/sim"
	"simrun/topology"
)

// flowCrowding prices what sharing links adds to a message.
// That is much only where a large part of all are under way at once.
func flowCrowding(p *experiment.Point) float64 {
	if p.Workload.InFlight < p.Workload.Messages/8 && p.Workload.Collective != nil {
		return 0
	}
	return allAtOnce(p) + longRoutes(p)
}

// longRoutes prices a message among many on a fabric without a tree, where it shares each link of its route.
func longRoutes(p *experiment.Point) float64 {
	const samples, secondsForLink = 16, 150e-9
	if p.BeyondCache() == 0 || p.Topology.FabricReduces() {
		return 0
	}
	var links []topology.LinkID
	random := sim.Seed(0).Stream(0)
	for range samples {
		ranks := p.Topology.Ranks()
		links = p.Topology.Route(links, topology.Flow{Src: int32(random.IntN(ranks)), Dst: int32(random.IntN(ranks))})
	}
	return p.BeyondCache() * secondsForLink * float64(len(links)) / samples
}

// allAtOnce prices a message of an all-to-all that sends everything at once. On a
// tree of switches, once an overhead staggers them, each end changes nearly every rate.
func allAtOnce(p *experiment.Point) float64 {
	const (
		fewRanks       = 32
		secondsLocally = 1e-6
		secondsInBatch = 5e-6
		secondsExactly = 2e-9 // for each message in flight
	)
	ranks, nic := float64(p.Ranks), p.Cluster.NIC
	pairs, each := ranks*(ranks-1), p.Workload.Size/sim.Bytes(p.Ranks)
	switch {
	case p.Ranks <= fewRanks || p.Workload.InFlight < pairs/2:
		return 0
	case p.Workload.Collective != nil && p.Workload.Seconds > 0: // it paces its messages, and has priced them
		return 0
	case nic.Overhead == 0 || each > 0 && nic.Bandwidth.Time(each) <= nic.Overhead || !p.Topology.FabricReduces():
		return secondsLocally
	case p.Network.Exact:
		return secondsInBatch + secondsExactly*pairs
	}
	return secondsInBatch
}
