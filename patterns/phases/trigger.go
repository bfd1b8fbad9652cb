package phases

import (
	"cmp"

	"simrun/lb"
	"simrun/sim"
)

// A trigger is the state of the automatic period.
type trigger struct {
	// lost is the seconds that imbalance has cost since the last step.
	lost float64
	// attained is the peak over the mean that the last step expected to leave, or
	// 0 before the first. Imbalance up to there is not the balancer's to cure.
	attained float64
	// last is the phase that the last step followed.
	last int
}

// due says whether a balancing step comes before r.phase.
func (r *Run) due() bool {
	b, t := &r.Balancer, &r.trigger
	if b.Strategy == lb.None {
		return false
	}
	if b.Period > 0 {
		return r.phase%b.Period == 0
	}
	const rounding = 1e-6
	loads := r.slowed((*gauge).slowdown)
	peak := loads.Objective()
	loss := peak - float64(cmp.Or(t.attained, 1)*r.Problem.Mean(loads))
	t.lost = max(t.lost+loss, 0)
	if loss <= rounding*peak {
		return false
	}
	cost := r.expectedCost(loss/peak) * (1 - rounding)
	return t.lost >= cost && loss*float64(r.Phases-r.phase) >= cost
}

// expectedCost is what the last step took. Before the first it is the decision,
// and the time for the fullest GPU to send the share of its bytes that is too much.
func (r *Run) expectedCost(excess float64) float64 {
	if t := &r.trigger; t.attained > 0 {
		step, next := &r.marks[t.last], &r.marks[t.last+1]
		return (step.resumed - step.ended + next.ready - next.worked).Seconds()
	}
	var fullest int64
	for gpu := range r.ranks {
		var bytes int64
		for _, i := range r.held.of(gpu) {
			if o := &r.Problem.Objects[i]; !o.Pinned {
				bytes += o.Size
			}
		}
		fullest = max(fullest, bytes)
	}
	return r.decisionTime().Seconds() + float64(excess*float64(fullest)*r.prices.Far)
}

func (r *Run) decisionTime() sim.Time {
	return r.Balancer.Time.Add(r.Balancer.TimePerObject.Scale(float64(len(r.assignment))))
}
