package topology

import (
	"errors"
	"slices"

	"simrun/sim"
)

// A Placement holds the GPU of each rank of a job. GPUs are numbered node by node.
type Placement []int32

// OnNodes places a rank on each GPU of some nodes, in the order given.
func (c Cluster) OnNodes(nodes ...int) (p Placement) {
	for _, node := range nodes {
		for gpu := range c.GPUsPerNode {
			p = append(p, int32(node*c.GPUsPerNode+gpu))
		}
	}
	return p
}

// Place lays out c for a job on any of its GPUs.
func Place(c Cluster, p Placement) (*Topology, error) {
	gpus := slices.Compact(slices.Sorted(slices.Values(p)))
	if len(p) == 0 || len(gpus) < len(p) || gpus[0] < 0 {
		return nil, errors.New("a placement needs at least one rank, and for each a GPU of its own")
	}
	t, err := New(c, int(gpus[len(gpus)-1])+1)
	if err != nil {
		return nil, err
	}
	return t.On(slices.Clone(p)), nil
}

// On returns the same machine for a job on other GPUs, which must be its own and distinct.
func (t *Topology) On(p Placement) *Topology {
	moved := *t
	moved.ranks, moved.placement = len(p), nil
	for rank, gpu := range p {
		if int(gpu) != rank {
			moved.placement = p
			break
		}
	}
	return &moved
}

// Placement returns the GPU of each rank.
func (t *Topology) Placement() Placement {
	p := make(Placement, t.ranks)
	for rank := range p {
		p[rank] = t.GPU(int32(rank))
	}
	return p
}

// Ranks returns the number of ranks in the job.
func (t *Topology) Ranks() int { return t.ranks }

// Packed reports whether each rank is on the GPU of its own number.
func (t *Topology) Packed() bool { return t.placement == nil }

// GPU returns the GPU of a rank.
func (t *Topology) GPU(rank int32) int32 {
	if t.placement == nil {
		return rank
	}
	return t.placement[rank]
}

// Node returns the node of a rank.
func (t *Topology) Node(rank int32) int32 { return t.perNode.div(t.GPU(rank)) }

// DomainSize returns how many GPUs reach each other without a NIC: those of a
// node, or of an NVLink domain that spans nodes.
func (t *Topology) DomainSize() int { return int(t.perDomain.n) }

// Domain returns the domain of a rank.
func (t *Topology) Domain(rank int32) int32 { return t.perDomain.div(t.GPU(rank)) }

// Local reports whether two ranks reach each other without a NIC.
func (t *Topology) Local(a, b int32) bool { return t.Domain(a) == t.Domain(b) }

// NIC returns the card that serves a rank, numbered node by node. A GPU with
// several cards takes them in turn by channel.
func (t *Topology) NIC(rank int32, channel uint8) int32 { return t.nicOf(t.GPU(rank), channel) }

// NICLinks returns the link on which each NIC of the job's nodes sends, node by node in
// the order of the ranks.
func (t *Topology) NICLinks() (links []LinkID) {
	seen := make([]bool, t.nodes)
	for rank := range int32(t.ranks) {
		if node := t.Node(rank); !seen[node] {
			seen[node] = true
			for i := range t.nicsPerNode.n {
				links = append(links, t.NICLink(int(node*t.nicsPerNode.n+i)))
			}
		}
	}
	return links
}

// NICs counts those links.
func (t *Topology) NICs() int {
	if t.placement == nil {
		return sim.CeilDiv(t.ranks, t.Cluster.GPUsPerNode) * t.Cluster.NIC.PerNode
	}
	return len(t.NICLinks())
}

// placed turns a flow between ranks into one between their GPUs, as routes need it.
func (t *Topology) placed(f Flow) Flow {
	f.Src, f.Dst = t.GPU(f.Src), t.GPU(f.Dst)
	return f
}

func (t *Topology) isLocal(placed Flow) bool {
	return t.perDomain.div(placed.Src) == t.perDomain.div(placed.Dst)
}
