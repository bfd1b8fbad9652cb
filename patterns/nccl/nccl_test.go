package nccl

import (
	"math"
	"slices"
	"strings"
	"testing"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network/flow"
	"simrun/topology/network/loggops"
)

const us = sim.Microsecond

// cluster has a NIC of 50 GB/s for each GPU, and no latency.
func cluster(gpus int) topology.Cluster {
	c := topology.Ideal()
	c.GPUsPerNode, c.NIC.PerNode, c.Intra.Bandwidth = gpus, gpus, 450*sim.GBps
	return c
}

func free() Config {
	return Config{Generation: Hopper, Costs: Costs{IntraEfficiency: 1, NetworkEfficiency: 1, TreeEfficiency: 1, NVLSEfficiency: 1}}
}

func usual() Config {
	return Config{Generation: Hopper, Costs: Costs{
		Delays: Delays{6 * us, us / 2, 4 * us}, LL128: Delays{7 * us, us, 3 * us}, Simple: Delays{9 * us, 3 * us, 9 * us},
		LLIntraRate: 5 * sim.GBps, LLNetworkRate: 2 * sim.GBps, LL128Rate: 18 * sim.GBps, SimpleRate: 40 * sim.GBps,
		IntraEfficiency: 0.8, NetworkEfficiency: 0.95, TreeEfficiency: 0.9, NVLSEfficiency: 0.7, NetworkSpread: 0.03,
		ChunkGap: us, PointToPoint: us,
	}}
}

func forced(c Config, a Algorithm, p Protocol) Config {
	c.Algorithm, c.Protocol = a, p
	return c
}

func planOf(t *testing.T, c topology.Cluster, ranks int, call Call) (Plan, error) {
	t.Helper()
	machine := patterntest.Config(t, c, ranks, nil).Topology
	return call.Plan(machine, patterns.ShapeOf(machine, patterns.Range(0, 1, ranks)))
}

func run(t *testing.T, c patterns.Config, call Call) patterns.Result {
	t.Helper()
	return patterntest.Run(t, c, func() patterns.Machine { return new(call) })
}

func near(got, want, tolerance float64) bool { return math.Abs(got/want-1) <= tolerance }

// NCCL's table gives these latencies for LL on nodes of four GPUs.
func TestTunerHasNCCLsLatencies(t *testing.T) {
	for _, c := range []struct {
		nodes      int
		ring, tree float64
	}{{4, 46.8, 30.4}, {64, 730.8, 70.4}} {
		p, _ := planOf(t, cluster(4), 4*c.nodes, Call{Config: free()})
		if ring, tree := p.expected(Allreduce, 0, Ring, LL), p.expected(Allreduce, 0, Tree, LL); !near(ring, c.ring, 1e-9) || !near(tree, c.tree, 1e-9) {
			t.Errorf("%d nodes: got %v and %v us, want %v and %v", c.nodes, ring, tree, c.ring, c.tree)
		}
	}
}

func TestChoices(t *testing.T) {
	ampere, pcie := free(), cluster(8)
	ampere.Generation, pcie.Intra.Kind = Ampere, topology.PCIe
	for _, c := range []struct {
		cluster   topology.Cluster
		ranks     int
		call      Call
		algorithm Algorithm
		protocol  Protocol
		channels  int
	}{
		{cluster(8), 8, Call{Config: free(), Size: 8}, Ring, LL, 1},
		{cluster(8), 8, Call{Config: free(), Size: 128 * sim.KiB}, Ring, LL, 4},
		{cluster(8), 8, Call{Config: free(), Size: sim.GiB}, NVLS, Simple, 16},
		{cluster(8), 4, Call{Config: free(), Size: sim.GiB}, Ring, Simple, 24},
		{cluster(8), 128, Call{Config: ampere, Size: 8}, Tree, LL, 1},
		{cluster(8), 128, Call{Config: ampere, Size: 4 * sim.MiB}, Tree, LL128, 16},
		{cluster(8), 128, Call{Config: ampere, Size: 8 * sim.GiB}, Ring, Simple, 16},
		{cluster(8), 16384, Call{Config: ampere, Size: sim.GiB}, Tree, Simple, 16},
		{cluster(8), 12, Call{Config: free(), Size: 8 * sim.GiB}, Ring, Simple, 16},
		{pcie, 128, Call{Config: ampere, Size: 64 * sim.MiB}, Tree, Simple, 16},
		{cluster(8), 128, Call{Config: free(), Operation: Allgather, Size: 8}, Ring, LL, 1},
		{cluster(8), 8, Call{Config: forced(free(), 0, LL128), Size: sim.GiB}, Ring, LL128, 24},
		{cluster(8), 8, Call{Config: forced(ampere, NVLS, 0), Size: 8}, NVLS, Simple, 16},
	} {
		p, err := planOf(t, c.cluster, c.ranks, c.call)
		if err != nil || p.Algorithm != c.algorithm || p.Protocol != c.protocol || p.Channels != c.channels {
			t.Errorf("%v of %v on %d %v GPUs: got %v %v on %d channels (%v), want %v %v on %d",
				c.call.Operation, c.call.Size, c.ranks, c.call.Generation, p.Algorithm, p.Protocol, p.Channels, err, c.algorithm, c.protocol, c.channels)
		}
	}
}

func TestWhatCannotRunIsRefused(t *testing.T) {
	mesh := cluster(4)
	mesh.Intra.Kind = topology.FullMesh
	for _, c := range []struct {
		cluster topology.Cluster
		call    Call
		want    string
	}{
		{cluster(4), Call{Config: forced(free(), Tree, 0), Operation: Allgather}, "no tree for allgather"},
		{cluster(4), Call{Config: forced(free(), NVLS, LL)}, "only the protocol"},
		{cluster(4), Call{Config: forced(free(), NVLS, 0), Operation: Allgather}, "only allreduce"},
		{mesh, Call{Config: forced(free(), NVLS, 0)}, "needs a switch"},
	} {
		if _, err := planOf(t, c.cluster, 8, c.call); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestTimesFollowFormulas(t *testing.T) {
	const size = 960 * sim.MB
	slow, launched, lossy, mesh := free(), free(), free(), cluster(4)
	slow.Delays, slow.Simple, launched.Launch, lossy.NetworkEfficiency = Delays{5 * us, us, 3 * us}, Delays{2 * us, 2 * us, 4 * us}, 4*us, 0.5
	mesh.Intra.Kind = topology.FullMesh
	channelled, idle := free(), free()
	channelled.LLIntraRate, channelled.SimpleRate, idle.ChannelIdle = sim.GBps, sim.GBps, 0.5
	host, far := cluster(4), cluster(1)
	host.Intra.Kind, host.Intra.HostBandwidth, far.NIC.Latency = topology.PCIe, 80*sim.GBps, 500*us
	for _, c := range []struct {
		what    string
		cluster topology.Cluster
		ranks   int
		call    Call
		seconds float64
	}{
		{"a ring's last copy", cluster(8), 8, Call{Config: forced(channelled, Ring, LL), Size: size}, 15.0 / 8 * 960e6 / 24e9},
		{"a tree's channel works both ways", cluster(1), 2, Call{Config: forced(channelled, Tree, Simple), Size: 10 * size}, 9600e6 / (4 * 0.5e9)},
		{"two channels leave a NIC idle", cluster(8), 16, Call{Config: forced(idle, Ring, Simple), Size: size}, 2 * 15.0 / 16 * 960e6 / (400e9 * 0.75)},
		{"a lane with one round", cluster(8), 4, Call{Config: channelled, Operation: Alltoall, Size: size / 10}, 24e6/(8*0.5e9) + 1<<20/1e9},
		{"a ring's hops", cluster(8), 8, Call{Config: forced(slow, Ring, LL)}, 5e-6 + 14*1e-6},
		{"Simple's own delays", cluster(8), 8, Call{Config: forced(slow, Ring, Simple)}, 7e-6 + 14*3e-6},
		{"a tree's hops", cluster(4), 32, Call{Config: forced(slow, Tree, LL)}, 5e-6 + 2*(3*1e-6+3*3e-6)},
		{"launching", cluster(8), 8, Call{Config: launched}, 8 * 4e-6},
		{"a ring in a node", cluster(8), 8, Call{Config: forced(free(), Ring, Simple), Size: size}, 2 * 7.0 / 8 * 960e6 / 450e9},
		{"all links of a mesh", mesh, 4, Call{Config: forced(free(), Ring, Simple), Size: size}, 2 * 3.0 / 4 * 960e6 / 450e9},
		{"LL's flags", cluster(8), 8, Call{Config: forced(free(), Ring, LL), Size: size}, 2 * 7.0 / 8 * 960e6 / 225e9},
		{"LL128's flags", cluster(8), 8, Call{Config: forced(free(), Ring, LL128), Size: size}, 2 * 7.0 / 8 * 960e6 / 450e9 * 128 / 120},
		{"all NICs", cluster(4), 16, Call{Config: forced(lossy, Ring, Simple), Size: size}, 2 * 15.0 / 16 * 960e6 / 100e9},
		{"a tree sends twice", cluster(1), 16, Call{Config: forced(free(), Tree, Simple), Size: 10 * size}, 2 * 9600e6 / 50e9},
		{"NVLS sends once", cluster(8), 8, Call{Config: forced(free(), NVLS, 0), Size: 10 * size}, 9.0 / 8 * 9600e6 / 450e9},
		{"a broadcast", cluster(1), 4, Call{Config: free(), Operation: Broadcast, Size: size}, 960e6 / 50e9},
		{"alltoall", cluster(1), 4, Call{Config: free(), Operation: Alltoall, Size: size}, 3.0 / 4 * 960e6 / 50e9},
		{"gather", cluster(1), 4, Call{Config: free(), Operation: Gather, Size: size}, 3.0 / 4 * 960e6 / 50e9},
		{"scatter", cluster(1), 4, Call{Config: free(), Operation: Scatter, Size: size}, 3.0 / 4 * 960e6 / 50e9},
		{"PAT", cluster(1), 12, Call{Config: forced(free(), PAT, 0), Operation: Allgather, Size: size}, 11.0 / 12 * 960e6 / 50e9},
		{"CollNet sends once", cluster(4), 16, Call{Config: forced(free(), CollNetDirect, 0), Size: 10 * size}, 9600e6 / 200e9},
		{"CollNet's chain", cluster(4), 16, Call{Config: forced(free(), CollNetChain, 0), Size: 20 * size}, 19200e6 / 200e9},
		{"a scatter leaves by all NICs", cluster(4), 8, Call{Config: free(), Operation: Scatter, Size: size}, 1.0 / 8 * 960e6 / 50e9},
		{"a PCIe host", host, 4, Call{Config: forced(free(), Ring, Simple), Size: size}, 2 * 3.0 / 4 * 960e6 / 20e9},
		{"bytes under way", far, 2, Call{Config: free(), Operation: Broadcast, Size: 100 * size}, 96e9 / (4 * 4 << 20 / 2e-3)},
		{"sendrecv", cluster(4), 8, Call{Config: free(), Operation: SendRecv, Size: size}, 960e6 / 50e9},
	} {
		if got := run(t, patterntest.Config(t, c.cluster, c.ranks, flow.Spec{}), c.call).Time.Seconds(); !near(got, c.seconds, 0.005) {
			t.Errorf("%s: took %v s, want %v", c.what, got, c.seconds)
		}
	}
}

// One block goes once round the ring before the next call follows it. A full ring takes 2(n-1) hops.
func TestCallsOfASparseRingOverlap(t *testing.T) {
	config := forced(free(), Ring, LL)
	config.Intra = us
	for size, hops := range map[sim.Bytes]float64{8: 8, 16: 8, 128: 14} {
		sample, err := patterns.Throughput(t.Context(), patterntest.Config(t, cluster(8), 8, flow.Spec{}), &Call{Config: config, Size: size}, 200)
		if err != nil || !near(sample.Seconds, hops*1e-6, 0.01) {
			t.Errorf("%v: took %v s (%v), want %v hops", size, sample.Seconds, err, hops)
		}
	}
}

func TestASparseRingComputesItsCollective(t *testing.T) {
	for ranks := 2; ranks <= 12; ranks++ {
		machine := patterntest.Config(t, cluster(4), ranks, nil).Topology
		for size := sim.Bytes(9); size < 200; size += 16 {
			call := &Call{Config: forced(usual(), Ring, LL), Size: size}
			if err := collective.Check(t.Context(), machine, sim.Seed(size), collective.Allreduce, size, call); err != nil {
				t.Errorf("%v on %d ranks: %v", size, ranks, err)
			}
		}
	}
}

func TestARingRunsOnEveryNIC(t *testing.T) {
	const size, nodes = 960 * sim.MB, 3
	for gpus := 1; gpus <= 8; gpus++ {
		for nics := 1; nics <= 8; nics++ {
			c := cluster(gpus)
			c.NIC.PerNode = nics
			r := run(t, patterntest.Config(t, c, nodes*gpus, flow.Spec{}), Call{Config: forced(free(), Ring, Simple), Size: size})
			if got := 960e6 * Allreduce.BusFactor(nodes*gpus) / r.Time.Seconds(); !near(got, float64(nics)*50e9, 0.001) {
				t.Errorf("%d GPUs on %d NICs reach %.0f GB/s", gpus, nics, got/1e9)
			}
		}
	}
}

func TestASendStaysOnItsRail(t *testing.T) {
	c := cluster(4)
	c.Fabric = topology.Rails{Leaves: topology.Leaves{NodesPerLeaf: 4, Oversubscription: 16}}
	r := run(t, patterntest.Config(t, c, 16, flow.Spec{}), Call{Config: free(), Operation: Alltoall, Size: 960 * sim.MB})
	if want := 12.0 / 16 * 960e6 / 50e9; !near(r.Time.Seconds(), want, 1e-6) {
		t.Errorf("took %v, want %v s", r.Time, want)
	}
}

// Each row follows from the constants that NCCL had then.
// onGroup runs a call on all ranks, listed in some order.
type onGroup struct {
	call  *Call
	group patterns.Group
}

func (m *onGroup) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Begin {
		c.Call(m.call, m.group)
	}
}

func TestSharesFollowTheirMembers(t *testing.T) {
	finishes := func(group patterns.Group, shares ...float64) []sim.Time {
		return patterntest.Run(t, patterntest.Config(t, cluster(2), 4, flow.Spec{}), func() patterns.Machine {
			return &onGroup{&Call{Config: free(), Operation: Alltoall, Size: sim.GB, Shares: shares}, group}
		}).Finish
	}
	// Both send everything to rank 2.
	if got, want := finishes(patterns.List(0, 2, 1, 3), 0, 1, 0, 0), finishes(patterns.List(0, 1, 2, 3), 0, 0, 1, 0); !slices.Equal(got, want) {
		t.Errorf("the ranks finish at %v, want %v", got, want)
	}
}

func TestChoicesFollowTheVersionAndCollNet(t *testing.T) {
	for _, c := range []struct {
		gpus, nodes int
		version     string
		collNet     bool
		operation   Operation
		size        sim.Bytes
		want        Algorithm
	}{
		{2, 2, "2.30", false, Allreduce, 8, Ring}, {2, 2, "2.18.3", false, Allreduce, 8, Tree},
		{1, 16, "2.23", false, Allgather, sim.KiB, PAT}, {1, 16, "2.22.3", false, Allgather, sim.KiB, Ring},
		{8, 1, "2.19", false, Allgather, sim.GiB, Ring}, {8, 64, "2.30", true, Allreduce, sim.GiB, CollNetNVLS}, {8, 64, "2.30", false, Allreduce, sim.GiB, NVLS},
	} {
		call := Call{Config: free(), Operation: c.operation, Size: c.size}
		version, versionErr := ParseVersion(c.version)
		call.Version, call.CollNet = version, c.collNet
		if p, err := planOf(t, cluster(c.gpus), c.gpus*c.nodes, call); versionErr != nil || err != nil || p.Algorithm != c.want {
			t.Errorf("%+v: got %v (%v, %v)", c, p.Algorithm, versionErr, err)
		}
	}
}

// eachOption calls f with every operation under all that can be forced on it.
func eachOption(t *testing.T, c topology.Cluster, ranks int, size sim.Bytes, f func(Call, Plan)) {
	t.Helper()
	for _, o := range Operations {
		for a := range Direct {
			call := Call{Config: forced(usual(), a, 0), Operation: o, Size: size}
			if p, err := planOf(t, c, ranks, call); err == nil && (a == 0 || !o.PointToPoint()) {
				f(call, p)
			}
		}
	}
}

func TestEveryOptionEndsAndKeepsToTheLinks(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 5, 8, 13} {
		for _, size := range []sim.Bytes{0, 7, 1_000_003, sim.GiB} {
			eachOption(t, cluster(4), ranks, size, func(call Call, p Plan) {
				run(t, patterntest.Config(t, cluster(4), ranks, loggops.Params{}), call)
				r := run(t, patterntest.Config(t, cluster(4), ranks, flow.Spec{}), call)
				if least := (500 * sim.GBps).Time(size / sim.Bytes(ranks) * sim.Bytes(ranks-1)); r.Time < least {
					t.Errorf("%v %v of %v on %d ranks: took %v, under the bound of %v", p.Algorithm, call.Operation, size, ranks, r.Time, least)
				}
				if estimate := p.Traffic().Messages; ranks > 1 && (float64(r.Messages) > estimate || float64(r.Messages) < estimate/4) {
					t.Errorf("%v %v of %v on %d ranks: sent %d messages, estimated %v", p.Algorithm, call.Operation, size, ranks, r.Messages, estimate)
				}
			})
		}
	}
}

// With a chunk size, every chunk is a message whose data can be followed.
func TestEveryOptionComputesItsCollective(t *testing.T) {
	const size = 100_003
	for _, ranks := range []int{2, 4, 7, 12} {
		machine := patterntest.Config(t, cluster(4), ranks, nil).Topology
		eachOption(t, cluster(4), ranks, size, func(call Call, p Plan) {
			if call.Chunk = 2000; call.Operation >= SendRecv {
				return
			}
			if err := collective.Check(t.Context(), machine, sim.Seed(ranks), collective.Kind(call.Operation), size, &call); err != nil {
				t.Errorf("%v %v on %d ranks: %v", p.Algorithm, call.Operation, ranks, err)
			}
		})
	}
}

func TestEstimateIsNearTheSimulation(t *testing.T) {
	for _, ranks := range []int{4, 16} {
		for _, size := range []sim.Bytes{sim.KiB, sim.MiB, sim.GiB} {
			eachOption(t, cluster(4), ranks, size, func(call Call, p Plan) {
				sample, err := patterns.Throughput(t.Context(), patterntest.Config(t, cluster(4), ranks, flow.Spec{}), &call, 20)
				if ratio := sample.Seconds / p.Estimate(&call.Costs); err != nil || ratio < 0.5 || ratio > 2 || call.Operation == Allreduce && !near(ratio, 1, 0.25) {
					t.Errorf("%v %v of %v on %d ranks: simulated %.2f times the estimate (%v)", p.Algorithm, call.Operation, size, ranks, ratio, err)
				}
			})
		}
	}
}
