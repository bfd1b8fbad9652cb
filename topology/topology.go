package topology

import (
	"errors"
	"fmt"

	"simrun/sim"
)

// LinkID numbers the links of a topology from 0.
type LinkID int32

// Via says where a message begins and ends.
type Via uint8

const (
	// Direct goes from GPU to GPU.
	Direct Via = iota
	// ToSwitch ends in the switch that reduces on the destination's behalf.
	ToSwitch
	// FromSwitch begins in the switch that multicasts on the source's behalf.
	FromSwitch
)

// A Flow is what a route is asked for.
type Flow struct {
	Src, Dst int32
	// Channel tells apart the connections of one pair, which a hashing fabric
	// may route differently.
	Channel uint8
	Via     Via
}

// A Fabric is a kind of network between the NICs.
type Fabric interface {
	fmt.Stringer
}

// A Topology is a cluster laid out for a job. It is read-only, so simulations
// can share it.
type Topology struct {
	Cluster Cluster
	ranks   int
	nodes   int
}

// New lays out c for a job of so many ranks.
func New(c Cluster, ranks int) (*Topology, error) {
	if ranks < 1 || c.GPUsPerNode < 1 || c.NIC.PerNode < 1 {
		return nil, errors.New("a job needs at least one rank, and a node at least one GPU and one NIC")
	}
	nodes := (ranks + c.GPUsPerNode - 1) / c.GPUsPerNode
	if c.Nodes > 0 && nodes > c.Nodes {
		return nil, fmt.Errorf("%d ranks need %d nodes, but the machine has %d", ranks, nodes, c.Nodes)
	}
	return &Topology{Cluster: c, ranks: ranks, nodes: nodes}, nil
}

// Ranks returns the number of ranks in the job.
func (t *Topology) Ranks() int { return t.ranks }

// Node returns the node of a rank.
func (t *Topology) Node(rank int32) int32 { return rank / int32(t.Cluster.GPUsPerNode) }

// Local reports whether two ranks reach each other without a NIC.
func (t *Topology) Local(a, b int32) bool { return t.Node(a) == t.Node(b) }

// Overhead returns the software cost of a message from a to b.
func (t *Topology) Overhead(a, b int32) sim.Time {
	if t.Local(a, b) {
		return t.Cluster.Intra.Overhead
	}
	return t.Cluster.NIC.Overhead
}

// Links returns the number of links.
func (t *Topology) Links() int { return 2*t.ranks + 2*t.nodes*t.Cluster.NIC.PerNode }

// Link returns the figures of a link.
func (t *Topology) Link(id LinkID) Link {
	if int(id) < 2*t.ranks {
		return t.Cluster.Intra.Link
	}
	return t.Cluster.NIC.Link
}

// LinkName returns the name of a link, for people.
func (t *Topology) LinkName(id LinkID) string {
	direction := [2]string{"up", "down"}[id%2]
	if n := int(id) / 2; n >= t.ranks {
		n -= t.ranks
		return fmt.Sprintf("node%d.nic%d.%s", n/t.Cluster.NIC.PerNode, n%t.Cluster.NIC.PerNode, direction)
	}
	return fmt.Sprintf("gpu%d.%s", id/2, direction)
}

// Route appends the links of f to route, in order. No link appears twice, and a
// message from a rank to itself crosses none.
func (t *Topology) Route(route []LinkID, f Flow) []LinkID {
	if f.Src == f.Dst && f.Via == Direct {
		return route
	}
	up, down := LinkID(2*f.Src), LinkID(2*f.Dst+1)
	if !t.Local(f.Src, f.Dst) {
		up, down = t.nicLink(f.Src), t.nicLink(f.Dst)+1
	}
	if f.Via != FromSwitch {
		route = append(route, up)
	}
	if f.Via != ToSwitch {
		route = append(route, down)
	}
	return route
}

func (t *Topology) nicLink(rank int32) LinkID {
	return LinkID(2 * (t.ranks + int(rank)*t.Cluster.NIC.PerNode/t.Cluster.GPUsPerNode))
}

// Path sums up the route of f as one link: its whole latency and its least
// bandwidth.
func (t *Topology) Path(f Flow) Link {
	var path Link
	var buffer [16]LinkID
	for _, id := range t.Route(buffer[:0], f) {
		link := t.Link(id)
		path.Latency = path.Latency.Add(link.Latency)
		if path.Bandwidth == 0 || link.Bandwidth < path.Bandwidth {
			path.Bandwidth = link.Bandwidth
		}
	}
	return path
}
