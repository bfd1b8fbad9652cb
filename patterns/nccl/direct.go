package nccl

import (
	"math/bits"

	"simrun/patterns"
	"simrun/sim"
	"simrun/topology/network"
)

// rounds is the schedule of a group of sends and receives. The members form teams. In
// each round, all send to the member that is as many teams and places ahead.
type rounds struct {
	team int
	// lanes is how many sets of channels work independently. Each takes a batch of so many
	// rounds at once.
	lanes, batch int
}

// window is how many consecutive rounds a channel can have under way.
const window = 8

func powerOfTwo(least int) int { return 1 << bits.Len(uint(least-1)) }

// planDirect gives each message its channels.
func (p *Plan) planDirect(forced Protocol) {
	const (
		largestLL  = 16 * sim.KiB // for a channel
		channelGBs = 14           // what NCCL expects of a channel between nodes
	)
	p.Algorithm, p.message, p.strands, p.chunks = Direct, p.size, 1, 1
	if p.operation != SendRecv {
		p.message = sim.CeilDiv(p.size, sim.Bytes(p.Ranks))
	}
	all, largestPart, team := powerOfTwo(p.running), 16*sim.MiB, 1
	p.Channels = all
	if p.Domains > 1 {
		_, nic := p.linkRates()
		p.Channels, largestPart = powerOfTwo(int(nic*float64(p.NICs/p.Rails)/channelGBs)+1), 128*sim.KiB
		for p.Channels > 1 && p.Channels*sim.CeilDiv(p.Ranks, window) > all {
			p.Channels /= 2
		}
		team = 1 << bits.TrailingZeros(uint(window|p.PerDomain|p.Fewest|p.Ranks))
	}
	p.launched = min(max(1, all/powerOfTwo(p.Ranks)), p.Channels)
	for p.launched < p.Channels && p.message > largestPart*sim.Bytes(p.launched) {
		p.launched *= 2
	}
	lanes := all / p.launched
	p.rounds = rounds{team, lanes, min(p.Ranks, max(team, window/lanes))}
	p.ways, p.Protocol = 1, forced
	if p.Domains > 1 {
		p.ways = min(p.NICs/p.Rails, p.launched)
	}
	if forced == 0 {
		p.Protocol = Simple
		if p.Domains == 1 && p.message <= largestLL*sim.Bytes(p.launched) {
			p.Protocol = LL
		}
	}
}

// send cuts a parcel into a message for each of the GPU's NICs.
func (p *Plan) send(c *patterns.Context, to int, parcel patterns.Span, lane int, protocol network.ProtocolID) {
	for way := range p.ways {
		piece := parcel.Piece(way, p.ways)
		c.Send(to, way, piece.Size).On(uint8(lane*p.launched+way)).Using(protocol).Carry(piece, patterns.Replace)
	}
}

func (p *Plan) receive(c *patterns.Context, from int) {
	for way := range p.ways {
		c.Recv(from, way)
	}
}

// direct is a sendrecv, a gather or a scatter, with all its messages at once.
type direct struct {
	*Plan
	protocol network.Protocol
}

func (d *direct) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason != patterns.Begin {
		return
	}
	me, n, buffer, protocol := c.Member(), c.Size(), patterns.Span{Size: d.size}, c.Protocol(d.protocol)
	// pass moves the block of a member other than the root.
	pass := func(member int) {
		from, to := member, 0
		if d.operation == Scatter {
			from, to = to, from
		}
		if me == from {
			d.send(c, to, buffer.Piece(member, n), member/d.rounds.team%d.rounds.lanes, protocol)
		} else {
			d.receive(c, from)
		}
	}
	switch {
	case d.operation == SendRecv:
		d.send(c, (me+1)%n, buffer, 0, protocol)
		d.receive(c, (me+n-1)%n)
	case me > 0:
		pass(me)
	default:
		for member := 1; member < n; member++ {
			pass(member)
		}
	}
}
