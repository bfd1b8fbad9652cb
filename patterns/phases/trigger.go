package phases

import (
	"slices"

	"simrun/lb"
)

// A trigger is the state of the automatic period.
type trigger struct {
	// lost is the seconds that imbalance has cost since the last step.
	lost float64
	// incurable is the share above the floor that the last step expected to leave. It is
	// forgotten as fast as the loads change, or as they did at that step, which is doubt.
	incurable, doubt float64
	// resumed is the phase that followed the last step, or 0 before the first.
	resumed int
	// pause is how many phases to let pass. It doubles with each step that changes nothing.
	pause int
}

// left counts the phases to come.
func (r *Run) left() int { return r.Phases - r.phase }

// floor returns a peak that no placement of a problem would beat.
func (r *Run) floor(p *lb.Problem) float64 {
	if r.Balancer.Slots > 0 {
		return p.SpreadBound()
	}
	return p.LowerBound()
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
	t.incurable *= max(1-max(t.doubt, r.forecast.miss), 0)
	loads := r.slowed((*gauge).slowdown)
	floor := r.floor(r.Problem) * ratio(r.Problem.Mean(loads), r.Problem.Mean(r.planned))
	peak := loads.Objective()
	if r.pilot != nil {
		peak = r.pilot.time(r.pilot.stay, loads)
	}
	loss := peak - float64((1+t.incurable)*floor)
	t.lost = max(t.lost+loss, 0)
	pays := false
	if loss > rounding*peak && r.phase > max(b.WarmUp, t.resumed+t.pause) && !r.forecast.surprised() {
		cost := r.expectedCost(max(1-floor/loads.Objective(), 0)) * (1 - rounding)
		// Waiting longer spreads the cost of a step that will recur. The first one will not.
		pays = (t.lost >= cost || r.pilot != nil && t.resumed == 0) && loss*float64(r.left()) >= cost
	}
	if r.pilot == nil {
		return pays
	}
	return r.pilot.due(pays)
}

// due has the last word on a step that seems to pay, or not to, by the last phase's loads.
func (p *pilot) due(pays bool) bool {
	const ample = 10 // phases that the cushion would pay for whole
	r := p.run
	if !pays && (p.stay == p.home || p.cushion() > ample*p.lastUnbalanced) {
		return false
	}
	seen := r.seen()
	if p.stay != p.home {
		margin, _ := p.margin(seen, p.stay)
		if back := p.wayHome(seen, p.stay); margin < min(0, p.cushion()-back) && !p.ruinous(back) {
			return true
		}
	}
	loads, overhead := seen.LoadsUnder(p.stay.Placement), r.stepOverhead()
	reachable := float64((1 + r.trigger.incurable) * r.floor(seen))
	loss := p.time(p.stay, loads) - reachable
	if p.dearToDecide() { // so count only on the loads
		pays = pays && r.forecast.phases != 1
		loss = r.forecast.discount(loads.Objective()-reachable) / 2
	}
	return pays && p.cushion() >= 0 && loss*float64(p.horizon(seen, loss)) >= overhead
}

// dearToDecide reports whether a step that finds nothing would take much of the cushion.
func (p *pilot) dearToDecide() bool { return p.run.stepOverhead() > p.cushion()/4 }

// expectedCost is what the last step took. Before the first it is the decision, and the
// time for the fullest GPU to send the share of its bytes that is too much. Descent's
// moves follow the imbalance, so it takes the lesser of the two.
func (r *Run) expectedCost(excess float64) float64 {
	bytes := make([]float64, len(r.ranks))
	for i, pe := range r.assignment {
		if o := &r.parts.Objects[i]; !o.Pinned {
			bytes[r.parts.PEs[pe].GPU] += float64(o.Size)
		}
	}
	estimate := r.stepOverhead() + float64(excess*slices.Max(bytes)*r.prices.Far)
	switch resumed := r.trigger.resumed; {
	case resumed == 0:
		return estimate
	case r.pilot != nil:
		return min(estimate, r.stepTime(resumed-1))
	default:
		return r.stepTime(resumed - 1)
	}
}
