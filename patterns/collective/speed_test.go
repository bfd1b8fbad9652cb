package collective_test

import (
	"testing"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/loggops"
)

func BenchmarkLogGOPS(b *testing.B) {
	params := loggops.Params{
		Latency: new(sim.Microsecond), Overhead: new(200 * sim.Nanosecond), Gap: 100 * sim.Nanosecond,
		GapPerByte: new(sim.PerBytes(20, 1)), EagerLimit: 65535,
	}
	for _, work := range []struct {
		name    string
		ranks   int
		machine patterns.Machine
	}{
		{"tree", 1 << 20, collective.TreeAllreduce(collective.Deep, 8)},
		{"ring", 1024, collective.RingAllreduce(64 * sim.MiB)},
		{"dissemination", 65536, collective.DisseminationBarrier(8)},
	} {
		for _, jitter := range []sim.Time{0, 100 * sim.Nanosecond} {
			b.Run(work.name+"/jitter="+jitter.String(), func(b *testing.B) {
				machine, err := topology.New(topology.Ideal(), work.ranks)
				if err != nil {
					b.Fatal(err)
				}
				config := network.Config{Topology: machine, Model: params, Noise: network.Noise{MessageJitter: jitter}}
				var r patterns.Result
				for b.Loop() {
					if r, err = patterns.Run(b.Context(), patterns.Config{Config: config}, work.machine); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(r.Messages), "ns/message")
				b.ReportMetric(r.Time.Seconds()*1e6, "simulated-us")
			})
		}
	}
}
