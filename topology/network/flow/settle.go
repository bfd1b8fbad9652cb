package flow

import "simrun/sim"

// Rates are max-min fair when no link is overloaded and every flow is at its
// peak or among the fastest on a full link. Each junction can restore that for
// itself: it finds the level that fills it, takes over the guests that are
// faster, and frees the members that cannot keep up. That unsettles only the
// junctions that those flows cross. In any order this ends, since the lowest
// level that is still wrong gets put right for good; lowest first is quickest.
const (
	// A junction with more flows than this waits its turn in that order.
	crowd = 32
	// A ceiling lies above its level by up to the square of this.
	headroom = 1 + 1.0/16
	// Relaxing pays only on a junction with this many bundles.
	manyBundles = 16
)

func (t *traffic) unsettle(at int32, j *junction) {
	if !j.unsettled {
		j.unsettled, t.unsettled = true, append(t.unsettled, at)
	}
}

// settle makes the rates fair again after all the changes of an instant.
func (t *traffic) settle() {
	for len(t.unsettled)+len(t.crowded) > 0 {
		for i := 0; i < len(t.unsettled); i++ {
			at := t.unsettled[i]
			if j := &t.junctions[at]; j.flows > crowd {
				t.await(at, j.guess(max(len(j.members), 1)))
			} else {
				t.balance(at, j)
			}
		}
		t.unsettled = t.unsettled[:0]
		if len(t.crowded) > 0 {
			at := t.crowded.Pop().Ref
			t.balance(at, &t.junctions[at])
		}
	}
	t.setJunctionAlarms()
}

func (t *traffic) await(at int32, level float64) {
	t.crowded.Push(sim.Event{At: sim.Time(toKey(level)), Ref: at})
}

// balance settles one junction.
func (t *traffic) balance(at int32, j *junction) {
	if len(j.members) == 0 {
		if j.flows == 0 || j.load <= j.capacity && j.top <= j.capacity {
			if j.canRelax() {
				t.relax(j, true)
			}
			j.unsettled = false
			return
		}
		if j.relaxed {
			t.relax(j, false)
		}
	} else if level := j.share(j.capacity-j.load, len(j.members)); j.top <= level && level <= j.lowest {
		t.setLevel(at, j, level)
		j.unsettled = false
		return
	}
	level := t.fill(j)
	// Moving flows is dear, so let any junction that may want them go first.
	if j.flows > crowd && len(t.crowded) > 0 && toKey(level) > int64(t.crowded[0].At) && level < j.top {
		t.await(at, level)
		return
	}
	if j.lowest < level {
		t.release(j, level)
	}
	t.setLevel(at, j, level)
	t.capture(at, j)
	if j.unsettled = false; len(j.members) > 0 && j.lowest < level {
		t.unsettle(at, j)
	}
}

// fill returns the level at which a junction is full if no flow exceeds it, its
// peak or its rate as a guest. If it cannot be filled, all are below the result.
func (t *traffic) fill(j *junction) float64 {
	level := j.share(j.capacity, int(j.flows))
	for before := int(j.flows); ; {
		spare, open := j.capacity, int(j.flows)
		for _, b := range t.guestsOf(j) {
			if b.rate <= level {
				spare, open = spare-float64(b.rate*float64(b.flows)), open-int(b.flows)
			}
		}
		if j.lowest < level {
			for _, m := range j.members {
				if peak := t.flows[m.id].peak; peak < level {
					spare, open = spare-j.round(peak), open-1
				}
			}
		}
		if open == 0 || open == before {
			return level
		}
		level, before = j.share(spare, open), open
	}
}

// release frees the members whose peak is below a level.
func (t *traffic) release(j *junction, level float64) {
	t.moving, j.lowest = t.moving[:0], unlimited
	for _, m := range j.members {
		if peak := t.flows[m.id].peak; peak < level {
			t.moving = append(t.moving, m.id)
		} else if peak < j.lowest {
			j.lowest = peak
		}
	}
	for _, id := range t.moving {
		t.move(id, 0)
	}
}

// capture makes members of the guests above the level, and recounts the others.
func (t *traffic) capture(at int32, j *junction) {
	t.moving = t.moving[:0]
	var load, top float64
	for _, b := range t.guestsOf(j) {
		if b.rate > j.level {
			for h := b.firstHop; h != 0; h = t.hops[h].next {
				t.moving = append(t.moving, t.hops[h].flow)
			}
		} else if load += float64(b.rate * float64(b.flows)); b.rate > top {
			top = b.rate
		}
	}
	for _, id := range t.moving {
		t.move(id, at)
	}
	j.load, j.top = load, top
}

// setLevel changes the rate of all members, and tells the junctions they cross.
func (t *traffic) setLevel(at int32, j *junction, level float64) {
	now := t.queue.Now()
	if len(j.members) == 0 {
		j.restart(now, level)
		return
	}
	if level == j.level {
		return
	}
	j.served, j.since, j.level = j.clock(now), now, level
	t.retime(at, j)
	for _, id := range j.visits[0] {
		t.rebook(&t.bundles[id], j)
	}
	if level > j.ceiling || level*(headroom*headroom) < j.ceiling {
		j.ceiling = level * headroom
		for _, id := range j.visits[1] {
			t.rebook(&t.bundles[id], j)
		}
	}
}

// canRelax reports whether a junction without members is well within its
// capacity even with every guest at its ceiling.
func (j *junction) canRelax() bool {
	return j.bundles >= manyBundles && !j.relaxed && j.load*(headroom*headroom*headroom) < j.capacity
}

func (t *traffic) relax(j *junction, relaxed bool) {
	for _, b := range t.guestsOf(j) {
		t.dropVisit(b, j)
	}
	j.relaxed = relaxed
	for id, b := range t.guestsOf(j) {
		if b.bottleneck != 0 {
			t.addVisit(id, b, j)
			t.rebook(b, &t.junctions[b.bottleneck])
		}
	}
}
