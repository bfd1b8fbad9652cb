package collective_test

import (
	"math/bits"
	"testing"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
)

// A message between nodes of these tests crosses two links of 50 GB/s.
const (
	alpha = 2 * sim.Microsecond
	// A block of 500 kB drains in 10 us.
	block     = 500_000
	blockTime = 10 * sim.Microsecond
)

func withLatency(c topology.Cluster) topology.Cluster {
	c.NIC.Latency, c.GPU.Combine = alpha/2, sim.PerByte{}
	return c
}

func near(got, want sim.Time) bool { return max(got-want, want-got) <= want/1_000_000 }

func TestTimesUnderFlow(t *testing.T) {
	type formula struct {
		kind  collective.Kind
		name  string
		chunk sim.Bytes
		want  sim.Time
	}
	for ranks := 2; ranks <= 33; ranks++ {
		n, log := sim.Time(ranks), ceilLog2(ranks)
		whole, pass := n*blockTime, (n-1)*blockTime
		var forwarded sim.Time
		for distance := range ranks {
			forwarded += sim.Time(bits.OnesCount(uint(distance))) * blockTime
		}
		formulas := []formula{
			{collective.Allreduce, "ring", 0, 2 * ((n-1)*alpha + pass)},
			{collective.Allreduce, "ring", block / 2, alpha + 2*pass},
			{collective.Allreduce, "bruck", 0, 2 * (log*alpha + pass)},
			{collective.Allreduce, "in-network", 0, alpha + 2*whole},
			{collective.Allreduce, "in-network", block, alpha + whole + blockTime},
			{collective.Barrier, "dissemination", 0, log * (alpha + whole)},
			{collective.Broadcast, "ring", 0, (n - 1) * (alpha + whole)},
			{collective.Broadcast, "ring", block, (n-1)*alpha + 2*pass},
			{collective.Reduce, "ring", block, (n-1)*alpha + 2*pass},
			{collective.Allgather, "ring", 0, (n-1)*alpha + pass},
			{collective.Allgather, "bruck", 0, log*alpha + pass},
			{collective.ReduceScatter, "ring", 0, (n-1)*alpha + pass},
			{collective.ReduceScatter, "bruck", 0, log*alpha + pass},
			{collective.Alltoall, "direct", 0, alpha + pass},
			{collective.Alltoall, "pairwise", 0, (n-1)*alpha + pass},
			{collective.Alltoall, "bruck", 0, log*alpha + forwarded},
		}
		if ranks&(ranks-1) == 0 {
			formulas = append(formulas, []formula{
				{collective.Allreduce, "recursive-doubling", 0, log * (alpha + whole)},
				{collective.Allreduce, "halving-doubling", 0, 2 * (log*alpha + pass)},
				{collective.Broadcast, "tree", 0, log * (alpha + whole)},
				{collective.Reduce, "tree", 0, log * (alpha + whole)},
				{collective.Allgather, "recursive-doubling", 0, log*alpha + pass},
				{collective.ReduceScatter, "recursive-halving", 0, log*alpha + pass},
			}...)
		}
		c := patterntest.Config(t, withLatency(topology.Ideal()), ranks, flow.Spec{})
		for _, f := range formulas {
			if got := run(t, c, f.kind, f.name, collective.Options{Size: sim.Bytes(ranks) * block, Chunk: f.chunk}).Time; !near(got, f.want) {
				t.Errorf("%s %v on %d in chunks of %v took %v, want %v", f.name, f.kind, ranks, f.chunk, got, f.want)
			}
		}
	}
}

func TestCombiningIsPaidOnceForEachByteReduced(t *testing.T) {
	const ranks = 8
	cluster := topology.Ideal()
	cluster.GPU.Combine = sim.PerBytes(blockTime, block)
	c := patterntest.Config(t, cluster, ranks, flow.Spec{})
	for name, blocks := range map[string]sim.Time{"ring": 7, "bruck": 7, "halving-doubling": 7, "recursive-doubling": 24, "in-network": 0} {
		paid := run(t, c, collective.Allreduce, name, collective.Options{Size: ranks * block})
		free := run(t, patterntest.Config(t, topology.Ideal(), ranks, flow.Spec{}), collective.Allreduce, name, collective.Options{Size: ranks * block})
		if got := paid.Time - free.Time; !near(got, blocks*blockTime) {
			t.Errorf("%s spent %v combining, want %v", name, got, blocks*blockTime)
		}
	}
	own := patterntest.Run(t, c, patterntest.Same(doubling{patterns.Span{Size: block}}))
	if twin := run(t, c, collective.Allreduce, "recursive-doubling", collective.Options{Size: block}); own.Time != twin.Time {
		t.Errorf("a user's recursive doubling took %v, and the built-in one %v", own.Time, twin.Time)
	}
}

func TestHierarchicalAddsUpItsStages(t *testing.T) {
	const gpus = 4
	cluster := withLatency(nodesOf(gpus, gpus))
	cluster.Intra.Bandwidth = 500 * sim.GBps
	for nodes := 1; nodes <= 9; nodes++ {
		c, n := patterntest.Config(t, cluster, gpus*nodes, flow.Spec{}), sim.Time(nodes)
		got := run(t, c, collective.Allreduce, "hierarchical", collective.Options{Size: sim.Bytes(gpus * nodes * block)}).Time
		inside, between := (gpus-1)*n*blockTime/10, ceilLog2(nodes)*alpha+(n-1)*blockTime
		if want := 2 * (inside + between); !near(got, want) {
			t.Errorf("%d nodes took %v, want %v", nodes, got, want)
		}
	}
}

// nicLoads totals the bytes that leave each rank for other nodes.
type nicLoads struct {
	machine   *topology.Topology
	sent      []sim.Bytes
	crossRail int
}

func (*nicLoads) Activity(network.Activity) {}

func (l *nicLoads) Message(f topology.Flow, size sim.Bytes, _, _ sim.Time) {
	if gpus := int32(l.machine.Cluster.GPUsPerNode); !l.machine.Local(f.Src, f.Dst) {
		if l.sent[f.Src%gpus] += size; f.Src%gpus != f.Dst%gpus {
			l.crossRail++
		}
	}
}

func TestChannelsUseEveryNICAndStayOnTheirRails(t *testing.T) {
	const gpus, size = 8, 1 << 10 * 8 * 3 * 5
	for _, name := range []string{"ring", "tree", "double-binary-tree"} {
		for _, nics := range []int{2, 8} {
			for _, nodes := range []int{2, 3, 4, 5} {
				if name == "ring" && nics == 2 {
					continue // a ring's two rails are then different GPUs of one NIC
				}
				c := patterntest.Config(t, nodesOf(gpus, nics), gpus*nodes, flow.Spec{})
				loads := &nicLoads{machine: c.Topology, sent: make([]sim.Bytes, gpus)}
				c.Observer = loads
				if _, err := patterns.Run(t.Context(), c, collective.Find(collective.Allreduce, name).New(collective.Options{Size: size, Channels: nics})); err != nil {
					t.Fatal(err)
				}
				for nic := range nics {
					if sent := loads.sent[nic*gpus/nics]; sent == 0 || sent != loads.sent[0] || loads.crossRail > 0 {
						t.Fatalf("%s on %d nodes: the rails carried %v, and %d messages changed rail", name, nodes, loads.sent, loads.crossRail)
					}
				}
			}
		}
	}
}

func TestPipelinesComeCloseToTheNICsRate(t *testing.T) {
	const gpus, nodes, size = 4, 6, 96 * sim.MB
	for _, nics := range []int{1, 2, 4} {
		cluster := withLatency(nodesOf(gpus, nics))
		cluster.Intra.Bandwidth = 2000 * sim.GBps
		c := patterntest.Config(t, cluster, gpus*nodes, flow.Spec{})
		// The busiest node sends so many times the buffer.
		for name, buffers := range map[string]float64{
			"ring": 2 * 23.0 / 24, "double-binary-tree": 2, "nvls-tree": 2, "in-network": 1, "hierarchical": 2 * 5.0 / 6,
		} {
			r, err := patterns.Run(t.Context(), c, collective.Find(collective.Allreduce, name).New(collective.Options{Size: size, Channels: nics, Chunk: 250_000}))
			bound := (50 * sim.GBps).Time(size).Scale(buffers / float64(nics))
			slack := 1.25
			if name == "hierarchical" {
				slack = 1.6 // each slice pays the latency between nodes
			}
			if err != nil || r.Time < bound || r.Time > bound.Scale(slack) {
				t.Errorf("%s with %d NICs took %v (%v), against a bound of %v", name, nics, r.Time, err, bound)
			}
		}
	}
}

func TestEveryShareLoadsANarrowUplink(t *testing.T) {
	const gpus, size = 4, 96 * sim.MB
	for name, fabric := range map[string]topology.FatTree{
		"leaf": {Leaves: topology.Leaves{NodesPerLeaf: 2, Spines: 1}},
		"pod":  {Leaves: topology.Leaves{NodesPerLeaf: 2, Spines: gpus}, LeavesPerPod: 2, CoresPerSpine: 1},
	} {
		cluster := nodesOf(gpus, gpus)
		cluster.Intra.Bandwidth, cluster.Fabric = 2000*sim.GBps, fabric
		got := run(t, patterntest.Config(t, cluster, 8*gpus, flow.Spec{}), collective.Allreduce, "in-network", collective.Options{Size: size, Chunk: 250_000}).Time
		if bound := (50 * sim.GBps).Time(size / sim.Bytes(fabric.Spines)); got < bound || got > bound.Scale(1.05) {
			t.Errorf("with narrow uplinks from a %s it took %v, against a bound of %v", name, got, bound)
		}
	}
}

// twiceAtOnce runs two instances of a machine together, and then two more.
type twiceAtOnce struct{ patterns.Machine }

func (m twiceAtOnce) React(c *patterns.Context, _ patterns.Wake) {
	if c.State().Step++; c.State().Step <= 2 {
		c.Call(m.Machine, c.Group())
		c.Call(m.Machine, c.Group())
	}
}

func TestInstancesOfAPipelineMayOverlap(t *testing.T) {
	const ranks, chunks = 5, 4
	chain := collective.Find(collective.Broadcast, "ring").New(collective.Options{Size: chunks * block, Chunk: block})
	r, err := patterns.Run(t.Context(), patterntest.Config(t, topology.Ideal(), ranks, flow.Spec{}), twiceAtOnce{chain})
	if want := (ranks - 2 + 2*chunks) * 2 * blockTime; err != nil || r.Messages != 4*chunks*(ranks-1) || !near(r.Time, want) {
		t.Errorf("%d messages took %v (%v), want %v", r.Messages, r.Time, err, want)
	}
}

func TestTrafficCountsTheMessages(t *testing.T) {
	everyAlgorithm(t, func(t *testing.T, a *collective.Algorithm) {
		for _, size := range [][2]int{{1, 1}, {1, 2}, {1, 11}, {4, 1}, {4, 4}, {4, 12}, {4, 20}} {
			c := patterntest.Config(t, nodesOf(size[0], 1), size[1], flow.Spec{})
			for _, o := range []collective.Options{{Size: 8}, {Size: 4800, Channels: 2, Chunk: 100}} {
				r, err := patterns.Run(t.Context(), c, a.New(o))
				estimate := a.Traffic(o, patterns.ShapeOf(c.Topology, patterns.Range(0, 1, size[1])))
				if err != nil || estimate.Messages != float64(r.Messages) {
					t.Errorf("%d ranks, %d a node, %+v: sent %d messages (%v), not %v", size[1], size[0], o, r.Messages, err, estimate.Messages)
				}
			}
		}
	})
}
