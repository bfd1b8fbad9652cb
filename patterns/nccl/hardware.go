package nccl

import (
	"math"
	"math/bits"

	"simrun/patterns"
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

// A Host is a kind of CPU.
type Host uint8

// The hosts that NCCL tells apart.
const (
	Intel Host = iota
	AMD
	Grace
)

func (h Host) String() string { return [...]string{"intel", "amd", "grace"}[h] }

// system is what NCCL's choices depend on, beside the links.
type system struct {
	Generation Generation
	Host       Host
	Version    Version
	CollNet    bool
}

// hardware is what NCCL sees of a group. What it calls a node is a domain.
type hardware struct {
	patterns.Shape
	system
	found
	cluster *topology.Cluster
	// NICs is Rails, but counts all those of a GPU that has several.
	NICs int
	// fabricReduces is set if the nodes are joined by a tree of switches.
	fabricReduces bool
	// slowest is how many deviations out the largest of one normal draw a node lies.
	slowest float64
}

func survey(t *topology.Topology, s patterns.Shape, c *Config) hardware {
	h := hardware{
		Shape: s, system: system{c.Generation, c.Host, c.Version, c.CollNet}, cluster: &t.Cluster, fabricReduces: t.FabricReduces(),
		NICs:    max(s.Rails, s.Rails*t.Cluster.NIC.PerNode/t.Cluster.GPUsPerNode),
		slowest: math.Sqrt(max(0, 2*sim.Log(float64(s.Domains)))),
	}
	if c.NICsPerGPU > 0 {
		h.NICs = min(h.NICs, h.Rails*c.NICsPerGPU)
	}
	h.found = h.search()
	return h
}

func (h *hardware) nvlink() bool { return h.nvswitch() || h.Mesh }

func (h *hardware) nvswitch() bool { return h.cluster.Intra.Kind == topology.IntraSwitch }

// even reports whether all nodes have as many members.
func (h *hardware) even() bool { return h.Fewest == h.PerDomain }

// levels is the height of a binary tree over the nodes.
func (h *hardware) levels() int { return bits.Len(uint(h.Domains - 1)) }

// spread picks among the constants for one, two and more nodes.
func (h *hardware) spread() int { return min(h.Domains, 3) - 1 }
