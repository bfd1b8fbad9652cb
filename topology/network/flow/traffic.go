package flow

import (
	"math"

	"simrun/sim"
	"simrun/topology"
)

// traffic drains flows at their max-min fair rates, on any links and routes.
//
// A flow's peak is the rate that it would have alone. One that runs at its peak
// is free, and has an event for its end. Any other is a member of its
// bottleneck, a junction, whose members all have one rate and one clock. A link
// is a junction only while flows meet on it, so a flow that meets none costs a
// mark on each link and that one event.
//
// Index 0 of junctions, hops, bundles and grades means none.
type traffic struct {
	queue    *sim.Queue
	describe func(topology.LinkID) topology.Link

	links     []link
	grades    []grade
	gradeIDs  map[grade]int32
	lastGrade int32

	flows  []flow
	places []int32 // of each flow among its junction's members
	hops   []hop

	junctions     []junction
	idleJunctions []int32
	bundles       []bundle
	idleBundle    int32

	unsettled []int32  // junctions whose level may be wrong
	crowded   sim.Heap // the large ones among them, by level
	moving    []int32

	retimed     []int32 // junctions whose next end may have moved
	timers      heap
	timerPlaces []int32
	alarm       sim.Time // a timerExpires event is queued for it, if it is to come
}

type link struct {
	user  int32 // the hop of its only flow, or minus its junction
	grade int32 // looked up on first use
}

// A grade holds the figures that many links have in common.
type grade struct {
	bandwidth float64
	latency   sim.Time
}

type flow struct {
	peak    float64
	latency sim.Time

	// A free flow had this much work left at that time, and ends with that event.
	left  float64
	since sim.Time
	event uint64

	bottleneck int32
	// Its hops are a stretch of traffic.hops, which its successors inherit.
	first, length, room int32
}

// A hop is one flow on one link.
type hop struct {
	link     topology.LinkID
	junction int32
	// On a junction other than the flow's bottleneck, it is part of a bundle.
	flow, bundle, previous, next int32
}

var unlimited = math.Inf(1)

func bandwidth(l topology.Link) float64 {
	if l.Bandwidth == 0 {
		return unlimited
	}
	return float64(l.Bandwidth)
}

// work returns a size in the unit that a rate times a Time has.
func work(size sim.Bytes) float64 { return float64(float64(size) * float64(sim.Second)) }

func duration(work, rate float64) sim.Time {
	if work <= 0 {
		return 0
	}
	return sim.Picoseconds(work / rate)
}

func (t *traffic) init(queue *sim.Queue, links int, describe func(topology.LinkID) topology.Link) {
	*t = traffic{
		queue: queue, describe: describe, links: sim.Flat[link](links, links),
		grades: make([]grade, 1), gradeIDs: map[grade]int32{}, hops: make([]hop, 1),
		junctions: make([]junction, 1), timerPlaces: make([]int32, 1), bundles: make([]bundle, 1), alarm: -1,
	}
}

func (t *traffic) grade(id topology.LinkID) *grade {
	if t.links[id].grade == 0 {
		t.lookUp(id)
	}
	return &t.grades[t.links[id].grade]
}

func (t *traffic) lookUp(id topology.LinkID) {
	l := t.describe(id)
	t.setGrade(id, grade{bandwidth(l), l.Latency})
}

func (t *traffic) setGrade(id topology.LinkID, g grade) {
	if t.grades[t.lastGrade] != g {
		if t.lastGrade = t.gradeIDs[g]; t.lastGrade == 0 {
			t.lastGrade = int32(len(t.grades))
			t.grades, t.gradeIDs[g] = append(t.grades, g), t.lastGrade
		}
	}
	t.links[id].grade = t.lastGrade
}

// slow divides a link's bandwidth by a factor of at least 1.
func (t *traffic) slow(id topology.LinkID, factor float64) {
	g := *t.grade(id)
	g.bandwidth /= factor
	if t.links[id].user != 0 { // the peaks of its flows no longer vouch for it
		at := t.junctionOn(id)
		j := &t.junctions[at]
		j.capacity = j.share(g.bandwidth, 1)
		t.unsettle(at, j)
	}
	t.setGrade(id, g)
}

// start begins flow id, whose latency is that of its route and some more. A
// drainEnds event for which end is true follows.
func (t *traffic) start(id int32, route []topology.LinkID, size sim.Bytes, limit float64, latency sim.Time) {
	if int(id) >= len(t.flows) || int(t.flows[id].room) < len(route) {
		t.makeRoom(id, len(route))
	}
	f := &t.flows[id]
	peak, next, alone := limit, f.first, true
	for _, linkID := range route {
		g := t.grade(linkID)
		latency = latency.Add(g.latency)
		if size == 0 || g.bandwidth > math.MaxFloat64 {
			continue
		}
		if g.bandwidth < peak {
			peak = g.bandwidth
		}
		h := &t.hops[next]
		h.link, h.junction, h.flow = linkID, 0, id
		if l := &t.links[linkID]; l.user == 0 {
			l.user = next
		} else {
			h.junction, alone = t.junctionOn(linkID), false
			t.junctions[h.junction].flows++
		}
		next++
	}
	f.peak, f.latency, f.length = peak, latency, next-f.first
	if alone {
		t.runFree(id, f, work(size))
	} else {
		t.enter(id, t.likelyBottleneck(f), work(size))
	}
}

func (t *traffic) makeRoom(id int32, length int) {
	for int(id) >= len(t.flows) {
		t.flows, t.places = sim.Extend(t.flows), sim.Extend(t.places)
	}
	if f := &t.flows[id]; int(f.room) < length {
		f.first, f.room = int32(len(t.hops)), max(int32(length), 2*f.room)
		for range f.room {
			t.hops = sim.Extend(t.hops)
		}
	}
}

func (t *traffic) hopsOf(f *flow) []hop { return t.hops[f.first : f.first+f.length] }

func (t *traffic) runFree(id int32, f *flow, left float64) {
	f.bottleneck, f.left, f.since, f.event = 0, left, t.queue.Now(), t.queue.NextSeq()
	t.queue.Push(sim.Event{At: f.since.Add(duration(left, f.peak)), Seq: f.event, Kind: drainEnds, Ref: id})
}

// end takes a drainEnds event, and reports whether it still holds.
func (t *traffic) end(e sim.Event) bool {
	f := &t.flows[e.Ref]
	if f.event != e.Seq {
		return false
	}
	t.vacate(f)
	return true
}

// vacate takes a flow that is no junction's member off its links.
func (t *traffic) vacate(f *flow) {
	hops := t.hopsOf(f)
	for i := range hops {
		if h := &hops[i]; h.junction == 0 {
			t.links[h.link].user = 0
		} else {
			t.leaveJunction(h)
		}
	}
	f.length = 0
}

// expire takes a timerExpires event, and ends the members that are through.
func (t *traffic) expire() {
	now := t.queue.Now()
	if t.alarm == now {
		t.alarm = -1
	}
	for len(t.timers) > 0 && sim.Time(t.timers[0].key) <= now {
		at := t.timers[0].id
		j := &t.junctions[at]
		t.timers.remove(0, t.timerPlaces)
		j.timed = false
		t.retime(at, j)
		for len(j.members) > 0 && j.nextEnd() <= now {
			id := j.members[0].id
			f := &t.flows[id]
			t.withdraw(id, f)
			t.vacate(f)
			t.runFree(id, f, 0)
		}
	}
}

func (t *traffic) retime(at int32, j *junction) {
	if !j.retimed {
		j.retimed, t.retimed = true, append(t.retimed, at)
	}
}

// setTimers notes when each junction's next member ends. Only the earliest gets
// an event, since most such times change again before they come.
func (t *traffic) setTimers() {
	for _, at := range t.retimed {
		j, place := &t.junctions[at], int(t.timerPlaces[at])
		switch {
		case len(j.members) > 0 && j.timed:
			t.timers.put(place, entry{int64(j.nextEnd()), at}, t.timerPlaces)
		case len(j.members) > 0:
			t.timers.push(entry{int64(j.nextEnd()), at}, t.timerPlaces)
		case j.timed:
			t.timers.remove(place, t.timerPlaces)
		}
		j.timed, j.retimed = len(j.members) > 0, false
	}
	t.retimed = t.retimed[:0]
	if len(t.timers) == 0 {
		return
	}
	now := t.queue.Now()
	next := max(now, sim.Time(t.timers[0].key))
	if now < sim.EndOfTime { // a later event would be an error, but rates may yet rise
		next = min(next, sim.EndOfTime)
	}
	if t.alarm < 0 || next < t.alarm {
		t.alarm = next
		t.queue.Schedule(next, timerExpires, 0)
	}
}
