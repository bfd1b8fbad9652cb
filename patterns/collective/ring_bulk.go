package collective

import (
	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// A BulkRing stands for a long ring of whole blocks. Each connection sends all its blocks as
// one message, at the pace that a few nodes keep in a rehearsal. Slow links and other traffic
// lower that pace as they would the ring's, and all members end with the slowest connection.
//
// It serves one group, and is for timing: Check cannot follow its data.
type BulkRing struct {
	Kind     Kind
	Options  Options
	Protocol network.Protocol

	rings []*chunkedRing
	ports []int
	paced network.Protocol
}

// rehearsal returns on how many domains a ring is rehearsed, and for how many steps in a
// short run and in a long one. Both are whole numbers of domains long.
func rehearsal(s patterns.Shape) (domains, short, long int) {
	const ranks, steps = 32, 256
	domains = min(s.Domains, 2*sim.CeilDiv(ranks, 2*s.PerDomain))
	short = s.PerDomain * sim.CeilDiv(ranks, s.PerDomain)
	return domains, short, short + s.PerDomain*sim.CeilDiv(steps, s.PerDomain*sim.CeilDiv(s.PerDomain, 8))
}

// Traffic estimates the ring's, with the rehearsal.
func (b *BulkRing) Traffic(s patterns.Shape) Traffic {
	domains, short, long := rehearsal(s)
	connections := float64(s.Ranks * b.Options.channels())
	rehearsed := float64(domains * s.PerDomain * b.Options.channels() * (short + long))
	return Traffic{Messages: connections, InFlight: connections, Bytes: 150 * connections, Seconds: secondsForStreamed * (connections + rehearsed)}
}

func (b *BulkRing) String() string { return "the ring " + b.Kind.String() }

// React implements patterns.Machine.
func (b *BulkRing) React(c *patterns.Context, w patterns.Wake) {
	s := c.State()
	s.Step++
	if s.Step == 2 {
		c.Meet()
	}
	if w.Reason != patterns.Begin {
		return
	}
	if b.rings == nil {
		b.plan(c)
	}
	protocol := c.Protocol(b.paced)
	for i, r := range b.rings {
		me := int(r.places[c.Member()])
		c.Send(int(r.owners[wrap(me+1, r.n)]), i, r.bytesOnConnection()).On(uint8(b.ports[i])).Using(protocol)
		c.Recv(int(r.owners[wrap(me-1, r.n)]), i)
	}
}

func (r *chunkedRing) bytesOnConnection() sim.Bytes {
	return sim.Bytes(float64(r.blocks.whole.Size) / float64(r.n*r.channels) * float64(r.steps))
}

// ringsOn lays out the channels' rings on a group, for blocks of some size.
func (b *BulkRing) ringsOn(t *topology.Topology, g patterns.Group, size sim.Bytes) strands {
	j := job{b.Options, b.Kind, b.String(), t, g, cut(patterns.Span{Size: size}, g.Size())}
	return *planChunkedRing(j, plainRing(j), 1)
}

func (b *BulkRing) plan(c *patterns.Context) {
	t, g := c.Topology().Intact(), c.Group()
	var latency sim.Time // of all hops between domains
	var hops int
	for _, one := range b.ringsOn(t, g, b.Options.Size) {
		r := one.machine.(*chunkedRing)
		b.rings, b.ports = append(b.rings, r), append(b.ports, one.channel)
		for place, member := range r.owners {
			from, to := int32(g.Rank(int(member))), int32(g.Rank(int(r.owners[wrap(place+1, r.n)])))
			if !t.Local(from, to) {
				latency, hops = latency.Add(t.Path(topology.Flow{Src: from, Dst: to, Channel: uint8(one.channel), PXN: b.Protocol.PXN}).Latency), hops+1
			}
		}
	}
	latency /= sim.Time(max(hops, 1))
	// The arrival of the one message takes a hop of its own.
	drain := b.rehearse(c, latency) - latency - t.Cluster.NIC.Overhead - b.Protocol.Remote.Latency
	pace := sim.Rate(max(1, min(float64(b.rings[0].bytesOnConnection())/max(drain, 1).Seconds(), 1<<62)))
	b.paced = b.Protocol
	b.paced.Local.Limit, b.paced.Remote.Limit = pace, pace
}

// rehearse returns how long the ring takes on idle links, whose hops between domains have some mean latency.
func (b *BulkRing) rehearse(c *patterns.Context, latency sim.Time) sim.Time {
	t, g := c.Topology(), c.Group()
	l := patterns.LayoutOf(t, g)
	domains, short, long := rehearsal(l.Shape)
	var gpus topology.Placement
	for domain, members := range l.ByDomain[:domains] {
		for _, member := range members {
			gpus = append(gpus, int32(domain*t.DomainSize())+t.GPU(int32(g.Rank(int(member))))%int32(t.DomainSize()))
		}
	}
	cluster := t.Cluster
	cluster.Nodes, cluster.Hosts, cluster.Fabric = 0, nil, nil
	stage, err := topology.Place(cluster, gpus)
	if err != nil {
		c.Fail(err)
		return 0
	}
	run := &rehearsed{protocol: b.Protocol}
	run.protocol.Remote.Latency += max(0, latency-stage.Path(topology.Flow{Dst: int32(len(gpus) - 1), PXN: b.Protocol.PXN}).Latency)
	timed := func(steps int) float64 {
		run.strands = b.ringsOn(stage, patterns.Range(0, 1, len(gpus)), sim.Bytes(float64(b.Options.Size)/float64(l.Ranks)*float64(len(gpus))))
		for _, one := range run.strands {
			one.machine.(*chunkedRing).messages = int32(steps)
		}
		return float64(c.Rehearse(stage, run))
	}
	first := timed(short)
	return sim.Picoseconds(first + float64((timed(long)-first)*float64(b.rings[0].steps-short))/float64(long-short))
}

type rehearsed struct {
	strands  strands
	protocol network.Protocol
}

func (r *rehearsed) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Begin {
		c.Call(&r.strands, c.Group()).Using(c.Protocol(r.protocol))
	}
}
