package topology

// Blocking reports whether messages between different pairs of NICs may have to share a
// link. They need not on one switch, or on a tree of full bandwidth that spreads them evenly.
// Routing by destination does that for the regular patterns of a packed job.
func (t *Topology) Blocking() bool {
	if t.Cluster.Fabric == nil {
		return t.faults != nil
	}
	r, isTree := t.outside.(*tree)
	if !isTree || t.faults != nil || r.routing != Spray && (r.routing == ECMP || !t.Packed()) {
		return true
	}
	up := float64(t.Link(r.leafLinks).Bandwidth)
	if r.routing != Spray {
		up *= float64(r.spines.n)
	}
	const rounding = 1 - 1e-6
	return up < rounding*float64(r.perLeaf.n)*float64(t.Cluster.NIC.Bandwidth) || r.cores.n > 0 && r.cores.n < r.perPod.n
}

// InFabric reports whether a link is between two of the fabric's switches.
func (t *Topology) InFabric(id LinkID) bool { return id >= t.fabricLinks }
