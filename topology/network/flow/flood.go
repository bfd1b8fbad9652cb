package flow

import (
	"slices"

	"simrun/sim"
	"simrun/topology"
)

// A flood is the other way to the same rates: it fills all links from nothing at
// every change. That is several times quicker than settling when each change does
// reach nearly all flows, as in an all-to-all that fills every link of a fabric.
// It takes no flow with a limit of its own, and no change of bandwidth.
//
// While it lasts there are no junctions, and the user of a link is its basin.
type flood struct {
	// It ebbs after so many more fills, or when its flows have halved or doubled.
	fills, began int
	filled       bool
	lumps        *lumps // nil unless it is lumped

	active  []int32
	drops   []drop  // by flow
	routes  []int32 // the basin of each hop
	basins  []basin
	levels  []basinLevel
	since   sim.Time
	alarm   sim.Time
	changed bool

	order   heap // of basins, by a level that they are sure to reach
	places  []int32
	scratch []int32
}

// A drop is what a fill needs of a flow.
type drop struct {
	left, rate    float64
	first, length int32
	fill          int32 // the last that gave it a rate
}

type basin struct {
	link  topology.LinkID
	flows []int32
	stale bool // some of them have ended
}

// A basinLevel is the bandwidth that is left for the flows without a rate.
type basinLevel struct{ spare, open float64 }

// The costs by which the way is chosen, in steps of about 5 ns. They follow from
// the simulation alone, so the choice is the same on every machine.
const (
	moveCost      = 70
	turnCost      = 15
	fillCost      = 7 // for each flow
	fillOverhead  = 4000
	floodingCost  = 200 // for each flow, there and back
	fillsInAFlood = 600
)

// settled reports whether update has nothing to do.
func (t *traffic) settled() bool { return len(t.unsettled)|len(t.retimed) == 0 && t.flood == nil }

// update makes the rates fair again after all the changes of an instant.
func (t *traffic) update() {
	if t.flood != nil && t.floodEbbs() {
		t.endFlood()
	}
	if len(t.unsettled) > 0 {
		if fills := t.weighFlood(); fills > 0 {
			t.beginFlood(fills)
		}
	}
	t.settle()
	if t.flood != nil && t.flood.changed {
		t.fillFlood()
	}
}

func (t *traffic) floodEbbs() bool {
	switch d := t.flood; {
	case d.lumps == nil:
		return d.fills == 0 || 2*len(d.active) <= d.began || len(d.active) > 2*d.began
	case len(d.lumps.newcomers) > 0 && !t.keepsSymmetry():
		return true
	case d.fills > 0 && len(d.active)+len(d.lumps.newcomers) > 0:
		return false
	}
	t.trials = 0
	return true
}

// weighFlood weighs the last settling against a fill, and returns how many fills
// a flood should last. A flood of one fill is a trial, which goes on if it can be
// lumped. Each that does not last doubles the wait for the next.
func (t *traffic) weighFlood() (fills int) {
	// One dear settling, such as the first of a pattern, says little of the next.
	effort := min(t.effort, floodingCost/10*t.draining) - fillOverhead
	t.toil, t.effort = t.toil+t.effort, 0
	t.regret, t.hope = max(0, t.regret+effort-fillCost*t.draining), max(0, t.hope+effort-t.draining)
	switch price := floodingCost*t.draining + len(t.flows); {
	case t.regret > price:
		fills = fillsInAFlood
	case t.hope>>t.trials > price:
		fills = 1
		t.trials++
	default:
		return 0
	}
	t.regret, t.hope = 0, 0
	if slices.ContainsFunc(t.flows, func(f flow) bool { return f.length > 0 && f.limited }) {
		return 0
	}
	return fills
}

// beginFlood takes all flows from their junctions.
func (t *traffic) beginFlood(fills int) {
	t.flood = &flood{fills: fills, basins: make([]basin, 1), since: t.queue.Now(), alarm: never}
	left := make([]float64, len(t.flows))
	var moved []int32
	for id := range int32(len(t.flows)) {
		if f := &t.flows[id]; f.length > 0 {
			length := f.length
			left[id], moved = t.withdraw(id, f), append(moved, id)
			t.vacate(f)
			f.length = length
		}
	}
	t.flood.began = len(moved)
	for _, id := range moved {
		t.pour(id, left[id])
	}
}

// endFlood starts all flows anew with the work that they have left.
func (t *traffic) endFlood() {
	d := t.flood
	d.advance(t.queue.Now())
	for _, b := range d.basins[1:] {
		t.links[b.link].user = 0
	}
	t.flood = nil
	if d.lumps != nil {
		d.active = append(d.active, d.lumps.newcomers...)
	}
	var route []topology.LinkID
	for _, first := range d.active {
		d.scratch = d.withDoubles(d.scratch[:0], first)
		for _, id := range d.scratch {
			f := &t.flows[id]
			route = route[:0]
			for _, h := range t.hopsOf(f) {
				route = append(route, h.link)
			}
			f.peak = t.path(route).bandwidth
			t.admit(id, f, route, max(d.drops[first].left, 0))
		}
	}
}

// joinFlood adds a new flow, or ends the flood if it cannot.
func (t *traffic) joinFlood(id int32, f *flow, route []topology.LinkID, left float64) bool {
	if f.limited {
		t.endFlood()
		return false
	}
	f.length = int32(len(route))
	for i, link := range route {
		t.hopsOf(f)[i].link = link
	}
	t.pour(id, left)
	return true
}

// pour adds a flow whose hops name their links.
func (t *traffic) pour(id int32, left float64) {
	d, f := t.flood, &t.flows[id]
	d.drops = append(d.drops, make([]drop, len(t.flows)-len(d.drops))...)
	d.drops[id], d.changed = drop{left: left, first: f.first, length: f.length}, true
	if d.lumps != nil {
		d.lumps.await(id, len(t.flows))
		return
	}
	d.routes = append(d.routes, make([]int32, len(t.hops)-len(d.routes))...)
	d.active = append(d.active, id)
	for i, h := range t.hopsOf(f) {
		l := &t.links[h.link]
		if l.user == 0 {
			l.user, d.basins = int32(len(d.basins)), append(d.basins, basin{link: h.link})
		}
		d.routes[int(f.first)+i] = l.user
		d.basins[l.user].flows = append(d.basins[l.user].flows, id)
	}
}

func (d *flood) route(p *drop) []int32 { return d.routes[p.first : p.first+p.length] }

func (d *flood) advance(now sim.Time) {
	if elapsed := float64(now - d.since); elapsed > 0 {
		drops := d.drops
		for _, id := range d.active {
			drops[id].left -= float64(drops[id].rate * elapsed)
		}
	}
	d.since = now
}

// floodEnds takes a floodAlarm event, and returns the flows that are through.
func (t *traffic) floodEnds() []int32 {
	d := t.flood
	if d == nil || d.alarm != t.queue.Now() {
		return nil
	}
	drops, elapsed, kept := d.drops, float64(d.alarm-d.since), d.active[:0]
	d.since, d.alarm, d.changed, d.scratch = d.alarm, never, true, d.scratch[:0]
	for _, id := range d.active {
		p := &drops[id]
		p.left -= float64(p.rate * elapsed)
		if p.left > p.rate || duration(p.left, p.rate) > 0 {
			kept = append(kept, id)
			continue
		}
		for _, at := range d.route(p) {
			d.basins[at].stale = true
		}
		p.length, d.scratch = 0, d.withDoubles(d.scratch, id)
	}
	d.active = kept
	for _, id := range d.scratch {
		t.flows[id].length = 0
	}
	for i := range d.basins {
		if b := &d.basins[i]; b.stale {
			b.flows, b.stale = d.unended(b.flows), false
		}
	}
	return d.scratch
}

func (d *flood) unended(ids []int32) []int32 {
	drops, kept := d.drops, 0
	for _, id := range ids {
		ids[kept] = id
		if drops[id].length != 0 {
			kept++
		}
	}
	return ids[:kept]
}

// fillFlood gives every flow its rate: the link with the least to spare for each
// flow gives them that, and so on with the rest.
func (t *traffic) fillFlood() {
	d := t.flood
	d.advance(t.queue.Now())
	if d.lumps != nil {
		t.lumpNewcomers()
	}
	d.levels, d.places = append(d.levels[:0], basinLevel{}), append(d.places[:0], make([]int32, len(d.basins))...)
	for at, b := range d.basins[1:] {
		l := basinLevel{t.grades[t.links[b.link].grade].bandwidth, float64(len(b.flows))}
		d.levels = append(d.levels, l)
		if l.open > 0 {
			d.order.push(entry{toKey(l.spare / l.open), int32(at + 1)}, d.places)
		}
	}
	t.toil += fillCost * len(d.active)
	first := sim.Forever
	for len(d.order) > 0 {
		at := d.order[0].id
		if l := d.levels[at]; l.open > 0 {
			rate := l.spare / l.open
			if toKey(rate) > d.order[0].key {
				d.order.put(0, entry{toKey(rate), at}, d.places)
				continue
			}
			first = min(first, duration(d.fix(at, rate), rate))
		}
		d.order.remove(0, d.places)
	}
	d.fills, d.changed, d.alarm = d.fills-1, false, t.withinTime(d.since.Add(first))
	t.queue.Schedule(d.alarm, floodAlarm, 0)
	if !d.filled {
		d.filled = true
		t.lump()
	}
}

// fix gives a rate to the flows of a basin that have none, and returns the least
// work that one of them has left.
func (d *flood) fix(at int32, rate float64) float64 {
	drops, levels, fill, flows := d.drops, d.levels, int32(d.fills), d.basins[at].flows
	d.scratch = slices.Grow(d.scratch[:0], len(flows))
	open, count := d.scratch[:len(flows)], 0
	for _, id := range flows { // kept apart from the work, so that it compiles to no branch
		open[count] = id
		if drops[id].fill != fill {
			count++
		}
	}
	least := unlimited
	for _, id := range open[:count] {
		p := &drops[id]
		if p.fill == fill { // it is listed again for a double
			continue
		}
		p.rate, p.fill = rate, fill
		if p.left < least {
			least = p.left
		}
		for _, on := range d.route(p) {
			l := &levels[on]
			l.spare, l.open = l.spare-rate, l.open-1
		}
	}
	return least
}
