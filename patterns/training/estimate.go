package training

import (
	"slices"

	"simrun/patterns/nccl"
	"simrun/sim"
)

// estimate is a closed form for the step's time, at one price for all stages. It leaves out
// waits that the simulation finds, so it is seldom above that.
func (s *Step) estimate(t *timer) sim.Time {
	var longest, filling, draining, firstTail sim.Time
	for stage := range s.grid.stages {
		var each, forward, back sim.Time
		for local := range s.layout[VirtualStages] {
			c := s.chunkAt(stage, local)
			f, b := t.total(c.forward), t.total(c.backward)
			sent, sentBack := t.calls(s.send(stage, local, false)), t.calls(s.send(stage, local, true))
			each = each.Add(f).Add(b)
			if s.sendsBlock() {
				each = each.Add(sent).Add(sentBack)
			}
			if local == 0 {
				forward, back = f.Add(sent), b.Add(sentBack)
			}
		}
		head, overlapLoss, tail := s.dataParallelism(t, stage)
		tail = tail.Add(t.total(s.update(stage)))
		if stage == 0 {
			filling, firstTail = head, tail
		}
		// The stage is busy with all micro-batches, after the first has reached it and before the last has left.
		busy := each.Scale(float64(s.microBatches)).Add(overlapLoss)
		longest = max(longest, max(filling, head).Add(busy).Add(max(tail, draining.Add(firstTail))))
		filling, draining = filling.Add(forward), draining.Add(back)
	}
	return longest
}

// dataParallelism returns what a stage's buckets add before its first pass, to its passes, and after its last.
func (s *Step) dataParallelism(t *timer, stage int) (head, overlapLoss, tail sim.Time) {
	var gathered, forward, reduced, back sim.Time
	chunks := s.layout[VirtualStages]
	// Between two chunks of one micro-batch, the stage takes the others of its round.
	round := float64(min(s.grid.stages, s.microBatches) - 1)
	for local := range chunks {
		c := s.chunkAt(stage, local)
		for _, b := range c.buckets {
			gathered = gathered.Add(t.calls(b.gather))
			if length := t.total(b.forward); s.Overlap.DP == OverlapAll {
				head, forward, overlapLoss = max(head, gathered-forward), forward.Add(length), overlapLoss.Add(t.overlapLoss(b.gather, length))
			}
		}
		forward = forward.Add(t.total(c.forward).Add(t.total(c.backward)).Scale(round))

		c = s.chunkAt(stage, chunks-1-local)
		for _, b := range slices.Backward(c.buckets) {
			if length := t.total(b.backward); s.Overlap.DP > OverlapNone {
				back, overlapLoss = back.Add(length), overlapLoss.Add(t.overlapLoss(b.reduce, length))
			}
			reduced = max(reduced, back).Add(t.calls(b.reduce))
		}
		if s.Overlap.DP > OverlapNone && local+1 < chunks {
			back = back.Add(t.total(c.backward).Scale(round))
		}
	}
	if s.Overlap.DP == OverlapAll {
		gathered = 0
	}
	return head, overlapLoss, max(0, reduced-back).Add(gathered)
}

// Estimate is a closed form for the step of a job that differs only in its kernels' efficiency,
// its costs, its overlaps and the size of its gradients. Its use is to guide a fit.
func (o *Outcome) Estimate(j *Job) sim.Time {
	was := o.Step.Job
	return j.Step(o.Step.layout).estimate(j.timer(func(c collective) sim.Time {
		factor := was.Costs.IntraShare / j.Costs.IntraShare
		if o.remote[c.over] {
			factor = was.Costs.NetworkShare / j.Costs.NetworkShare
		}
		if c.over.cause() == DataComm && c.operation != nccl.Allgather {
			c.size = sim.Bytes(float64(c.size) / j.GradientBytes * was.GradientBytes)
			factor *= j.GradientBytes / was.GradientBytes
		}
		var slowest sim.Time
		for _, price := range o.prices[c] {
			slowest = max(slowest, price)
		}
		return slowest.Scale(factor)
	}))
}
