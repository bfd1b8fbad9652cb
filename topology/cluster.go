// Package topology describes a machine of nodes, GPUs, NICs and links, and
// computes the route between any two of its GPUs.
//
// There is one rank for each GPU, numbered node by node. Routes are computed,
// not stored, so a topology costs memory in proportion to its links at most.
package topology

import "simrun/sim"

// A Cluster describes a machine of any number of nodes.
type Cluster struct {
	// Nodes is the machine's size. If zero, it has the nodes that a job needs.
	Nodes       int
	GPUsPerNode int
	// PEsPerGPU counts the CPU cores that feed each GPU.
	PEsPerGPU int
	GPU       GPU
	Intra     Intra
	NIC       NIC
	// Fabric joins the nodes. Nil is one switch.
	Fabric Fabric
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

// Intra describes the links inside a node. Its bandwidth is that of each GPU.
type Intra struct {
	Link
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
