package training

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"simrun/patterns/nccl"
	"simrun/patterns/training/model"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/gpu"
	"simrun/topology/network"
)

var cases = flag.Int("cases", 60, "how many seeded jobs to try")

var library = nccl.Config{Generation: nccl.Ampere, Version: nccl.Newest, Costs: nccl.Costs{
	Delays: nccl.Delays{Call: 8 * sim.Microsecond, Network: 3 * sim.Microsecond}, IntraEfficiency: 0.75, NetworkEfficiency: 0.95, TreeEfficiency: 0.9, NVLSEfficiency: 0.6,
}}

func pick[T any](dice *sim.Stream, values ...T) T { return values[dice.IntN(len(values))] }

// drawn returns a small job, on nodes of four GPUs with the proportions of a real one.
func drawn(dice *sim.Stream) (*Job, topology.Cluster) {
	c := topology.Ideal()
	c.GPUsPerNode, c.GPU.MemoryBandwidth, c.GPU.Memory = 4, 2000*sim.GBps, 80*sim.GiB
	c.Intra.Link = topology.Link{Bandwidth: 300 * sim.GBps, Latency: 250 * sim.Nanosecond}
	c.NIC = topology.NIC{Link: topology.Link{Bandwidth: 25 * sim.GBps, Latency: sim.Microsecond}, PerNode: pick(dice, 4, 4, 2)}
	leaves := topology.Leaves{NodesPerLeaf: 2, Oversubscription: pick(dice, 1.0, 1, 2), Routing: pick(dice, topology.Destination, topology.ECMP)}
	c.Fabric = pick[topology.Fabric](dice, nil, topology.Rails{Leaves: leaves}, topology.FatTree{Leaves: leaves})
	j := &Job{
		Model: model.Model{Layers: pick(dice, 4, 6), Hidden: 4096, Heads: 32, KVHeads: 8, HeadDim: 128, FFN: 14336, Gated: true, Vocab: 32000, Tied: pick(dice, false, true)},
		Seq:   4096, GlobalBatch: pick(dice, 16, 48), Ranks: pick(dice, 4, 8, 12, 16), ExpertTP: 1, GradientBytes: 4, Flash: true, AllToAllContext: pick(dice, false, true),
		Order:   pick(dice, MegatronOrder, Order{TensorAxis, ContextAxis, PipelineAxis, DataAxis}),
		Overlap: Overlap{TP: pick(dice, false, true), PP: pick(dice, false, true), EP: pick(dice, false, true), DP: pick(dice, DPOverlaps...)},
		Kernels: gpu.Tensor{Device: c.GPU, Peak16: 312e12, Efficiency: gpu.Efficiency{Matmul: 0.8, Ramp: 128, Tail: 0.5, Attention: 0.5, Elementwise: 0.8}},
		Costs: Costs{
			LayerLaunch: 700 * sim.Microsecond, PassOverhead: 500 * sim.Microsecond, Softmax: 1, Optimizer: 0.5, IntraShare: 1, NetworkShare: 1, OverlapCost: 0.2, ActivationFactor: 1,
		},
	}
	if dice.IntN(3) == 0 {
		j.Model.Experts, j.Model.TopK, j.Model.ExpertFFN = 8, 2, 7168
		j.Routing = pick(dice, nil, ZipfRouting(2, 8, 0.5, 1))
	}
	return j, c
}

// The shortcut must be within 1% of simulating every call on every rank, or 2% under noise.
func TestRehearsingIsCloseToExact(t *testing.T) {
	var errors []float64 // of the rehearsed ones
	for seed := range *cases {
		dice := sim.NewSeed(int64(seed), 0).Stream(0)
		j, cluster := drawn(&dice)
		l, c, bound := pick(&dice, slices.Collect(j.Layouts(Open))...), on(t, cluster, j.Ranks), 0.01
		if seed%2 == 1 {
			bound, c.Noise = 0.02, pick(&dice,
				network.Noise{Slow: network.Slow{Factor: 1.5, GPUs: network.Selection{Count: 1}}},
				network.Noise{Slow: network.Slow{Factor: 2, NICs: network.Selection{Count: 1}}},
				network.Noise{ComputeJitter: network.ComputeJitter{Share: 0.03}}, network.Noise{MessageJitter: 2 * sim.Microsecond},
				network.Noise{Detours: network.Detours{Period: sim.Millisecond, Duration: 20 * sim.Microsecond}}, network.Noise{LateRank: 1, LateBy: 30 * sim.Millisecond})
		}
		s := NewSimulator(j, library, &Rehearsals{})
		s.sendAllUpTo = 0
		short := simulate(t, s, j.Step(l), c)
		c.Exact = true
		long := simulate(t, s, j.Step(l), c)
		miss := float64(short.Time)/float64(long.Time) - 1
		if math.Abs(miss) > bound || long.Shortcuts != 0 || math.Abs(short.Bytes/long.Bytes-1) > 0.01 {
			t.Errorf("seed %d, %d ranks, layout %v, %+v %v: off by %+.2f%%\n%v %v\n%v %v", seed, j.Ranks, l, j.Overlap, j.Order, 100*miss, short.Causes, short.Bytes, long.Causes, long.Bytes)
		}
		if short.Shortcuts&network.RehearsedCollectives != 0 {
			errors = append(errors, math.Abs(miss))
		}
	}
	if len(errors) < *cases/4 {
		t.Fatalf("only %d steps were rehearsed", len(errors))
	}
	slices.Sort(errors)
	t.Logf("%d were rehearsed: median %.3f%%, worst %.2f%%", len(errors), 100*errors[len(errors)/2], 100*errors[len(errors)-1])
}

func TestSearchFindsWhatTryingEverythingFinds(t *testing.T) {
	const wanted = 3
	for seed := range *cases / 10 {
		dice := sim.NewSeed(int64(seed), 1).Stream(0)
		j, cluster := drawn(&dice)
		j.Ranks, j.GlobalBatch, j.Kernels.Device.Memory = pick(&dice, 4, 6, 8), 24, pick(&dice, 16*sim.GiB, 80*sim.GiB)
		s, c := NewSimulator(j, library, &Rehearsals{}), on(t, cluster, j.Ranks)
		s.sendAllUpTo = 0
		// Settling two of the choices leaves hundreds of layouts to try, and not thousands.
		asked := with(Open, map[Choice]int{Recompute: dice.IntN(3), ZeroStage: dice.IntN(4)})
		if seed%3 == 0 {
			j.Model.Experts, j.Model.TopK, j.Model.ExpertFFN, j.Routing = 8, 2, 7168, ZipfRouting(3, 8, 0.5, sim.Seed(seed))
		}
		ranking, err := s.Rank(t.Context(), asked, c, wanted)
		if err != nil {
			t.Fatal(err)
		}
		var all []Outcome
		for l := range j.Layouts(asked) {
			if step := j.Step(l); step.Fits() {
				all = append(all, simulate(t, s, step, c))
			}
		}
		slices.SortFunc(all, func(a, b Outcome) int { return cmp.Compare(a.Time, b.Time) })
		for i, want := range all[:min(len(all), wanted)] {
			if got := ranking.Best[i]; got.Time != want.Time {
				t.Errorf("seed %d, place %d: found %v in %v, and the best is %v in %v", seed, i+1, got.Step.layout, got.Time, want.Step.layout, want.Time)
			}
		}
		if len(all) > 100 && ranking.Simulated > len(all)/2 {
			t.Errorf("seed %d: simulated %d of %d layouts", seed, ranking.Simulated, len(all))
		}
	}
}

func TestRefusalsNameTheRuleAndTheNearestLayout(t *testing.T) {
	j := byHand(64)
	j.Model, j.GlobalBatch, j.Seq = model.Presets[1].Model, 96, 4096
	for _, c := range []struct {
		changes map[Choice]int
		want    string
	}{
		{map[Choice]int{TP: 16}, "tp: tp = 16 does not divide the 8 key/value heads; the nearest layout that works has tp = 8"},
		{map[Choice]int{TP: 8, PP: 5}, "pp: tp x cp x pp = 8 x 1 x 5 does not divide the 64 GPUs; the nearest layout that works has pp = 4"},
		{map[Choice]int{TP: 8, CP: 1, PP: 1, MicroBatch: 5}, "micro_batch: dp x micro_batch = 8 x 5 does not divide the global batch of 96; the nearest layout that works has micro_batch = 6"},
		{map[Choice]int{EP: 2}, "ep: ep = 2 does not divide the model's 0 experts"},
		// With the open choices at 1, the global batch would seem to be at fault.
		{map[Choice]int{VirtualStages: 50}, "virtual_stages: pp x virtual_stages = 2 x 50 is more chunks than 80 layers can fill"},
	} {
		asked := with(Open, c.changes)
		blamed, text := j.Refusal(asked)
		if got := fmt.Sprint(blamed, ": ", text); j.FittingOrSmallest(asked) != nil || !strings.HasPrefix(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestRefusalsBlameTheSettingThatRulesOutAllLayouts(t *testing.T) {
	for want, change := range map[string]func(*Job){
		"global_batch": func(j *Job) { j.Ranks = 37 },
		"chunk_layers": func(j *Job) { j.ChunkLayers = []int{10, 10, 12} },
		"expert_tp":    func(j *Job) { j.ExpertTP = 3 },
	} {
		j := byHand(16)
		j.Model, j.GlobalBatch = model.Presets[3].Model, 64
		change(j)
		if blamed, text := j.Refusal(Open); blamed != want {
			t.Errorf("blamed %s and not %s: %s", blamed, want, text)
		}
	}
}

// With tp = 8 and ep = 2, four GPUs hold each expert although dp is 1.
func TestSearchShardsCopiesOfExperts(t *testing.T) {
	j := byHand(8)
	j.Model = model.Presets[3].Model
	for ep, want := range map[int]int{2: 4, 8: 1} {
		if got := slices.Collect(j.Layouts(with(Plain, map[Choice]int{TP: 8, EP: ep, ZeroStage: Auto}))); len(got) != want {
			t.Errorf("with ep = %d the layouts are %v, want %d ZeRO stages", ep, got, want)
		}
	}
}
