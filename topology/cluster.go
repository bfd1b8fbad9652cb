// Package topology describes a machine of nodes, GPUs, NICs and links, and
// computes the route between any two of its GPUs.
//
// A Cluster is hardware, and a Placement puts a job's ranks on its GPUs. Routes are
// computed, not stored, so a topology costs memory in proportion to its links at most.
package topology

import (
	"math"
	"math/bits"

	"simrun/sim"
)

// A Cluster describes a machine of any number of nodes.
type Cluster struct {
	// Nodes is the machine's size. If zero, it has the nodes that a job needs.
	Nodes int
	// Hosts, if set, names all those nodes.
	Hosts       *Hosts
	GPUsPerNode int
	// PEsPerGPU counts the CPU cores that feed each GPU.
	PEsPerGPU int
	GPU       GPU
	Intra     Intra
	NIC       NIC
	// Fabric joins the nodes. Nil is one switch.
	Fabric Fabric
	// FabricLink is each link between the fabric's switches. If it is zero, they
	// are like the NIC's.
	FabricLink Link
}

// A GPU holds the figures of one device.
type GPU struct {
	SMs             int
	Flops           sim.Flops
	Memory          sim.Bytes
	MemoryBandwidth sim.Rate
	LaunchOverhead  sim.Time
	// Copy and Combine are what a collective pays for each byte that it copies
	// or reduces locally.
	Copy, Combine sim.PerByte
}

// A Link is one direction of a cable.
type Link struct {
	Bandwidth sim.Rate
	Latency   sim.Time
}

// then returns the sum of two parts of a route. A bandwidth of zero is no limit.
func (l Link) then(next Link) Link {
	least := min(uint64(l.Bandwidth-1), uint64(next.Bandwidth-1)) + 1
	return Link{sim.Rate(least), l.Latency.Add(next.Latency)}
}

// times returns the sum of n such links in a row.
func (l Link) times(n int32) Link {
	if n == 0 {
		return Link{}
	}
	overflow, latency := bits.Mul64(uint64(l.Latency), uint64(n))
	if overflow != 0 || int64(latency) < 0 {
		return Link{l.Bandwidth, sim.Forever}
	}
	return Link{l.Bandwidth, sim.Time(latency)}
}

// scaled returns l with a multiple of its bandwidth.
func (l Link) scaled(factor float64) Link {
	l.Bandwidth = sim.Rate(max(1, min(math.Round(float64(l.Bandwidth)*factor), 1<<62)))
	return l
}

// Intra describes the links inside a node. Its bandwidth is that of each GPU.
type Intra struct {
	Link
	Kind IntraKind
	// Nodes is how many nodes the links join into one NVLink domain. Zero is 1.
	Nodes int
	// GPUsPerSwitch applies to PCIe and IntraMesh. Zero is 1.
	GPUsPerSwitch int
	// HostBandwidth, if set, bounds all that passes through one CPU of a PCIe node. Each
	// CPU has GPUsPerCPU GPUs below it, or all if that is zero.
	HostBandwidth sim.Rate
	GPUsPerCPU    int
	// Dims is the shape of an IntraMesh, as in Grid.
	Dims []int
	// Overhead is the software cost of a message inside a node.
	Overhead sim.Time
}

// NIC describes a node's network cards, each of which serves its nearest GPUs.
type NIC struct {
	Link
	PerNode int
	// Overhead is the software cost of a message between nodes.
	Overhead sim.Time
}

// Ideal returns the machine for hand calculation: one GPU and one 50 GB/s NIC
// for each node, one switch, and no latency, overhead or local cost.
func Ideal() Cluster {
	link := Link{Bandwidth: 50 * sim.GBps}
	return Cluster{
		GPUsPerNode: 1,
		PEsPerGPU:   1,
		GPU:         GPU{SMs: 100, Flops: 10e12, Memory: 1000 * sim.GB, MemoryBandwidth: 1000 * sim.GBps},
		Intra:       Intra{Link: link},
		NIC:         NIC{Link: link, PerNode: 1},
	}
}
