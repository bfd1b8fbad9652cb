package flow

import (
	"math"

	"simrun/sim"
	"simrun/topology"
)

// A sharedLink is a link on which flows meet. Its bottlenecked flows are those whose
// bottleneck it is. The others, its transit flows, it knows only in classes.
//
// It reckons in whole multiples of about 2^-52 of its bandwidth. Sums of those
// are exact in a float64, so its load never drifts and settling ends.
type sharedLink struct {
	grid  float64 // 2^52 of those multiples
	load  float64 // of the transit flows
	top   float64 // no transit flow is faster
	flows int32

	unsettled, retimed bool
	// A relaxed shared link has so much to spare that it books each transit flow at the
	// ceiling of its bottleneck, and so hears of few changes.
	relaxed bool

	transit  transit
	capacity float64

	// The key of a bottlenecked flow is the reading of the clock at which it ends.
	bottlenecked heap
	level        float64 // the rate of each bottlenecked flow
	ceiling      float64 // a little above the level
	lowest       float64 // no bottlenecked flow has a lower peak
	// The clock: a flow held here from the first would have done this work by that time.
	served   float64
	since    sim.Time
	alarm    sim.Time
	advances int32 // of the alarm, since a bottlenecked flow last ended

	// The classes that the bottlenecked flows form on other shared links.
	refs, relaxedRefs []classRef
}

// round returns the nearest multiple to a rate.
func (j *sharedLink) round(rate float64) float64 { return rate + j.grid - j.grid }

// share returns the greatest multiple that n flows can each have of a rate.
func (j *sharedLink) share(rate float64, n int) float64 {
	each := j.round(rate / float64(n))
	if float64(each*float64(n)) > rate {
		each -= j.grid / (1 << 52)
	}
	return each
}

// guess estimates the level that the shared link would have with so many bottlenecked flows.
func (j *sharedLink) guess(bottlenecked int) float64 {
	if spare := j.capacity - j.load; spare*float64(j.flows) > j.capacity*float64(bottlenecked) {
		return spare / float64(bottlenecked)
	}
	return j.capacity / float64(j.flows)
}

// restart readies a shared link that has no bottlenecked flows for some.
func (j *sharedLink) restart(now sim.Time, level float64) {
	j.served, j.since, j.level, j.ceiling = 0, now, level, level*headroom
}

func (j *sharedLink) clock(now sim.Time) float64 {
	return j.served + float64(j.level*float64(now-j.since))
}

// Floats that are not negative are in the order of their bits.
func toKey(x float64) int64     { return int64(math.Float64bits(x)) }
func fromKey(key int64) float64 { return math.Float64frombits(uint64(key)) }

func (j *sharedLink) nextEnd() sim.Time {
	return j.since.Add(duration(fromKey(j.bottlenecked[0].key)-j.served, j.level))
}

// A listBuffer is the memory in which the lists of a shared link begin. Most never outgrow it.
type listBuffer struct {
	classes      [2]class
	bottlenecked [2]entry
	refs         [3]classRef
	buckets      [fewestBuckets]int32
}

func (t *traffic) addShared() {
	const mostBuffers = 512
	if len(t.buffers) == 0 {
		t.buffers = make([]listBuffer, min(len(t.shared), mostBuffers))
	}
	o, at := &t.buffers[0], len(t.shared)
	t.buffers, t.shared, t.idleShared = t.buffers[1:], sim.Extend(t.shared), append(t.idleShared, int32(at))
	j := &t.shared[at]
	j.alarm, j.bottlenecked, j.refs, j.transit.all, j.transit.buckets = never, o.bottlenecked[:0], o.refs[:0], o.classes[:0], o.buckets[:]
}

// sharedOn returns the record of a link that is in use, making it if need be
// for a newcomer with some peak.
func (t *traffic) sharedOn(id topology.LinkID, peak float64) int32 {
	l := &t.links[id]
	if l.user < 0 {
		return -l.user
	}
	if len(t.idleShared) == 0 {
		t.addShared()
	}
	last := len(t.idleShared) - 1
	at, first := t.idleShared[last], l.user
	t.idleShared, l.user = t.idleShared[:last], -at

	j := &t.shared[at]
	j.capacity = t.specs[l.spec].bandwidth
	j.grid = fromKey((toKey(j.capacity)>>52 + 1) << 52)
	j.capacity = j.round(j.capacity)
	j.flows, j.relaxed = 1, false
	h := &t.hops[first]
	h.shared = at
	if partner := h.next; partner != 0 {
		j.flows, t.hops[partner].shared = 2, at
		t.book(partner, &t.flows[t.hops[partner].flow])
	}
	// Most often the two halve the link, unless the first is about to end.
	f, half, now := &t.flows[h.flow], j.round(j.capacity/2), t.queue.Now()
	if j.flows == 1 && f.bottleneck == 0 && f.peak > half && peak > half && f.alarm > now {
		j.restart(now, half)
		t.move(h.flow, at)
	} else {
		t.book(first, f)
	}
	return at
}

func (t *traffic) leaveShared(h *hop) {
	j := &t.shared[h.shared]
	j.flows--
	if h.class != 0 {
		t.unbook(h)
	}
	if j.flows == 0 {
		t.links[h.link].user = 0
		t.idleShared = append(t.idleShared, h.shared)
	}
}

// meet counts a new flow on the links that it could not claim, and returns its
// likely bottleneck. Any answer would be right, but a good one spares it a move.
func (t *traffic) meet(f *flow) int32 {
	best, least := int32(0), f.peak
	hops := t.hopsOf(f)
	for i := range hops {
		h := &hops[i]
		if h.shared == 0 {
			continue
		}
		if best != 0 && t.canPair(h.link, best) {
			other := h.shared
			h.shared, h.next, t.hops[other].next = 0, other, f.first+int32(i)
			continue
		}
		h.shared = t.sharedOn(h.link, f.peak)
		j := &t.shared[h.shared]
		j.flows++
		if j.relaxed || len(j.bottlenecked) == 0 && j.load+f.peak <= j.capacity {
			continue
		}
		if level := j.guess(len(j.bottlenecked) + 1); level < least {
			best, least = h.shared, level
		}
	}
	if j := &t.shared[best]; best != 0 && len(j.bottlenecked) == 0 {
		j.restart(t.queue.Now(), j.round(least))
	}
	return best
}

// canPair reports whether a link's only flow has a bottleneck that is no wider.
func (t *traffic) canPair(id topology.LinkID, at int32) bool {
	l := t.links[id]
	if l.user < 0 {
		return false
	}
	h := &t.hops[l.user]
	return h.next == 0 && t.flows[h.flow].bottleneck == at && t.shared[at].capacity <= t.specs[l.spec].bandwidth
}

// enter gives a flow that is booked nowhere its bottleneck, or frees it if
// that is 0, and books it as a transit flow on its other shared links.
func (t *traffic) enter(id, at int32, left float64) {
	f := &t.flows[id]
	if at == 0 {
		t.runFree(id, f, left)
	} else {
		j := &t.shared[at]
		f.bottleneck, f.hindered = at, true
		if len(j.bottlenecked) == 0 || f.peak < j.lowest {
			j.lowest = f.peak
		}
		j.bottlenecked.push(entry{toKey(j.clock(t.queue.Now()) + left), id}, t.places)
		t.retime(at, j)
		t.unsettle(at, j)
	}
	for i := f.first; i < f.first+f.length; i++ {
		if on := t.hops[i].shared; on != 0 && on != at {
			t.book(i, f)
		}
	}
}

// withdraw stops a flow where it is, and returns the work that it has left.
func (t *traffic) withdraw(id int32, f *flow) float64 {
	now := t.queue.Now()
	if f.bottleneck == 0 {
		return f.left - float64(f.peak*float64(now-f.since))
	}
	j, place := &t.shared[f.bottleneck], int(t.places[id])
	left := fromKey(j.bottlenecked[place].key) - j.clock(now)
	j.bottlenecked.remove(place, t.places)
	t.retime(f.bottleneck, j)
	if len(j.bottlenecked) > 0 {
		t.unsettle(f.bottleneck, j)
	}
	return left
}

// move gives a flow another bottleneck, or none.
func (t *traffic) move(id, to int32) {
	f := &t.flows[id]
	t.effort += moveCost
	left := t.withdraw(id, f)
	hops := t.hopsOf(f)
	for i := range hops {
		if hops[i].class != 0 {
			t.unbook(&hops[i])
		}
	}
	if left < 0 { // it ends within the present picosecond
		left = 0
	}
	t.enter(id, to, left)
}
