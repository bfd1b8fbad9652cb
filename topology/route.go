package topology

import (
	"slices"
	"sync"
)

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
	// Src and Dst are ranks, but in what a Wiring is given they are GPUs.
	Src, Dst int32
	// Channel tells apart the connections of one pair, which a hashing fabric
	// may route differently.
	Channel uint8
	Via     Via
	// PXN has it leave its node on the rail on which it arrives, by way of that NIC's GPU.
	PXN bool
}

// Route appends the links that f loads to route, in order. No link appears twice,
// and a message from a rank to itself crosses none.
//
// A message to or from a switch has the source's or the destination's half of the
// route. Between switches such messages travel merged, so only those of one node
// load the links there; Path counts those links for all.
func (t *Topology) Route(route []LinkID, f Flow) []LinkID {
	f = t.placed(f)
	if f.Via == Direct {
		if f.Src == f.Dst {
			return route
		}
		return t.whole(route, f, nil)
	}
	start := len(route)
	route = t.half(route, f)
	nic := t.nicOf(f.Src, f.Channel)
	if f.Via == FromSwitch {
		nic = t.nicOf(f.Dst, f.Channel)
	}
	loaded := route[:start]
	for _, id := range route[start:] {
		if carrier := t.tierOf(id).carrier; id < t.fabricLinks || carrier != nil && carrier(nic) {
			loaded = append(loaded, id)
		}
	}
	return loaded
}

// FabricReduces reports whether messages between nodes may go to and from a
// switch. It takes a tree of switches to merge them.
func (t *Topology) FabricReduces() bool {
	r, ok := t.outside.(Reducer)
	return ok && r.Reduces()
}

// half appends the links before or after the switch in the middle of a route.
func (t *Topology) half(route []LinkID, f Flow) []LinkID {
	start := len(route)
	route = t.whole(route, f, nil)
	links := route[start:]
	first, end := 0, len(links)
	if out := slices.IndexFunc(links, func(id LinkID) bool { return !t.isInside(id) }); out >= 0 {
		for first = out; t.isInside(links[end-1]); {
			end--
		}
	}
	middle := (first + end + 1) / 2
	if f.Via == ToSwitch {
		return route[:start+middle]
	}
	if len(links) == 1 { // no switch is on the way, so the link is paid each time
		return route
	}
	return append(route[:start], links[middle:]...)
}

// whole appends the route from GPU to GPU, which for one GPU turns round in its
// nearest switch. With a share, it is the least loaded.
func (t *Topology) whole(route []LinkID, f Flow, share Share) []LinkID {
	start := len(route)
	if t.perDomain.n > 1 && t.isLocal(f) {
		route = t.across(route, f.Src, f.Dst)
	} else {
		route = t.between(route, f, share)
	}
	if t.faults != nil && t.faults.breaks(route[start:]) {
		return t.faults.detour(route, start, f, t.isLocal(f))
	}
	return route
}

// between appends a route through the fabric.
func (t *Topology) between(route []LinkID, f Flow, share Share) []LinkID {
	ownFrom, ownTo := t.nicOf(f.Src, f.Channel), t.nicOf(f.Dst, f.Channel)
	from, to := ownFrom, ownTo
	if t.railOnly || f.PXN {
		from = t.perNode.div(f.Src)*t.nicsPerNode.n + t.nicsPerNode.mod(to)
	}
	if t.faults != nil {
		from, to = t.borrow(from, to)
	}
	pcie := t.Cluster.Intra.Kind == PCIe
	if pcie { // a NIC hangs on the switch of its first GPU
		route = t.inside.Route(append(route, linkOf(0, f.Src, forward)), f.Src, t.owner(from), f)
	} else if from != ownFrom && t.owner(from) != f.Src {
		route = t.across(route, f.Src, t.owner(from))
	}
	route = append(route, linkOf(t.nicLinks, from, forward))
	if share == nil {
		route = t.outside.Route(route, from, to, f)
	} else {
		route = t.leastLoaded(route, from, to, share)
	}
	route = append(route, linkOf(t.nicLinks, to, backward))
	if pcie {
		route = append(t.inside.Route(route, t.owner(to), f.Dst, f), linkOf(0, f.Dst, backward))
	} else if to != ownTo && t.owner(to) != f.Dst {
		route = t.across(route, t.owner(to), f.Dst)
	}
	return route
}

// Path sums up the route of f as one link: its whole latency and its least
// bandwidth.
func (t *Topology) Path(f Flow) Link {
	f = t.placed(f)
	switch {
	case f.Via == Direct && f.Src == f.Dst:
		return Link{}
	case f.Via != Direct || t.faults != nil:
		return t.sumLinks(f)
	case t.isLocal(f):
		return t.insideAccess.then(t.inside.path(f.Src, f.Dst))
	case t.railOnly || f.PXN || t.Cluster.Intra.Kind == PCIe:
		return t.sumLinks(f)
	case t.Cluster.Fabric == nil:
		return t.outsideAccess
	}
	if w, ok := t.outside.(*irregular); ok {
		if path, same := w.sum(t.nicOf(f.Src, f.Channel), t.nicOf(f.Dst, f.Channel)); same {
			return t.outsideAccess.then(path)
		}
	}
	if fabric, ok := t.outside.(summed); ok {
		return t.outsideAccess.then(fabric.path(t.nicOf(f.Src, f.Channel), t.nicOf(f.Dst, f.Channel)))
	}
	return t.sumLinks(f)
}

// A buffer on the stack would escape through the wiring's interface.
var routeBuffers = sync.Pool{New: func() any { return new([]LinkID) }}

func (t *Topology) sumLinks(f Flow) Link {
	buffer := routeBuffers.Get().(*[]LinkID)
	if f.Via == Direct {
		*buffer = t.whole((*buffer)[:0], f, nil)
	} else {
		*buffer = t.half((*buffer)[:0], f)
	}
	var path Link
	for _, id := range *buffer {
		path = path.then(t.Link(id))
	}
	routeBuffers.Put(buffer)
	return path
}
