package training

import (
	"slices"

	"simrun/patterns/nccl"
	"simrun/sim"
	"simrun/topology/gpu"
)

// ZipfRouting returns a value of Job.Routing in which the k-th busiest expert of each layer has
// a share proportional to 1/k^exponent. Which expert that is, is drawn.
func ZipfRouting(layers, experts int, exponent float64, seed sim.Seed) [][]float64 {
	routing := make([][]float64, layers)
	for layer := range routing {
		loads, dice := make([]float64, experts), seed.Stream(layer)
		for k := range loads {
			other := dice.IntN(k + 1)
			loads[k], loads[other] = loads[other], sim.Exp(-exponent*sim.Log(float64(k+1)))
		}
		routing[layer] = Shares(loads)
	}
	return routing
}

// Shares divides loads, of which some are above zero, by their sum.
func Shares(loads []float64) []float64 {
	shares, sum := slices.Clone(loads), 0.0
	for _, load := range loads {
		sum += load
	}
	for i := range shares {
		shares[i] /= sum
	}
	return shares
}

// rankShares returns the share of the tokens that goes to each of so many ranks, which hold
// consecutive experts. The routing is numbered as in a collective, and is not even.
func (j *Job) rankShares(routing int32, ranks int) []float64 {
	shares := make([]float64, ranks)
	for expert, share := range j.Routing[routing-1] {
		shares[expert/(j.Model.Experts/ranks)] += share
	}
	return shares
}

// imbalance is the busiest rank's share over the mean.
func (j *Job) imbalance(routing int32, ranks int) float64 {
	if routing == 0 {
		return 1
	}
	return slices.Max(j.rankShares(routing, ranks)) * float64(ranks)
}

// experts is the mixture-of-experts block of a layer.
type experts struct {
	*shard
	routing int32
	// sent counts the copies of tokens that a GPU sends, and received those that the busiest computes.
	sent, received float64
}

func (s *shard) experts(routing int32) *experts {
	sent := s.tokens / s.sp * float64(s.Model.TopK)
	return &experts{s, routing, sent, sent * float64(s.ExpertTP) * s.imbalance(routing, s.layout[EP])}
}

func (e *experts) width() float64 { return float64(e.Model.ExpertFFN) / float64(e.ExpertTP) }

func (e *experts) kept() float64 {
	shared := e.keptByMLP(e.tokens, float64(e.Model.SharedFFN)/e.tp)
	return shared + float64(e.received*e.hidden*(2+e.Precision.Bytes())) + e.keptByMLP(e.received, e.width())
}

// products times the GPU's experts over some copies of tokens.
func (e *experts) products(copies float64) linear {
	matrices, local := float64(e.Model.Matrices()), float64(e.Model.Experts/e.layout[EP])
	up := gpu.Product{Batch: local, Rows: copies / local, Inner: e.hidden, Columns: (matrices - 1) * e.width(), Narrow: e.Precision >= FP8}
	down := up
	down.Inner, down.Columns = e.width(), e.hidden
	// The copies are sorted by expert and back again, and pass through the activation.
	moving := e.elementwise(copies * (8*e.hidden + 2*matrices*e.width()))
	return e.product(up).plus(e.product(down)).plus(linear{forward: moving, input: moving.Scale(1.5)})
}

func (e *experts) exchange(returning bool) []collective {
	calls := e.call(expert, nccl.Alltoall, 2*e.sent*e.hidden)
	for i := range calls {
		calls[i].routing, calls[i].returning = e.routing, returning && e.routing != 0
	}
	return calls
}

func (e *experts) forward(r *row) {
	e.pass(r, func(l linear) sim.Time { return l.forward })
	if e.Model.SharedFFN > 0 {
		e.shard.forward(r, e.mlp(float64(e.Model.SharedFFN)))
	}
}

func (e *experts) backward(r *row) {
	if e.Model.SharedFFN > 0 {
		e.shard.backward(r, e.mlp(float64(e.Model.SharedFFN)))
	}
	e.pass(r, linear.backward)
}

// overlapped returns the all-to-alls that run beside a whole pass through the layer.
func (e *experts) overlapped() []collective {
	if !e.Overlap.EP {
		return nil
	}
	return slices.Concat(e.exchange(false), e.exchange(true))
}

// pass adds the routed experts' work, which is alike in both directions.
func (e *experts) pass(r *row, length func(linear) sim.Time) {
	router := e.product(gpu.Product{Batch: 1, Rows: e.tokens / e.sp, Inner: e.hidden, Columns: float64(e.Model.Experts)})
	copying := e.elementwise(4 * e.sent * e.hidden)
	mean, busiest := length(e.products(e.sent*float64(e.ExpertTP))), length(e.products(e.received))
	r.compute(e.around(), length(router), copying)
	if !e.Overlap.EP {
		r.block(e.exchange(false))
	}
	r.block(e.call(expertTensor, nccl.Allgather, 2*e.received*e.hidden))
	r.compute(mean, copying)
	r.last().waiting = max(0, busiest-mean)
	r.block(e.call(expertTensor, nccl.ReduceScatter, 2*e.received*e.hidden))
	if !e.Overlap.EP {
		r.block(e.exchange(true))
	}
}
