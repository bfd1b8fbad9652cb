package network_test

import (
	"math"
	"slices"
	"testing"

	"simrun/patterns"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
	"simrun/topology/network/hop"
	"simrun/topology/network/loggops"
)

// noisyWork computes once on a lane of each rank.
type noisyWork struct {
	lane uint8
	time sim.Time
}

func (*noisyWork) Resources() (lanes, ports int) { return 3, 1 }

func (k *noisyWork) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Begin {
		c.Compute(k.time).OnLane(k.lane)
	}
}

var millisecondKernel = &noisyWork{network.DeviceLane, sim.Millisecond}

func runNoisy(t *testing.T, z network.Noise, ranks, set int, m patterns.Machine) patterns.Result {
	t.Helper()
	config := patterntest.Config(t, topology.Ideal(), ranks, flow.Spec{})
	config.Noise, config.Seed = z, sim.NewSeed(1, set)
	return patterntest.Run(t, config, patterntest.Same(m))
}

func noisyNet(t *testing.T, c topology.Cluster, ranks int, z network.Noise) *network.Driver {
	t.Helper()
	config := patterntest.Config(t, c, ranks, loggops.Params{})
	config.Noise = z
	n, err := network.New(config.Config, nil)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestComputeJitterHasItsMean(t *testing.T) {
	const ranks = 10_000
	for _, jitter := range []network.ComputeJitter{{Share: 0.05}, {Time: 50 * sim.Microsecond}} {
		var delay float64
		for _, finish := range runNoisy(t, network.Noise{ComputeJitter: jitter}, ranks, 0, millisecondKernel).Finish {
			delay += (finish - sim.Millisecond).Seconds() / ranks
		}
		if math.Abs(delay/50e-6-1) > 4/math.Sqrt(ranks) {
			t.Errorf("%+v: the mean delay is %v s, want 50 us", jitter, delay)
		}
	}
}

// If each of N ranks loses D with probability p, a phase loses D(1-(1-p)^N).
func TestStallsDelayAPhaseByTheChanceThatAnyRankHasOne(t *testing.T) {
	const ranks, sets, chance = 64, 1000, 0.01
	z := network.Noise{Stalls: network.Stalls{Chance: chance, Duration: sim.Second}}
	var delay float64
	for set := range sets {
		delay += (runNoisy(t, z, ranks, set, millisecondKernel).Time - sim.Millisecond).Seconds() / sets
	}
	if want := 1 - math.Pow(1-chance, ranks); math.Abs(delay-want) > 4*math.Sqrt(want*(1-want)/sets) {
		t.Errorf("the mean delay is %v s, want %v", delay, want)
	}
}

func TestDetoursAgainstAClockThatTicks(t *testing.T) {
	const period, duration = 10, 3
	n := noisyNet(t, topology.Ideal(), 20, network.Noise{Detours: network.Detours{Period: period, Duration: duration}})
	for rank := range int32(20) {
		away := func(at sim.Time) bool { return n.Busy(rank, at%period, 0) != at%period }
		var lost int
		for start := range sim.Time(period) {
			if away(start) {
				lost++
			}
			at := start
			for work := sim.Time(1); work < 4*period; work++ {
				for away(at) {
					at++
				}
				if at++; n.Busy(rank, start, work) != at {
					t.Fatalf("rank %d: %d from %d ends at %d, want %d", rank, work, start, n.Busy(rank, start, work), at)
				}
			}
		}
		if lost != duration {
			t.Errorf("rank %d is away for %d of a period, want %d", rank, lost, duration)
		}
		if end := n.Busy(rank, 0, sim.Forever-period); end != sim.Forever {
			t.Errorf("the longest work ends at %d", end)
		}
	}
}

func TestDetoursInStepHitAllRanksAlike(t *testing.T) {
	z := network.Noise{Detours: network.Detours{Period: 10 * sim.Millisecond, Duration: sim.Millisecond}}
	apart := runNoisy(t, z, 1000, 0, millisecondKernel).Finish
	if least, most := slices.Min(apart), slices.Max(apart); least != sim.Millisecond || most != 2*sim.Millisecond {
		t.Errorf("out of step the ranks take from %v to %v, want 1 to 2 ms", least, most)
	}
	z.Detours.InStep = true
	for set := range 30 {
		if together := runNoisy(t, z, 10, set, millisecondKernel).Finish; slices.Min(together) != slices.Max(together) {
			t.Fatalf("in step the ranks take %v", together)
		}
	}
}

// noisyChatter sends ten empty messages from rank 0 to rank 1, one after another.
type noisyChatter struct{}

func (noisyChatter) React(c *patterns.Context, _ patterns.Wake) {
	if s := c.State(); s.Step < 10 {
		if s.Step++; c.Rank() == 0 {
			c.Send(1, 0, 0)
		} else {
			c.Recv(0, 0)
		}
	}
}

func TestDetoursStopSendersOnEveryModel(t *testing.T) {
	c := topology.Ideal()
	c.NIC.Overhead = 10 * sim.Microsecond
	for _, model := range []network.Spec{flow.Spec{}, hop.Params{}, loggops.Params{}, loggops.Params{Latency: new(sim.Time), Overhead: &c.NIC.Overhead, GapPerByte: new(sim.PerByte)}} {
		config := patterntest.Config(t, c, 2, model)
		config.Noise.Detours = network.Detours{Period: 2 * sim.Microsecond, Duration: sim.Microsecond}
		if got := patterntest.Run(t, config, patterntest.Same(noisyChatter{})).Finish[0]; got < 199*sim.Microsecond || got > 201*sim.Microsecond {
			t.Errorf("%T: 100 us of overhead at half speed took %v", model, got)
		}
	}
}

func TestSlowGPU(t *testing.T) {
	const ms = sim.Millisecond
	for _, c := range []struct {
		lane       uint8
		from, want sim.Time
	}{
		{network.DeviceLane, 0, 12 * ms}, {network.HostLane, 0, 12 * ms}, {2, 0, 4 * ms},
		{network.DeviceLane, ms, 10 * ms}, {network.DeviceLane, 4 * ms, 4 * ms},
	} {
		z := network.Noise{Slow: network.Slow{Factor: 3, From: c.from, GPUs: network.Selection{Chosen: []int{1}}}}
		r := runNoisy(t, z, 2, 0, &noisyWork{c.lane, 4 * ms})
		if !slices.Equal(r.Finish, []sim.Time{4 * ms, c.want}) || r.Critical.Path[network.Disturbance] != c.want-4*ms {
			t.Errorf("%+v: the ranks finish at %v, by way of %v", c, r.Finish, r.Critical.Path)
		}
	}
}

func TestDrawnGPUs(t *testing.T) {
	slow := func(s network.Selection, set int) (ranks []int) {
		for rank, finish := range runNoisy(t, network.Noise{Slow: network.Slow{Factor: 2, GPUs: s}}, 1000, set, millisecondKernel).Finish {
			if finish > sim.Millisecond {
				ranks = append(ranks, rank)
			}
		}
		return ranks
	}
	one, five := slow(network.Selection{Count: 1}, 0), slow(network.Selection{Count: 5}, 0)
	if len(one) != 1 || len(five) != 5 || !slices.Contains(five, one[0]) || slices.Equal(five, slow(network.Selection{Count: 5}, 1)) {
		t.Errorf("drew %v and %v, want five that hold the one and differ in the next set", one, five)
	}
	if got := len(slow(network.Selection{Count: 2000}, 0)); got != 1000 {
		t.Errorf("%d of 1000 are slow, want all", got)
	}
	if got := len(slow(network.Selection{Chance: 0.2}, 0)); got < 150 || got > 250 {
		t.Errorf("%d of 1000 are slow, want about 200", got)
	}
}

func TestSlowLinksComeOnceEach(t *testing.T) {
	c := topology.Ideal()
	c.Fabric = topology.FatTree{Leaves: topology.Leaves{NodesPerLeaf: 2, Spines: 2, Routing: topology.Spray}}
	n := noisyNet(t, c, 4, network.Noise{Slow: network.Slow{
		Factor: 2, NICs: network.Selection{Chosen: []int{3, 3}}, Cables: network.Selection{Chosen: []int{2, 3}},
	}})
	var got []string
	for _, slow := range n.SlowLinks() {
		got = append(got, n.Topology.LinkName(slow.Link))
	}
	if want := []string{"nic3-leaf1", "leaf1-nic3", "leaf1-spines", "spines-leaf1"}; !slices.Equal(got, want) {
		t.Errorf("the slow links are %v, want %v", got, want)
	}
}

func TestRandomSaysWhetherSetsDiffer(t *testing.T) {
	slow := func(factor float64, s network.Selection) network.Noise {
		return network.Noise{Slow: network.Slow{Factor: factor, GPUs: s}}
	}
	for _, z := range []network.Noise{
		{}, {LateBy: 1}, {ComputeJitter: network.ComputeJitter{Share: 0.1}},
		{Detours: network.Detours{Period: 3 * sim.Millisecond}},
		{Detours: network.Detours{Period: 3 * sim.Millisecond, Duration: sim.Millisecond, InStep: true}},
		{Stalls: network.Stalls{Chance: 0.5}}, {Stalls: network.Stalls{Chance: 0.5, Duration: 1}}, {Stalls: network.Stalls{Chance: 1, Duration: 1}},
		slow(2, network.Selection{Chosen: []int{0}}), slow(2, network.Selection{Count: 1}), slow(1, network.Selection{Count: 1}),
		slow(2, network.Selection{Chance: 0.5}), slow(2, network.Selection{Chance: 1}),
	} {
		first, differ := runNoisy(t, z, 8, 0, millisecondKernel).Finish, false
		for set := range 10 {
			differ = differ || !slices.Equal(first, runNoisy(t, z, 8, set, millisecondKernel).Finish)
		}
		if z.Random() != differ {
			t.Errorf("%+v: Random is %v", z, z.Random())
		}
	}
}
