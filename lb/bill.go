package lb

// A bill follows how long the moves on a board would take: as long as the GPU
// that has most to send or to receive.
type bill struct {
	board *board
	// near and far are the cost of a byte, spread over the phases that repay it.
	near, far float64
	// ports holds what each GPU sends and then what it receives.
	ports   []float64
	busiest peak
}

func newBill(b *board, p Payback) bill {
	l := bill{board: b, ports: make([]float64, 2*len(b.gpus)), busiest: newPeak(2 * len(b.gpus))}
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
		for _, port := range [...]int32{2 * l.board.pes[it.home].gpu, 2*l.board.pes[pe].gpu + 1} {
			l.ports[port] += float64(sign * fare)
			l.busiest.set(port, l.ports[port])
		}
	}
}

func (l *bill) forEachPhase() float64 {
	_, cost := l.busiest.largest()
	return cost
}

// How far apart two PEs are.
const (
	samePE = iota
	sameGPU
	sameNode
	otherNode
)

func (b *board) distance(from, to int32) int {
	switch x, y := b.pes[from].gpu, b.pes[to].gpu; {
	case from == to:
		return samePE
	case x == y:
		return sameGPU
	case b.gpus[x].node == b.gpus[y].node:
		return sameNode
	}
	return otherNode
}
