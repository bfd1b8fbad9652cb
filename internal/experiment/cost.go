package experiment

import "math"

// A Cost estimates what it takes to simulate a point.
type Cost struct {
	Messages float64 // over all sets
	Seconds  float64 // of one core
	Bytes    float64 // of memory
}

// Cost estimates the point's cost, to within a small factor.
// A job's row pays for running it alone, and for its part of running all jobs together.
func (p *Point) Cost() Cost {
	cost := p.costAlone()
	if p.Sharing == nil {
		return cost
	}
	cost.Bytes = 0
	for _, j := range p.Sharing.Jobs {
		job := *p
		job.Ranks, job.Topology, job.Workload = j.Topology.Ranks(), j.Topology, j.Workload
		c, rows := job.costAlone(), float64(p.Sharing.Rows)
		cost = Cost{cost.Messages + c.Messages/rows, cost.Seconds + c.Seconds/rows, cost.Bytes + c.Bytes}
	}
	return cost
}

// BeyondCache says, from 0 to 1, how far the messages in flight outgrow a processor's cache.
func (p *Point) BeyondCache() float64 {
	const fits, doublings = 8 << 20, 3
	return min(1, math.Log2(max(1, p.Workload.InFlight*p.Network.BytesEach/fits))/doublings)
}

func (p *Point) costAlone() Cost {
	const (
		secondsForSet    = 10e-6
		secondsForRank   = 100e-9
		secondsForJitter = 70e-9  // of a message, whose events then need sorting
		secondsForByte   = 0.2e-9 // to clear it
		bytesForRank     = 300
		bytesForWaiting  = 160 // of a message that has arrived
	)
	w, ranks := &p.Workload, float64(p.Ranks)
	operations, messages := 1.0, w.Messages
	if p.Ops > 0 {
		operations = float64(p.Ops + 1)
		messages = operations*w.Messages + 4*(ranks-1)
	}
	sets := 1.0
	if p.Random() {
		sets = float64(p.Sets)
	}
	each := p.Network.SecondsEach + p.BeyondCache()*p.Network.SecondsBeyondCache
	if p.Noise.MessageJitter > 0 {
		each += secondsForJitter
	}
	if p.Network.Crowding != nil {
		each += p.Network.Crowding(p)
	}
	backlog := 0.0
	if p.Throughput {
		backlog = float64(p.Ops) * w.Backlog
	}
	links := float64(p.Topology.Links()) * p.Network.BytesForLink
	return Cost{
		Messages: sets * messages,
		Seconds:  sets * (secondsForSet + links*secondsForByte + operations*(ranks*secondsForRank+w.Seconds) + messages*each),
		// The last set's links are still there when the next lays out its own.
		Bytes: 2*links + ranks*bytesForRank + w.InFlight*p.Network.BytesEach + backlog*bytesForWaiting + w.Bytes,
	}
}
