package flow

import (
	"maps"
	"math"
	"slices"

	"simrun/sim"
	"simrun/topology"
)

// A refill finds all rates afresh, by progressive filling over flat arrays. That beats
// settling when each change reaches many flows, as in an all-to-all that fills a fabric.
//
// In batches, it does so only when a share of the flows has begun or ended, or soon after
// the first of them has. Until then a new flow gets a rate that its links could give it.
//
// While it lasts there are no shared links, and the user of a link is its place in links.
type refill struct {
	batched bool
	// It ends after so many more fills, or when few of the flows that it began with are left.
	fills, began int

	// flows is in the order of their starts. Those that have ended stay until it is compacted.
	flows  []refilledFlow
	state  []flowState
	routes []int32
	live   int
	links  []refilledLink
	levels []linkLevel
	// limited lists the flows that have a limit of their own, by that limit.
	limited map[float64][]int32

	// ends has every flow that ends by the horizon, when a fill is due at the latest.
	ends           sim.Heap
	horizon, alarm sim.Time
	// changes counts the starts and ends since the last fill, and patience is how long
	// the first of them may wait for the next.
	changes  int
	patience sim.Time
	// longest is the most time that the median flow has had left.
	longest float64

	open    []int32 // the links that may have flows without a rate
	order   heap    // of some of those, by a level that they are sure to reach
	places  []int32
	scratch []int32
	touched int32 // keeps the loads that prefetch from being optimised away
}

type refilledFlow struct {
	// It had this much work left at that time.
	left, rate    float64
	since         sim.Time
	id            int32
	first, length int32 // of its route
}

type flowState uint8

const (
	unfixed flowState = iota // it is yet to get its rate in this fill
	fixed
	gone
)

type refilledLink struct {
	id        topology.LinkID
	live      int32
	bandwidth float64
	// level is the rate of the flows whose bottleneck it is, or zero.
	level float64
	flows []int32
}

// A linkLevel is the bandwidth that is not given out, and the flows that have no rate yet.
type linkLevel struct{ spare, open float64 }

// The costs by which the method is chosen, in steps of about 5 ns. They follow from
// the simulation alone, so the choice is the same on every machine.
const (
	moveCost     = 70
	turnCost     = 15
	fillCost     = 7  // for each flow
	linkCost     = 20 // and for each link
	fillOverhead = 4000
	switchCost   = 200 // for each flow, there and back
	// Rates are exact until they have cost this much.
	dearSteps = 20_000_000
)

const (
	fillsInARefill = 600
	// A batch is the starts or ends of one in so many flows, within one in so many parts of a flow's usual time.
	flowsForChange, partsOfLife = 50, 100
)

// settled reports whether update has nothing to do.
func (t *traffic) settled() bool { return len(t.unsettled)|len(t.retimed) == 0 && t.refill == nil }

// update makes the rates fair again after all the changes of an instant.
func (t *traffic) update() {
	if r := t.refill; r != nil && (r.fills == 0 || 8*r.live <= r.began) {
		t.endRefill()
	}
	if len(t.unsettled) > 0 && t.refillPays() {
		t.beginRefill()
	}
	t.settle()
	r, now := t.refill, t.queue.Now()
	if r == nil {
		return
	}
	if r.changes > 0 {
		r.horizon = min(r.horizon, now.Add(r.patience))
	}
	if now >= r.horizon || r.changes > r.live/flowsForChange {
		t.fillAll()
	}
	alarm := r.horizon
	if len(r.ends) > 0 {
		alarm = min(alarm, r.ends[0].At)
	}
	if alarm = t.withinTime(alarm); r.live > 0 && (r.alarm == never || alarm < r.alarm) {
		r.alarm = alarm
		t.queue.Schedule(alarm, refillAlarm, 0)
	}
}

func (t *traffic) mayBatch() bool { return t.batches && t.steps > dearSteps }

// refillPays weighs the last settling against what a refill would have cost instead.
func (t *traffic) refillPays() bool {
	// One dear settling, such as the first of a pattern, says little of the next.
	effort, fill := min(t.effort, switchCost/10*t.draining), fillCost*t.draining+linkCost*(len(t.shared)-len(t.idleShared))
	instead := fillOverhead + fill
	if t.mayBatch() {
		instead = min(instead, t.changes*flowsForChange*fill/max(t.draining, 1))
	}
	t.steps, t.effort, t.changes = t.steps+t.effort, 0, 0
	t.wasted = max(0, t.wasted+effort-instead)
	return t.wasted > switchCost*t.draining+len(t.flows)
}

// beginRefill takes all flows from their shared links.
func (t *traffic) beginRefill() {
	t.wasted, t.refill = 0, &refill{fills: fillsInARefill, links: make([]refilledLink, 1), levels: make([]linkLevel, 1), alarm: never, limited: map[float64][]int32{}}
	var moved []refilledFlow
	for id := range int32(len(t.flows)) {
		if f := &t.flows[id]; f.length > 0 {
			length := f.length
			moved = append(moved, refilledFlow{id: id, left: t.stop(id)})
			f.length = length
		}
	}
	t.refill.began = len(moved)
	for _, f := range moved {
		t.addToRefill(f.id, f.left)
	}
}

// endRefill starts all flows anew with the work that they have left.
func (t *traffic) endRefill() {
	r := t.refill
	for _, l := range r.links[1:] {
		t.links[l.id].user = 0
	}
	t.refill = nil
	var route []topology.LinkID
	for i := range r.flows {
		if p := &r.flows[i]; r.state[i] != gone {
			route = route[:0]
			for _, at := range r.route(p) {
				route = append(route, r.links[at].id)
			}
			f := &t.flows[p.id]
			f.peak = min(f.peak, t.path(route).bandwidth) // a link may have slowed
			t.admit(p.id, f, route, max(p.leftAt(t.queue.Now()), 0))
		}
	}
}

func (p *refilledFlow) leftAt(now sim.Time) float64 {
	return p.left - float64(p.rate*float64(now-p.since))
}

func (p *refilledFlow) end() sim.Time { return p.since.Add(duration(p.left, p.rate)) }

func (r *refill) route(p *refilledFlow) []int32 { return r.routes[p.first : p.first+p.length] }

// addToRefill adds a flow whose hops name their links.
func (t *traffic) addToRefill(id int32, left float64) {
	r, f := t.refill, &t.flows[id]
	place := int32(len(r.flows))
	p := refilledFlow{left: left, rate: f.peak, since: t.queue.Now(), id: id, first: int32(len(r.routes)), length: f.length}
	for _, h := range t.hopsOf(f) {
		user := &t.links[h.link].user
		if *user == 0 {
			bandwidth := t.specs[t.links[h.link].spec].bandwidth
			*user, r.links, r.levels = int32(len(r.links)), append(r.links, refilledLink{id: h.link, bandwidth: bandwidth}), append(r.levels, linkLevel{spare: bandwidth})
		}
		l := &r.links[*user]
		l.live, l.flows, r.routes = l.live+1, append(l.flows, place), sim.Append(r.routes, *user)
		sharers := float64(l.live)
		p.rate = min(p.rate, max(r.levels[*user].spare, l.bandwidth/sharers, l.level*(sharers-1)/sharers))
	}
	for _, at := range r.route(&p) {
		r.levels[at].spare -= p.rate
	}
	if f.limited {
		r.limited[f.peak] = append(r.limited[f.peak], place)
	}
	r.flows, r.state, r.live, r.changes = sim.Append(r.flows, p), append(r.state, fixed), r.live+1, r.changes+1
	r.awaitEnd(place)
}

func (r *refill) awaitEnd(place int32) {
	if end := r.flows[place].end(); end <= r.horizon {
		r.ends.Push(sim.Event{At: end, Seq: uint64(place), Ref: place})
	}
}

// refillEnds takes a refillAlarm event, and returns the flows that are through.
func (t *traffic) refillEnds() []int32 {
	r := t.refill
	if r == nil || r.alarm != t.queue.Now() {
		return nil
	}
	for r.scratch = r.scratch[:0]; len(r.ends) > 0 && r.ends[0].At <= r.alarm; {
		place := r.ends.Pop().Ref
		p := &r.flows[place]
		for _, at := range r.route(p) {
			r.links[at].live--
			r.levels[at].spare += p.rate
		}
		r.state[place], t.flows[p.id].length, r.scratch = gone, 0, append(r.scratch, p.id)
	}
	r.live, r.changes, r.alarm = r.live-len(r.scratch), r.changes+len(r.scratch), never
	return r.scratch
}

// compact drops the flows that have ended.
func (r *refill) compact() {
	places, kept, hops := make([]int32, len(r.flows)), int32(0), int32(0)
	for i, p := range r.flows {
		places[i] = -1
		if r.state[i] != gone {
			copy(r.routes[hops:], r.route(&p))
			p.first, hops = hops, hops+p.length
			places[i], r.flows[kept], r.state[kept], kept = kept, p, fixed, kept+1
		}
	}
	r.flows, r.state, r.routes = r.flows[:kept], r.state[:kept], r.routes[:hops]
	renumber := func(flows []int32) []int32 {
		for i, place := range flows {
			flows[i] = places[place]
		}
		return slices.DeleteFunc(flows, func(place int32) bool { return place < 0 })
	}
	for i := range r.links {
		r.links[i].flows = renumber(r.links[i].flows)
	}
	for limit, flows := range r.limited {
		if r.limited[limit] = renumber(flows); len(r.limited[limit]) == 0 {
			delete(r.limited, limit)
		}
	}
}

// fillAll gives every flow its rate: the link with the least to spare for each flow gives
// them that, unless some have a lower limit, and so on with the rest.
func (t *traffic) fillAll() {
	r, now := t.refill, t.queue.Now()
	if 3*r.live < 2*len(r.flows) {
		r.compact()
	}
	for i, state := range r.state {
		r.state[i] = state &^ fixed
	}
	r.open, r.places = r.open[:0], slices.Grow(r.places[:0], len(r.links))[:len(r.links)]
	for at := range int32(len(r.links)) {
		l := &r.links[at]
		l.level, r.levels[at] = 0, linkLevel{l.bandwidth, float64(l.live)}
		if l.live > 0 {
			r.open = append(r.open, at)
		}
	}
	for limits := slices.Sorted(maps.Keys(r.limited)); len(r.open) > 0; {
		for bound := r.orderLowest(); len(r.order) > 0; {
			at := r.order[0].id
			l := r.levels[at]
			switch rate := l.spare / l.open; {
			case l.open == 0 || rate > bound:
				r.order.remove(0, r.places)
			case toKey(rate) > r.order[0].key:
				r.order.put(0, entry{toKey(rate), at}, r.places)
			case len(limits) > 0 && limits[0] <= rate:
				r.fix(r.limited[limits[0]], limits[0], now)
				limits = limits[1:]
			default:
				r.links[at].level = rate
				r.fix(r.links[at].flows, rate, now)
			}
		}
	}
	t.steps += fillCost*r.live + linkCost*len(r.links)
	r.fills, r.changes, r.batched = r.fills-1, 0, t.mayBatch() && r.live >= flowsForChange
	t.batched = t.batched || r.batched
	r.planEnds(now)
}

// orderLowest puts the open links with the lowest levels in order, up to a bound that it returns. Most links
// lose all their flows to others before their turn, and so never need a place in the heap.
func (r *refill) orderLowest() (bound float64) {
	const reach = 1.25
	open, least := r.open[:0], unlimited
	for _, at := range r.open {
		if l := r.levels[at]; l.open > 0 {
			open = append(open, at)
			if l.spare < float64(least*l.open) {
				least = l.spare / l.open
			}
		}
	}
	r.open, bound = open, max(least, least*reach)
	for _, at := range open {
		if rate := r.levels[at].spare / r.levels[at].open; rate <= bound {
			r.order.push(entry{toKey(rate), at}, r.places)
		}
	}
	return bound
}

// fix gives a rate to those of some flows that have none.
func (r *refill) fix(flows []int32, rate float64, now sim.Time) {
	r.scratch = slices.Grow(r.scratch[:0], len(flows))
	open, count, state, levels := r.scratch[:len(flows)], 0, r.state, r.levels
	for _, place := range flows { // kept apart from the work, so that it compiles to no branch
		open[count] = place
		if state[place] == unfixed {
			count++
		}
	}
	// Flows and routes lie anywhere in memory. Short loops have many of their loads in flight at once.
	for part := range slices.Chunk(open[:count], sim.BatchSize) {
		var stretches [sim.BatchSize]struct{ first, end int32 }
		flows, routes, touched := r.flows, r.routes, int32(0)
		for i, place := range part {
			p := &flows[place]
			p.left, p.rate, p.since, state[place] = p.leftAt(now), rate, now, fixed
			stretches[i].first, stretches[i].end = p.first, p.first+p.length
		}
		for _, s := range stretches[:len(part)] {
			touched += routes[s.first]
		}
		for _, s := range stretches[:len(part)] {
			for _, at := range routes[s.first:s.end] {
				l := &levels[at]
				l.spare, l.open = l.spare-rate, l.open-1
			}
		}
		r.touched = touched
	}
}

// planEnds sets the horizon at the next end or, in batches, where a batch of flows will have
// ended. A sample of the flows tells where that is.
func (r *refill) planEnds(now sim.Time) {
	const samples = 500
	var left []float64
	for i := 0; i < len(r.flows) && r.batched; i += 1 + len(r.flows)/samples {
		if p := &r.flows[i]; r.state[i] != gone {
			left = append(left, p.left/p.rate)
		}
	}
	slices.Sort(left)
	until := math.Inf(1)
	r.patience = 0
	if len(left) > 0 {
		r.longest = max(r.longest, left[len(left)/2])
		until, r.patience = left[len(left)/flowsForChange], sim.Picoseconds(r.longest/partsOfLife)
	}
	r.ends, r.scratch = r.ends[:0], r.scratch[:0]
	for i := range r.flows {
		// The margin is for ends that round to the same picosecond.
		if p := &r.flows[i]; p.left <= float64((until+1)*p.rate) && r.state[i] != gone {
			r.scratch = append(r.scratch, int32(i))
			if len(left) == 0 {
				until = min(until, p.left/p.rate)
			}
		}
	}
	r.horizon = now.Add(duration(until, 1))
	for _, place := range r.scratch {
		r.awaitEnd(place)
	}
}
