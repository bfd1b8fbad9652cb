package nccl

import (
	"math"
	"math/bits"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology"
)

// A Generation is a family of GPUs.
type Generation uint8

// The generations for which NCCL has constants.
const (
	Volta Generation = iota
	Ampere
	Hopper
	Blackwell
)

func (g Generation) String() string { return [...]string{"volta", "ampere", "hopper", "blackwell"}[g] }

// hardware is what NCCL sees of a group. What it calls a node is a domain.
type hardware struct {
	patterns.Shape
	cluster    *topology.Cluster
	generation Generation
	// slowest is how many deviations out the largest of one normal draw a node lies.
	slowest float64
}

func survey(t *topology.Topology, s patterns.Shape, g Generation) hardware {
	return hardware{s, &t.Cluster, g, math.Sqrt(max(0, 2*sim.Log(float64(s.Domains))))}
}

func (h *hardware) nvlink() bool {
	return h.cluster.Intra.Kind == topology.IntraSwitch || h.cluster.Intra.Kind == topology.FullMesh
}

// even reports whether all nodes have as many members.
func (h *hardware) even() bool { return h.Fewest == h.PerDomain }

// levels is the height of a binary tree over the nodes.
func (h *hardware) levels() int { return bits.Len(uint(h.Domains - 1)) }

// NCCL counts these shares of the nominal rates: 20 GB/s of an NVLink's 25, and
// 24 of a NIC's.
const (
	countedIntra = 0.8
	countedNIC   = 0.96
)

func (h *hardware) intraGBps() float64 {
	return countedIntra * float64(h.cluster.Intra.Bandwidth) / 1e9
}
func (h *hardware) nicGBps() float64 { return countedNIC * float64(h.cluster.NIC.Bandwidth) / 1e9 }

// search estimates what NCCL's search of the topology finds: the rings or trees
// that fill the links, and the rate of each in GB/s.
func (h *hardware) search() (channels int, rate float64) {
	switch {
	case h.Domains > 1 && h.PerDomain == 1:
		return 1, h.nicGBps()
	case h.Domains > 1:
		channels = min(h.Rails, collective.MaxChannels/2)
		return channels, min(h.nicGBps(), h.intraGBps()/float64(channels))
	case h.nvlink():
		channels = [...]int{6, 12, 12, 16}[h.generation]
	default:
		channels = 1
	}
	return channels, h.intraGBps() / float64(channels)
}

// running returns the most channels that an algorithm runs.
func (h *hardware) running(a Algorithm) int {
	const fastChannel = 45 // GB/s
	found, rate := h.search()
	switch {
	case a == NVLS && h.generation < Blackwell:
		return 16
	case a == NVLS && h.Domains == 1:
		return 24
	case a == NVLS:
		return 32
	case h.Domains > 1 && h.generation >= Hopper && rate > fastChannel && 2*found < 16:
		return 4 * found
	}
	return 2 * found
}
