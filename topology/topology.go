package topology

import (
	"errors"
	"fmt"

	"simrun/sim"
)

// A Topology is a cluster laid out for a job. It is read-only, so simulations
// can share it.
type Topology struct {
	Cluster Cluster
	ranks   int
	// placement is nil if each rank is on the GPU of its own number.
	placement Placement
	nodes     int // of the machine, which may be more than the job's

	perNode, perDomain, nicsPerNode divisor

	// The links of the GPUs come first, then those of the NICs, then the fabric's.
	tiers       []tier
	links       int
	nicLinks    LinkID
	fabricLinks LinkID

	// A side is two access links with the wiring between them, summed up.
	insideAccess, outsideAccess Link
	inside                      summed
	outside                     Wiring
	// railOnly is set if a message must leave on the rail on which it arrives.
	railOnly bool
	faults   *Faults
}

// New lays out c for a job of a given number of ranks, on its first GPUs. Its cost does not grow with them.
func New(c Cluster, ranks int) (*Topology, error) {
	const mostInNode = 1 << 15 // keeps GPUs times NICs within 32 bits
	if ranks < 1 || min(c.GPUsPerNode, c.NIC.PerNode) < 1 || max(c.GPUsPerNode, c.NIC.PerNode) > mostInNode {
		return nil, fmt.Errorf("a job needs at least one rank, and a node from 1 to %d GPUs and NICs", mostInNode)
	}
	if c.NIC.Bandwidth <= 0 || c.Intra.Bandwidth <= 0 {
		return nil, errors.New("the links of the GPUs and of the NICs need a bandwidth")
	}
	nodes := sim.CeilDiv(ranks, c.GPUsPerNode)
	if c.Nodes > 0 && nodes > c.Nodes {
		return nil, fmt.Errorf("%d ranks need %d nodes, but the machine has %d", ranks, nodes, c.Nodes)
	}
	t := &Topology{Cluster: c, ranks: ranks, nodes: max(nodes, c.Nodes), tiers: make([]tier, 0, 3)}
	if product(t.nodes, max(c.GPUsPerNode, c.NIC.PerNode)) > MaxLinks {
		return nil, errTooLarge
	}
	t.perNode, t.nicsPerNode = newDivisor(c.GPUsPerNode), newDivisor(c.NIC.PerNode)
	t.perDomain = newDivisor(product(c.GPUsPerNode, max(c.Intra.Nodes, 1)))
	if err := errors.Join(t.layInside(), t.layOutside()); err != nil {
		return nil, err
	}
	if t.links > MaxLinks {
		return nil, errTooLarge
	}
	return t, nil
}

func (t *Topology) layOutside() (err error) {
	c := &t.Cluster
	t.nicLinks = t.addTier(tier{cables: t.nics(), link: c.NIC.Link, ends: func(nic int32) (Vertex, Vertex) {
		return Vertex{nicKind, nic}, t.outside.SwitchOf(nic)
	}})
	t.fabricLinks, t.outsideAccess = LinkID(t.links), c.NIC.times(2)
	link := c.FabricLink
	if link.Bandwidth <= 0 {
		link = c.NIC.Link
	}
	if c.Fabric == nil {
		t.outside = &star{switchKind, newDivisor(t.nics())}
		return nil
	}
	t.outside, err = c.Fabric.Lay(Site{t.nodes, c.NIC.PerNode, link, t})
	return err
}

func (t *Topology) gpus() int { return t.nodes * t.Cluster.GPUsPerNode }

func (t *Topology) nics() int { return t.nodes * t.Cluster.NIC.PerNode }

// Overhead returns the software cost of a message from a to b.
func (t *Topology) Overhead(a, b int32) sim.Time {
	if t.Local(a, b) {
		return t.Cluster.Intra.Overhead
	}
	return t.Cluster.NIC.Overhead
}

// nicOf returns the card that serves a GPU.
func (t *Topology) nicOf(gpu int32, channel uint8) int32 {
	gpus, nics := t.perNode.n, t.nicsPerNode.n
	if gpus == nics {
		return gpu
	}
	node, local := t.perNode.split(gpu)
	first := t.perNode.div(local * nics)
	if nics > gpus {
		first += int32(channel) % (t.perNode.div((local+1)*nics) - first)
	}
	return node*nics + first
}

// owner returns the first GPU that a NIC serves.
func (t *Topology) owner(nic int32) int32 {
	gpus, nics := t.perNode.n, t.nicsPerNode.n
	node, local := t.nicsPerNode.split(nic)
	return node*gpus + t.nicsPerNode.div(local*gpus+min(gpus, nics)-1)
}
