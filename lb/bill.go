package lb

// A bill follows how long the moves on a board would take: as long as the GPU
// that has most to send or to receive.
type bill struct {
	board *board
	// near and far are the cost of a byte, spread over the phases that repay it.
	near, far float64
	// ports holds what each GPU sends and then what it receives.
	ports
}

// ports holds how long each of some ports is busy. The peak hears of the changed ones only
// when it is asked, since many moves may come before that.
type ports struct {
	times     []float64
	peak      peak
	changed   []int32
	isChanged []bool
}

func newPorts(n int) ports {
	return ports{times: make([]float64, n), peak: newPeak(n), isChanged: make([]bool, n)}
}

func (p *ports) add(port int32, time float64) {
	p.times[port] += time
	if !p.isChanged[port] {
		p.isChanged[port], p.changed = true, append(p.changed, port)
	}
}

func (p *ports) busiest() float64 {
	for _, port := range p.changed {
		p.peak.set(port, p.times[port])
		p.isChanged[port] = false
	}
	p.changed = p.changed[:0]
	_, time := p.peak.largest()
	return time
}

func newBill(b *board, p Payback) bill {
	l := bill{board: b, ports: newPorts(2 * len(b.gpus))}
	if p.Phases > 0 {
		l.near, l.far = p.Near/b.unit/float64(p.Phases), p.Far/b.unit/float64(p.Phases)
	}
	if b.moved > 0 {
		for pe := range b.pes {
			for _, it := range b.pes[pe].items {
				l.enter(it, int32(pe), 1)
			}
		}
	}
	return l
}

// fare returns what it costs in each phase to have brought an item to a PE.
func (l *bill) fare(it *item, pe int32) float64 {
	switch l.board.distance(it.home, pe) {
	case sameNode:
		return float64(float64(it.size) * l.near)
	case otherNode:
		return float64(float64(it.size) * l.far)
	}
	return 0
}

// enter adds the journey of an item to a PE, or with a sign of -1 strikes it out.
func (l *bill) enter(it item, pe int32, sign float64) {
	if fare := l.fare(&it, pe); fare > 0 {
		l.add(2*l.board.pes[it.home].gpu, float64(sign*fare))
		l.add(2*l.board.pes[pe].gpu+1, float64(sign*fare))
	}
}
