package phases

import (
	"slices"

	"simrun/lb"
	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
)

// prices returns what a byte costs on rank 0's way to the far end of its node,
// and when all ranks at once send halfway round the job.
func prices(t *topology.Topology) lb.Payback {
	n := t.Ranks()
	alone := func(to int) float64 {
		return t.Path(topology.Flow{Dst: int32(to), Channel: MigrationChannel}).Bandwidth.PerByte().Seconds()
	}
	own := patterns.LayoutOf(t, patterns.Range(0, 1, n)).ByDomain[0]
	p := lb.Payback{Near: alone(int(own[len(own)-1])), Far: alone(n - 1)}
	users := map[topology.LinkID]float64{}
	var route []topology.LinkID
	for from := range n {
		route = t.Route(route[:0], topology.Flow{Src: int32(from), Dst: int32((from + n/2) % n), Channel: MigrationChannel})
		for _, link := range route {
			users[link]++
			p.Far = max(p.Far, users[link]*t.Link(link).Bandwidth.PerByte().Seconds())
		}
	}
	return p
}

// waits estimates when each rank is through with an exchange. A message takes as long as
// on the worst link of its route, after the sender's overheads. It has an equal share of
// that link, until the link has carried all its bytes.
func (e *exchange) waits(t *topology.Topology, channel uint8) []float64 {
	type use struct{ messages, bytes float64 }
	var route []topology.LinkID
	uses := make([]use, t.Links())
	for _, m := range e.messages {
		route = t.Route(route[:0], topology.Flow{Src: m.from, Dst: m.to, Channel: channel})
		for _, id := range route {
			uses[id] = use{uses[id].messages + 1, uses[id].bytes + float64(m.size)}
		}
	}
	waits, issued := make([]float64, t.Ranks()), make([]sim.Time, t.Ranks())
	for _, m := range e.messages {
		issued[m.from] += t.Overhead(m.from, m.to)
		latency, worst := issued[m.from], 0.0
		route = t.Route(route[:0], topology.Flow{Src: m.from, Dst: m.to, Channel: channel})
		for _, id := range route {
			link, u := t.Link(id), uses[id]
			latency, worst = latency+link.Latency, max(worst, min(u.bytes, u.messages*float64(m.size))/float64(link.Bandwidth))
		}
		waits[m.from], waits[m.to] = max(waits[m.from], latency.Seconds()+worst), max(waits[m.to], latency.Seconds()+worst)
	}
	return waits
}

// migrationTime estimates how long some transfers hold a run up.
func (r *Run) migrationTime(transfers []lb.Transfer) float64 {
	if len(transfers) == 0 {
		return 0
	}
	var e exchange
	e.carry(r.Problem, transfers)
	if !e.inRounds() {
		return slices.Max(e.waits(r.Topology, MigrationChannel)) + r.treeTime()
	}
	largest, last := make([]sim.Bytes, len(r.ranks)), int32(len(r.ranks)-1)
	for i, m := range e.messages {
		round := e.round(int32(i))
		largest[round] = max(largest[round], m.size)
	}
	seconds, latency := r.treeTime(), r.Topology.Path(topology.Flow{Dst: last}).Latency+r.Topology.Overhead(0, last)
	for _, size := range largest {
		seconds += latency.Seconds() + float64(float64(size)*r.prices.Far)
	}
	return seconds
}

// treeTime estimates the way up a binomial tree and down again, for small messages.
func (r *Run) treeTime() (seconds float64) {
	for peer := int32(1); int(peer) < len(r.ranks); peer *= 2 {
		seconds += 2 * (r.Topology.Path(topology.Flow{Dst: peer}).Latency + r.Topology.Overhead(0, peer)).Seconds()
	}
	return seconds
}

// stepOverhead estimates a step that moves nothing.
func (r *Run) stepOverhead() float64 { return r.step.deciding().Seconds() + r.treeTime() }

// stepTime returns what the step after a phase took, once the next phase has ended.
func (r *Run) stepTime(phase int) float64 {
	step, next := &r.marks[phase], &r.marks[phase+1]
	return (max(step.resumed-step.ended, 0) + next.ready - next.worked).Seconds()
}
