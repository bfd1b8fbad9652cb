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

// ports holds how long each of some ports is busy.
type ports struct {
	times []float64
	peak  peak
}

func newPorts(n int) ports { return ports{make([]float64, n), newPeak(n)} }

func (p *ports) add(port int32, time float64) {
	p.times[port] += time
	p.peak.set(port, p.times[port])
}

func (p *ports) busiest() float64 {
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
