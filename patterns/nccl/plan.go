package nccl

import (
	"cmp"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology"
)

// A Plan is what NCCL chooses for a call on one group.
//
// Channels that take the same links are simulated together, as one strand whose
// messages carry the data of them all.
type Plan struct {
	Algorithm Algorithm
	Protocol  Protocol
	// Channels is the most that the tuner allows, or that one of several peers may use.
	Channels int

	hardware
	operation Operation
	size      sim.Bytes
	// These are the Call's Shares and Transposed.
	uneven     []float64
	transposed bool
	// launched is as many of the channels as have enough to move.
	launched int
	// chunk is NCCL's own, for one channel.
	chunk sim.Bytes
	// ways counts the NICs of a node that the strands use. On one node it counts their
	// orders through a full mesh, or is 1.
	ways, strands int
	// A strand cuts what it moves into so many messages. In a ring that is a
	// member's block, and under NVLS a member's share.
	chunks  int
	message sim.Bytes
	// filled, unless it is 0, counts the blocks of a ring that has too little data for all.
	filled int
	// rounds is the schedule of sends and receives.
	rounds rounds
	// bulk is set where it would be dear to simulate every message, and need not be.
	bulk bool
	// custom, if set, runs with its options in the place of NCCL's algorithms.
	custom  *collective.Algorithm
	options collective.Options
	// ownChannels is set if it runs each channel by itself, as NCCL's do.
	ownChannels bool
}

// The protocols' payload, their largest chunks and the least that a channel takes.
var (
	payloadShares = byProtocol{0.5, 120.0 / 128, 1}
	largestChunks = [3]sim.Bytes{32 * sim.KiB, 576_000, 512 * sim.KiB}
	leastShares   = [3]sim.Bytes{4 * sim.KiB, 5 * sim.KiB, 32 * sim.KiB}
)

// Plan makes the choices for a group. It fails if what is forced cannot run there.
func (call *Call) Plan(t *topology.Topology, s patterns.Shape) (Plan, error) {
	p := Plan{hardware: survey(t, s, &call.Config), operation: call.Operation, size: call.Size, uneven: call.Shares, transposed: call.Transposed}
	if call.custom != nil {
		err := p.planCustom(call)
		return p, err
	}
	if p.operation.PointToPoint() {
		p.planDirect(call.Protocol)
		return p, nil
	}
	if err := p.choose(&call.Config); err != nil {
		return p, err
	}
	p.Channels = cmp.Or(call.Channels, p.channelsFor(p.Algorithm))
	p.launched = cmp.Or(call.Channels, p.busyChannels())
	p.divide(call.Chunk)
	if filled := p.filledBlocks(); filled > 0 && !call.Coarse {
		p.filled, p.message = filled, sim.CeilDiv(p.size, sim.Bytes(filled))
	}
	p.bulk = p.filled == 0 && call.Chunk == 0 && !call.Exact && p.bulkPays(call.Jitter)
	return p, nil
}

// channelsFor returns the tuner's ceiling: as many as can each have enough to move.
func (p *Plan) channelsFor(a Algorithm) int {
	least := leastShares[p.Protocol-1]
	switch {
	case a.inSwitch():
		return p.nvlsChannels()
	case a == PAT:
		return p.running
	case a == Ring && p.Protocol == LL:
		least *= sim.Bytes(p.Ranks)
	}
	return int(max(1, min(p.size/least, sim.Bytes(p.running))))
}

// busyChannels returns as many of the channels as a launch has enough traffic for.
func (p *Plan) busyChannels() int {
	const least = 32 * sim.KiB
	traffic := min(p.size, least*collective.MaxChannels)
	if p.operation == Allreduce {
		traffic *= 2
	}
	if p.Protocol == LL {
		traffic *= 4
	}
	return max(1, min(int(traffic/least), p.Channels))
}

// divide deals the channels out to strands, and cuts their data into messages.
func (p *Plan) divide(forcedChunk sim.Bytes) {
	// In these, each strand is on all rails.
	wide := p.Algorithm >= NVLS && p.Algorithm != CollNetChain
	switch {
	case p.Domains > 1 && wide:
		p.ways = min(p.NICs/p.Rails, p.launched)
	case p.Domains > 1: // channels beyond those that were found are copies
		p.ways = min(p.NICs, p.ring.channels, p.launched)
	case p.Mesh && p.Algorithm == Ring:
		p.ways = min(collective.MeshRings(p.Ranks), p.launched)
	case p.Mesh && !wide:
		p.ways = min(p.Ranks, p.launched)
	default:
		p.ways = 1
	}
	p.strands = p.ways
	if p.Algorithm == Tree || p.Algorithm == NVLS && p.Domains > 1 {
		p.strands *= 2
	}
	parts := 1
	switch {
	case p.inBlocks():
		parts = p.Ranks
	case wide:
		parts = p.heads()
	}
	share := sim.CeilDiv(p.size, sim.Bytes(parts*p.launched))
	p.chunk = cmp.Or(forcedChunk, p.usualChunk(share))
	step := p.chunk
	switch {
	case p.Algorithm == PAT, forcedChunk == 0 && p.inBlocks(): // a block's chunks follow one another with no pause
		step = max(share, 1)
	case forcedChunk == 0 && p.Protocol == LL128: // a GPU does not wait for a whole chunk
		step = 18_000
	case forcedChunk == 0 && p.Protocol == LL && p.operation.Rooted():
		step = leastShares[LL-1]
	}
	p.chunks = int(max(1, min(sim.CeilDiv(share, step), collective.MaxChunks/sim.Bytes(2*parts*p.strands))))
	p.message = sim.CeilDiv(p.size, sim.Bytes(parts*p.strands)*sim.Bytes(p.chunks))
}

// inBlocks reports whether each member's block travels by itself.
func (p *Plan) inBlocks() bool {
	return p.Algorithm == PAT || p.Algorithm == Ring && !p.operation.Rooted()
}

// heads counts the members of a node that have a share of each chunk.
func (p *Plan) heads() int {
	if p.Domains == 1 {
		return p.Ranks
	}
	return min(p.Fewest, p.Rails)
}

// usualChunk halves the chunk of a channel while its share would not fill the pipeline.
func (p *Plan) usualChunk(share sim.Bytes) sim.Bytes {
	chunk := largestChunks[p.Protocol-1]
	halve := func(wanted float64, above sim.Bytes) {
		for float64(share) < wanted*float64(chunk) && chunk > above {
			chunk /= 2
		}
	}
	switch {
	case p.Algorithm == NVLS && p.Domains >= 4:
		chunk = 64 * sim.KiB
		halve(1, 32*sim.KiB)
	case p.Algorithm == NVLS && p.Domains > 1:
		chunk = 128 * sim.KiB
		halve(4, 64*sim.KiB)
		halve(1, 32*sim.KiB)
	case p.Algorithm == NVLS || p.Algorithm.collNet():
		chunk = 128 * sim.KiB
		halve(64, 64*sim.KiB)
		halve(8, 32*sim.KiB)
		halve(2, 16*sim.KiB)
	case p.Algorithm == Tree && p.Protocol == LL128:
		steps := (float64(1+p.levels()) + float64(p.PerDomain)/10) / float64(p.PerDomain)
		halve(64*steps, 128*sim.KiB)
		halve(16*steps, 32*sim.KiB)
	case p.Algorithm == Tree && p.Version.before(20, 0):
		depth := float64(p.PerDomain - 1 + p.levels())
		halve(8*depth, 128*sim.KiB)
		halve(4*depth, 64*sim.KiB)
		halve(depth, 32*sim.KiB)
	}
	return chunk
}

// simulated returns the algorithm that runs the plan, or nil for sends and receives.
func (p *Plan) simulated() (*collective.Algorithm, collective.Options) {
	kind := collective.Kind(p.operation)
	o := collective.Options{Size: p.size, Channels: p.ways, AllLinks: true, Window: 2, PXN: p.pxn}
	if p.chunks > 1 {
		o.Chunk = p.message
	}
	switch {
	case p.custom != nil:
		return p.custom, p.options
	case p.Algorithm == Direct:
		return nil, o
	case p.Algorithm == CollNetChain:
		return collective.InSwitches(kind, collective.ByChain), o
	case p.Algorithm == CollNetDirect:
		return collective.InSwitches(kind, collective.Directly), o
	case p.Algorithm == CollNetNVLS, p.Algorithm == NVLS && p.operation != Allreduce:
		return collective.InSwitches(kind, collective.BySwitch), o
	}
	return p.Algorithm.simulatedBy(kind), o
}

func (p *Plan) machine(c *Costs, bulk bool) patterns.Machine {
	switch a, o := p.simulated(); {
	case p.operation == Alltoall && a == nil:
		return newAlltoall(p, c)
	case a == nil:
		return &direct{p, p.price(c).protocol}
	case p.filled > 0:
		return &sparseRing{p}
	case !bulk:
		return a.New(o)
	case p.inBlocks():
		return &collective.BulkRing{Kind: a.Kind, Options: o, Protocol: p.price(c).protocol}
	default:
		o.Bulk = p.chunks - singleChunks
		return a.New(o)
	}
}

// Traffic estimates what one call costs to simulate.
func (p *Plan) Traffic() collective.Traffic {
	a, o := p.simulated()
	switch n := float64(p.Ranks * p.ways); {
	case a == nil && p.operation == Alltoall:
		messages := n * float64(p.Ranks-1)
		return collective.Traffic{Messages: messages, InFlight: n * float64(min(p.Ranks, p.rounds.lanes*p.rounds.batch)), Seconds: secondsForMessage * messages}
	case a == nil:
		return collective.Traffic{Messages: n, InFlight: n}
	case p.filled > 0:
		return collective.Traffic{Messages: float64(p.filled * p.operation.steps(p.Ranks)), InFlight: n}
	case !p.bulk:
		return a.Traffic(o, p.Shape)
	}
	return p.bulkTraffic(a, o)
}
