package topology

// A multipath Wiring may have several routes between two ports.
type multipath interface {
	// adapts reports whether its routing is Adaptive.
	adapts() bool
	// alternative appends the n-th route, and returns how many there are. The first is
	// that of Route, and none is shorter than one before it.
	alternative(route []LinkID, a, b, n int32) (_ []LinkID, routes int32)
}

// A Share returns the rate that one more message would get on a link, if the messages
// there shared it evenly.
type Share func(LinkID) float64

// mostAlternatives bounds the routes that are compared for one message.
const mostAlternatives = 1024

// Adapts reports whether routes depend on the load.
func (t *Topology) Adapts() bool {
	w, ok := t.outside.(multipath)
	return ok && w.adapts()
}

// RouteUnder is Route for a message that starts under some load, which only Adaptive
// routing heeds.
func (t *Topology) RouteUnder(route []LinkID, f Flow, share Share) []LinkID {
	if f.Via != Direct || f.Src == f.Dst || !t.Adapts() {
		return t.Route(route, f)
	}
	return t.whole(route, t.placed(f), share)
}

// leastLoaded appends the first route that can carry all that a NIC sends. Failing that, it
// takes the one whose least share is greatest, and of those the one with the least load in all.
func (t *Topology) leastLoaded(route []LinkID, a, b int32, share Share) []LinkID {
	w, enough := t.outside.(multipath), float64(t.Cluster.NIC.Bandwidth)
	best, bestLeast, bestLoad := int32(0), 0.0, 0.0
	for n, routes := int32(0), int32(1); n < min(routes, mostAlternatives) && bestLeast < enough; n++ {
		var tried []LinkID
		tried, routes = w.alternative(route, a, b, n)
		least, load := enough, 0.0
		for _, id := range tried[len(route):] {
			rate := share(id)
			if t.faults != nil && t.faults.isDead(id) {
				rate = 0
			}
			least, load = min(least, rate), load+1/rate
		}
		if least > bestLeast || least == bestLeast && load < bestLoad {
			best, bestLeast, bestLoad = n, least, load
		}
		route = tried[:len(route)] // keeps the memory
	}
	route, _ = w.alternative(route, a, b, best)
	return route
}
