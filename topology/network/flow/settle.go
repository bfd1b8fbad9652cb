package flow

import "simrun/sim"

// Rates are max-min fair when no link is overloaded and every flow is at its
// peak or among the fastest on a full link. Each shared link can restore that for
// itself: it finds the level that fills it, takes over the transit flows that are
// faster, and frees the bottlenecked flows that cannot keep up. That unsettles only the
// shared links that those flows cross. In any order this ends, since the lowest
// level that is still wrong gets put right for good; lowest first is quickest.

const (
	// A ceiling lies above its level by up to the square of this.
	headroom = 1 + 1.0/16
	// Relaxing pays only on a shared link with this many classes.
	manyClasses = 16
)

// crowded reports whether settling a shared link twice costs more than keeping order.
func (j *sharedLink) crowded() bool { return j.flows > 32 || int(j.transit.count)+len(j.refs) > 6 }

func (t *traffic) unsettle(at int32, j *sharedLink) {
	if !j.unsettled {
		j.unsettled, t.unsettled = true, append(t.unsettled, at)
	}
}

// settle balances shared links until none is unsettled.
func (t *traffic) settle() {
	for first := true; len(t.unsettled)+len(t.waiting) > 0; first = false {
		for i := 0; i < len(t.unsettled); i++ { //nolint:intrange // the list grows meanwhile
			at := t.unsettled[i]
			switch j := &t.shared[at]; {
			case !j.crowded():
				t.balance(at, j)
			case len(j.bottlenecked) == 0:
				t.await(at, j.guess(1))
			case first: // new flows may have left its level far too high
				t.await(at, min(j.level, j.guess(len(j.bottlenecked))))
			default:
				t.await(at, j.level)
			}
		}
		t.unsettled = t.unsettled[:0]
		if len(t.waiting) > 0 {
			at := t.waiting.Pop().Ref
			t.balance(at, &t.shared[at])
		}
	}
	t.setSharedAlarms()
}

func (t *traffic) await(at int32, level float64) {
	t.effort += turnCost
	t.waiting.Push(sim.Event{At: sim.Time(toKey(level)), Ref: at})
}

// balance settles one shared link.
func (t *traffic) balance(at int32, j *sharedLink) {
	var level float64
	switch {
	case len(j.bottlenecked) > 0:
		level = j.share(j.capacity-j.load, len(j.bottlenecked))
		if j.top <= level && level <= j.lowest {
			t.setLevel(at, j, level)
			j.unsettled = false
			return
		}
	case j.load <= j.capacity && j.top <= j.capacity:
		if j.canRelax() {
			t.relax(at, j, true)
		}
		j.unsettled = false
		return
	case j.relaxed:
		t.relax(at, j, false)
	}
	if j.top > j.grid {
		level = 0 // it came from a load that may be wrong
	}
	t.rebalance(at, j, max(level, j.share(j.capacity, int(j.flows))))
}

// rebalance settles a shared link whose bottlenecked flows may change, given a level that does not
// overload it.
func (t *traffic) rebalance(at int32, j *sharedLink, least float64) {
	level, load, top := t.fill(j, least)
	// Moving flows is dear, so let any shared link that may want them go first.
	if len(t.faster) > 0 && j.crowded() && len(t.waiting) > 0 && toKey(level) > int64(t.waiting[0].At) {
		t.await(at, level)
		return
	}
	t.moving = t.moving[:0]
	for _, b := range t.faster {
		for h := b.firstHop; h != 0; h = t.hops[h].next {
			t.moving = append(t.moving, t.hops[h].flow)
		}
	}
	captured := len(t.moving)
	if j.lowest < level {
		t.findSlower(j, level)
	}
	t.setLevel(at, j, level)
	for _, id := range t.moving[:captured] {
		t.move(id, at)
	}
	j.load, j.top = load, top
	for _, id := range t.moving[captured:] {
		t.move(id, 0)
	}
	j.unsettled = false
	if len(j.bottlenecked) > 0 && j.lowest < level {
		t.unsettle(at, j)
	}
}

// fill raises a level until the shared link is full, or no flow can use more. It
// lists in t.faster the classes above the level, and sums up the others.
func (t *traffic) fill(j *sharedLink, level float64) (_, load, top float64) {
	faster, open := t.faster[:0], int(j.flows)
	count := func(b *class) {
		if b.rate > level {
			faster = append(faster, b)
			return
		}
		load, open = load+float64(b.rate*float64(b.flows)), open-int(b.flows)
		top = fromKey(max(toKey(top), toKey(b.rate)))
	}
	t.effort += len(j.transit.all) / 2
	for i := range j.transit.all {
		count(&j.transit.all[i])
	}
	for before := 0; ; {
		limited, peaks := t.limitedBelow(j, level)
		if open == limited || open-limited == before {
			t.faster = faster
			return level, load, top
		}
		before = open - limited
		level = j.share(j.capacity-load-peaks, before)
		rest := faster
		faster = faster[:0]
		for _, b := range rest {
			count(b)
		}
	}
}

// limitedBelow counts the bottlenecked flows whose peak is below a level, and sums those peaks.
func (t *traffic) limitedBelow(j *sharedLink, level float64) (count int, peaks float64) {
	if j.lowest < level {
		for _, m := range j.bottlenecked {
			if peak := t.flows[m.id].peak; peak < level {
				count, peaks = count+1, peaks+j.round(peak)
			}
		}
	}
	return count, peaks
}

// findSlower adds those bottlenecked flows to t.moving, and finds the lowest peak of the rest.
func (t *traffic) findSlower(j *sharedLink, level float64) {
	j.lowest = unlimited
	for _, m := range j.bottlenecked {
		if peak := t.flows[m.id].peak; peak < level {
			t.moving = append(t.moving, m.id)
		} else if peak < j.lowest {
			j.lowest = peak
		}
	}
}

// setLevel changes the rate of all bottlenecked flows, and tells the shared links they cross.
func (t *traffic) setLevel(at int32, j *sharedLink, level float64) {
	now := t.queue.Now()
	if len(j.bottlenecked) == 0 {
		j.restart(now, level)
		return
	}
	if level == j.level {
		return
	}
	j.served, j.since, j.level = j.clock(now), now, level
	t.retime(at, j)
	t.rebook(j.refs, level)
	if level > j.ceiling || level*(headroom*headroom) < j.ceiling {
		j.ceiling = level * headroom
		t.rebook(j.relaxedRefs, j.ceiling)
	}
}

// canRelax reports whether a shared link without bottlenecked flows is well within its
// capacity even with every transit flow at its ceiling.
func (j *sharedLink) canRelax() bool {
	return j.transit.count >= manyClasses && !j.relaxed && j.load*(headroom*headroom*headroom) < j.capacity
}

func (t *traffic) relax(at int32, j *sharedLink, relaxed bool) {
	for i := range j.transit.all {
		if b := &j.transit.all[i]; b.bottleneck != 0 {
			t.dropRef(b, j)
		}
	}
	j.relaxed = relaxed
	for i := range j.transit.all {
		if b := &j.transit.all[i]; b.bottleneck != 0 {
			home := &t.shared[b.bottleneck]
			home.addRef(j, classRef{at, int32(i + 1)})
			j.setRate(b, home.rateOn(j))
		}
	}
}
