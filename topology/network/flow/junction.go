package flow

import (
	"math"

	"simrun/sim"
	"simrun/topology"
)

// A junction is a link on which flows meet. Its members are those whose
// bottleneck it is. The others, its guests, it knows only in bundles.
//
// It reckons in whole multiples of about 2^-52 of its bandwidth. Sums of those
// are exact in a float64, so its load never drifts and settling ends.
type junction struct {
	grid  float64 // 2^52 of those multiples
	load  float64 // of the guests
	top   float64 // no guest is faster
	flows int32

	unsettled, retimed bool
	// A relaxed junction has so much to spare that it books each guest at the
	// ceiling of its bottleneck, and so hears of few changes.
	relaxed bool

	guests   guests
	capacity float64

	// The key of a member is the reading of the clock at which it ends.
	members heap
	level   float64 // the rate of each member
	ceiling float64 // a little above the level
	lowest  float64 // no member has a lower peak
	// The clock: a member from the first would have done this work by that time.
	served   float64
	since    sim.Time
	alarm    sim.Time
	advances int32 // of the alarm, since a member last ended

	// The bundles that the members form on other junctions.
	visits, relaxedVisits []visit
}

// round returns the nearest multiple to a rate.
func (j *junction) round(rate float64) float64 { return rate + j.grid - j.grid }

// share returns the greatest multiple that n flows can each have of a rate.
func (j *junction) share(rate float64, n int) float64 {
	each := j.round(rate / float64(n))
	if float64(each*float64(n)) > rate {
		each -= j.grid / (1 << 52)
	}
	return each
}

// guess estimates the level that the junction would have with so many members.
func (j *junction) guess(members int) float64 {
	if spare := j.capacity - j.load; spare*float64(j.flows) > j.capacity*float64(members) {
		return spare / float64(members)
	}
	return j.capacity / float64(j.flows)
}

// restart readies a junction that has no members for some.
func (j *junction) restart(now sim.Time, level float64) {
	j.served, j.since, j.level, j.ceiling = 0, now, level, level*headroom
}

func (j *junction) clock(now sim.Time) float64 {
	return j.served + float64(j.level*float64(now-j.since))
}

// Floats that are not negative are in the order of their bits.
func toKey(x float64) int64     { return int64(math.Float64bits(x)) }
func fromKey(key int64) float64 { return math.Float64frombits(uint64(key)) }

func (j *junction) nextEnd() sim.Time {
	return j.since.Add(duration(fromKey(j.members[0].key)-j.served, j.level))
}

// An outfit is the memory in which the lists of a junction begin. Most never outgrow it.
type outfit struct {
	bundles [2]bundle
	members [2]entry
	visits  [3]visit
	buckets [fewestBuckets]int32
}

func (t *traffic) addJunction() {
	const mostOutfits = 512
	if len(t.outfits) == 0 {
		t.outfits = make([]outfit, min(len(t.junctions), mostOutfits))
	}
	o, at := &t.outfits[0], len(t.junctions)
	t.outfits, t.junctions, t.idleJunctions = t.outfits[1:], sim.Extend(t.junctions), append(t.idleJunctions, int32(at))
	j := &t.junctions[at]
	j.alarm, j.members, j.visits, j.guests.all, j.guests.buckets = never, o.members[:0], o.visits[:0], o.bundles[:0], o.buckets[:]
}

// junctionOn returns the junction of a link that is in use, making it if need be
// for a newcomer with some peak.
func (t *traffic) junctionOn(id topology.LinkID, peak float64) int32 {
	l := &t.links[id]
	if l.user < 0 {
		return -l.user
	}
	if len(t.idleJunctions) == 0 {
		t.addJunction()
	}
	last := len(t.idleJunctions) - 1
	at, first := t.idleJunctions[last], l.user
	t.idleJunctions, l.user = t.idleJunctions[:last], -at

	j := &t.junctions[at]
	j.capacity = t.grades[l.grade].bandwidth
	j.grid = fromKey((toKey(j.capacity)>>52 + 1) << 52)
	j.capacity = j.round(j.capacity)
	j.flows, j.relaxed = 1, false
	h := &t.hops[first]
	h.junction = at
	if twin := h.next; twin != 0 {
		j.flows, t.hops[twin].junction = 2, at
		t.book(twin, &t.flows[t.hops[twin].flow])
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

func (t *traffic) leaveJunction(h *hop) {
	j := &t.junctions[h.junction]
	j.flows--
	if h.bundle != 0 {
		t.unbook(h)
	}
	if j.flows == 0 {
		t.links[h.link].user = 0
		t.idleJunctions = append(t.idleJunctions, h.junction)
	}
}

// meet counts a new flow on the links that it could not claim, and returns its
// likely bottleneck. Any answer would be right, but a good one spares it a move.
func (t *traffic) meet(f *flow) int32 {
	best, least := int32(0), f.peak
	hops := t.hopsOf(f)
	for i := range hops {
		h := &hops[i]
		if h.junction == 0 {
			continue
		}
		if best != 0 && t.canTwin(h.link, best) {
			other := h.junction
			h.junction, h.next, t.hops[other].next = 0, other, f.first+int32(i)
			continue
		}
		h.junction = t.junctionOn(h.link, f.peak)
		j := &t.junctions[h.junction]
		j.flows++
		if j.relaxed || len(j.members) == 0 && j.load+f.peak <= j.capacity {
			continue
		}
		if level := j.guess(len(j.members) + 1); level < least {
			best, least = h.junction, level
		}
	}
	if j := &t.junctions[best]; best != 0 && len(j.members) == 0 {
		j.restart(t.queue.Now(), j.round(least))
	}
	return best
}

// canTwin reports whether a link's only flow is a member of a junction no wider.
func (t *traffic) canTwin(id topology.LinkID, at int32) bool {
	l := t.links[id]
	if l.user < 0 {
		return false
	}
	h := &t.hops[l.user]
	return h.next == 0 && t.flows[h.flow].bottleneck == at && t.junctions[at].capacity <= t.grades[l.grade].bandwidth
}

// enter makes a flow that is booked nowhere a member of a junction, or free if
// that is 0, and a guest of its other junctions.
func (t *traffic) enter(id, at int32, left float64) {
	f := &t.flows[id]
	if at == 0 {
		t.runFree(id, f, left)
	} else {
		j := &t.junctions[at]
		f.bottleneck, f.hindered = at, true
		if len(j.members) == 0 || f.peak < j.lowest {
			j.lowest = f.peak
		}
		j.members.push(entry{toKey(j.clock(t.queue.Now()) + left), id}, t.places)
		t.retime(at, j)
		t.unsettle(at, j)
	}
	for i := f.first; i < f.first+f.length; i++ {
		if on := t.hops[i].junction; on != 0 && on != at {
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
	j, place := &t.junctions[f.bottleneck], int(t.places[id])
	left := fromKey(j.members[place].key) - j.clock(now)
	j.members.remove(place, t.places)
	t.retime(f.bottleneck, j)
	if len(j.members) > 0 {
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
		if hops[i].bundle != 0 {
			t.unbook(&hops[i])
		}
	}
	if left < 0 { // it ends within the present picosecond
		left = 0
	}
	t.enter(id, to, left)
}
