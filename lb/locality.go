package lb

import "math"

// An exchange follows how long the objects' traffic takes on a board: as long as the
// busiest port. A GPU has a port to send and one to receive, inside its node and beyond.
type exchange struct {
	board   *board
	traffic Traffic
	prices  [otherNode + 1]float64 // of a byte, by distance
	ports
	buffer []Peer
}

func newExchange(b *board, p Payback) exchange {
	e := exchange{board: b, ports: newPorts(4 * len(b.gpus))}
	if p.Phases == 0 || b.problem.Traffic == nil {
		return e
	}
	e.traffic, e.prices[sameNode], e.prices[otherNode] = b.problem.Traffic, p.Near/b.unit, p.Far/b.unit
	for object, pe := range b.at {
		for _, peer := range e.peers(int32(object)) {
			e.send(pe, b.at[peer.Object], peer.Out)
		}
	}
	return e
}

// peers is valid until the next call.
func (e *exchange) peers(object int32) []Peer {
	if e.traffic != nil {
		e.buffer = e.traffic(object, e.buffer[:0])
	}
	return e.buffer
}

func (e *exchange) send(from, to int32, bytes float64) {
	if distance := e.board.distance(from, to); distance >= sameNode {
		first, cost := 2*int32(distance-sameNode), float64(bytes*e.prices[distance])
		e.add(4*e.board.pes[from].gpu+first, cost)
		e.add(4*e.board.pes[to].gpu+first+1, cost)
	}
}

// move reroutes the traffic of an object that is about to go to a PE.
func (e *exchange) move(object, to int32) {
	for _, peer := range e.peers(object) {
		from, there := e.board.at[object], e.board.at[peer.Object]
		e.send(from, there, -peer.Out)
		e.send(there, from, -peer.In)
		e.send(to, there, peer.Out)
		e.send(there, to, peer.In)
	}
}

// added returns the time that an object's traffic would gain at a PE, or lose if it is
// negative. A partner, unless it is -1, takes the object's place.
func (e *exchange) added(object, to, partner int32) (time float64) {
	b := e.board
	for _, peer := range e.peers(object) {
		if there := b.at[peer.Object]; peer.Object != partner {
			time += float64((peer.Out + peer.In) / 2 * (e.prices[b.distance(to, there)] - e.prices[b.distance(b.at[object], there)]))
		}
	}
	return time
}

// tryPeers weighs each offer at the GPUs of its peers, where it adds least traffic.
func (l *look) tryPeers() {
	for _, o := range l.offers {
		l.nearby = append(l.nearby[:0], l.exchange.peers(o.object)...)
		l.work += len(l.nearby)
		for _, peer := range l.nearby {
			gpu := l.pes[l.at[peer.Object]].gpu
			if gpu == l.pes[o.pe].gpu || len(l.gpus[gpu].members) == 0 || l.share(o.item) == 0 {
				continue
			}
			to := l.lightestOf(gpu)
			l.consider(o, to, nil, l.relief(&l.bins[o.pe], -o.cpu)+l.relief(l.gpuBin(o.pe), -o.gpu)+
				l.relief(&l.bins[to], o.cpu)+l.relief(l.gpuBin(to), o.gpu))
		}
	}
}

// cutIntoRuns gives each GPU a run of consecutive objects with an equal share of the
// load. Peers mostly have close numbers, so this cuts little traffic, and single
// moves seldom lead there.
func (d *descent) cutIntoRuns() {
	var gpuLoad, cpuLoad, capacity, dealt float64
	for _, pe := range d.pes {
		for _, it := range pe.items {
			gpuLoad, cpuLoad = gpuLoad+it.gpu, cpuLoad+it.cpu
		}
	}
	onGPUs := gpuLoad/float64(len(d.gpus)) >= cpuLoad/float64(len(d.pes))
	speed := func(gpu int32) float64 {
		if onGPUs {
			return d.problem.GPUs[gpu].Speed
		}
		return float64(len(d.gpus[gpu].members))
	}
	for _, gpu := range d.open {
		capacity += speed(gpu)
	}
	next, filled := 0, speed(d.open[0])
	for object := range int32(len(d.at)) {
		if d.problem.Objects[object].Pinned {
			continue
		}
		it := d.item(object)
		share := it.cpu / cpuLoad
		if onGPUs {
			share = it.gpu / gpuLoad
		}
		for next+1 < len(d.open) && dealt+share/2 > filled/capacity {
			next++
			filled += speed(d.open[next])
		}
		dealt += share
		from, to := d.at[object], d.lightestOf(d.open[next])
		if d.pes[from].gpu != d.open[next] && d.moved < d.allowed && !math.IsInf(d.reach(it, from, to), 1) {
			d.take(object, to)
		}
	}
}
