package topology

import (
	"cmp"
	"fmt"

	"simrun/sim"
)

// IntraKind is how the GPUs of a node are joined.
type IntraKind uint8

const (
	// IntraSwitch gives each GPU one link to a switch that never blocks.
	IntraSwitch IntraKind = iota
	// FullMesh divides each GPU's bandwidth among direct links to all the others.
	FullMesh
	// PCIe hangs the GPUs and NICs on switches, each with one link to the CPU.
	// Traffic between nodes crosses these links too.
	PCIe
	// IntraMesh hangs the GPUs on a grid of routers.
	IntraMesh
)

func (k IntraKind) String() string {
	return [...]string{"switch", "full-mesh", "pcie", "mesh"}[k]
}

func (t *Topology) layInside() (err error) {
	intra, size := &t.Cluster.Intra, t.DomainSize()
	if intra.Nodes > 1 && intra.Kind != IntraSwitch {
		return fmt.Errorf("only switches can join %d nodes into one domain, and the links inside a node are of the kind %v", intra.Nodes, intra.Kind)
	}
	if size == 1 && intra.Kind != PCIe {
		return nil
	}
	if intra.Kind == FullMesh {
		t.inside = t.layClique(gpuKind, t.nodes, size, intra.scaled(1/float64(size-1)))
		return nil
	}
	t.insideAccess = intra.times(2)
	t.addTier(tier{cables: t.gpus(), link: intra.Link, ends: func(gpu int32) (Vertex, Vertex) {
		return Vertex{gpuKind, gpu}, t.inside.SwitchOf(gpu)
	}})
	perSwitch := min(max(intra.GPUsPerSwitch, 1), size)
	switch intra.Kind {
	case PCIe:
		t.inside = t.layPCIe(perSwitch)
	case IntraMesh:
		t.inside, err = t.layGrid(Grid{Dims: intra.Dims}, gridSite{"noc", t.nodes, size, perSwitch}, intra.Link)
	default:
		t.inside = &star{"nvswitch", t.perDomain}
	}
	return err
}

// across appends the route between two GPUs of one domain.
func (t *Topology) across(route []LinkID, a, b int32) []LinkID {
	if t.Cluster.Intra.Kind == FullMesh {
		return t.inside.Route(route, a, b, Flow{})
	}
	route = t.inside.Route(append(route, linkOf(0, a, forward)), a, b, Flow{})
	return append(route, linkOf(0, b, backward))
}

// A star is switches that are not joined, each with a run of ports.
type star struct {
	kind  string
	ports divisor
}

func (s *star) Route(route []LinkID, _, _ int32, _ Flow) []LinkID { return route }
func (s *star) Reduces() bool                                     { return true }
func (s *star) path(_, _ int32) Link                              { return Link{} }
func (s *star) SwitchOf(port int32) Vertex                        { return Vertex{s.kind, s.ports.div(port)} }

// A clique is runs of places, each joined to all the others of its run.
type clique struct {
	kind   string
	size   divisor
	cables int32 // in each run
	first  LinkID
	link   Link
}

func (t *Topology) layClique(kind string, runs, size int, link Link) *clique {
	c := &clique{kind: kind, size: newDivisor(size), cables: int32(pairs(size)), link: link}
	c.first = t.addTier(tier{cables: product(runs, pairs(size)), link: link, ends: func(cable int32) (Vertex, Vertex) {
		base := cable / c.cables * c.size.n
		i, j := endsOfPair(cable % c.cables)
		return c.SwitchOf(base + i), c.SwitchOf(base + j)
	}})
	return c
}

func (c *clique) Route(route []LinkID, a, b int32, _ Flow) []LinkID {
	if a == b {
		return route
	}
	run, i := c.size.split(a)
	cable, way := pairOf(i, i+b-a)
	return append(route, linkOf(c.first, run*c.cables+cable, way))
}

func (c *clique) path(a, b int32) Link {
	if a == b {
		return Link{}
	}
	return c.link
}

func (c *clique) SwitchOf(port int32) Vertex { return Vertex{c.kind, port} }

// A portMap hangs each node's ports on switches of its own, in runs.
type portMap struct {
	perNode, perSwitch divisor
	switches           int32 // in each node
}

func (p *portMap) switchNumber(port int32) int32 {
	node, local := p.perNode.split(port)
	return node*p.switches + p.perSwitch.div(local)
}

// pcieTrees is the switches of each node, below its host.
type pcieTrees struct {
	portMap
	first      LinkID
	throughCPU Link
	// cpus maps the GPUs to the links through the CPUs, if those have a limit.
	cpus     *portMap
	firstCPU LinkID
}

func (t *Topology) layPCIe(perSwitch int) *pcieTrees {
	link, switches := t.Cluster.Intra.Link, sim.CeilDiv(t.Cluster.GPUsPerNode, perSwitch)
	p := &pcieTrees{portMap: portMap{t.perNode, newDivisor(perSwitch), int32(switches)}, throughCPU: link.times(2)}
	p.first = t.addTier(tier{cables: t.nodes * switches, link: link, ends: func(s int32) (Vertex, Vertex) {
		return Vertex{"pcie", s}, Vertex{"cpu", s / p.switches}
	}})
	if intra := &t.Cluster.Intra; intra.HostBandwidth > 0 {
		perCPU, through := cmp.Or(intra.GPUsPerCPU, t.Cluster.GPUsPerNode), Link{Bandwidth: intra.HostBandwidth}
		cpus := sim.CeilDiv(t.Cluster.GPUsPerNode, perCPU)
		p.cpus, p.throughCPU = &portMap{t.perNode, newDivisor(perCPU), int32(cpus)}, p.throughCPU.then(through)
		p.firstCPU = t.addTier(tier{cables: t.nodes * cpus, link: through, ends: func(cpu int32) (Vertex, Vertex) {
			return Vertex{"cpu", cpu / p.cpus.switches}, Vertex{"socket", cpu}
		}})
	}
	return p
}

func (p *pcieTrees) Route(route []LinkID, a, b int32, _ Flow) []LinkID {
	from, to := p.switchNumber(a), p.switchNumber(b)
	if from == to {
		return route
	}
	route = append(route, linkOf(p.first, from, forward))
	if p.cpus != nil {
		route = append(route, linkOf(p.firstCPU, p.cpus.switchNumber(a), forward))
	}
	return append(route, linkOf(p.first, to, backward))
}

func (p *pcieTrees) path(a, b int32) Link {
	if p.switchNumber(a) == p.switchNumber(b) {
		return Link{}
	}
	return p.throughCPU
}

func (p *pcieTrees) SwitchOf(gpu int32) Vertex { return Vertex{"pcie", p.switchNumber(gpu)} }
