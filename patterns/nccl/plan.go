package nccl

import (
	"cmp"
	"errors"
	"fmt"
	"math"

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
	Channels  int

	hardware
	operation Operation
	size      sim.Bytes
	// chunk is NCCL's own, for one channel.
	chunk sim.Bytes
	// ways counts the NICs of a node that the strands use. On one node it counts their
	// orders through a full mesh, or is 1.
	ways, strands int
	// A strand cuts what it moves into so many messages. In a ring that is a
	// member's block, and under NVLS a member's share.
	chunks  int
	message sim.Bytes
	// streamed is set where all chunks but the last are simulated as one message.
	streamed bool
	// custom, if set, runs with its options in the place of NCCL's algorithms.
	custom  *collective.Algorithm
	options collective.Options
}

// The protocols' payload, their largest chunks and the least that a channel takes.
var (
	payloadShares = byProtocol{0.5, 120.0 / 128, 1}
	largestChunks = [3]sim.Bytes{32 * sim.KiB, 576_000, 512 * sim.KiB}
	leastShares   = [3]sim.Bytes{4 * sim.KiB, 5 * sim.KiB, 32 * sim.KiB}
)

// Plan makes the choices for a group. It fails if what is forced cannot run there.
func (call *Call) Plan(t *topology.Topology, s patterns.Shape) (Plan, error) {
	p := Plan{hardware: survey(t, s, call.Generation), operation: call.Operation, size: call.Size}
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
	least := leastShares[p.Protocol-1]
	if p.Protocol == LL && p.Algorithm == Ring && !p.operation.Rooted() {
		least *= sim.Bytes(p.Ranks)
	}
	p.Channels = cmp.Or(call.Channels, p.channelsFor(least))
	p.divide(call.Chunk)
	p.streamed = call.Chunk == 0 && p.chunks > 2 && !call.Exact
	return p, nil
}

// channelsFor returns as many channels as can each have so many bytes.
func (p *Plan) channelsFor(least sim.Bytes) int {
	return int(max(1, min(p.size/least, sim.Bytes(p.running(p.Algorithm)))))
}

// choose takes the allowed option of which NCCL expects the least time.
func (p *Plan) choose(c *Config) error {
	if err := p.obstacle(c.Algorithm, c.Protocol); err != nil {
		return err
	}
	least := math.Inf(1)
	for a := Ring; a <= NVLS; a++ {
		for protocol := LL; protocol <= Simple; protocol++ {
			usualAlgorithm := !c.Excluded.Algorithms[a] && (a != NVLS || p.generation >= Hopper && p.PerDomain > 2 && p.even())
			usualProtocol := !c.Excluded.Protocols[protocol] && (protocol != LL128 || p.nvlink())
			if (a == c.Algorithm || c.Algorithm == 0 && usualAlgorithm) && (protocol == c.Protocol || c.Protocol == 0 && usualProtocol) &&
				p.obstacle(a, protocol) == nil {
				if t := p.expected(p.operation, p.size, a, protocol); t < least || p.Algorithm == 0 {
					p.Algorithm, p.Protocol, least = a, protocol, t
				}
			}
		}
	}
	if p.Algorithm == 0 {
		return errNoOption
	}
	return nil
}

var (
	errNoOption  = errors.New("NCCL has no algorithm and protocol left for this call; exclude fewer")
	errNoSwitch  = errors.New(`NVLS needs a switch inside the node; write "ring", or "auto"`)
	errNotSimple = errors.New(`NVLS has only the protocol "simple"; write that, or another algorithm`)
	errTooWide   = errors.New(`between nodes only allreduce has NVLS; write "ring", or "auto"`)
)

// obstacle says why NCCL cannot run an option, if it cannot.
func (p *Plan) obstacle(a Algorithm, protocol Protocol) error {
	switch {
	case a == Direct, a == Tree && p.operation != Allreduce, a == NVLS && p.operation.Rooted():
		return fmt.Errorf(`NCCL has no %v for %v; write "ring", or "auto"`, a, p.operation)
	case a != NVLS:
		return nil
	case p.cluster.Intra.Kind != topology.IntraSwitch:
		return errNoSwitch
	case protocol == LL || protocol == LL128:
		return errNotSimple
	case p.Domains > 1 && p.operation != Allreduce:
		return errTooWide
	}
	return nil
}

func (p *Plan) planDirect(forced Protocol) {
	const largestLL = 32 * sim.KiB
	p.Algorithm, p.Protocol, p.message = Direct, forced, p.size
	p.Channels, p.ways, p.strands, p.chunks = 1, 1, 1, 1
	if p.operation != SendRecv {
		p.message = sim.CeilDiv(p.size, sim.Bytes(p.Ranks))
	}
	if forced == 0 {
		p.Protocol = Simple
		if p.Domains == 1 && p.message <= largestLL {
			p.Protocol = LL
		}
	}
}

// divide deals the channels out to strands, and cuts their data into messages.
func (p *Plan) divide(forcedChunk sim.Bytes) {
	switch {
	case p.Domains > 1:
		p.ways = min(p.Rails, p.Channels)
	case p.Mesh && p.Algorithm == Ring:
		p.ways = min(collective.MeshRings(p.Ranks), p.Channels)
	case p.Mesh:
		p.ways = min(p.Ranks, p.Channels)
	default:
		p.ways = 1
	}
	p.strands = p.ways
	parts := 1
	switch {
	case p.Algorithm == NVLS: // all rails are in each of its trees
		p.strands, parts = min(p.Domains, 2), p.PerDomain
	case p.Algorithm == Tree:
		p.strands *= 2
	case !p.operation.Rooted():
		parts = p.Ranks
	}
	share := sim.CeilDiv(p.size, sim.Bytes(parts*p.Channels))
	p.chunk = cmp.Or(forcedChunk, p.usualChunk(share))
	step := p.chunk
	switch {
	case forcedChunk > 0:
	case p.Algorithm == Ring && !p.operation.Rooted(): // a block's chunks follow one another with no pause
		step = max(share, 1)
	case p.Algorithm == Tree && p.Protocol == LL128: // a GPU does not wait for a whole chunk
		step = 18_000
	}
	p.chunks = int(max(1, min(sim.CeilDiv(share, step), collective.MaxChunks/sim.Bytes(2*parts*p.strands))))
	p.message = sim.CeilDiv(p.size, sim.Bytes(parts*p.strands)*sim.Bytes(p.chunks))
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
	case p.Algorithm == NVLS:
		chunk = 128 * sim.KiB
		halve(float64(2+p.levels()), 16*sim.KiB)
	case p.Algorithm == Tree && p.Protocol == LL128:
		steps := (float64(1+p.levels()) + float64(p.PerDomain)/10) / float64(p.PerDomain)
		halve(64*steps, 128*sim.KiB)
		halve(16*steps, 32*sim.KiB)
	case p.Algorithm == Tree:
		depth := float64(p.PerDomain - 1 + p.levels())
		halve(8*depth, 128*sim.KiB)
		halve(4*depth, 64*sim.KiB)
		halve(depth, 32*sim.KiB)
	}
	return chunk
}

func (p *Plan) inRounds() bool { return p.operation == Alltoall && p.Domains > 1 }

// simulated returns the algorithm that runs the plan, or nil for a few direct messages.
func (p *Plan) simulated() (*collective.Algorithm, collective.Options) {
	kind := collective.Kind(p.operation)
	o := collective.Options{Size: p.size, Channels: p.ways, AllLinks: true, Window: 2}
	if p.chunks > 1 {
		o.Chunk = p.message
	}
	switch {
	case p.custom != nil:
		return p.custom, p.options
	case p.operation >= SendRecv:
		return nil, o
	case p.inRounds():
		return collective.Find(kind, "pairwise"), o
	case p.Algorithm == Direct:
		return collective.Find(kind, "direct"), o
	case p.Algorithm != NVLS:
		return p.Algorithm.simulatedBy(kind), o
	}
	o.Channels = 1
	return cmp.Or(NVLS.simulatedBy(kind), collective.InOneNode(kind)), o
}

func (p *Plan) machine() patterns.Machine {
	switch a, o := p.simulated(); {
	case a == nil:
		return &direct{p.operation, patterns.Span{Size: p.size}}
	case p.inRounds() && p.even() && p.custom == nil: // pairwise would leave the NICs idle in some rounds
		return &alltoall{patterns.Span{Size: p.size}, p.PerDomain}
	case p.streamed:
		return a.Streamed(o, p.size/sim.Bytes(p.chunks))
	default:
		return a.New(o)
	}
}

// Traffic estimates what one call costs to simulate.
func (p *Plan) Traffic() collective.Traffic {
	a, o := p.simulated()
	if a == nil {
		return collective.Traffic{Messages: 2 * float64(p.Ranks), InFlight: float64(p.Ranks)}
	}
	if p.custom != nil || !p.streamed && !p.inRounds() {
		return a.Traffic(o, p.Shape)
	}
	o.Chunk = 0 // each connection has two messages
	one := a.Traffic(o, p.Shape)
	return collective.Traffic{Messages: 2 * one.Messages, InFlight: 2 * one.InFlight, Bytes: 2 * one.Bytes, Seconds: 2 * one.Seconds, InSwitches: one.InSwitches}
}
