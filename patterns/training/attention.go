package training

import (
	"cmp"

	"simrun/patterns/nccl"
	"simrun/sim"
	"simrun/topology/gpu"
)

// headWidths returns how many values a token has on one GPU: of its queries, of its keys and
// values together, and of the attention's output.
func (s *shard) headWidths() (queries, keysAndValues, output float64) {
	m := &s.Model
	keys, values := m.ScoreWidths()
	kvHeads := m.KVHeads
	if m.IsLatent() {
		kvHeads = m.Heads
	}
	return float64(m.Heads*keys) / s.tp, float64(kvHeads*(keys+values)) / s.tp, float64(m.Heads*values) / s.tp
}

// scores counts those of one GPU, the masked ones too.
func (s *shard) scores() float64 { return s.tokens * float64(s.Seq) * float64(s.Model.Heads) / s.tp }

func (s *shard) keptByAttention() float64 {
	queries, keysAndValues, output := s.headWidths()
	kept := 2 * s.tokens * (queries + keysAndValues + output)
	switch {
	case s.Flash || Recomputation(s.layout[Recompute]) == Selective:
		return kept
	case s.Model.GPT: // the softmax's output, the dropout's, and its mask
		return kept + 5*s.scores()
	}
	return kept + 2*s.scores()
}

func (s *shard) attention() *block {
	queries, keysAndValues, output := s.headWidths()
	b := &block{in: s.projection(s.tokens, s.hidden, queries+keysAndValues), out: s.projection(s.tokens, output, s.hidden)}
	if l := s.Model.Latent; s.Model.IsLatent() {
		b.in = s.projection(s.tokens/s.sp, s.hidden, float64(l.QueryRank+l.KVRank+l.Rotary)).
			plus(s.projection(s.tokens, cmp.Or(float64(l.QueryRank), s.hidden), queries)).
			plus(s.projection(s.tokens, float64(l.KVRank), float64(s.Model.Heads*(l.Plain+l.Value))/s.tp))
	}
	forward, backward := s.scoring()
	if Recomputation(s.layout[Recompute]) == Selective {
		backward = backward.Add(forward)
	}
	rearranging := s.elementwise(4 * s.tokens * (queries + keysAndValues + output)) // and turning by position
	b.coreForward = func(r *row) { r.compute(rearranging); s.overContext(r, forward, 1) }
	b.coreBackward = func(r *row) { r.compute(rearranging); s.overContext(r, backward, 2) }
	return b
}

// scoring times the scores, their softmax and their use.
func (s *shard) scoring() (forward, backward sim.Time) {
	keys, values := s.Model.ScoreWidths()
	if s.Flash {
		length := s.Seq
		if !s.AllToAllContext {
			length /= s.layout[CP]
		}
		forward = s.Kernels.Fused(s.scores()*float64(keys+values), float64(length), float64(values))
		return forward, forward.Scale(2.5)
	}
	queries := float64(s.Seq / s.layout[CP])
	each := gpu.Product{Batch: s.scores() / queries / float64(s.Seq), Rows: queries, Inner: float64(keys), Columns: float64(s.Seq)}
	making := s.Kernels.Product(each)
	each.Inner, each.Columns = float64(s.Seq), float64(values)
	using := s.Kernels.Product(each)
	bytes := 4.0
	if s.Model.GPT { // for dropout
		bytes += 5
	}
	softmax := s.Kernels.Stream(bytes*s.scores(), s.Costs.Softmax)
	return making.Add(using).Add(softmax), making.Add(using.Scale(3)).Add(softmax.Scale(1.25))
}

// overContext adds attention over a sequence that context parallelism has divided. The
// backward pass sends twice as much round the ring.
func (s *shard) overContext(r *row, kernel sim.Time, copies float64) {
	queries, keysAndValues, output := s.headWidths()
	switch cp := s.layout[CP]; {
	case cp == 1:
		r.compute(kernel)
	case s.AllToAllContext:
		r.block(s.call(contexts, nccl.Alltoall, 2*s.tokens*(queries+keysAndValues)))
		r.compute(kernel)
		r.block(s.call(contexts, nccl.Alltoall, 2*s.tokens*output))
	default:
		piece := kernel.Scale(1 / float64(cp))
		*r = append(*r, &work{kernel: piece, calls: s.call(contexts, nccl.SendRecv, copies*2*s.tokens*keysAndValues), repeats: cp - 1})
		r.compute(piece, s.elementwise(6*float64(cp-1)*s.tokens*output)) // the pieces' outputs are merged
	}
}
