package lb

// A step moves an object to a PE, and perhaps a partner from there to its place.
type step struct {
	object, to, partner int32
	// gain is the fall in the weighted squared excess, and score that over the price.
	gain, score float64
}

// An offer is an item that might leave the heaviest bin.
type offer struct {
	*item
	pe int32
}

// A place is a PE that might take an offer.
type place struct {
	pe       int32
	cpu, gpu *bin
	// The penalties are those of now, and price that of an object that comes from home.
	cpuPenalty, gpuPenalty, price float64
}

// A look is one search for a step out of a bin.
type look struct {
	*descent
	bin  int32
	best step
	// possible says that some step would relieve the bin, whatever it did to others.
	possible bool
}

// penalty returns what a bin would add to the sum with so much more load.
func (d *descent) penalty(b *bin, more float64) float64 {
	if excess := b.with(more) - d.level; excess > 0 {
		return float64(excess * excess * b.weight)
	}
	return 0
}

// relief returns how much the sum falls if a bin's load changes by so much.
func (d *descent) relief(b *bin, more float64) float64 { return d.penalty(b, 0) - d.penalty(b, more) }

// bestStep widens its look until it finds a step that does much of what one
// could, or has seen all that it can afford. A score of 0 means that there is none.
func (d *descent) bestStep(bin int32) (best step, possible bool) {
	const fewPlaces, manyPlaces, manyOffers, widestSwap = 4, 512, 1024, 64
	l := look{descent: d, bin: bin}
	d.gatherOffers(bin, d.width)
	d.gatherPlaces(bin, min(fewPlaces, d.width/8))
	ideal := l.tryMoves()
	if l.best.gain > ideal/2 {
		return l.best, true
	}
	defer func(before int) { d.strain += d.work - before }(d.work)
	d.gatherOffers(bin, manyOffers)
	d.gatherPlaces(bin, 8*fewPlaces)
	ideal = l.tryMoves()
	if l.best.gain > ideal/4 {
		return l.best, true
	}
	d.gatherOffers(bin, widestSwap)
	d.gatherPlaces(bin, manyPlaces)
	l.tryMoves()
	for i, p := range d.places {
		if l.best.gain > ideal/float64(2+i) {
			break
		}
		l.trySwaps(p, widestSwap)
	}
	return l.best, l.possible || len(d.places) >= manyPlaces
}

// dice give a fixed sequence of numbers.
type dice uint64

// draw returns the next, below n.
func (d *dice) draw(n int) int {
	*d = *d*6364136223846793005 + 1442695040888963407
	return int(uint64(*d) >> 32 * uint64(n) >> 32)
}

// window returns at most n items of a PE, from anywhere among them.
func (d *descent) window(pe int32, n int) []item {
	items := d.pes[pe].items
	if len(items) <= n {
		return items
	}
	first := max(0, min(d.draw(len(items)+n)-n, len(items)-n)) // the ends get their turn too
	return items[first : first+n]
}

// gatherOffers lists about n items of a bin.
func (d *descent) gatherOffers(bin int32, n int) {
	d.offers = d.offers[:0]
	pes := d.pesOf(bin)
	first := d.draw(len(pes))
	for i := 0; i < len(pes) && len(d.offers) < n; i++ {
		pe := pes[(first+i)%len(pes)]
		items := d.window(pe, max(n/4, (n-len(d.offers))/(len(pes)-i)))
		for j := range items {
			if items[j].object != d.held {
				d.offers = append(d.offers, offer{&items[j], pe})
			}
		}
	}
}

// gatherPlaces lists the lightest PEs, some of the bin's own node, and n others.
func (d *descent) gatherPlaces(bin int32, n int) {
	d.places = d.places[:0]
	from := d.pesOf(bin)[0]
	add := func(pe int32) {
		if cpu, gpu := &d.bins[pe], d.gpuBin(pe); pe != bin && gpu != &d.bins[bin] && d.pes[pe].member >= 0 {
			price := basePrice + distancePrice[d.distance(from, pe)]
			d.places = append(d.places, place{pe, cpu, gpu, d.penalty(cpu, 0), d.penalty(gpu, 0), price})
		}
	}
	own := d.pes[from].gpu
	for _, pe := range d.lightest(own) {
		add(pe)
	}
	if near := d.gpus[own].near; len(near) < len(d.open) {
		for i, first := 0, d.draw(len(near)); i < min(2*n, len(near)); i++ {
			add(d.lightestOf(near[(first+i)%len(near)]))
		}
	}
	if n >= len(d.pes) || n > 2*len(d.open) {
		for i, first := 0, d.draw(len(d.pes)); i < min(n, len(d.pes)); i++ {
			add(int32((first + i) % len(d.pes)))
		}
		return
	}
	for i, first := 0, d.draw(len(d.open)); i < min(n, len(d.open)); i++ {
		add(d.lightestOf(d.open[(first+i)%len(d.open)]))
	}
}

// tryMoves weighs each offer at each place. It returns what the best offer would
// gain at a place with room to spare.
func (l *look) tryMoves() (ideal float64) {
	l.work += len(l.offers) + len(l.places)
	if l.exchange.traffic != nil {
		l.tryPeers()
	}
	for _, o := range l.offers {
		if l.share(o.item) == 0 {
			continue
		}
		gpu := l.gpuBin(o.pe)
		cpuRelief, gpuRelief := l.relief(&l.bins[o.pe], -o.cpu), l.relief(gpu, -o.gpu)
		ideal = max(ideal, cpuRelief+gpuRelief)
		if cpuRelief+gpuRelief <= l.best.score*o.leastPrice(basePrice+distancePrice[sameGPU]) {
			continue
		}
		l.work += len(l.places)
		for i := range l.places {
			p := &l.places[i]
			gain := cpuRelief + p.cpuPenalty - l.penalty(p.cpu, o.cpu)
			if p.gpu != gpu {
				gain += gpuRelief + p.gpuPenalty - l.penalty(p.gpu, o.gpu)
			}
			if gain > l.best.score*o.leastPrice(p.price) || !l.possible {
				l.consider(o, p.pe, nil, gain)
			}
		}
	}
	return ideal
}

// trySwaps weighs each offer against up to n items of a place.
func (l *look) trySwaps(p place, n int) {
	partners := l.window(p.pe, n)
	l.work += len(l.offers) * len(partners)
	for _, o := range l.offers {
		cpu, gpu, share := &l.bins[o.pe], l.gpuBin(o.pe), l.share(o.item)
		before := l.penalty(cpu, 0) + p.cpuPenalty
		if p.gpu != gpu {
			before += l.penalty(gpu, 0) + p.gpuPenalty
		}
		for i := range partners {
			partner := &partners[i]
			if l.share(partner) >= share || partner.object == l.held {
				continue
			}
			gain := before - l.penalty(cpu, partner.cpu-o.cpu) - l.penalty(p.cpu, o.cpu-partner.cpu)
			if p.gpu != gpu {
				gain -= l.penalty(gpu, partner.gpu-o.gpu) + l.penalty(p.gpu, o.gpu-partner.gpu)
			}
			if gain > l.best.score*basePrice || !l.possible {
				l.consider(o, p.pe, partner, gain)
			}
		}
	}
}

// share returns an item's load on the side of the bin.
func (l *look) share(it *item) float64 {
	if int(l.bin) < len(l.pes) {
		return it.cpu
	}
	return it.gpu
}

// A step costs basePrice, and more for each object that it takes from home, the
// farther the more.
const basePrice = 0.1

var distancePrice = [...]float64{samePE: 0, sameGPU: 1, sameNode: 1.02, otherNode: 1.04}

func (o offer) leastPrice(fromHome float64) float64 {
	if o.pe != o.home {
		return basePrice
	}
	return fromHome
}

// A toll sums up what a step asks for.
type toll struct {
	migrations  int
	price, fare float64
}

func (l *look) add(t *toll, it *item, from, to int32) {
	was, is := l.distance(it.home, from), l.distance(it.home, to)
	t.migrations += min(is, 1) - min(was, 1)
	t.price += distancePrice[is] - distancePrice[was]
	t.fare += l.bill.fare(it, to) - l.bill.fare(it, from)
}

// consider keeps a step if it is allowed and the best so far.
func (l *look) consider(o offer, to int32, partner *item, gain float64) {
	s, size, shed := step{object: o.object, to: to, partner: -1, gain: gain}, o.size, l.share(o.item)
	var t toll
	l.add(&t, o.item, o.pe, to)
	if partner != nil {
		l.add(&t, partner, to, o.pe)
		s.partner, size, shed = partner.object, size-partner.size, shed-l.share(partner)
	}
	if l.exchange.traffic != nil {
		t.fare += l.exchange.added(o.object, to, s.partner)
		if partner != nil {
			t.fare += l.exchange.added(s.partner, o.pe, o.object)
		}
		l.work += len(l.exchange.buffer)
	}
	source, destination := &l.gpus[l.pes[o.pe].gpu], &l.gpus[l.pes[to].gpu]
	shed *= l.bins[l.bin].slowness
	if l.moved+t.migrations > l.allowed || t.fare >= shed ||
		source != destination && (size > max(destination.room, 0) || -size > max(source.room, 0)) {
		return
	}
	l.possible = true
	// Rounding must not make a step that changes nothing look like a gain.
	if gain <= 1e-9*l.penalty(&l.bins[l.bin], 0) {
		return
	}
	s.score = gain * (1 - max(t.fare, 0)/shed) / (basePrice + max(t.price, 0))
	if s.score > l.best.score {
		l.best = s
	}
}
