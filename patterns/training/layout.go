package training

import "fmt"

// A Choice is one of the things that a layout settles.
type Choice uint8

// The choices. Data parallelism takes the ranks that TP, CP and PP leave.
const (
	TP Choice = iota
	CP
	PP
	EP
	MicroBatch
	// SequenceParallel is 0 or 1.
	SequenceParallel
	// Recompute is a Recomputation.
	Recompute
	// VirtualStages counts the chunks of each stage. More than one interleaves them.
	VirtualStages
	// ZeroStage shards over the data-parallel ranks the optimizer's state (1), the gradients
	// too (2), or the weights too (3).
	ZeroStage
	// Choices counts them.
	Choices
)

func (c Choice) String() string {
	return [...]string{"tp", "cp", "pp", "ep", "micro_batch", "sequence_parallel", "recompute", "virtual_stages", "zero_stage"}[c]
}

// A Recomputation says what the backward pass computes again, in order not to store it.
type Recomputation int

// The recomputations. Selective is that of the attention scores.
const (
	None Recomputation = iota
	Selective
	Full
)

func (r Recomputation) String() string {
	if r == Auto {
		return "auto"
	}
	return [...]string{"none", "selective", "full"}[r]
}

// A Layout has a value for each Choice.
type Layout [Choices]int

// Auto leaves a choice to a search.
const Auto = -1

var (
	// Open leaves all of them.
	Open = Layout{Auto, Auto, Auto, Auto, Auto, Auto, Auto, Auto, Auto}
	// Plain is data parallelism alone.
	Plain = Layout{TP: 1, CP: 1, PP: 1, EP: 1, MicroBatch: 1, VirtualStages: 1}
)

// Text returns a choice's value as a user writes it.
func (l Layout) Text(c Choice) string {
	switch c {
	case SequenceParallel:
		return fmt.Sprint(l[c] == 1)
	case Recompute:
		return Recomputation(l[c]).String()
	}
	return fmt.Sprint(l[c])
}

// DP returns the degree of data parallelism.
func (j *Job) DP(l Layout) int { return j.Ranks / (l[TP] * l[CP] * l[PP]) }

// microBatches counts those that each pipeline runs.
func (j *Job) microBatches(l Layout) int { return j.GlobalBatch / (j.DP(l) * l[MicroBatch]) }

// MaxPasses bounds the passes of micro-batches through chunks, in one pipeline.
const MaxPasses = 1 << 21

// spareChunks is how many chunks may hold no layer, since the embedding and the head are work too.
const spareChunks = 3

// A rule is one that a layout must keep.
type rule struct {
	// last is the last choice that it looks at, and the one that it blames.
	last  Choice
	holds func(j *Job, l Layout) bool
	says  func(j *Job, l Layout) string
}

// rules are in the order of their choices.
var rules = []rule{
	{TP, func(j *Job, l Layout) bool { return j.Ranks%l[TP] == 0 },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("tp = %d does not divide the %d GPUs", l[TP], j.Ranks)
		}},
	{TP, func(j *Job, l Layout) bool { return j.Model.Heads%l[TP] == 0 },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("tp = %d does not divide the %d attention heads", l[TP], j.Model.Heads)
		}},
	{TP, func(j *Job, l Layout) bool { return j.Model.IsLatent() || j.Model.KVHeads%l[TP] == 0 },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("tp = %d does not divide the %d key/value heads", l[TP], j.Model.KVHeads)
		}},
	{CP, func(j *Job, l Layout) bool { return j.Ranks/l[TP]%l[CP] == 0 },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("tp x cp = %d x %d does not divide the %d GPUs", l[TP], l[CP], j.Ranks)
		}},
	{CP, func(j *Job, l Layout) bool { return l[CP] == 1 || j.Seq%(2*l[CP]) == 0 },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("cp = %d cuts a sequence into %d equal pieces, which %d tokens do not allow", l[CP], 2*l[CP], j.Seq)
		}},
	{CP, func(j *Job, l Layout) bool { return !j.AllToAllContext || j.Model.Heads/l[TP]%l[CP] == 0 },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("with all-to-alls, tp x cp = %d x %d must divide the %d attention heads", l[TP], l[CP], j.Model.Heads)
		}},
	{PP, func(j *Job, l Layout) bool { return j.Ranks/l[TP]/l[CP]%l[PP] == 0 },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("tp x cp x pp = %d x %d x %d does not divide the %d GPUs", l[TP], l[CP], l[PP], j.Ranks)
		}},
	{PP, func(j *Job, l Layout) bool { return l[PP] <= j.Model.Layers },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("pp = %d is more than the %d layers", l[PP], j.Model.Layers)
		}},
	{EP, func(j *Job, l Layout) bool { return max(j.Model.Experts, 1)%l[EP] == 0 },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("ep = %d does not divide the model's %d experts", l[EP], j.Model.Experts)
		}},
	{EP, func(j *Job, l Layout) bool { return j.Ranks/l[PP]%(l[EP]*j.ExpertTP) == 0 },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("ep x expert_tp = %d x %d does not divide a stage's %d GPUs", l[EP], j.ExpertTP, j.Ranks/l[PP])
		}},
	{MicroBatch, func(j *Job, l Layout) bool { return j.GlobalBatch%(j.DP(l)*l[MicroBatch]) == 0 },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("dp x micro_batch = %d x %d does not divide the global batch of %d", j.DP(l), l[MicroBatch], j.GlobalBatch)
		}},
	{VirtualStages, func(_ *Job, l Layout) bool { return l[VirtualStages] == 1 || l[PP] > 1 },
		func(*Job, Layout) string { return "interleaving needs a pipeline of two stages or more" }},
	{VirtualStages, func(j *Job, l Layout) bool {
		return j.ChunkLayers == nil || l[PP]*l[VirtualStages] == len(j.ChunkLayers)
	},
		func(j *Job, l Layout) string {
			return fmt.Sprintf("pp x virtual_stages = %d x %d is not the %d chunks of chunk_layers", l[PP], l[VirtualStages], len(j.ChunkLayers))
		}},
	{VirtualStages, func(j *Job, l Layout) bool { return l[PP]*l[VirtualStages] <= j.Model.Layers+spareChunks },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("pp x virtual_stages = %d x %d is more chunks than %d layers can fill", l[PP], l[VirtualStages], j.Model.Layers)
		}},
	{VirtualStages, func(j *Job, l Layout) bool { return l[VirtualStages] == 1 || j.microBatches(l)%l[PP] == 0 },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("interleaving needs pp = %d to divide a pipeline's %d micro-batches", l[PP], j.microBatches(l))
		}},
	{VirtualStages, func(j *Job, l Layout) bool { return 2*j.microBatches(l)*l[PP]*l[VirtualStages] <= MaxPasses },
		func(j *Job, l Layout) string {
			return fmt.Sprintf("%d micro-batches through %d chunks pass the limit of %d passes in a step", j.microBatches(l), l[PP]*l[VirtualStages], MaxPasses)
		}},
}
