package flow_test

import (
	"testing"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
)

// alltoall exchanges 64 KiB between each pair of ranks.
func alltoall(algorithm string, ranks int) patterns.Machine {
	return collective.Find(collective.Alltoall, algorithm).New(collective.Options{Size: sim.Bytes(ranks) * 64 * sim.KiB})
}

func fatTree(routing topology.Routing, overhead sim.Time) topology.Cluster {
	c := cluster(us/2, overhead)
	c.Fabric = topology.FatTree{Leaves: topology.Leaves{NodesPerLeaf: 32, Spines: 16, Routing: routing}}
	return c
}

// rails is like a machine of DGX nodes.
func rails() topology.Cluster {
	c := cluster(us, 350*sim.Nanosecond)
	c.GPUsPerNode, c.NIC.PerNode, c.Intra.Bandwidth, c.Intra.Overhead = 8, 8, 450*sim.GBps, 100*sim.Nanosecond
	c.Fabric = topology.Rails{Leaves: topology.Leaves{NodesPerLeaf: 32}}
	return c
}

// channels runs rings side by side, each message with a limit on its rate.
type channels struct {
	ring  patterns.Machine
	limit sim.Rate
}

func (m *channels) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Begin {
		transport := network.Transport{Limit: m.limit}
		for channel := range uint8(16) {
			c.Call(m.ring, c.Group()).On(channel).Using(c.Protocol(network.Protocol{Local: transport, Remote: transport}))
		}
	}
}

func BenchmarkFlow(b *testing.B) {
	const jitter = 100 * sim.Nanosecond
	star, regular, hashed := cluster(us/2, 0), fatTree(topology.Destination, 0), fatTree(topology.ECMP, 0)
	full := cluster(us/2, 200*sim.Nanosecond)
	full.Fabric = topology.FatTree{Leaves: topology.Leaves{NodesPerLeaf: 32, Routing: topology.ECMP}}
	large := func() patterns.Machine {
		return collective.Find(collective.Alltoall, "direct").New(collective.Options{Size: 32 * sim.MiB})
	}
	ring := func() patterns.Machine { return collective.RingAllreduce(64 * sim.MiB) }
	for _, work := range []struct {
		name    string
		cluster topology.Cluster
		ranks   int
		jitter  sim.Time
		machine patterns.Machine
	}{
		{"tree", star, 65536, 0, collective.TreeAllreduce(collective.Deep, 8)},
		{"ring", star, 1024, 0, ring()},
		{"dissemination", star, 65536, 0, collective.DisseminationBarrier(8)},
		{"direct", regular, 512, 0, alltoall("direct", 512)},
		{"pairwise", regular, 512, 0, alltoall("pairwise", 512)},
		{"hashed-direct", hashed, 256, jitter, alltoall("direct", 256)},
		{"staggered-direct", fatTree(topology.ECMP, 200*sim.Nanosecond), 256, jitter, alltoall("direct", 256)},
		{"full-direct", full, 128, jitter, large()},
		{"rails-direct", rails(), 128, jitter, large()},
		{"hashed-pairwise", hashed, 512, jitter, alltoall("pairwise", 512)},
		{"limited-channels", star, 128, 0, &channels{ring(), 2 * sim.GBps}},
		{"sharing-channels", star, 128, 0, &channels{ring(), 20 * sim.GBps}},
		{"jittered-channels", star, 128, jitter, &channels{ring(), 20 * sim.GBps}},
	} {
		b.Run(work.name, func(b *testing.B) {
			config := patterntest.Config(b, work.cluster, work.ranks, flow.Spec{})
			config.Noise.MessageJitter = work.jitter
			var r patterns.Result
			for b.Loop() {
				var err error
				if r, err = patterns.Run(b.Context(), config, work.machine); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(r.Messages), "ns/message")
			b.ReportMetric(r.Time.Seconds()*1e6, "simulated-us")
		})
	}
}
