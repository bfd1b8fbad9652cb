package nccl

import (
	"cmp"
	"math"

	"simrun/patterns"
	"simrun/sim"
	"simrun/topology/network"
)

// alltoall is NCCL's. Its lanes go through their rounds independently, a batch at a time.
type alltoall struct {
	*Plan
	// distances are those between teams, in the order of the rounds.
	distances []int
	// protocols has that of each lane's first batch, of its second, and so on.
	protocols []network.Protocol
}

func newAlltoall(p *Plan, c *Costs) *alltoall {
	a, teams := &alltoall{Plan: p}, p.Ranks/p.rounds.team
	for i, cycle := 0, powerOfTwo(teams); i < cycle; i++ {
		if distance := i * (i + 1) / 2 % cycle; distance < teams {
			a.distances = append(a.distances, distance)
		}
	}
	r := p.price(c)
	for wave := range p.waves() {
		a.protocols = append(a.protocols, p.paceWave(r, c, wave))
	}
	return a
}

// waves counts the batches of the first lane.
func (p *Plan) waves() int { return sim.CeilDiv(p.Ranks, p.rounds.lanes*p.rounds.batch) }

// onNIC returns how many messages share a NIC while the lanes are at one of their batches.
func (p *Plan) onNIC(wave int) float64 {
	r := p.rounds
	others := min(r.lanes*r.batch, p.Ranks-wave*r.lanes*r.batch)
	if wave == 0 {
		others -= r.team
	}
	remote := float64(others) * float64(p.Ranks-p.PerDomain) / float64(p.Ranks-r.team)
	return remote * float64(p.ways*p.PerDomain) / float64(p.NICs)
}

// paceWave has a NIC pause for each message. The links stay free for others meanwhile.
func (p *Plan) paceWave(r price, c *Costs, wave int) network.Protocol {
	p.limitSends(&r.protocol, c, wave)
	if remote, gap := &r.protocol.Remote, c.PointToPointGap; p.Domains > 1 && gap > 0 && p.message > 0 {
		size := float64(p.message) / float64(p.ways)
		paced := whole(size / (gap.Seconds() + size/r.network) / max(p.onNIC(wave), 1))
		remote.Limit = min(cmp.Or(remote.Limit, paced), paced)
	}
	return r.protocol
}

func (a *alltoall) String() string { return "NCCL's alltoall" }

func (a *alltoall) React(c *patterns.Context, w patterns.Wake) {
	for lane := 0; w.Reason == patterns.Begin && lane < min(a.rounds.lanes, len(a.distances)); lane++ {
		c.Call((*alltoallLane)(a), c.Group()).With(patterns.State{A: int32(lane)})
	}
}

// An alltoallLane has its number in State.A, and counts its batches in State.Step.
type alltoallLane alltoall

func (a *alltoallLane) String() string { return (*alltoall)(a).String() }

func (a *alltoallLane) React(c *patterns.Context, _ patterns.Wake) {
	s, me, n, r := c.State(), c.Member(), c.Size(), a.rounds
	// peer is so many teams and places ahead.
	peer := func(teams, places int) int { return (me-me%r.team+teams*r.team+n)%n + (me+places+r.team)%r.team }
	for ; !c.Waiting() && int(s.Step) < len(a.protocols); s.Step++ {
		protocol, teams := c.Protocol(a.protocols[s.Step]), r.batch/r.team
		for i := range teams {
			turn := (int(s.Step)*teams+i)*r.lanes + int(s.A)
			for places := 0; places < r.team && turn < len(a.distances); places++ {
				if to := peer(a.distances[turn], places); to != me {
					a.send(c, to, a.parcel(me, to), int(s.A), protocol)
					a.receive(c, peer(-a.distances[turn], -places))
				}
			}
		}
	}
}

// parcel returns what one member sends to another.
func (p *Plan) parcel(from, to int) patterns.Span {
	switch {
	case p.uneven != nil && p.transposed:
		return patterns.Span{Size: sim.Bytes(math.Round(float64(p.size) * p.uneven[from]))}
	case p.uneven != nil:
		return patterns.Span{Size: sim.Bytes(math.Round(float64(p.size) * p.uneven[to]))}
	}
	parcel := patterns.Span{Size: p.size}.Piece(to, p.Ranks)
	parcel.Offset += p.size * sim.Bytes(from) // as collective.Check names it
	return parcel
}
