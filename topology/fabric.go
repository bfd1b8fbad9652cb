package topology

// A Fabric is a kind of network between the NICs.
type Fabric interface {
	// Lay adds the cables between the fabric's switches. Those of the NICs are there.
	Lay(s Site) (Wiring, error)
}

// A Wiring joins the switches on which some ports hang. The ports are the NICs, numbered
// node by node, or inside a node the GPUs. Simulations share it, so it must not change.
type Wiring interface {
	// Route appends the links from the switch of port a to that of port b.
	Route(route []LinkID, a, b int32, f Flow) []LinkID
	SwitchOf(port int32) Vertex
}

// A summed Wiring can sum up a route without listing its links, which is quicker.
type summed interface {
	Wiring
	path(a, b int32) Link
}

// A Reducer is a Wiring whose switches may form a tree, which can merge messages.
type Reducer interface {
	Reduces() bool
}

// A Site is the machine on which a fabric is laid.
type Site struct {
	Nodes, NICsPerNode int
	// Link is what the cluster says a link between switches is like.
	Link     Link
	topology *Topology
}

// Cables are a run of identical cables, numbered from 0.
type Cables struct{ first LinkID }

// AddCables adds count cables, whose ends name them in faults and in explanations.
func (s Site) AddCables(count int, link Link, ends func(cable int32) (from, to Vertex)) Cables {
	return Cables{s.topology.addTier(tier{cables: count, link: link, ends: ends})}
}

// Forward returns the link from a cable's first end to its second.
func (c Cables) Forward(cable int32) LinkID { return linkOf(c.first, cable, forward) }

// Backward returns the link the other way.
func (c Cables) Backward(cable int32) LinkID { return linkOf(c.first, cable, backward) }
