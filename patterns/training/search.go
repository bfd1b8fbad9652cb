package training

import (
	"cmp"
	"context"
	"slices"

	"simrun/sim"
	"simrun/topology/network"
)

const (
	// estimateSlack is how far above a step's simulated time its closed form may be.
	estimateSlack = 1.005
	// patience is how many simulations in a row may fail to improve the result.
	patience = 40
)

// A Ranking is the fastest layouts that fit, the fastest first. If none fits, it has the one
// that needs least memory.
type Ranking struct {
	Best []Outcome
	// Valid counts the layouts that keep the rules, and Simulated those that were.
	Valid, Simulated int
}

type candidate struct {
	layout Layout
	// bound is no more than the step's time, as far as the closed forms can tell.
	bound sim.Time
	// step is set once the bound is its estimate.
	step *Step
	// mild is set while the step has the least skewed routing in place of the true one.
	mild bool
}

// A bounded layout is small, since a large model has millions.
type bounded struct {
	layout packed
	order  int32
	bound  sim.Time
}

type packed [len(Layout{})]int32

func pack(l Layout) (p packed) {
	for i, value := range l {
		p[i] = int32(value)
	}
	return p
}

func (p packed) unpack() (l Layout) {
	for i, value := range p {
		l[i] = int(value)
	}
	return l
}

// Rank finds so many of the best ways to fill in a layout, for which there must be one.
//
// It takes the layouts in the order of a rough bound. Those that fit get a closed form, and are
// simulated in the order of that, until no other could be among the best.
func (s *Simulator) Rank(ctx context.Context, asked Layout, c network.Config, wanted int) (Ranking, error) {
	guess, mild := s.guesser(c.Topology), leastSkew{}
	rough, err := s.layouts(ctx, asked, guess, mild)
	ranking := Ranking{Valid: len(rough)}
	var estimated []candidate // the least last
	for failures := 0; err == nil && failures < patience && len(rough)+len(estimated) > 0; err = cmp.Or(err, ctx.Err()) {
		var next candidate
		if last := len(estimated) - 1; last >= 0 && (len(rough) == 0 || estimated[last].bound <= rough[0].bound) {
			next, estimated = estimated[last], estimated[:last]
		} else {
			next, rough = candidate{layout: rough[0].layout.unpack(), bound: rough[0].bound}, rough[1:]
		}
		if !ranking.admits(next.bound.Scale(1/estimateSlack), wanted) {
			break
		}
		if next.step == nil {
			next.step, next.bound = mild.step(s.job.shard(next.layout)), 0
			next.mild = next.step.uneven()
		} else if next.mild {
			next.step, next.mild = s.job.Step(next.layout), false
		}
		if !next.step.Fits() {
			continue
		}
		// Each simulation teaches the guesser, so an estimate may have risen.
		if estimate := next.step.estimate(s.job.timer(guess.price(&next.step.grid))); estimate > next.bound {
			next.bound = estimate
			i, _ := slices.BinarySearchFunc(estimated, estimate, func(c candidate, bound sim.Time) int { return cmp.Compare(bound, c.bound) })
			estimated = slices.Insert(estimated, i, next)
			continue
		}
		var o Outcome
		o, err = s.learn(ctx, next.step, c, guess)
		if err == nil && o.mayInterfere && ranking.admits(o.Time.Scale(1/estimateSlack), wanted) {
			o, err = s.Simulate(ctx, next.step, c)
		}
		if failures++; ranking.add(o, wanted) {
			failures = 0
		}
	}
	if err == nil && len(ranking.Best) == 0 {
		var o Outcome
		o, err = s.Simulate(ctx, s.job.FittingOrSmallest(asked), c)
		ranking.add(o, 1)
	}
	return ranking, err
}

func (r *Ranking) admits(t sim.Time, wanted int) bool {
	return len(r.Best) < wanted || t <= r.Best[wanted-1].Time
}

// add reports whether the outcome is among so many best.
func (r *Ranking) add(o Outcome, wanted int) bool {
	r.Simulated++
	i, _ := slices.BinarySearchFunc(r.Best, o.Time+1, func(o Outcome, t sim.Time) int { return cmp.Compare(o.Time, t) })
	r.Best = slices.Insert(r.Best, i, o)[:min(len(r.Best)+1, wanted)]
	return i < wanted
}

// layouts returns all valid layouts, in the order of the time that their layers alone need.
func (s *Simulator) layouts(ctx context.Context, asked Layout, guess *guesser, mild leastSkew) (all []bounded, err error) {
	var last Layout
	var passes sim.Time // of one micro-batch through the model
	for l := range s.job.Layouts(asked) {
		if [VirtualStages]int(l[:]) != [VirtualStages]int(last[:]) {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			shard := s.job.shard(l)
			last, passes = l, mild.parts(shard).passes(s.job.timer(guess.price(&shard.grid)))
		}
		// Uneven chunks can shorten the pipeline's filling, so only half of it counts.
		rounds := float64(s.job.microBatches(l)) + float64(l[PP]-1)/float64(2*l[VirtualStages])
		all = append(all, bounded{pack(l), int32(len(all)), passes.Scale(rounds / float64(l[PP]))})
	}
	slices.SortFunc(all, func(a, b bounded) int { return cmp.Or(cmp.Compare(a.bound, b.bound), cmp.Compare(a.order, b.order)) })
	return all, nil
}

func (p *parts) passes(t *timer) (sum sim.Time) {
	for _, part := range slices.Concat(p.layers, []*part{p.embedding, p.head}) {
		sum = sum.Add(t.total(part.forward)).Add(t.total(part.backward))
	}
	return sum
}

// learn simulates a step, and tells the guesser what its collectives took.
func (s *Simulator) learn(ctx context.Context, step *Step, c network.Config, guess *guesser) (Outcome, error) {
	o, err := s.simulate(ctx, step, c, RehearseAll)
	for _, call := range o.calls {
		guess.learn(&step.grid, call, slices.Min(o.prices[call]))
	}
	return o, err
}
