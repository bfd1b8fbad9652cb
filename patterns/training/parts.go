package training

import (
	"math"
	"slices"

	"simrun/patterns/nccl"
	"simrun/patterns/training/model"
	"simrun/sim"
	"simrun/topology/gpu"
)

// A part is the embedding, a layer or the head, as one GPU has it for one micro-batch.
type part struct {
	forward, backward *work
	// weights and experts count its parameters, apart from the routed experts' and with only those.
	weights, experts float64
	// kept is the bytes of activations that wait for the backward pass, and transient those
	// that it needs meanwhile.
	kept, transient float64
}

// parts are those of a model, where identical layers share one.
type parts struct {
	embedding, head *part
	layers          []*part
}

// A shard is a job's work under a layout, on one GPU. Its sizes are as the GPU has them.
type shard struct {
	*Job
	layout Layout
	grid   grid
	// tp divides the matrices, and sp the tokens outside them.
	tp, sp         float64
	tokens, hidden float64
}

func (j *Job) shard(l Layout) *shard {
	s := &shard{
		Job: j, layout: l, grid: j.grid(l), tp: float64(l[TP]), sp: 1,
		tokens: float64(l[MicroBatch]) * float64(j.Seq/l[CP]), hidden: float64(j.Model.Hidden),
	}
	if l[SequenceParallel] == 1 {
		s.sp = s.tp
	}
	return s
}

func (s *shard) parts() *parts {
	return s.routedParts(func(layer int) int { return 1 + layer%len(s.Routing) })
}

// uneven reports whether some ranks get more tokens than others.
func (s *shard) uneven() bool { return s.Routing != nil && s.layout[EP] > 1 }

// A leastSkew remembers, for each EP, the routing with the least imbalance.
type leastSkew map[int]int

// parts gives that routing to every layer. Those are quick to make, and need no more time or memory than the true ones.
func (m leastSkew) parts(s *shard) *parts {
	ep := s.layout[EP]
	if s.uneven() && m[ep] == 0 {
		imbalances := make([]float64, len(s.Routing))
		for i := range imbalances {
			imbalances[i] = s.imbalance(int32(i+1), ep)
		}
		m[ep] = 1 + slices.Index(imbalances, slices.Min(imbalances))
	}
	return s.routedParts(func(int) int { return m[ep] })
}

func (m leastSkew) step(s *shard) *Step { return s.step(m.parts(s)) }

// routedParts takes the uneven routing of each layer of experts, which are counted from 0.
func (s *shard) routedParts(routing func(layer int) int) *parts {
	p, kinds, routed := &parts{embedding: s.embedding(), head: s.head(), layers: make([]*part, s.Model.Layers)}, map[int]*part{}, 0
	for layer := range p.layers {
		kind := denseLayer
		if s.Model.Routed(layer) {
			kind, routed = evenLayer, routed+1
		}
		if kind == evenLayer && s.uneven() {
			kind = routing(routed - 1)
		}
		if kinds[kind] == nil {
			kinds[kind] = s.layer(kind)
		}
		p.layers[layer] = kinds[kind]
	}
	return p
}

// The kinds of layer. Those above these have uneven routing, numbered as in a collective.
const (
	denseLayer = -1
	evenLayer  = 0
)

// call returns the collective, unless its groups have one member.
func (s *shard) call(d dimension, o nccl.Operation, bytes float64) []collective {
	if s.grid.size(d) == 1 {
		return nil
	}
	return []collective{{over: d, operation: o, size: sim.Bytes(min(math.Ceil(bytes), float64(sim.MaxBytes)))}}
}

// activations is the bytes of the hidden states that pass from layer to layer.
func (s *shard) activations() float64 { return 2 * s.tokens * s.hidden / s.sp }

// gather brings a block all the tokens, where sequence parallelism has divided them.
func (s *shard) gather() []collective {
	if s.sp == 1 {
		return nil
	}
	return s.call(tensor, nccl.Allgather, 2*s.tokens*s.hidden)
}

// reduce sums the partial results of a block.
func (s *shard) reduce() []collective {
	if s.sp == 1 {
		return s.call(tensor, nccl.Allreduce, 2*s.tokens*s.hidden)
	}
	return s.call(tensor, nccl.ReduceScatter, 2*s.tokens*s.hidden)
}

func (s *shard) elementwise(bytes float64) sim.Time {
	return s.Kernels.Stream(bytes, s.Kernels.Elementwise)
}

// A linear is the times of a product with weights: forward, and for the gradients of its input and of the weights.
type linear struct{ forward, input, weights sim.Time }

func (l linear) plus(m linear) linear {
	return linear{l.forward.Add(m.forward), l.input.Add(m.input), l.weights.Add(m.weights)}
}

func (l linear) backward() sim.Time { return l.input.Add(l.weights) }

// product times p, which the weights' gradient ends by adding to the sum over the micro-batches.
func (s *shard) product(p gpu.Product) linear {
	if p.Flops() == 0 {
		return linear{}
	}
	input, weights := p, p
	input.Inner, input.Columns, weights.Rows, weights.Inner = p.Columns, p.Inner, p.Inner, p.Rows
	l := linear{s.Kernels.Product(p), s.Kernels.Product(input), s.Kernels.Product(weights)}
	l.weights = max(l.weights, s.elementwise(8*p.Batch*p.Inner*p.Columns))
	if p.Narrow { // the inputs are read, and written narrow both as they are and transposed
		cast := 2 + 2*s.Precision.Bytes()
		l = l.plus(linear{forward: s.elementwise(cast * p.Batch * p.Rows * p.Inner), input: s.elementwise(cast * p.Batch * p.Rows * p.Columns)})
	}
	return l
}

// projection is a product of a layer with some of its tokens.
func (s *shard) projection(tokens, from, to float64) linear {
	return s.product(gpu.Product{Batch: 1, Rows: tokens, Inner: from, Columns: to, Narrow: s.Precision >= FP8})
}

// A block is attention or an MLP: a product that tensor parallelism splits by columns, a
// core, and a product that it splits by rows. A norm comes before it, and a residual after.
type block struct {
	in, out                   linear
	coreForward, coreBackward func(*row)
}

// around is the time of the norm and the residual, forward. Backward they take half as long again.
func (s *shard) around() sim.Time {
	passes := 5.0
	if s.Model.GPT { // for dropout
		passes += 2.5
	}
	return s.elementwise(passes * s.activations())
}

// project adds a product with the collective that feeds it or follows it.
func (s *shard) project(r *row, kernel sim.Time, before, after []collective) {
	if !s.Overlap.TP || s.sp == 1 {
		r.block(before)
		r.compute(kernel)
		r.block(after)
		return
	}
	// The product goes in a piece for each rank, of which one has nothing to run beside.
	alone := kernel.Scale(1 / s.tp)
	r.compute(alone)
	r.beside(kernel-alone, slices.Concat(before, after))
}

func (s *shard) forward(r *row, b *block) {
	s.project(r, b.in.forward, s.gather(), nil)
	r.compute(s.around())
	b.coreForward(r)
	s.project(r, b.out.forward, nil, s.reduce())
}

func (s *shard) backward(r *row, b *block) {
	s.project(r, b.out.input, s.gather(), nil)
	r.compute(s.around().Scale(1.5), b.out.weights)
	b.coreBackward(r)
	s.backwardIn(r, b.in)
}

// backwardIn gathers the saved input again, and sums its gradient, each beside the other product.
func (s *shard) backwardIn(r *row, in linear) {
	if s.sp == 1 {
		r.compute(in.input)
		r.beside(in.weights, s.reduce())
		return
	}
	r.beside(in.backward(), slices.Concat(s.gather(), s.reduce()))
}

// mlp returns the block of some width.
func (s *shard) mlp(width float64) *block {
	matrices := float64(s.Model.Matrices())
	activation := s.elementwise(2 * matrices * s.tokens * width / s.tp)
	return &block{
		in: s.projection(s.tokens, s.hidden, (matrices-1)*width/s.tp), out: s.projection(s.tokens, width/s.tp, s.hidden),
		coreForward: func(r *row) { r.compute(activation) }, coreBackward: func(r *row) { r.compute(activation.Scale(1.5)) },
	}
}

// keptByMLP returns the bytes of the activation function's inputs and output.
func (s *shard) keptByMLP(tokens, width float64) float64 {
	return float64(tokens * width * (float64(2*(s.Model.Matrices()-1)) + s.Precision.Bytes()))
}

func (s *shard) layer(kind int) *part {
	m, attention := &s.Model, s.attention()
	var mlpForward, mlpBackward func(*row)
	var overlapped []collective
	// The two norms' inputs are kept, their outputs as the products take them, and what each block needs.
	kept := float64((2+s.Precision.Bytes())*s.activations()) + s.keptByAttention()
	if kind == denseLayer {
		mlp := s.mlp(float64(m.FFN))
		mlpForward, mlpBackward = func(r *row) { s.forward(r, mlp) }, func(r *row) { s.backward(r, mlp) }
		kept += s.keptByMLP(s.tokens, float64(m.FFN)/s.tp)
	} else {
		e := s.experts(int32(kind))
		mlpForward, mlpBackward, overlapped, kept = e.forward, e.backward, e.overlapped(), kept+e.kept()
	}
	if m.GPT {
		kept += s.activations() // two masks
	}
	var forward, backward row
	s.forward(&forward, attention)
	mlpForward(&forward)
	mlpBackward(&backward)
	s.backward(&backward, attention)

	p := s.holding(m.Layer(kind != denseLayer))
	p.forward, p.backward, p.kept = s.launched(forward, overlapped), s.launched(backward, overlapped), kept
	if Recomputation(s.layout[Recompute]) == Full {
		p.backward, p.kept, p.transient = &work{inner: []*work{p.forward, p.backward}}, s.activations(), kept
	}
	return p
}

// launched returns a pass through a layer, with the host's time for it.
func (s *shard) launched(r row, beside []collective) *work {
	w := &work{inner: r, calls: beside, launch: s.Costs.LayerLaunch}
	w.tally(1, func(_ collective, times float64) { w.launch = w.launch.Add(s.Costs.CallLaunch.Scale(times)) })
	return w
}

func (s *shard) holding(w model.Weights) *part {
	return &part{weights: math.Ceil(float64(w.Split)/s.tp) + float64(w.Whole), experts: math.Ceil(float64(w.Routed) / float64(s.layout[EP]*s.ExpertTP))}
}

func (s *shard) embedding() *part {
	var forward, backward row
	p, lookup := s.holding(s.Model.Embedding(s.Seq)), s.elementwise(4*s.tokens*s.hidden)
	forward.compute(lookup)
	forward.block(s.reduce())
	backward.block(s.gather())
	backward.compute(lookup, s.elementwise(12*p.weights)) // its gradient is written whole, and added to the sum
	p.forward, p.backward = &work{inner: forward}, &work{inner: backward}
	return p
}

func (s *shard) head() *part {
	vocab := float64(s.Model.Vocab) / s.tp
	logits := s.tokens * vocab
	product := s.product(gpu.Product{Batch: 1, Rows: s.tokens, Inner: s.hidden, Columns: vocab})
	var forward, backward row
	forward.block(s.gather())
	forward.compute(s.around(), product.forward, s.Kernels.Stream(24*logits, s.Costs.Softmax))
	// The largest logit, the target's and the sum are each found over all the vocabulary.
	forward.block(slices.Repeat(s.call(tensor, nccl.Allreduce, 4*s.tokens), 3))
	backward.compute(s.around(), s.Kernels.Stream(16*logits, s.Costs.Softmax))
	s.backwardIn(&backward, product)
	p := s.holding(s.Model.Head(s.layout[PP] > 1))
	p.forward, p.backward, p.kept, p.transient = &work{inner: forward}, &work{inner: backward}, 2*s.activations()+4*logits, 2*logits
	return p
}
