package flow

import (
	"math"

	"simrun/sim"
	"simrun/topology"
)

// traffic drains flows at their max-min fair rates, on any links and routes.
//
// A flow that runs at its peak is free, and has an event for its end. Any other is held by
// its bottleneck. A flow that meets no other costs a mark on each link and that one event.
//
// Index 0 of shared links, hops and specs means none.
type traffic struct {
	queue    *sim.Queue
	describe func(topology.LinkID) topology.Link

	links    []link
	specs    []linkSpec
	specIDs  map[linkSpec]int32
	lastSpec int32

	flows  []flow
	places []int32 // of each flow among its shared link's bottlenecked flows
	hops   []hop

	shared     []sharedLink
	idleShared []int32
	buffers    []listBuffer // for the next new shared links

	unsettled []int32  // shared links whose level may be wrong
	waiting   sim.Heap // the crowded ones among them, by level
	faster    []*class
	moving    []int32
	retimed   []int32 // shared links whose next end may have moved

	refill   *refill // nil unless it is the method in use
	draining int     // flows, but for those of a refill
	// effort is the cost of the last settling, and changes counts the starts and ends that it
	// followed. wasted is what a refill would have saved, and steps is the cost of all so far.
	effort, changes, wasted, steps int
	// batches allows rates to be found in batches, and batched is set once they have been.
	batches, batched bool
}

type link struct {
	user int32 // the hop of its only flow or of a partner, or minus its shared link
	spec int32 // looked up on first use
}

// A linkSpec holds the figures that many links have in common.
type linkSpec struct {
	bandwidth float64
	latency   sim.Time
}

type flow struct {
	peak  float64
	delay sim.Time // from its last byte to its arrival, which only the model reads

	// A free flow had this much work left at that time.
	left  float64
	since sim.Time
	// alarm is the time of its event, which is too early if it was since hindered.
	alarm    sim.Time
	hindered bool
	limited  bool // its peak is below what its links allow

	bottleneck int32
	// Its hops are a stretch of traffic.hops, which its successors inherit.
	first, length, room int32
}

// A hop is one flow on one link.
type hop struct {
	link   topology.LinkID
	shared int32
	// On a shared link other than the flow's bottleneck, it is part of a class.
	// Without a shared link, next is its partner, if it has one: the hop of a flow with which
	// it shares a link that is no wider, so that this link can hinder neither.
	flow, class, previous, next int32
}

var unlimited = math.Inf(1)

// work returns a size in the unit that a rate times a Time has.
func work(size sim.Bytes) float64 { return float64(float64(size) * float64(sim.Second)) }

// duration rounds to the nearest picosecond. Sharing often gives exact halves,
// where the last bit of a sum would decide, and so set apart flows that are alike.
// The nudge moves that edge away from any simple fraction.
func duration(work, rate float64) sim.Time {
	const nudge = math.Pi * 1e-5
	if work <= 0 {
		return 0
	}
	return sim.Picoseconds(work/rate + nudge)
}

// init makes room for about so many flows at once.
func (t *traffic) init(queue *sim.Queue, flows, links int, describe func(topology.LinkID) topology.Link) {
	*t = traffic{
		queue: queue, describe: describe, links: sim.Flat[link](links, links),
		specs: make([]linkSpec, 1), specIDs: map[linkSpec]int32{},
		flows: sim.Flat[flow](0, flows), places: sim.Flat[int32](0, flows), hops: sim.Flat[hop](1, 2*flows+1),
		shared: make([]sharedLink, 1),
	}
}

// path sums up a route as one link.
func (t *traffic) path(route []topology.LinkID) linkSpec {
	path := t.sum(route)
	if path.bandwidth == 0 {
		t.lookUp(route)
		return t.sum(route)
	}
	return path
}

// sum has a bandwidth of zero if a link is yet to be looked up.
func (t *traffic) sum(route []topology.LinkID) linkSpec {
	links, specs, least, latency := t.links, t.specs, toKey(unlimited), sim.Time(0)
	for _, id := range route {
		g := &specs[links[id].spec]
		least, latency = min(least, toKey(g.bandwidth)), latency.Add(g.latency)
	}
	return linkSpec{fromKey(least), latency}
}

func (t *traffic) lookUp(route []topology.LinkID) {
	for _, id := range route {
		if t.links[id].spec == 0 {
			l := t.describe(id)
			t.setSpec(id, linkSpec{float64(l.Bandwidth), l.Latency})
		}
	}
}

func (t *traffic) setSpec(id topology.LinkID, g linkSpec) {
	if t.specs[t.lastSpec] != g {
		t.lastSpec = t.specIDs[g]
		if t.lastSpec == 0 {
			t.lastSpec = int32(len(t.specs))
			t.specs, t.specIDs[g] = append(t.specs, g), t.lastSpec
		}
	}
	t.links[id].spec = t.lastSpec
}

// slow divides a link's bandwidth by a factor, which is at least 1 if the link is in use.
func (t *traffic) slow(id topology.LinkID, factor float64) {
	if t.refill != nil {
		t.endRefill()
	}
	g := t.path([]topology.LinkID{id})
	g.bandwidth /= factor
	if t.links[id].user != 0 { // the peaks of its flows no longer vouch for it
		at := t.sharedOn(id, 0)
		j := &t.shared[at]
		j.capacity = j.share(g.bandwidth, 1)
		t.unsettle(at, j)
	}
	t.setSpec(id, g)
}

// start begins flow id with some work to do, on a route with the bandwidth that path gave, and with a limit.
func (t *traffic) start(id int32, route []topology.LinkID, left, bandwidth, limit float64) {
	if int(id) >= len(t.flows) || int(t.flows[id].room) < len(route) {
		t.makeRoom(id, len(route))
	}
	f := &t.flows[id]
	f.peak, f.limited = bandwidth, limit < bandwidth
	if f.limited {
		f.peak = limit
	}
	if left == 0 {
		route = nil
	}
	if t.refill == nil || len(route) == 0 {
		t.admit(id, f, route, left)
		return
	}
	f.length = int32(len(route))
	for i, link := range route {
		t.hopsOf(f)[i].link = link
	}
	t.addToRefill(id, left)
}

func (t *traffic) admit(id int32, f *flow, route []topology.LinkID, left float64) {
	f.length, f.alarm = int32(len(route)), never
	t.draining, t.changes = t.draining+1, t.changes+1
	if t.claim(f, route) {
		t.runFree(id, f, left)
	} else {
		t.enter(id, t.meet(f), left)
	}
}

// claim marks the links of a route that are not in use, and reports whether that
// is all of them.
func (t *traffic) claim(f *flow, route []topology.LinkID) bool {
	first, links, users := f.first, t.links, int32(0)
	hops := t.hops[first:][:len(route)]
	for i, id := range route {
		l := &links[id]
		// Until meet, the field shared of a link in use holds its user.
		hops[i].link, hops[i].shared, hops[i].next = id, l.user, 0
		users |= l.user
		if l.user == 0 {
			l.user = first + int32(i)
		}
	}
	return users == 0
}

func (t *traffic) makeRoom(id int32, length int) {
	for int(id) >= len(t.flows) {
		t.flows, t.places = sim.Extend(t.flows), sim.Extend(t.places)
	}
	if f := &t.flows[id]; int(f.room) < length {
		f.first, f.room = int32(len(t.hops)), max(int32(length), 2*f.room)
		for range f.room {
			t.hops = sim.Extend(t.hops)
			t.hops[len(t.hops)-1].flow = id
		}
	}
}

func (t *traffic) hopsOf(f *flow) []hop { return t.hops[f.first : f.first+f.length] }

// stop takes a flow off its links, and returns the work that it has left.
func (t *traffic) stop(id int32) float64 {
	f := &t.flows[id]
	left := t.withdraw(id, f)
	t.vacate(f)
	return max(left, 0)
}

// vacate takes a flow that no bottleneck holds off its links.
func (t *traffic) vacate(f *flow) {
	hops, links := t.hopsOf(f), t.links
	for i := range hops {
		if h := &hops[i]; h.shared == 0 {
			links[h.link].user, t.hops[h.next].next = h.next, 0
		} else {
			t.leaveShared(h)
		}
	}
	f.length, f.alarm = 0, never
	t.draining, t.changes = t.draining-1, t.changes+1
}
