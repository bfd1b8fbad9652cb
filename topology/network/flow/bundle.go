package flow

// A bundle is the guests of one junction that have the same bottleneck, or that
// are free at the same peak. A change of rate costs one step for each bundle,
// however many flows it holds.
type bundle struct {
	rate       float64 // of each flow, as the host has booked it
	flows      int32   // zero if the bundle is idle
	firstHop   int32
	bottleneck int32
	place      int32 // among the visits of the bottleneck
	next       int32 // in its bucket, or among the idle
}

// guests holds the bundles of one junction side by side, to be quick to scan.
// They are numbered from 1.
type guests struct {
	all     []bundle
	buckets []int32 // a hash table by bottleneck
	count   int32
	idle    int32
}

const fewestBuckets = 2

func (g *guests) at(id int32) *bundle { return &g.all[id-1] }

func (g *guests) bucket(bottleneck int32) *int32 {
	return &g.buckets[uint64(uint32(bottleneck)*0x9e3779b9)*uint64(len(g.buckets))>>32]
}

func (g *guests) find(bottleneck int32, rate float64) int32 {
	id := *g.bucket(bottleneck)
	for id != 0 && (g.at(id).bottleneck != bottleneck || g.at(id).rate != rate) {
		id = g.at(id).next
	}
	return id
}

func (g *guests) add(bottleneck int32, rate float64) int32 {
	g.count++
	if g.idle == 0 {
		if len(g.all) == 2*len(g.buckets) {
			g.rehash()
		}
		g.all = append(g.all, bundle{})
		g.idle = int32(len(g.all))
	}
	id, bucket := g.idle, g.bucket(bottleneck)
	b := g.at(id)
	g.idle = b.next
	b.rate, b.bottleneck, b.next, *bucket = rate, bottleneck, *bucket, id
	return id
}

// rehash is called when no bundle is idle.
func (g *guests) rehash() {
	g.buckets = append(g.buckets[:0], make([]int32, 4*len(g.buckets))...)
	for i := range g.all {
		bucket := g.bucket(g.all[i].bottleneck)
		g.all[i].next, *bucket = *bucket, int32(i+1)
	}
}

func (g *guests) drop(id int32) {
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

// A visit is a bundle as its bottleneck knows it.
type visit struct{ host, bundle int32 }

// rateOn returns the rate at which a host books the members of j.
func (j *junction) rateOn(host *junction) float64 {
	if host.relaxed {
		return host.round(j.ceiling)
	}
	return host.round(j.level)
}

func (j *junction) visitsTo(host *junction) *[]visit {
	if host.relaxed {
		return &j.relaxedVisits
	}
	return &j.visits
}

// book makes a hop of f a guest of its junction.
func (t *traffic) book(hopID int32, f *flow) {
	h := &t.hops[hopID]
	host, home := &t.junctions[h.junction], &t.junctions[f.bottleneck]
	rate := host.round(f.peak)
	if f.bottleneck != 0 {
		rate = home.rateOn(host)
	}
	id := host.guests.find(f.bottleneck, rate)
	if id == 0 {
		id = host.guests.add(f.bottleneck, rate)
		if f.bottleneck != 0 {
			home.addVisit(host, visit{h.junction, id})
		}
	}
	b := host.guests.at(id)
	h.bundle, h.previous, h.next = id, 0, b.firstHop
	t.hops[b.firstHop].previous, b.firstHop = hopID, hopID
	b.flows++
	host.addLoad(rate, rate)
	if host.upset() {
		t.unsettle(h.junction, host)
	}
}

func (t *traffic) unbook(h *hop) {
	host := &t.junctions[h.junction]
	b := host.guests.at(h.bundle)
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
	b.flows--
	if b.flows == 0 {
		if b.bottleneck != 0 {
			t.dropVisit(b, host)
		}
		host.guests.drop(h.bundle)
		if host.guests.count == 0 {
			host.load, host.top = 0, 0
		}
	}
	h.bundle = 0
}

// rebook gives some bundles a new rate.
func (t *traffic) rebook(visits []visit, rate float64) {
	junctions := t.junctions
	t.effort += len(visits)
	for _, v := range visits {
		host := &junctions[v.host]
		host.setRate(host.guests.at(v.bundle), host.round(rate))
		if !host.unsettled && host.upset() {
			t.unsettle(v.host, host)
		}
	}
}

func (j *junction) setRate(b *bundle, rate float64) {
	j.addLoad(float64((rate-b.rate)*float64(b.flows)), rate)
	b.rate = rate
}

func (j *junction) addLoad(change, rate float64) {
	j.load += change
	if j.load > j.grid {
		rate = unlimited // sums may cease to be exact, and this forces a recount
	}
	j.top = fromKey(max(toKey(j.top), toKey(rate)))
}

// upset reports whether a change of load calls for settling.
func (j *junction) upset() bool { return len(j.members) > 0 || j.load > j.capacity || j.canRelax() }

func (j *junction) addVisit(host *junction, v visit) {
	visits := j.visitsTo(host)
	host.guests.at(v.bundle).place, *visits = int32(len(*visits)), append(*visits, v)
}

func (t *traffic) dropVisit(b *bundle, host *junction) {
	visits := t.junctions[b.bottleneck].visitsTo(host)
	last := len(*visits) - 1
	other := (*visits)[last]
	(*visits)[b.place], t.junctions[other.host].guests.at(other.bundle).place = other, b.place
	*visits = (*visits)[:last]
}
