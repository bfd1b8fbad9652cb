// Package training simulates one step of training a transformer, and finds its best layout.
//
// A Job under a Layout gives a Step. The step's work is a tree of kernels and collectives
// (work.go) for each part of the model (parts.go). The parts are dealt out to the pipeline's
// chunks (chunks.go), whose passes become a program for each stage (program.go).
//
// Each collective is simulated as a call of package nccl. Unless the run is exact, that is done
// once for each distinct one (rehearsal.go), and the step itself runs only on the ranks
// that can differ (scope.go). A closed form (estimate.go) says which layouts are worth simulating.
package training

import (
	"simrun/patterns/training/model"
	"simrun/sim"
	"simrun/topology/gpu"
)

// A Job is all that is fixed while a layout is chosen.
type Job struct {
	Model model.Model
	// GlobalBatch counts the sequences of a step, each of Seq tokens.
	Seq, GlobalBatch int
	Ranks            int
	Precision        Precision
	// GradientBytes is 2 or 4, as they are summed and sent.
	GradientBytes float64
	// Order lists the kinds of parallelism, from the one whose neighbours are nearest.
	Order Order
	// ChunkLayers, if set, has the layers of each of the pipeline's chunks.
	ChunkLayers []int
	// ExpertTP is the tensor degree of the routed experts.
	ExpertTP int
	// Routing has each expert's share of the tokens, for one layer after another, starting
	// over if there are more. Nil is even.
	Routing [][]float64
	// Flash fuses attention, so that its scores are never stored.
	Flash bool
	// AllToAllContext exchanges heads for tokens, where context parallelism would pass keys round a ring.
	AllToAllContext bool
	Overlap         Overlap

	// Kernels times the GPU's work, and Costs are the framework's.
	Kernels gpu.Tensor
	Costs   Costs
}

// Overlap says which communication runs beside computation, beyond what always does.
type Overlap struct {
	// TP splits the tensor-parallel collectives, to run beside their products.
	TP bool
	// PP lets a stage go on while it sends, as an interleaved one always does.
	PP bool
	// EP runs the experts' all-to-alls beside the layer's work on another micro-batch.
	EP bool
	DP DPOverlap
}

// A DPOverlap says which collectives of data parallelism run beside computation. Under ZeRO-3 all do.
type DPOverlap uint8

// Gradients are reduced during the backward pass, and with OverlapAll sharded weights are
// also gathered during the forward pass.
const (
	OverlapNone DPOverlap = iota
	OverlapGradients
	OverlapAll
)

// DPOverlaps lists them.
var DPOverlaps = []DPOverlap{OverlapNone, OverlapGradients, OverlapAll}

func (o DPOverlap) String() string { return [...]string{"none", "gradients", "all"}[o] }

// Costs are what a framework adds to the kernels' and the collectives' own times.
type Costs struct {
	// LayerLaunch is the host's time for the kernels of one pass through a layer, and
	// CallLaunch that for each collective in it. The GPU waits if it is quicker.
	LayerLaunch, CallLaunch sim.Time
	// PassOverhead is paid for each pass of a micro-batch through a chunk, and StepOverhead once.
	PassOverhead, StepOverhead sim.Time
	// These are shares of the memory's bandwidth. Softmax is that of the loss, and of attention that is not fused.
	Softmax, Optimizer float64
	// These are the shares of NCCL's bandwidth in a benchmark that it keeps in training.
	IntraShare, NetworkShare float64
	// OverlapCost is what computation loses, as a share of the time that it runs beside a collective.
	OverlapCost float64
	// ActivationFactor scales the memory that activations take.
	ActivationFactor float64
}

// NoCosts are those of a calculation by hand.
var NoCosts = Costs{Softmax: 1, Optimizer: 1, IntraShare: 1, NetworkShare: 1, ActivationFactor: 1}

// A Precision is that of the layers' products. All else has 16 bits or more.
type Precision uint8

// The precisions.
const (
	BF16 Precision = iota
	FP16
	FP8
	FP4
)

func (p Precision) String() string { return [...]string{"bf16", "fp16", "fp8", "fp4"}[p] }

// Bytes returns the size of a product's inputs.
func (p Precision) Bytes() float64 { return [...]float64{2, 2, 1, 0.5}[p] }

// Tokens counts those of a step.
func (j *Job) Tokens() float64 { return float64(j.GlobalBatch) * float64(j.Seq) }

// Flops counts the useful ones of a step: three times the forward pass's, without recomputation,
// and with the half of the attention scores that a causal model needs.
func (j *Job) Flops() float64 { return 3 * j.Tokens() * j.Model.ForwardFlops(j.Seq, true) }

// MFU is the share of the GPUs' peak at the job's precision that those flops are, in a step of some seconds.
func (j *Job) MFU(seconds float64) float64 {
	peak := j.Kernels.Peak16
	if j.Precision >= FP8 {
		peak = j.Kernels.PeakNarrow
	}
	return j.Flops() / (seconds * float64(j.Ranks) * float64(peak))
}
