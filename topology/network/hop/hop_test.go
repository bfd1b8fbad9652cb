package hop_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"simrun/patterns"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/hop"
)

const us = sim.Microsecond

// A message of 1 MB takes 20 us alone on the ideal machine.
type message = patterntest.Message

func flat(t sim.Time) hop.Curve { return hop.Curve{{0, t}, {1, t}} }

func check(t *testing.T, name string, c topology.Cluster, costs hop.Costs, messages []message, microseconds ...sim.Time) {
	t.Helper()
	config := patterntest.Config(t, c, len(microseconds), hop.Params{Inter: costs})
	got := patterntest.Run(t, config, patterntest.Same(&patterntest.Exchange{Messages: messages})).Finish
	for i := range microseconds {
		microseconds[i] *= us
	}
	if !slices.Equal(got, microseconds) {
		t.Errorf("%s: the ranks finish at %v, want %v", name, got, microseconds)
	}
}

func TestMeasuredCosts(t *testing.T) {
	// The sender pays 6 and the receiver 2; a router takes 1 and is held for 20.
	costs := hop.Costs{NIC: flat(8 * us), SenderShare: 0.75, Gap: 3 * us, Delay: flat(us), Hold: flat(20 * us)}
	line := topology.Ideal()
	line.NIC.Latency, line.Fabric = sim.Second, topology.Grid{Dims: []int{0}}
	check(t, "three routers", line, costs, []message{{To: 2}}, 6, 0, 6+3+2)
	check(t, "the output port is held", topology.Ideal(), costs, []message{{From: 1}, {From: 2}}, 6+1+20+1+2, 6, 6)
	check(t, "the gap, then the input port", topology.Ideal(), costs, []message{{To: 1}, {To: 2}}, 6+3+6, 6+1+2, 6+20+1+2)
	// Rank 1's first message waits for the output port until 27, and keeps its second out until 47.
	check(t, "head-of-line blocking", topology.Ideal(), costs,
		[]message{{From: 0, To: 2}, {From: 1, To: 2}, {From: 1, To: 3}}, 6, 15, 27+1+2, 47+1+2)
	costs.Hold = flat(0)
	check(t, "the receiver takes one at a time", topology.Ideal(), costs, []message{{From: 1}, {From: 2}, {From: 3}}, 6+1+3*2, 6, 6, 6)
	costs.SenderShare = 0.25
	check(t, "a slow receiver", topology.Ideal(), costs, []message{{From: 1}, {From: 2}, {From: 3}}, 2+1+3*6, 2, 2, 2)
}

func TestCostsFromTheLinks(t *testing.T) {
	c := topology.Ideal()
	c.NIC.Latency, c.NIC.Overhead = us, 3*us
	var none hop.Costs
	check(t, "alone", c, none, []message{{To: 1, Size: sim.MB}}, 3+20, 3+2+20)
	check(t, "to itself", c, none, []message{{Size: sim.MB}}, 0)
	check(t, "incast", c, none, []message{{From: 1, Size: sim.MB}, {From: 2, Size: 2 * sim.MB}}, 3+2+60, 3+20, 3+40)
	check(t, "framing and latency", c, none, []message{{To: 1, Size: sim.MB, Protocol: everywhere(network.Transport{Framing: 1, Latency: 7 * us})}}, 3+40, 3+2+7+40)
	check(t, "a limit", c, none, []message{{To: 1, Size: sim.MB, Protocol: everywhere(network.Transport{Limit: 10 * sim.GBps})}}, 3+100, 3+2+100)

	c.Fabric = topology.FatTree{Leaves: topology.Leaves{NodesPerLeaf: 2, Spines: 1}}
	check(t, "a shared uplink", c, none, []message{{To: 2, Size: sim.MB}, {From: 1, To: 3, Size: sim.MB}}, 23, 23, 3+4+20, 3+4+40)
	check(t, "to a switch", c, none,
		[]message{{From: 2, Size: sim.MB, Via: topology.ToSwitch}, {From: 3, Size: sim.MB, Via: topology.ToSwitch}}, 3+2+20, 0, 23, 23)
	check(t, "from a switch", c, none,
		[]message{{To: 2, Size: sim.MB, Via: topology.FromSwitch}, {To: 3, Size: sim.MB, Via: topology.FromSwitch}}, 0, 0, 2+20, 2+20)
}

func TestNoExchangeBeatsItsLinks(t *testing.T) {
	s := sim.Seed(1).Stream(0)
	leaves := topology.Leaves{NodesPerLeaf: 2, Oversubscription: 3, Routing: topology.ECMP}
	fabrics := []topology.Fabric{
		nil, topology.FatTree{Leaves: leaves, LeavesPerPod: 2}, topology.Rails{Leaves: leaves, Only: true},
		topology.Grid{Wrap: true}, topology.Dragonfly{NodesPerRouter: 1, RoutersPerGroup: 2},
	}
	for range 400 {
		c := topology.Ideal()
		c.GPUsPerNode, c.NIC.PerNode, c.Fabric = 1+s.IntN(4), 1+s.IntN(2), fabrics[s.IntN(len(fabrics))]
		c.Intra.Kind, c.Intra.Bandwidth, c.NIC.Latency = topology.IntraKind(s.IntN(4)), 80*sim.GBps, us
		ranks := 2 + s.IntN(20)
		config := patterntest.Config(t, c, ranks, hop.Params{})
		if s.IntN(2) == 0 {
			config.Noise = network.Noise{MessageJitter: us, Detours: network.Detours{Period: 10 * us, Duration: us}}
		}
		messages, busy := make([]message, 1+s.IntN(40)), map[topology.LinkID]sim.Time{}
		var bound sim.Time
		for i := range messages {
			m := message{From: s.IntN(ranks), To: s.IntN(ranks), Size: sim.Bytes(s.IntN(1e6))}
			f := topology.Flow{Src: int32(m.From), Dst: int32(m.To)}
			path := config.Topology.Path(f)
			messages[i], bound = m, max(bound, path.Latency+path.Bandwidth.Time(m.Size))
			for _, link := range config.Topology.Route(nil, f) {
				busy[link] += config.Topology.Link(link).Bandwidth.Time(m.Size)
				bound = max(bound, busy[link])
			}
		}
		if got := patterntest.Run(t, config, patterntest.Same(&patterntest.Exchange{Messages: messages})).Time; got < bound {
			t.Fatalf("%+v on %+v took %v, below the bound of %v", messages, c, got, bound)
		}
	}
}

func TestCurve(t *testing.T) {
	curve := hop.Curve{{0, 100}, {10, 50}, {20, 150}, {40, 190}}
	for size, want := range map[sim.Bytes]sim.Time{0: 100, 9: 100, 10: 50, 15: 100, 20: 150, 40: 190, 140: 390, 1<<63 - 1: sim.Forever} {
		if got := curve.At(size); got != want {
			t.Errorf("%d bytes cost %d, want %d", size, got, want)
		}
	}
	for _, bad := range []hop.Curve{{}, {{0, 1}}, {{1, 1}, {2, 2}}, {{0, 1}, {0, 2}}} {
		config := patterntest.Config(t, topology.Ideal(), 1, hop.Params{Intra: hop.Costs{Delay: bad}})
		if _, err := patterns.Run(t.Context(), config, &patterntest.Exchange{}); err == nil {
			t.Errorf("%v was taken for a curve", bad)
		}
	}
}

// burst has every rank send so many messages at once to the next node.
type burst struct{ messages int }

func (b *burst) React(c *patterns.Context, w patterns.Wake) {
	half := c.Size() / 2
	for tag := 0; w.Reason == patterns.Begin && tag < b.messages; tag++ {
		c.Send((c.Rank()+half)%c.Size(), tag, sim.KiB)
		c.Recv((c.Rank()+half)%c.Size(), tag)
	}
}

// The time for a message must not grow with the line at the shared port.
func BenchmarkBusyPort(b *testing.B) {
	c := topology.Ideal()
	c.GPUsPerNode = 16
	for _, messages := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(16*messages, "-waiting"), func(b *testing.B) {
			config := patterntest.Config(b, c, 32, hop.Params{})
			for b.Loop() {
				if _, err := patterns.Run(b.Context(), config, &burst{messages}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*32*messages), "ns/message")
		})
	}
}

func Example() {
	machine, _ := topology.New(topology.Ideal(), 2)
	costs := hop.Costs{
		NIC:         hop.Curve{{Size: 0, Time: 2 * us}, {Size: sim.MB, Time: 42 * us}},
		SenderShare: 0.75,
		Delay:       hop.Curve{{Size: 0, Time: us}, {Size: sim.MB, Time: us}},
	}
	config := patterns.Config{Config: network.Config{Topology: machine, Model: hop.Params{Inter: costs}}}
	result, _ := patterns.Run(context.Background(), config, &patterntest.Exchange{Messages: []message{{To: 1, Size: sim.MB / 2}}})
	fmt.Println(result.Time)
	// Output: 23 us
}

func everywhere(t network.Transport) network.Protocol { return network.Protocol{Local: t, Remote: t} }
