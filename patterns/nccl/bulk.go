package nccl

import (
	"simrun/patterns/collective"
	"simrun/sim"
)

// singleChunks is how many of a pipeline's chunks are simulated one by one, around its bulk.
const singleChunks = 9

// secondsForMessage is what one costs more to simulate while a rank has many under way.
const secondsForMessage = 300e-9

// bulkPays reports whether the long way is dear, and the shortcut both near it and much cheaper.
func (p *Plan) bulkPays(jitter sim.Time) bool {
	const dear, veryDear = 20_000, 4_000_000 // messages
	if p.Algorithm == PAT || p.inBlocks() && p.Domains == 1 {
		return false
	}
	a, o := p.simulated()
	long := a.Traffic(o, p.Shape)
	saving := long.Messages * secondsForMessage / p.bulkTraffic(a, o).Seconds
	if long.Messages > veryDear {
		return saving > 1.5
	}
	if !p.inBlocks() && p.cluster.NIC.Bandwidth.Time(p.message) < jitter.Scale(2) {
		return false
	}
	// A chain that takes long to fill is the shortcut's worst case.
	return long.Messages > dear && saving > 4 && (!p.operation.Rooted() || p.chunks >= 5*p.Ranks)
}

func (p *Plan) bulkTraffic(a *collective.Algorithm, o collective.Options) collective.Traffic {
	if p.inBlocks() {
		return (&collective.BulkRing{Options: o}).Traffic(p.Shape)
	}
	o.Bulk = p.chunks - singleChunks
	return a.Traffic(o, p.Shape)
}
