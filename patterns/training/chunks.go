package training

import (
	"math"
	"slices"

	"simrun/patterns/nccl"
	"simrun/sim"
)

// A Step is a job under a valid layout.
type Step struct {
	*shard
	// microBatches counts those of each pipeline.
	microBatches int
	// chunks are in the order of the model. Chunk i is on stage i modulo the stages.
	chunks []*chunk
}

// A chunk is consecutive parts of the model.
type chunk struct {
	stretches []stretch
	// These are made when they are first needed, since most layouts are dropped for their memory.
	forward, backward *work
	buckets           []bucket
}

// A stretch is identical parts in a row.
type stretch struct {
	*part
	count int
}

// A bucket is parts whose gradients are reduced together, and whose weights are gathered together.
type bucket struct {
	forward, backward *work
	reduce, gather    []collective
}

// Step returns the job's step under a valid layout.
func (j *Job) Step(l Layout) *Step {
	s := j.shard(l)
	return s.step(s.parts())
}

func (s *shard) step(p *parts) *Step {
	step, counts, layers := &Step{shard: s, microBatches: s.microBatches(s.layout)}, s.chunkLayers(), p.layers
	step.chunks = make([]*chunk, len(counts))
	var stretches []stretch
	for i, count := range counts {
		stretches = stretches[:0]
		if i == 0 {
			stretches = append(stretches, stretch{p.embedding, 1})
		}
		for _, layer := range layers[:count] {
			if last := len(stretches) - 1; last >= 0 && stretches[last].part == layer {
				stretches[last].count++
			} else {
				stretches = append(stretches, stretch{layer, 1})
			}
		}
		layers = layers[count:]
		if i == len(counts)-1 {
			stretches = append(stretches, stretch{p.head, 1})
		}
		if i > 0 && slices.Equal(stretches, step.chunks[i-1].stretches) {
			step.chunks[i] = step.chunks[i-1]
		} else {
			step.chunks[i] = &chunk{stretches: slices.Clone(stretches)}
		}
	}
	return step
}

// Layout returns the step's layout.
func (s *Step) Layout() Layout { return s.layout }

// chunkLayers deals the layers out evenly. The last chunk and then the first are the ones that
// get fewer, since they have the head and the embedding.
func (s *shard) chunkLayers() []int {
	if s.ChunkLayers != nil {
		return s.ChunkLayers
	}
	n := s.layout[PP] * s.layout[VirtualStages]
	counts := slices.Repeat([]int{s.Model.Layers / n}, n)
	for i := range s.Model.Layers % n {
		counts[(i+1)%(n-1)]++
	}
	return counts
}

// chunkAt returns one of a stage's chunks, ready to run.
func (s *Step) chunkAt(stage, local int) *chunk {
	c := s.chunks[local*s.grid.stages+stage]
	if c.forward == nil {
		c.forward, c.backward = s.pass(c, false), s.pass(c, true)
		c.buckets = s.buckets(c.stretches)
	}
	return c
}

// onWeights returns the calls on some parameters, at so many bytes each.
func (s *Step) onWeights(o nccl.Operation, weights, experts, bytes float64) (calls []collective) {
	if weights > 0 {
		calls = s.call(data, o, math.Ceil(weights)*bytes)
	}
	if experts > 0 {
		calls = append(calls, s.call(expertData, o, math.Ceil(experts)*bytes)...)
	}
	return calls
}

func (s *Step) reduction(weights, experts float64) []collective {
	if s.layout[ZeroStage] == 0 {
		return s.onWeights(nccl.Allreduce, weights, experts, s.GradientBytes)
	}
	return s.onWeights(nccl.ReduceScatter, weights, experts, s.GradientBytes)
}

func (s *Step) gathering(weights, experts float64) []collective {
	return s.onWeights(nccl.Allgather, weights, experts, 2)
}

func (p *part) pass(backward bool) *work {
	if backward {
		return p.backward
	}
	return p.forward
}

// opening returns what comes before a pass's parts. Without sequence parallelism, each rank
// still gets only its share of the message from another stage, and gathers the rest.
func (s *Step) opening(c *chunk, backward bool) *work {
	first := s.chunks[0]
	if backward {
		first = s.chunks[len(s.chunks)-1]
	}
	var r row
	if c != first && s.sp == 1 {
		r.block(s.call(tensor, nccl.Allgather, s.activations()))
	}
	r.compute(s.Costs.PassOverhead)
	return &work{inner: r}
}

// pass takes a micro-batch through a chunk. Where weights are sharded, a part's are gathered
// while the one before it computes. Where gradients are, they are reduced while the next does.
func (s *Step) pass(c *chunk, backward bool) *work {
	stretches := c.stretches
	if backward {
		stretches = slices.Clone(stretches)
		slices.Reverse(stretches)
	}
	fetch := func(i int) []collective {
		if s.layout[ZeroStage] < 3 || i >= len(stretches) {
			return nil
		}
		return s.gathering(stretches[i].weights, stretches[i].experts)
	}
	flush := func(i int) []collective {
		if s.layout[ZeroStage] < 2 || !backward || i < 0 {
			return nil
		}
		return s.reduction(stretches[i].weights, stretches[i].experts)
	}
	r := row{s.opening(c, backward)}
	r.block(fetch(0))
	add := func(repeats, before, this, after int) {
		w := &work{inner: []*work{stretches[this].pass(backward)}, calls: slices.Concat(fetch(after), flush(before)), repeats: repeats}
		if s.layout[ZeroStage] == 2 && s.Overlap.DP == OverlapNone {
			w.inner, w.calls = append(w.inner, &work{calls: w.calls}), nil
		}
		if repeats > 0 {
			r = append(r, w)
		}
	}
	for i, st := range stretches {
		if st.count == 1 || s.layout[ZeroStage] < 2 {
			add(st.count, i-1, i, i+1)
			continue
		}
		add(1, i-1, i, i)
		add(st.count-2, i, i, i)
		add(1, i, i, i+1)
	}
	if last := flush(len(stretches) - 1); last != nil {
		r = append(r, &work{calls: last})
	}
	return &work{inner: r}
}

// buckets divides a chunk as Megatron does, but never within a layer.
func (s *Step) buckets(stretches []stretch) (buckets []bucket) {
	if s.layout[ZeroStage] == 3 || s.grid.size(data) == 1 && s.grid.size(expertData) == 1 {
		return nil
	}
	full := max(40e6, 1e6*float64(s.grid.size(data)))
	for _, st := range stretches {
		count := sim.CeilDiv(st.count, int(math.Ceil(full/(st.weights+st.experts))))
		// All get the mean size, so that one simulation of their collectives serves.
		layers := float64(st.count) / float64(count)
		var b bucket
		if s.layout[ZeroStage] < 2 {
			b.reduce = s.reduction(layers*st.weights, layers*st.experts)
		}
		if s.layout[ZeroStage] > 0 {
			b.gather = s.gathering(layers*st.weights, layers*st.experts)
		}
		for i := range count {
			if repeats := (i+1)*st.count/count - i*st.count/count; b.forward == nil || repeats != b.forward.repeats {
				b.forward, b.backward = &work{inner: []*work{st.forward}, repeats: repeats}, &work{inner: []*work{st.backward}, repeats: repeats}
			}
			buckets = append(buckets, b)
		}
	}
	return buckets
}

// send returns the message that follows a pass through a chunk, or nil at the model's ends.
func (s *Step) send(stage, local int, back bool) []collective {
	over, end := onward, len(s.chunks)-1
	if back {
		over, end = backward, 0
	}
	if local*s.grid.stages+stage == end {
		return nil
	}
	return s.call(over, nccl.Scatter, 2*s.activations()*s.sp/s.tp) // on a pair, it sends one half of its size
}

// sendsBlock reports whether a stage waits for its messages to leave.
func (s *Step) sendsBlock() bool { return s.layout[VirtualStages] == 1 && !s.Overlap.PP }

// update returns what a stage does once it has its gradients.
func (s *Step) update(stage int) *work {
	const bytesForParameter = 30 // that Adam reads and writes
	var r row
	if s.Model.Tied && (stage == 0 || stage == s.grid.stages-1) {
		r.block(s.call(ends, nccl.Allreduce, math.Ceil(float64(s.Model.Vocab)*s.hidden/s.tp)*s.GradientBytes))
	}
	all, own := s.held(stage)
	if s.layout[ZeroStage] > 0 {
		all = own
	}
	r.compute(s.Kernels.Stream(bytesForParameter*all, s.Costs.Optimizer), s.Costs.StepOverhead)
	return &work{inner: r}
}

// held counts the parameters that one GPU of a stage computes with, and those that it owns if they are sharded.
func (s *Step) held(stage int) (all, own float64) {
	var weights, experts float64
	for i := stage; i < len(s.chunks); i += s.grid.stages {
		for _, st := range s.chunks[i].stretches {
			weights, experts = weights+float64(st.count)*st.weights, experts+float64(st.count)*st.experts
		}
	}
	return weights + experts, weights/float64(s.grid.size(data)) + experts/float64(s.grid.size(expertData))
}
