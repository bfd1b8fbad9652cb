package nccl

import (
	"cmp"
	"math"

	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology/network"
)

// Costs are what the library adds to the links' own latency and bandwidth.
type Costs struct {
	// Delays are paid under every protocol. LL128 and Simple add their own.
	Delays
	LL128, Simple Delays
	// These are the rates at which one channel moves data. Zero is no limit.
	LLIntraRate, LLNetworkRate, LL128Rate, SimpleRate sim.Rate
	// These are the shares of a link's bandwidth that data gets, above zero. A
	// tree's is a share of the network's, and that of NVLS stands for the intra one.
	IntraEfficiency, NetworkEfficiency, TreeEfficiency, NVLSEfficiency float64
	// NetworkSpread is the deviation among the nodes' network rates. A collective
	// goes at the slowest.
	NetworkSpread float64
	// ChannelIdle is the share of the time in which a ring's channel has nothing to send.
	// A NIC is idle while all of its channels are.
	ChannelIdle float64
	// ChunkGap holds a tree's connection between nodes before each chunk.
	ChunkGap sim.Time
	// Channel is added to a call for each channel after its first.
	Channel sim.Time
	// HostBandwidth stands in for the cluster's Intra.HostBandwidth in Estimate, so that a fit can move it.
	HostBandwidth sim.Rate
	// Launch is the host's time for each GPU of a one-node job, where one process
	// drives them all. Calls overlap it, so it is only a floor.
	Launch sim.Time
	// PointToPoint is added to a call made of sends and receives.
	PointToPoint sim.Time
	// PointToPointGap holds a NIC for each message of an all-to-all, and PointToPointRate is
	// what one channel of a send moves between nodes.
	PointToPointGap  sim.Time
	PointToPointRate sim.Rate
	// Coarse costs were fitted with some finer effects folded into them, which are then left
	// out: the threads that a tree's directions share, the copies at the ends of a ring and of
	// NVLS, and a ring's empty blocks.
	Coarse bool
}

// Delays are the times that do not depend on the size.
type Delays struct {
	// Call is paid once, and the others for each hop.
	Call, Intra, Network sim.Time
}

func (d Delays) plus(e Delays) Delays {
	return Delays{d.Call.Add(e.Call), d.Intra.Add(e.Intra), d.Network.Add(e.Network)}
}

// A connection's buffer has so many slots, each of which holds a chunk.
const slots = 8

// of returns a protocol's delays, and the rates of a channel inside and between nodes.
func (c *Costs) of(p Protocol) (d Delays, intra, network sim.Rate) {
	switch p {
	case LL:
		return c.Delays, c.LLIntraRate, slots * min(c.LLNetworkRate, math.MaxInt64/slots)
	case LL128:
		return c.plus(c.LL128), c.LL128Rate, c.LL128Rate
	}
	return c.plus(c.Simple), c.SimpleRate, c.SimpleRate
}

// A price is a plan's costs in the terms of the simulation.
type price struct {
	// base is the kernel's start, and ends is the first and last copies, which no
	// transfer hides. No call takes less than floor.
	base, ends, floor sim.Time
	protocol          network.Protocol
	// intra and network are the payload that a GPU's links and a NIC carry, in bytes a second.
	intra, network float64
}

func (p *Plan) price(c *Costs) price {
	d, intraRate, networkRate := c.of(p.Protocol)
	intraShare, networkShare := p.shares(c)
	r := price{
		base: d.Call.Add(c.Channel.Scale(float64(max(p.launched-1, 0)))), ends: p.ends(c),
		intra: float64(p.Near.Bandwidth) * intraShare, network: float64(p.cluster.NIC.Bandwidth) * networkShare,
		protocol: network.Protocol{
			Fused: true, PXN: p.nvlink() && p.PerDomain > 1, Overlapped: p.Algorithm < Direct && p.custom == nil || p.ownChannels,
			Local:  network.Transport{Latency: d.Intra, Framing: 1/intraShare - 1},
			Remote: network.Transport{Latency: d.Network, Framing: 1/networkShare - 1},
		},
	}
	if intra := &p.cluster.Intra; c.HostBandwidth > 0 && p.PerDomain > intra.GPUsPerSwitch {
		senders := sim.CeilDiv(min(p.PerDomain, intra.GPUsPerCPU), max(intra.GPUsPerSwitch, 1))
		r.intra = min(float64(intra.Bandwidth), float64(c.HostBandwidth)/float64(senders)) * intraShare
	}
	if p.Domains == 1 {
		r.floor = c.Launch.Scale(float64(p.Ranks))
	}
	local, remote := &r.protocol.Local, &r.protocol.Remote
	remote.Window = p.window()
	switch {
	case p.Algorithm.inSwitch():
		return r
	case p.Algorithm == Direct:
		r.base = c.Call.Add(c.PointToPoint)
		if p.custom == nil {
			p.limitSends(&r.protocol, c, 0)
		}
		return r
	}
	if p.Algorithm == Tree && p.Protocol != LL && !c.Coarse { // half of a channel's threads pass data up, and half down
		intraRate, networkRate = intraRate-intraRate/2, networkRate-networkRate/2
	}
	local.Limit, remote.Limit = p.ofStrand(intraRate), p.ofStrand(networkRate)
	if p.Algorithm == Custom {
		if p.Protocol == LL { // the host reads a message's flags before the NIC may send it
			hold(remote, p.ofStrand(c.LLNetworkRate).Time(sim.MiB), float64(sim.MiB), r.network)
		}
		return r
	}
	// The host reads a chunk's flags before the NIC may send it.
	var firstChunk sim.Bytes
	if p.Protocol == LL {
		firstChunk = min(sim.CeilDiv(p.message*sim.Bytes(p.strands), sim.Bytes(p.launched)), largestChunks[LL-1])
		remote.Latency = remote.Latency.Add(c.LLNetworkRate.Time(firstChunk))
	}
	switch {
	case p.Domains == 1 || p.message == 0 || p.operation.Rooted() || p.filled > 0:
	case p.Algorithm == Ring:
		p.keepInStep(&r, intraRate.Time(firstChunk))
	case p.Algorithm == Tree:
		p.paceTree(&r, c.ChunkGap)
	}
	return r
}

// window returns the bytes that one connection can have under way between nodes.
func (p *Plan) window() sim.Bytes {
	slot, connections := largestChunks[p.Protocol-1], p.ways
	switch p.Algorithm {
	case Direct:
		slot = min(slot, 128*sim.KiB)
	case Tree, NVLS, Custom:
		connections = p.strands
	}
	return slots * slot * sim.Bytes(max(1, p.launched/max(connections, 1)))
}

// paceTree has each chunk after the first wait for a gap before it leaves its node.
func (p *Plan) paceTree(r *price, gap sim.Time) {
	if p.Protocol == LL128 { // it passes through a node line by line, so only the network limits it
		r.protocol.Local.Limit = 0
	}
	if gap > 0 && p.chunk*sim.Bytes(p.launched) < p.size {
		size := float64(p.chunk) * float64(p.launched) / float64(p.strands)
		hold(&r.protocol.Remote, gap, size, r.network/p.treeSharers())
	}
}

// treeSharers is how many of a tree's connections leave by one NIC.
func (p *Plan) treeSharers() float64 { return [...]float64{0, 2, 4}[p.spread()] }

// hold lowers a transport's rate so that size bytes, which the link would carry at
// some rate, take so much longer. Meanwhile the link is free for others.
func hold(t *network.Transport, longer sim.Time, size, rate float64) {
	if t.Limit > 0 {
		rate = min(rate, float64(t.Limit))
	}
	t.Limit = whole(size / (longer.Seconds() + size/rate))
}

// keepInStep makes a ring's latency add to its time on the links. The GPUs move
// in step, so each step waits for a mean hop, in which the NIC is idle. That much
// of the network's latency holds the connection.
func (p *Plan) keepInStep(r *price, copying sim.Time) {
	local, remote := &r.protocol.Local, &r.protocol.Remote
	inside := p.Near.Latency.Add(p.cluster.Intra.Overhead).Add(local.Latency).Add(copying)
	between := p.Far.Latency.Add(p.cluster.NIC.Overhead).Add(remote.Latency)
	idle := min(inside.Scale(float64(p.PerDomain-1)).Add(between)/sim.Time(p.PerDomain), remote.Latency)
	if idle > 0 {
		remote.Latency -= idle
		hold(remote, idle, float64(p.message), r.network)
	}
}

// limitSends sets the rates of the sends while the lanes are at one of their batches.
func (p *Plan) limitSends(protocol *network.Protocol, c *Costs, wave int) {
	_, intra, between := c.of(p.Protocol)
	protocol.Local.Limit, protocol.Remote.Limit = p.ofMessage(intra, 0, wave), p.ofMessage(between, c.PointToPointRate, wave)
}

// ofMessage returns the rate of a send. A channel divides its own among the sends and
// receives of a batch, and gives none more than a limit.
func (p *Plan) ofMessage(channel, limit sim.Rate, wave int) sim.Rate {
	r := p.rounds
	left := r.team*sim.CeilDiv(p.Ranks, r.team*r.lanes) - wave*r.batch // the rounds of the first lane
	sharers := max(1, min(r.batch, left, p.Ranks-1))
	switch p.operation {
	case SendRecv:
		sharers = 2
	case Alltoall:
		sharers *= 2
	}
	rate := min(float64(cmp.Or(channel, math.MaxInt64))/float64(sharers), float64(cmp.Or(limit, math.MaxInt64)))
	if channel == 0 && limit == 0 {
		return 0
	}
	return whole(rate * float64(p.launched) / float64(p.ways))
}

// ofStrand turns the rate of a channel into that of a strand. Data is combined as it
// moves, which costs nothing unless the GPU combines more slowly than that.
func (p *Plan) ofStrand(rate sim.Rate) sim.Rate {
	all := math.Inf(1)
	if rate > 0 {
		all = float64(rate) * float64(p.launched)
	}
	if collective.Kind(p.operation).Reduces() {
		all = min(all, 1/p.cluster.GPU.Combine.Seconds())
	}
	if math.IsInf(all, 1) {
		return 0
	}
	return whole(all / float64(p.strands))
}

func whole(rate float64) sim.Rate { return sim.Rate(max(1, min(math.Round(rate), 1<<62))) }

// nvlsTreeShare is what is left of NVLS's rate inside a node when its threads also serve a tree.
const nvlsTreeShare = 0.9

// shares returns how much of the links' bandwidth is payload.
func (p *Plan) shares(c *Costs) (intra, network float64) {
	intra, network = c.IntraEfficiency, c.NetworkEfficiency
	if p.Algorithm.inSwitch() {
		intra = c.NVLSEfficiency
	}
	if p.Algorithm == NVLS && p.Domains > 1 && !c.Coarse {
		intra *= nvlsTreeShare
	}
	if p.Algorithm >= Tree && p.Algorithm <= PAT && p.Domains > 2 { // two nodes have one peer each, as in a ring
		network *= c.TreeEfficiency
	}
	if p.Algorithm == Ring {
		allIdle := 1.0
		for range min(sim.CeilDiv(p.running, p.NICs), 8) {
			allIdle *= c.ChannelIdle
		}
		network *= 1 - float64(allIdle)
	}
	network /= 1 + product(c.NetworkSpread, p.slowest)
	return intra * payloadShares.of(p.Protocol), network * payloadShares.of(p.Protocol)
}

// ends is the time of the copies that overlap no transfer.
func (p *Plan) ends(c *Costs) (t sim.Time) {
	const (
		ringChunk      = 2 * sim.MiB
		directChunk    = sim.MiB
		directChannels = 32
	)
	block := sim.CeilDiv(p.size, sim.Bytes(p.Ranks))
	firstChunk, last := min(p.size/directChannels, directChunk), p.cluster.GPU.Copy.Time(block)
	switch {
	case p.Algorithm == Direct:
	case p.Algorithm == Ring && !p.operation.Rooted():
		_, rate, _ := c.of(p.Protocol)
		share := block / sim.Bytes(p.launched)
		firstChunk = min(share, ringChunk)
		if c.Coarse {
			break
		}
		last = max(last, rate.Time(share))
		if p.Domains == 1 && rate < p.Near.Bandwidth/sim.Rate(2*p.launched) { // so few channels set the pace, and each step has its copy already
			firstChunk = 0
		}
	case p.Algorithm == NVLS && p.operation == Allreduce && p.custom == nil && !c.Coarse:
		// A channel scatters a chunk to each head before the switch can begin, and gathers as much at the end.
		return c.SimpleRate.Time(2 * p.message * sim.Bytes(p.heads()*p.strands) / sim.Bytes(p.launched))
	default:
		return 0
	}
	if p.Protocol == Simple {
		t = c.SimpleRate.Time(firstChunk)
	}
	// A GPU copies one block and sends nothing meanwhile. Between nodes it has time to spare for that.
	if p.Domains == 1 && p.operation != SendRecv {
		t = t.Add(last)
	}
	return t
}
