package training

import "iter"

// Memory is the bytes that a GPU has allocated at its peak.
type Memory struct{ Weights, Gradients, Optimizer, Activations float64 }

// Total is their sum.
func (m Memory) Total() float64 { return m.Weights + m.Gradients + m.Optimizer + m.Activations }

// usableShare of a GPU's memory can be allocated. The rest goes to the driver, to NCCL's
// buffers and to gaps in the allocator.
const usableShare = 0.94

// Capacity returns how much memory a layout may need.
func (j *Job) Capacity() float64 { return usableShare * float64(j.Kernels.Device.Memory) }

// Memory returns the memory of the fullest GPU.
func (s *Step) Memory() (fullest Memory) {
	for stage := range s.grid.stages {
		if m := s.memoryOf(stage); m.Total() > fullest.Total() {
			fullest = m
		}
	}
	return fullest
}

// Fits reports whether the GPUs have that much.
func (s *Step) Fits() bool { return s.Memory().Total() <= s.Capacity() }

func (s *Step) memoryOf(stage int) Memory {
	all, own := s.held(stage)
	shardedFrom := func(zeroStage int) float64 {
		if s.layout[ZeroStage] >= zeroStage {
			return own
		}
		return all
	}
	// Adam keeps two moments and a copy of the weights, all in 32 bits. Under FP16 it also unscales the gradients into such a copy.
	gradient := s.GradientBytes
	m := Memory{Weights: 2 * shardedFrom(3), Gradients: gradient * shardedFrom(2), Optimizer: 12 * shardedFrom(1)}
	if s.Precision == FP16 && gradient < 4 {
		m.Optimizer = 16 * shardedFrom(1)
	}
	var largest, transient float64
	kept := make([]float64, 0, 16)
	for i := stage; i < len(s.chunks); i += s.grid.stages {
		var sum float64
		for _, st := range s.chunks[i].stretches {
			sum += float64(float64(st.count) * st.kept)
			largest, transient = max(largest, st.weights+st.experts), max(transient, st.transient)
		}
		kept = append(kept, sum)
	}
	if own < all && s.layout[ZeroStage] >= 2 { // one part's are whole until they are reduced
		m.Gradients += gradient * largest
	}
	if own < all && s.layout[ZeroStage] == 3 { // one part is computing, and the next is arriving
		m.Weights += 2 * 2 * largest
	}
	m.Activations = s.Costs.ActivationFactor * (s.peak(stage, kept) + transient)
	return m
}

// peak returns the most that a stage holds at once, if each micro-batch leaves so much in each of its chunks.
func (s *Step) peak(stage int, kept []float64) (most float64) {
	if len(kept) == 1 {
		return float64(min(s.microBatches, s.warmUp(stage)+1)) * kept[0]
	}
	// After the warm-up, the turns repeat with each round of micro-batches.
	var held float64
	left := s.warmUp(stage) + 2*s.grid.stages*len(kept)
	for t := range s.turns(stage) {
		if t.back {
			held -= kept[t.local]
		} else {
			held += kept[t.local]
		}
		most, left = max(most, held), left-1
		if left == 0 {
			break
		}
	}
	return most
}

// FittingOrSmallest returns the first step that fills in a layout and fits, or else the one that needs least
// memory, or nil if no layout is valid.
func (j *Job) FittingOrSmallest(asked Layout) (least *Step) {
	var bytes float64
	mild := leastSkew{}
	for l := range j.lowMemoryLayouts(asked) {
		step := mild.step(j.shard(l))
		if step.uneven() && (least == nil || step.Memory().Total() < bytes) {
			step = j.Step(l)
		}
		if needed := step.Memory().Total(); least == nil || needed < bytes {
			least, bytes = step, needed
		}
		if bytes <= j.Capacity() {
			break
		}
	}
	return least
}

// lowMemoryLayouts settles the open choices that can only cost memory.
func (j *Job) lowMemoryLayouts(asked Layout) iter.Seq[Layout] {
	if asked[Recompute] == Auto {
		asked[Recompute] = int(Full)
	}
	if asked[MicroBatch] == Auto && j.GlobalBatch*(j.Model.Layers+spareChunks) <= MaxPasses/2 {
		asked[MicroBatch] = 1
	}
	return j.Layouts(asked)
}
