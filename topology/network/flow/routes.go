package flow

import (
	"math/bits"

	"simrun/topology"
)

// routes remembers the last short route of each sender and channel, since rings
// and pipelines send along one again and again. Its size is bounded, so senders
// may displace one another.
type routes struct {
	topology *topology.Topology
	known    []knownRoute
	scratch  []topology.LinkID
}

type knownRoute struct {
	flow   topology.Flow
	length int32 // zero if none is known
	path   linkSpec
	links  [8]topology.LinkID
}

func newRoutes(t *topology.Topology) routes {
	const channels, most = 16, 1 << 13
	return routes{topology: t, known: make([]knownRoute, min(most, 1<<bits.Len(uint(channels*t.Ranks()-1))))}
}

// find returns a route, which holds until the next call, and its sum.
func (r *routes) find(f topology.Flow, t *traffic) ([]topology.LinkID, linkSpec) {
	k := &r.known[(int(f.Src)+int(f.Channel)*r.topology.Ranks())&(len(r.known)-1)]
	if k.flow == f && k.length > 0 {
		return k.links[:k.length], k.path
	}
	r.scratch = r.topology.Route(r.scratch[:0], f)
	path := t.path(r.scratch)
	if k.flow != f { // most routes are not asked for twice running
		k.flow, k.length = f, 0
	} else if len(r.scratch) <= len(k.links) {
		k.length, k.path = int32(copy(k.links[:], r.scratch)), path
	}
	return r.scratch, path
}

// forget follows a change of bandwidth.
func (r *routes) forget() { clear(r.known) }
