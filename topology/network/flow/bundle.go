package flow

import (
	"iter"

	"simrun/sim"
)

// A bundle is the guests of one junction that have the same bottleneck, or that
// are free at the same peak. A change of rate costs one step for each bundle,
// however many flows it holds.
type bundle struct {
	rate       float64 // of each flow, as the host has booked it
	flows      int32
	firstHop   int32
	host       int32
	bottleneck int32
	place      int32 // among the visits of the bottleneck
	next       int32 // in the host's hash table, or among the idle
}

const fewestBuckets = 2

func (j *junction) bucket(bottleneck int32) *int32 {
	return &j.guests[uint64(uint32(bottleneck)*0x9e3779b9)*uint64(len(j.guests))>>32]
}

// guestsOf yields the bundles on a junction.
func (t *traffic) guestsOf(j *junction) iter.Seq2[int32, *bundle] {
	return func(yield func(int32, *bundle) bool) {
		for _, id := range j.guests {
			for ; id != 0; id = t.bundles[id].next {
				if !yield(id, &t.bundles[id]) {
					return
				}
			}
		}
	}
}

// rateOn returns the rate at which a host books the members of j.
func (j *junction) rateOn(host *junction) float64 {
	if host.relaxed {
		return host.round(j.ceiling)
	}
	return host.round(j.level)
}

func (j *junction) visitsTo(host *junction) *[]int32 {
	if host.relaxed {
		return &j.visits[1]
	}
	return &j.visits[0]
}

// book makes a hop of f a guest of its junction.
func (t *traffic) book(hopID int32, f *flow) {
	h := &t.hops[hopID]
	host := &t.junctions[h.junction]
	rate := host.round(f.peak)
	if f.bottleneck != 0 {
		rate = t.junctions[f.bottleneck].rateOn(host)
	}
	id := *host.bucket(f.bottleneck)
	for id != 0 && (t.bundles[id].bottleneck != f.bottleneck || t.bundles[id].rate != rate) {
		id = t.bundles[id].next
	}
	if id == 0 {
		id = t.newBundle(h.junction, f.bottleneck, rate)
	}
	b := &t.bundles[id]
	h.bundle, h.previous, h.next = id, 0, b.firstHop
	t.hops[b.firstHop].previous, b.firstHop = hopID, hopID
	b.flows++
	t.addLoad(h.junction, host, rate, rate)
}

func (t *traffic) unbook(h *hop) {
	b, host := &t.bundles[h.bundle], &t.junctions[h.junction]
	if h.previous == 0 {
		b.firstHop = h.next
	} else {
		t.hops[h.previous].next = h.next
	}
	t.hops[h.next].previous = h.previous
	host.load -= b.rate
	if len(host.members) > 0 {
		t.unsettle(h.junction, host)
	}
	if b.flows--; b.flows == 0 {
		t.dropBundle(h.bundle, b, host)
	}
	h.bundle = 0
}

// rebook brings the rate of a bundle of j's members up to date.
func (t *traffic) rebook(b *bundle, j *junction) {
	host := &t.junctions[b.host]
	rate := j.rateOn(host)
	change := float64((rate - b.rate) * float64(b.flows))
	b.rate = rate
	t.addLoad(b.host, host, change, rate)
}

func (t *traffic) addLoad(at int32, j *junction, change, rate float64) {
	if j.load += change; j.load > j.grid {
		rate = unlimited // sums may cease to be exact, and this forces a recount
	}
	if rate > j.top {
		j.top = rate
	}
	if len(j.members) > 0 || j.load > j.capacity || j.canRelax() {
		t.unsettle(at, j)
	}
}

func (t *traffic) newBundle(at, bottleneck int32, rate float64) int32 {
	id, host := t.idleBundle, &t.junctions[at]
	if id == 0 {
		id, t.bundles = int32(len(t.bundles)), sim.Extend(t.bundles)
	}
	if host.bundles++; int(host.bundles) > 2*len(host.guests) {
		t.rehash(host)
	}
	b, bucket := &t.bundles[id], host.bucket(bottleneck)
	t.idleBundle = b.next
	b.rate, b.host, b.bottleneck, b.next, *bucket = rate, at, bottleneck, *bucket, id
	t.addVisit(id, b, host)
	return id
}

func (t *traffic) dropBundle(id int32, b *bundle, host *junction) {
	t.dropVisit(b, host)
	chain := host.bucket(b.bottleneck)
	for *chain != id {
		chain = &t.bundles[*chain].next
	}
	*chain, b.next, t.idleBundle = b.next, t.idleBundle, id
	if host.bundles--; host.bundles == 0 {
		host.load, host.top = 0, 0
	}
}

func (t *traffic) addVisit(id int32, b *bundle, host *junction) {
	if b.bottleneck != 0 {
		visits := t.junctions[b.bottleneck].visitsTo(host)
		b.place, *visits = int32(len(*visits)), append(*visits, id)
	}
}

func (t *traffic) dropVisit(b *bundle, host *junction) {
	if b.bottleneck != 0 {
		visits := t.junctions[b.bottleneck].visitsTo(host)
		last := len(*visits) - 1
		other := (*visits)[last]
		(*visits)[b.place], t.bundles[other].place = other, b.place
		*visits = (*visits)[:last]
	}
}

func (t *traffic) rehash(j *junction) {
	var all int32
	for _, id := range j.guests {
		for id != 0 {
			b := &t.bundles[id]
			id, b.next, all = b.next, all, id
		}
	}
	j.guests = append(j.guests[:0], make([]int32, 4*len(j.guests))...)
	for id := all; id != 0; {
		b := &t.bundles[id]
		bucket := j.bucket(b.bottleneck)
		id, b.next, *bucket = b.next, *bucket, id
	}
}
