package flow

// A class is the transit flows of one shared link that have the same bottleneck, or that
// are free at the same peak. A change of rate costs one step for each class,
// however many flows it holds.
type class struct {
	rate       float64 // of each flow, as the link has booked it
	flows      int32   // zero if the class is idle
	firstHop   int32
	bottleneck int32
	place      int32 // among the refs of the bottleneck
	next       int32 // in its bucket, or among the idle
}

// transit holds the classes of one shared link side by side, to be quick to scan.
// They are numbered from 1.
type transit struct {
	all     []class
	buckets []int32 // a hash table by bottleneck
	count   int32
	idle    int32
}

const fewestBuckets = 2

func (g *transit) at(id int32) *class { return &g.all[id-1] }

func (g *transit) bucket(bottleneck int32) *int32 {
	return &g.buckets[uint64(uint32(bottleneck)*0x9e3779b9)*uint64(len(g.buckets))>>32]
}

func (g *transit) find(bottleneck int32, rate float64) int32 {
	id := *g.bucket(bottleneck)
	for id != 0 && (g.at(id).bottleneck != bottleneck || g.at(id).rate != rate) {
		id = g.at(id).next
	}
	return id
}

func (g *transit) add(bottleneck int32, rate float64) int32 {
	g.count++
	if g.idle == 0 {
		if len(g.all) == 2*len(g.buckets) {
			g.rehash()
		}
		g.all = append(g.all, class{})
		g.idle = int32(len(g.all))
	}
	id, bucket := g.idle, g.bucket(bottleneck)
	b := g.at(id)
	g.idle = b.next
	b.rate, b.bottleneck, b.next, *bucket = rate, bottleneck, *bucket, id
	return id
}

// rehash is called when no class is idle.
func (g *transit) rehash() {
	g.buckets = append(g.buckets[:0], make([]int32, 4*len(g.buckets))...)
	for i := range g.all {
		bucket := g.bucket(g.all[i].bottleneck)
		g.all[i].next, *bucket = *bucket, int32(i+1)
	}
}

func (g *transit) drop(id int32) {
	b := g.at(id)
	chain := g.bucket(b.bottleneck)
	for *chain != id {
		chain = &g.at(*chain).next
	}
	*chain, b.next, g.idle = b.next, g.idle, id
	b.rate, b.bottleneck = 0, 0
	g.count--
	if g.count == 0 {
		g.all, g.buckets, g.idle = g.all[:0], g.buckets[:fewestBuckets], 0
	}
}

// A classRef is a class as its bottleneck knows it.
type classRef struct{ on, class int32 }

// rateOn returns the rate at which a link books the bottlenecked flows of j.
func (j *sharedLink) rateOn(on *sharedLink) float64 {
	if on.relaxed {
		return on.round(j.ceiling)
	}
	return on.round(j.level)
}

func (j *sharedLink) refsOn(on *sharedLink) *[]classRef {
	if on.relaxed {
		return &j.relaxedRefs
	}
	return &j.refs
}

// book makes a hop of f a transit flow of its shared link.
func (t *traffic) book(hopID int32, f *flow) {
	h := &t.hops[hopID]
	on, home := &t.shared[h.shared], &t.shared[f.bottleneck]
	rate := on.round(f.peak)
	if f.bottleneck != 0 {
		rate = home.rateOn(on)
	}
	id := on.transit.find(f.bottleneck, rate)
	if id == 0 {
		id = on.transit.add(f.bottleneck, rate)
		if f.bottleneck != 0 {
			home.addRef(on, classRef{h.shared, id})
		}
	}
	b := on.transit.at(id)
	h.class, h.previous, h.next = id, 0, b.firstHop
	t.hops[b.firstHop].previous, b.firstHop = hopID, hopID
	b.flows++
	on.addLoad(rate, rate)
	if on.upset() {
		t.unsettle(h.shared, on)
	}
}

func (t *traffic) unbook(h *hop) {
	on := &t.shared[h.shared]
	b := on.transit.at(h.class)
	if h.previous == 0 {
		b.firstHop = h.next
	} else {
		t.hops[h.previous].next = h.next
	}
	t.hops[h.next].previous = h.previous
	on.load -= b.rate
	if len(on.bottlenecked) > 0 {
		t.unsettle(h.shared, on)
	}
	b.flows--
	if b.flows == 0 {
		if b.bottleneck != 0 {
			t.dropRef(b, on)
		}
		on.transit.drop(h.class)
		if on.transit.count == 0 {
			on.load, on.top = 0, 0
		}
	}
	h.class = 0
}

// rebook gives some classes a new rate.
func (t *traffic) rebook(refs []classRef, rate float64) {
	shared := t.shared
	t.effort += len(refs)
	for _, v := range refs {
		on := &shared[v.on]
		on.setRate(on.transit.at(v.class), on.round(rate))
		if !on.unsettled && on.upset() {
			t.unsettle(v.on, on)
		}
	}
}

func (j *sharedLink) setRate(b *class, rate float64) {
	j.addLoad(float64((rate-b.rate)*float64(b.flows)), rate)
	b.rate = rate
}

func (j *sharedLink) addLoad(change, rate float64) {
	j.load += change
	if j.load > j.grid {
		rate = unlimited // sums may cease to be exact, and this forces a recount
	}
	j.top = fromKey(max(toKey(j.top), toKey(rate)))
}

// upset reports whether a change of load calls for settling.
func (j *sharedLink) upset() bool {
	return len(j.bottlenecked) > 0 || j.load > j.capacity || j.canRelax()
}

func (j *sharedLink) addRef(on *sharedLink, v classRef) {
	refs := j.refsOn(on)
	on.transit.at(v.class).place, *refs = int32(len(*refs)), append(*refs, v)
}

func (t *traffic) dropRef(b *class, on *sharedLink) {
	refs := t.shared[b.bottleneck].refsOn(on)
	last := len(*refs) - 1
	other := (*refs)[last]
	(*refs)[b.place], t.shared[other.on].transit.at(other.class).place = other, b.place
	*refs = (*refs)[:last]
}
