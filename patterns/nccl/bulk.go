package nccl

import (
	"simrun/patterns/collective"
)

// tailChunks is how many of a pipeline's chunks are simulated one by one after its bulk.
const tailChunks = 8

// bulkPays reports whether the long way is dear, and the shortcut both near it and much cheaper.
func (p *Plan) bulkPays() bool {
	const dearMessages, leastSaving, secondsForMessage = 20_000, 3, 700e-9
	// The hops of a full chain are slower than those of its tail, so bulk is up to 6% too quick
	// where filling the chain takes most of the time.
	const dearChain = 4_000_000
	switch {
	case p.Algorithm == PAT, p.inBlocks() && p.Domains == 1:
		return false
	case p.operation.Rooted() && p.chunks < 8*p.Ranks && p.chunks*p.Ranks*p.strands < dearChain:
		return false
	case p.Algorithm == Tree && p.Domains <= 2 && p.chunks < 2000: // its two directions take turns on the NICs
		return false
	}
	a, o := p.simulated()
	long, short := a.Traffic(o, p.Shape), p.bulkTraffic(a, o)
	return long.Messages > dearMessages && long.Messages*secondsForMessage > leastSaving*short.Seconds
}

func (p *Plan) bulkTraffic(a *collective.Algorithm, o collective.Options) collective.Traffic {
	if p.inBlocks() {
		return (&collective.BulkRing{Options: o}).Traffic(p.Shape)
	}
	o.Chunk = 0
	t := a.Traffic(o, p.Shape)
	times := float64(1 + tailChunks)
	t.Messages, t.Seconds, t.InFlight, t.Bytes, t.Backlog = times*t.Messages, times*t.Seconds, 3*t.InFlight, 2*t.Bytes, times*t.Backlog
	return t
}
