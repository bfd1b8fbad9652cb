package catalog

import (
	"fmt"
	"maps"
	"slices"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/patterns/training"
	"simrun/sim"
	"simrun/topology/gpu"
)

var (
	gpuModelKey = newKey("cluster.gpu.model", config.Texts, "(none)", "The GPU's name, which `calibrate` and `validate` compare with the column `gpu` of a table of steps.").Only(whenTraining)
	tensorKey   = newKey("cluster.gpu.tensor_flops", config.FlopRates, "(`flops`, at which all kernels then run with no loss)", "Peak rate of dense 16-bit matrix products.").Only(whenTraining + ", or a trace that counts operations")
	narrowKeys  = map[training.Precision]*config.Key[sim.Flops]{
		training.FP8: newKey("cluster.gpu.fp8_flops", config.FlopRates, "(none)", "The same in 8 bits.").Only(whenTraining),
		training.FP4: newKey("cluster.gpu.fp4_flops", config.FlopRates, "(none)", "The same in 4 bits.").Only(whenTraining),
	}
)

// A FrameworkCost is a key that calibration fits to training steps.
type FrameworkCost struct {
	Cost[training.Job]
	// Sigma is how much it differs among frameworks and GPUs, as the standard deviation of its logarithm.
	Sigma float64
	// Most is the largest value that a fit may give it.
	Most float64
}

func newFrameworkCost[T ~int64 | ~float64](name string, t config.Type[T], fallback string, sigma, most float64, doc string, field func(*training.Job) *T) FrameworkCost {
	return FrameworkCost{costOf("framework."+name, whenTraining, t, fallback, doc, field), sigma, most}
}

const second = float64(sim.Second)

// Kernels that fuse several steps beat the bandwidth that their separate passes would need.
var streamEfficiencies = config.Shares.Where(func(f float64) bool { return f >= 0.001 && f <= 10 }, `write a share from "0.1%" to "1000%"`)

// FrameworkCosts are all such keys, in the order in which a fitted file has them.
var FrameworkCosts = []FrameworkCost{
	newFrameworkCost("matmul_efficiency", ncclEfficiencies, `"80%"`, 0.1, 1, "The share of the tensor peak that a very large product reaches.",
		func(j *training.Job) *float64 { return &j.Kernels.Matmul }),
	newFrameworkCost("narrow_efficiency", ncclEfficiencies, `"90%"`, 0.15, 1, "The share of that which 8- and 4-bit products reach, of their own peak.",
		func(j *training.Job) *float64 { return &j.Kernels.Narrow }),
	newFrameworkCost("matmul_ramp", config.Numbers(0, 1e6), "128", 0.7, 1e4, "The inner dimension at which a product reaches half of its rate.",
		func(j *training.Job) *float64 { return &j.Kernels.Ramp }),
	newFrameworkCost("matmul_tail", config.Numbers(0, 1e3), "0.5", 0.7, 10, "Waves of tiles for which the GPU is idle in each product, which slows small ones.",
		func(j *training.Job) *float64 { return &j.Kernels.Tail }),
	newFrameworkCost("attention_efficiency", ncclEfficiencies, `"55%"`, 0.4, 1, "The share of the 16-bit peak that flash attention reaches on long sequences.",
		func(j *training.Job) *float64 { return &j.Kernels.Attention }),
	newFrameworkCost("elementwise_efficiency", streamEfficiencies, `"70%"`, 0.5, 10, "The share of the memory's bandwidth that norms, activations and copies reach. Fused ones can pass 100%.",
		func(j *training.Job) *float64 { return &j.Kernels.Elementwise }),
	newFrameworkCost("softmax_efficiency", streamEfficiencies, `"70%"`, 0.5, 10, "The same for the loss, and for attention without flash.",
		func(j *training.Job) *float64 { return &j.Costs.Softmax }),
	newFrameworkCost("optimizer_efficiency", streamEfficiencies, `"50%"`, 0.7, 10, "The same for the optimizer.",
		func(j *training.Job) *float64 { return &j.Costs.Optimizer }),
	newFrameworkCost("layer_launch", config.Times, `"700us"`, 0.7, second, "The host's time to launch one pass through a layer. A quicker GPU waits for it.",
		func(j *training.Job) *sim.Time { return &j.Costs.LayerLaunch }),
	newFrameworkCost("call_launch", config.Times, `"100us"`, 0.7, second, "Added to that for each collective in the pass.",
		func(j *training.Job) *sim.Time { return &j.Costs.CallLaunch }),
	newFrameworkCost("pass_overhead", config.Times, `"500us"`, 1, second, "Paid for each pass of a micro-batch through a chunk.",
		func(j *training.Job) *sim.Time { return &j.Costs.PassOverhead }),
	newFrameworkCost("step_overhead", config.Times, `"10ms"`, 1, 10*second, "Paid once in a step.",
		func(j *training.Job) *sim.Time { return &j.Costs.StepOverhead }),
	newFrameworkCost("intra_share", ncclEfficiencies, `"90%"`, 0.3, 1, "The share of NCCL's benchmark bandwidth inside a node that it keeps in training.",
		func(j *training.Job) *float64 { return &j.Costs.IntraShare }),
	newFrameworkCost("network_share", ncclEfficiencies, `"90%"`, 0.5, 1, "The same between nodes.",
		func(j *training.Job) *float64 { return &j.Costs.NetworkShare }),
	newFrameworkCost("overlap_cost", ncclSpreads, `"20%"`, 0.7, 1, "What computation loses, as a share of the time for which a collective runs beside it.",
		func(j *training.Job) *float64 { return &j.Costs.OverlapCost }),
}

// ActivationFactor is fitted apart from those, to the memory that runs took.
var ActivationFactor = newFrameworkCost("activation_factor", config.Numbers(0.01, 100), "1", 0.5, 10, "Scales the memory that activations take.",
	func(j *training.Job) *float64 { return &j.Costs.ActivationFactor })

// readFramework gives a job its kernels' rates and its costs.
func readFramework(r *Reader, p *experiment.Point, j *training.Job) {
	gpuModelKey.Lookup(r)
	peak, stated := tensorKey.Lookup(r)
	if !stated {
		peak = p.Cluster.GPU.Flops
		r.Note("cluster.gpu.tensor_flops is not set, so kernels run at the full cluster.gpu.flops, as in a calculation by hand")
	}
	j.Kernels = gpu.Tensor{Device: p.Cluster.GPU, Peak16: peak, PeakNarrow: peak, NarrowBytes: j.Precision.Bytes(), Efficiency: gpu.Perfect}
	// The order must be fixed, since reading a list of values makes an axis.
	for _, precision := range slices.Sorted(maps.Keys(narrowKeys)) {
		key := narrowKeys[precision]
		switch narrow, given := key.Lookup(r); {
		case precision != j.Precision:
		case given:
			j.Kernels.PeakNarrow = narrow
		case stated:
			precisionKey.Refuse(r, fmt.Sprintf(`this GPU has no rate for %v; set %s, or write "bf16"`, j.Precision, key.Name))
		}
	}
	j.Costs = training.NoCosts
	for _, cost := range append(slices.Clip(FrameworkCosts), ActivationFactor) {
		if stated || cost.info.IsSet(r) {
			cost.read(r, j)
		}
	}
}
