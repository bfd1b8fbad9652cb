package training

import (
	"math"
	"slices"
	"testing"

	"simrun/patterns/nccl"
	"simrun/patterns/training/model"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/gpu"
	"simrun/topology/network"
	"simrun/topology/network/flow"
)

// byHand returns a job on a GPU that does a flop in a microsecond, and whose memory takes no time.
func byHand(ranks int) *Job {
	return &Job{
		Model: model.Model{Layers: 2, Hidden: 8, Heads: 2, KVHeads: 1, HeadDim: 4, FFN: 16, Gated: true, Vocab: 32},
		Seq:   4, GlobalBatch: 1, Ranks: ranks, Order: MegatronOrder, ExpertTP: 1, GradientBytes: 4, Costs: NoCosts,
		Kernels: gpu.Tensor{Device: topology.GPU{Memory: sim.GiB}, Peak16: 1e6, Efficiency: gpu.Perfect},
	}
}

var freeNCCL = nccl.Config{Version: nccl.Newest, Protocol: nccl.Simple, Costs: nccl.Costs{IntraEfficiency: 1, NetworkEfficiency: 1, TreeEfficiency: 1, NVLSEfficiency: 1}}

func on(t *testing.T, c topology.Cluster, ranks int) network.Config {
	t.Helper()
	machine, err := topology.New(c, ranks)
	if err != nil {
		t.Fatal(err)
	}
	return network.Config{Topology: machine, Model: flow.Spec{}}
}

// instant has links on which these tests' messages take no time to speak of.
func instant(latency sim.Time) topology.Cluster {
	c := topology.Ideal()
	c.NIC.Link = topology.Link{Bandwidth: 1e18, Latency: latency / 2}
	return c
}

func simulate(t *testing.T, s *Simulator, step *Step, c network.Config) Outcome {
	t.Helper()
	o, err := s.Simulate(t.Context(), step, c)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func near(got, want sim.Time) bool { return math.Abs(float64(got-want)) < float64(sim.Microsecond) }

func with(l Layout, changes map[Choice]int) Layout {
	for c, value := range changes {
		l[c] = value
	}
	return l
}

func TestOneGPUByHand(t *testing.T) {
	j := byHand(1)
	step := j.Step(Plain)
	if o := simulate(t, NewSimulator(j, freeNCCL, &Rehearsals{}), step, on(t, instant(0), 1)); o.Time != 36_864*sim.Microsecond || o.Causes[Compute] != o.Time {
		t.Errorf("a step of 36,864 flops took %v, of which %v is compute", o.Time, o.Causes[Compute])
	}
	if got, want := j.MFU(36_864e-6), 35_328./36_864; math.Abs(got-want) > 1e-12 {
		t.Errorf("MFU %v, want %v", got, want)
	}
	if m := step.Memory(); m.Total()-m.Activations != 30_672 {
		t.Errorf("the model's state takes %+v, want 18 bytes for each of 1,704 parameters", m)
	}
	j.Flash = true
	if kept := j.shard(Plain).layer(denseLayer).kept; kept != 832 {
		t.Errorf("a layer keeps %v bytes, want 832", kept)
	}
}

// Korthikanti et al. (2022) give s b h (34 + 5 a s / h) / t for a GPT layer with sequence parallelism.
func TestGPTActivations(t *testing.T) {
	const s, b, h, a, tp = 2048, 2, 1024, 16, 4
	j := byHand(tp)
	j.Seq, j.Model = s, model.Model{Layers: 1, Hidden: h, Heads: a, KVHeads: a, HeadDim: h / a, FFN: 4 * h, Vocab: 8, Extras: model.GPT.Extras()}
	for recompute, want := range []float64{None: s * b * h * (34 + 5*a*s/h) / tp, Selective: s * b * h * 34 / tp, Full: 2 * s * b * h / tp} {
		l := with(Plain, map[Choice]int{TP: tp, MicroBatch: b, SequenceParallel: 1, Recompute: recompute})
		if got := j.shard(l).layer(denseLayer).kept; got != want {
			t.Errorf("with %v recomputation a layer keeps %v bytes, want %v", Recomputation(recompute), got, want)
		}
	}
}

func TestZeroShardsTheModelsState(t *testing.T) {
	const d = 8
	j := byHand(d)
	j.GlobalBatch, j.Model.Layers = d, 2000 // so that the gathered layers count for little
	for gradient, wants := range map[float64][]float64{4: {18, 6 + 12./d, 2 + 16./d, 18. / d}, 2: {16, 4 + 12./d, 2 + 14./d, 16. / d}} {
		for stage, want := range wants {
			j.GradientBytes = gradient
			m := j.Step(with(Plain, map[Choice]int{ZeroStage: stage})).Memory()
			if got := (m.Total() - m.Activations) / float64(j.Model.Parameters(j.Seq)); math.Abs(got-want) > 0.005 {
				t.Errorf("ZeRO-%d with %v-byte gradients takes %v bytes for a parameter, want %v", stage, gradient, got, want)
			}
		}
	}
}

// evenStep has layers that take 1 ms forward and 2 ms backward and keep a byte, and no other work.
func evenStep(j *Job, l Layout) *Step {
	none := &part{forward: &work{}, backward: &work{}}
	layer := &part{forward: &work{kernel: sim.Millisecond}, backward: &work{kernel: 2 * sim.Millisecond}, kept: 1}
	return j.shard(l).step(&parts{none, none, slices.Repeat([]*part{layer}, j.Model.Layers)})
}

func TestPipelineByHand(t *testing.T) {
	j := byHand(2)
	j.Model.Layers, j.GlobalBatch, j.Overlap.PP = 4, 4, true
	for _, c := range []struct {
		chunks        int
		latency, want sim.Time
		peaks         [2]float64 // in layers
	}{{1, 0, 30, [2]float64{2 * 2, 1 * 2}}, {1, 1, 34, [2]float64{2 * 2, 1 * 2}}, {2, 0, 27, [2]float64{5, 3}}} {
		step := evenStep(j, with(Plain, map[Choice]int{PP: 2, VirtualStages: c.chunks}))
		o := simulate(t, NewSimulator(j, freeNCCL, &Rehearsals{}), step, on(t, instant(c.latency*sim.Millisecond), 2))
		if !near(o.Time, c.want*sim.Millisecond) || !near(o.Causes[Compute], 24*sim.Millisecond) || !near(o.Causes.Total(), o.Time) {
			t.Errorf("%+v: took %v, by cause %v", c, o.Time, o.Causes)
		}
		if peaks := [2]float64{step.memoryOf(0).Activations, step.memoryOf(1).Activations}; peaks != c.peaks {
			t.Errorf("%+v: the stages held %v", c, peaks)
		}
	}
}

// A step takes (m + (p-1)/v) (F + G), in the closed form too.
func TestPipelinesFollowTheirFormula(t *testing.T) {
	for _, p := range []int{2, 3, 6} {
		for _, v := range []int{1, 2, 4} {
			for _, m := range []int{p, 3 * p} {
				j := byHand(p)
				j.Model.Layers, j.GlobalBatch = 24*p, m
				step := evenStep(j, with(Plain, map[Choice]int{PP: p, VirtualStages: v}))
				o, want := simulate(t, NewSimulator(j, freeNCCL, &Rehearsals{}), step, on(t, instant(0), p)), sim.Time(m*v+p-1)*72*sim.Millisecond/sim.Time(v)
				if estimate := step.estimate(j.timer(func(collective) sim.Time { return 0 })); !near(o.Time, want) || estimate != want {
					t.Errorf("p %d, v %d, m %d: took %v and was estimated at %v, want %v", p, v, m, o.Time, estimate, want)
				}
			}
		}
	}
}

func TestUnevenStagesSpareTheEnds(t *testing.T) {
	j := byHand(16)
	j.Model.Layers = 126
	want := slices.Concat([]int{7}, slices.Repeat([]int{8}, 14), []int{7})
	if got := j.shard(with(Plain, map[Choice]int{PP: 16})).chunkLayers(); !slices.Equal(got, want) {
		t.Errorf("the stages have %v layers", got)
	}
}

func TestSkewedExpertsByHand(t *testing.T) {
	j := byHand(2)
	j.Seq, j.GlobalBatch, j.Routing = 8, 2, [][]float64{{1. / 2, 1. / 4, 1. / 8, 1. / 8}}
	j.Model.Experts, j.Model.TopK, j.Model.ExpertFFN = 4, 1, 16
	e := j.shard(with(Plain, map[Choice]int{EP: 2})).experts(1)
	if busiest, mean := e.products(e.received).forward, e.products(e.sent).forward; e.received != 12 || busiest != 9216*sim.Microsecond || 2*busiest != 3*mean {
		t.Errorf("the busiest GPU computes %v copies in %v, and the mean one takes %v", e.received, busiest, mean)
	}
	// One GPU sends 32 bytes and the other 96, each way.
	cluster := topology.Ideal()
	cluster.NIC.Bandwidth = 1e6
	pricer := NewSimulator(j, freeNCCL, &Rehearsals{}).pricer(t.Context(), on(t, cluster, 2))
	for _, returning := range []bool{false, true} {
		o := pricer.outcome(pricer.tiling(&e.grid, expert).groups[0].tile, e.exchange(returning)[0])
		if 2*o.bytes != 32+96 || !near(o.times[0], 96*sim.Microsecond) {
			t.Errorf("the all-to-all sent %v bytes in %v (%v)", 2*o.bytes, o.times[0], pricer.err)
		}
	}
}

func TestRankOrders(t *testing.T) {
	j, l := byHand(8), with(Plain, map[Choice]int{TP: 2, PP: 2})
	for order, want := range map[Order][3][]int{
		MegatronOrder: {{0, 1}, {0, 2}, {0, 4}},
		{TensorAxis, ContextAxis, PipelineAxis, DataAxis}: {{0, 1}, {0, 4}, {0, 2}},
		{PipelineAxis, DataAxis, ContextAxis, TensorAxis}: {{0, 4}, {0, 2}, {0, 1}},
	} {
		j.Order = order
		g := j.grid(l)
		for i, d := range []dimension{tensor, data, onward} {
			if got := g.members(d, 0, 0); !slices.Equal(got, want[i]) {
				t.Errorf("in the order %v rank 0 has the group %v, want %v", order, got, want[i])
			}
		}
	}
}

// The volumes are the whole buffers of one GPU's calls, for a layer and a micro-batch.
func TestMessagesOfALayer(t *testing.T) {
	j := byHand(8)
	j.Model = model.Model{Layers: 1, Hidden: 64, Heads: 8, KVHeads: 4, HeadDim: 8, FFN: 16, Vocab: 8, Experts: 8, TopK: 2, ExpertFFN: 16}
	j.Seq, j.Flash = 128, true
	const tokens, hidden = 128, 2 * 128 * 64
	for _, c := range []struct {
		changes  map[Choice]int
		kind     int
		allToAll bool
		want     float64
	}{
		{map[Choice]int{TP: 2}, denseLayer, false, 4 * hidden},
		{map[Choice]int{TP: 2, Recompute: int(Full)}, denseLayer, false, 6 * hidden},
		{map[Choice]int{TP: 2, SequenceParallel: 1}, denseLayer, false, (8 + 2) * hidden},
		{map[Choice]int{CP: 4}, denseLayer, false, 3 * 3 * 4 * tokens / 4 * 4 * 8},
		{map[Choice]int{CP: 4}, denseLayer, true, 2 * 4 * tokens / 4 * 8 * (8 + 4)},
		{map[Choice]int{EP: 4}, evenLayer, false, 4 * 2 * hidden},
	} {
		j.AllToAllContext = c.allToAll
		layer, got := j.shard(with(Plain, c.changes)).layer(c.kind), 0.0
		(&work{inner: []*work{layer.forward, layer.backward}}).tally(1, func(call collective, times float64) { got += times * float64(call.size) })
		if got != c.want {
			t.Errorf("%+v: got %v bytes", c, got)
		}
	}
}

// Each rank of a ring sends (q-1)/q of a buffer that is gathered or scattered, and twice that of one that is reduced.
func TestDataParallelTraffic(t *testing.T) {
	const ranks, batches = 4, 3
	j := byHand(ranks)
	j.GlobalBatch = ranks * batches
	ring := freeNCCL
	ring.Algorithm = nccl.Ring
	for stage, each := range []float64{2 * 4, 4 + 2, batches*4 + 2, batches * (4 + 2 + 2)} {
		for _, j.Overlap.DP = range DPOverlaps {
			o := simulate(t, NewSimulator(j, ring, &Rehearsals{}), j.Step(with(Plain, map[Choice]int{ZeroStage: stage})), on(t, instant(0), ranks))
			if want := each * 1704 * (ranks - 1); o.Bytes != want {
				t.Errorf("ZeRO-%d with overlap %v sent %v bytes, want %v", stage, j.Overlap.DP, o.Bytes, want)
			}
		}
	}
}
