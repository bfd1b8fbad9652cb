package flow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
)

const us = sim.Microsecond

// A message of 1 MB takes 20 us alone on the ideal machine.
type message = patterntest.Message

func cluster(latency, overhead sim.Time) topology.Cluster {
	c := topology.Ideal()
	c.NIC.Latency, c.NIC.Overhead, c.Intra.Overhead = latency, overhead, overhead
	return c
}

func TestMessages(t *testing.T) {
	remote := func(t network.Transport) network.Protocol { return network.Protocol{Remote: t} }
	slowly := remote(network.Transport{Limit: 10 * sim.GBps})
	for _, c := range []struct {
		name     string
		overhead sim.Time
		messages []message
		finish   []sim.Time
		path     network.Split
	}{
		{
			"alone", 3 * us, []message{{To: 1, Size: sim.MB}}, []sim.Time{23 * us, 25 * us, 0},
			network.Split{network.Overhead: 3 * us, network.Transfer: 20 * us, network.Latency: 2 * us},
		},
		{
			"empty", 3 * us, []message{{To: 1}}, []sim.Time{3 * us, 5 * us, 0},
			network.Split{network.Overhead: 3 * us, network.Latency: 2 * us},
		},
		{"to itself", 3 * us, []message{{Size: sim.GB}}, []sim.Time{3 * us, 0, 0}, network.Split{network.Overhead: 3 * us}},
		{
			"overheads queue on the lane", 30 * us, []message{{To: 1, Size: sim.MB}, {To: 2, Size: sim.MB}},
			[]sim.Time{80 * us, 52 * us, 82 * us},
			network.Split{network.Overhead: 60 * us, network.Transfer: 20 * us, network.Latency: 2 * us},
		},
		{
			"incast", 0, []message{{From: 1, Size: sim.MB}, {From: 2, Size: 2 * sim.MB}}, []sim.Time{62 * us, 40 * us, 60 * us},
			network.Split{network.Transfer: 40 * us, network.Contention: 20 * us, network.Latency: 2 * us},
		},
		{
			"a limited message leaves the rest to another", 0,
			[]message{{From: 1, Size: sim.MB, Protocol: slowly}, {From: 2, Size: 2 * sim.MB}}, []sim.Time{102 * us, 100 * us, 50 * us},
			network.Split{network.Transfer: 100 * us, network.Latency: 2 * us},
		},
		{
			"framing takes bandwidth", 0,
			[]message{{To: 1, Size: sim.MB, Protocol: remote(network.Transport{Framing: 1, Latency: 5 * us})}}, []sim.Time{40 * us, 47 * us, 0},
			network.Split{network.Transfer: 40 * us, network.Latency: 7 * us},
		},
		{
			"the limit is on the payload", 0,
			[]message{{To: 1, Size: sim.MB, Protocol: remote(network.Transport{Framing: 1, Limit: 10 * sim.GBps})}}, []sim.Time{100 * us, 102 * us, 0},
			network.Split{network.Transfer: 100 * us, network.Latency: 2 * us},
		},
		{
			"messages to a switch do not meet", 3 * us,
			[]message{{From: 1, Size: sim.MB, Via: topology.ToSwitch}, {From: 2, Size: sim.MB, Via: topology.ToSwitch}},
			[]sim.Time{24 * us, 23 * us, 23 * us},
			network.Split{network.Overhead: 3 * us, network.Transfer: 20 * us, network.Latency: us},
		},
		{
			"a switch has no overhead", 3 * us,
			[]message{{To: 1, Size: sim.MB, Via: topology.FromSwitch}, {To: 2, Size: sim.MB, Via: topology.FromSwitch}},
			[]sim.Time{20 * us, 21 * us, 21 * us},
			network.Split{network.Transfer: 20 * us, network.Latency: us},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			config := patterntest.Config(t, cluster(us, c.overhead), 3, flow.Spec{})
			r := patterntest.Run(t, config, patterntest.Same(&patterntest.Exchange{Messages: c.messages}))
			if !slices.Equal(r.Finish, c.finish) || r.Critical.Path != c.path {
				t.Errorf("ranks end at %v by the path %v, want %v by %v", r.Finish, r.Critical.Path, c.finish, c.path)
			}
		})
	}
}

func TestJitterDelaysOnlyTheArrival(t *testing.T) {
	config := patterntest.Config(t, cluster(us, 0), 2, flow.Spec{})
	config.Noise.MessageJitter = us
	r := patterntest.Run(t, config, patterntest.Same(&patterntest.Exchange{Messages: []message{{To: 1, Size: sim.MB}}}))
	if delay := r.Finish[1] - 22*us; r.Finish[0] != 20*us || delay <= 0 || r.Critical.Path[network.Disturbance] != delay {
		t.Errorf("ranks end at %v by the path %v", r.Finish, r.Critical.Path)
	}
}

func TestEndOfTime(t *testing.T) {
	const day = 24 * 3600 * 50 * sim.GB
	config := patterntest.Config(t, topology.Ideal(), 3, flow.Spec{})
	for _, c := range []struct {
		first, second sim.Bytes
		want          error
	}{
		{90 * day, 9 * day, nil}, // at its first rate it would take 180 days
		{60 * day, 60 * day, sim.ErrEndOfTime},
		{1 << 62, 1 << 62, sim.ErrEndOfTime},
		{1 << 62, 0, sim.ErrEndOfTime},
	} {
		_, err := patterns.Run(t.Context(), config, &patterntest.Exchange{Messages: []message{{From: 1, Size: c.first}, {From: 2, Size: c.second}}})
		if !errors.Is(err, c.want) {
			t.Errorf("%d and %d bytes: got %v, want %v", c.first, c.second, err, c.want)
		}
	}
}

func TestRingTakesItsFormula(t *testing.T) {
	for n := 2; n <= 17; n++ {
		config := patterntest.Config(t, cluster(us, 0), n, flow.Spec{})
		r := patterntest.Run(t, config, patterntest.Same(collective.RingAllreduce(sim.Bytes(n)*sim.MB)))
		if want := sim.Time(2*(n-1)) * 22 * us; r.Time != want {
			t.Errorf("%d ranks take %v, want %v", n, r.Time, want)
		}
	}
}

// Turning the machine by one leaf changes nothing, however chaotic the run.
func TestAlikeRanksEndAlike(t *testing.T) {
	const ranks, perLeaf = 128, 32
	config := patterntest.Config(t, fatTree(topology.Destination, 0), ranks, flow.Spec{})
	r := patterntest.Run(t, config, func() patterns.Machine { return alltoall("pairwise", ranks) })
	if !slices.Equal(r.Finish[perLeaf:], r.Finish[:ranks-perLeaf]) {
		t.Errorf("ranks end at %v", r.Finish)
	}
}

// Every link is full here, so the solver changes its method and back on the way.
func TestAlikeNodesEndAlikeOnFullRails(t *testing.T) {
	const ranks, perNode, size = 96, 8, 24 * sim.MiB
	r := patterntest.Run(t, patterntest.Config(t, rails(), ranks, flow.Spec{}), func() patterns.Machine {
		return collective.Find(collective.Alltoall, "direct").New(collective.Options{Size: size})
	})
	least := (50 * sim.GBps).Time(size / ranks * (ranks - perNode))
	if !slices.Equal(r.Finish[perNode:], r.Finish[:ranks-perNode]) || r.Time < least || r.Time > least+least/20 {
		t.Errorf("ranks end at %v, and a NIC needs %v", r.Finish, least)
	}
}

func TestSlowLink(t *testing.T) {
	for _, c := range []struct{ from, end sim.Time }{{0, 80 * us}, {10 * us, 50 * us}, {30 * us, 20 * us}} {
		config := patterntest.Config(t, topology.Ideal(), 2, flow.Spec{})
		config.Noise.Slow = network.Slow{Factor: 4, From: c.from, NICs: network.Selection{Chosen: []int{1}}}
		r := patterntest.Run(t, config, patterntest.Same(&patterntest.Exchange{Messages: []message{{To: 1, Size: sim.MB}}}))
		if want := (network.Split{network.Transfer: 20 * us, network.Disturbance: c.end - 20*us}); r.Critical.Path != want {
			t.Errorf("slow from %v: the path is %v, want %v", c.from, r.Critical.Path, want)
		}
	}
}

// The second message takes the route of the first, after it has slowed.
func TestSlowLinkReachesLaterMessages(t *testing.T) {
	config := patterntest.Config(t, cluster(0, 100*us), 2, flow.Spec{})
	config.Noise.Slow = network.Slow{Factor: 4, From: 150 * us, NICs: network.Selection{Chosen: []int{1}}}
	r := patterntest.Run(t, config, patterntest.Same(&patterntest.Exchange{Messages: []message{{To: 1, Size: sim.MB}, {To: 1, Size: sim.MB}}}))
	if r.Time != 280*us {
		t.Errorf("it takes %v, want 280 us", r.Time)
	}
}

// Only one message of a leaf loads its uplink, but each takes the time to cross it.
func TestMessagesToASpineAllCrossTheUplink(t *testing.T) {
	c := fatTree(topology.Destination, 0)
	c.FabricLink = topology.Link{Bandwidth: 25 * sim.GBps, Latency: 2 * us}
	var x patterntest.Exchange
	for rank := range 4 {
		x.Messages = append(x.Messages, message{From: rank, To: 32, Size: sim.MB, Via: topology.ToSwitch})
	}
	r := patterntest.Run(t, patterntest.Config(t, c, 64, flow.Spec{}), patterntest.Same(&x))
	if r.Time != 42*us+us/2 || !slices.Equal(r.Finish[:4], []sim.Time{40 * us, 40 * us, 40 * us, 40 * us}) {
		t.Errorf("ranks end at %v", r.Finish)
	}
}

// Two GPUs of a node share its one NIC, so their messages take twice as long.
func Example() {
	cluster := topology.Ideal()
	cluster.GPUsPerNode = 2
	machine, err := topology.New(cluster, 4)
	if err != nil {
		panic(err)
	}
	config := patterns.Config{Config: network.Config{Topology: machine, Model: flow.Spec{}}}
	for _, messages := range [][]message{
		{{From: 0, To: 2, Size: sim.GB}},
		{{From: 0, To: 2, Size: sim.GB}, {From: 1, To: 3, Size: sim.GB}},
	} {
		result, err := patterns.Run(context.Background(), config, &patterntest.Exchange{Messages: messages})
		fmt.Println(result.Time.Seconds(), err)
	}
	// Output:
	// 0.02 <nil>
	// 0.04 <nil>
}
