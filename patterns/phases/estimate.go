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
// the fullest link of its route, after the sender's overheads.
func (e *exchange) waits(t *topology.Topology, channel uint8) []float64 {
	var routes []topology.LinkID
	ends, busy := make([]int, len(e.messages)+1), map[topology.LinkID]float64{}
	for i, m := range e.messages {
		routes = t.Route(routes, topology.Flow{Src: m.from, Dst: m.to, Channel: channel})
		ends[i+1] = len(routes)
		for _, link := range routes[ends[i]:] {
			busy[link] += float64(float64(m.size) * t.Link(link).Bandwidth.PerByte().Seconds())
		}
	}
	waits, issued := make([]float64, t.Ranks()), make([]sim.Time, t.Ranks())
	for i, m := range e.messages {
		issued[m.from] += t.Overhead(m.from, m.to)
		latency, fullest := issued[m.from], 0.0
		for _, link := range routes[ends[i]:ends[i+1]] {
			latency, fullest = latency+t.Link(link).Latency, max(fullest, busy[link])
		}
		waits[m.from], waits[m.to] = max(waits[m.from], latency.Seconds()+fullest), max(waits[m.to], latency.Seconds()+fullest)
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
	return slices.Max(e.waits(r.Topology, MigrationChannel)) + r.treeTime()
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
