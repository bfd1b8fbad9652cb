package phases

import (
	"math"
	"slices"

	"simrun/lb"
	"simrun/sim"
)

// horizon returns for how many phases a gain over the present placement will hold.
func (p *pilot) horizon(seen *lb.Problem, gain float64) int {
	// The largest of n normal errors is about the root of 2 ln n deviations.
	stray := math.Sqrt(2 * sim.Log(float64(len(seen.GPUs)+1)) * seen.Mean(squaresUnder(seen, p.stay.Placement)))
	return p.run.forecast.horizon(gain, float64(p.run.forecast.miss*stray), p.run.left())
}

// squares sums the squares of loads on each processor. Times the square of a
// forecast's miss, that is the variance of the processor's load.
type squares struct {
	lb.Loads
	problem *lb.Problem
}

func newSquares(p *lb.Problem) squares {
	return squares{lb.Loads{GPU: make([]float64, len(p.GPUs)), PE: make([]float64, len(p.PEs))}, p}
}

func squaresUnder(p *lb.Problem, l lb.Placement) lb.Loads {
	parts, at := p.Split(l)
	s := newSquares(p)
	for i, pe := range at {
		s.add(&parts.Objects[i], pe)
	}
	return s.Loads
}

func (s squares) add(o *lb.Object, pe int32) {
	gpu, cpu := s.problem.Times(o, pe)
	s.GPU[s.problem.PEs[pe].GPU] += float64(gpu * gpu)
	s.PE[pe] += float64(cpu * cpu)
}

// wayHome estimates a step that takes the objects home from an option.
func (p *pilot) wayHome(seen *lb.Problem, o *option) float64 {
	var bytes int64
	for i := range seen.Objects {
		bytes += seen.Objects[i].Size
	}
	if o.journeyHome == 0 || o.bytes != bytes {
		o.journeyHome, o.bytes = p.run.migrationTime(seen.Transfers(o.Placement, p.home.Placement)), bytes
	}
	return p.run.stepOverhead() + o.journeyHome
}

// An outlook says how the time that an option saves in each phase could shrink.
type outlook struct {
	lead float64
	// away and all are how far the busiest processor strays in a phase, through the objects
	// that are away from home and through all. Only the former can turn the lead into a loss.
	away, all float64
	// decay is how much less the lead would have been so many phases ago.
	decay float64
	age   int
	// lasting is the lead that it keeps wherever the heavy loads fall, if that was tried.
	lasting float64
}

func (p *pilot) outlook(seen *lb.Problem, o *option) outlook {
	const erratic = 0.6 // a miss past which any object may be the next to be heavy
	f, deviations := &p.run.forecast, 2.5
	if o == p.stay { // fewer, so that a step is not undone at once
		deviations = 1.5
	}
	parts, at := seen.Split(o.Placement)
	away := newSquares(seen)
	for c := range o.All {
		if home := p.home.PE[c.Object]; c.PE != home {
			away.add(&parts.Objects[c.Object], at[c.Object])
			away.add(&parts.Objects[c.Object], home)
		}
	}
	leadOn := func(problem *lb.Problem) float64 { return p.timeOn(problem, p.home) - p.timeOn(problem, o) }
	past, age := f.past(seen)
	lead, worst := leadOn(seen), leadOn(past)
	var lasting float64
	// One quiet phase is too little to stake most of the cushion on, if it is cheap to decide again.
	rash := f.phases == 2 && o != p.stay && 2*p.wayHome(seen, o) > p.cushion() && !p.dearToDecide()
	if f.phases == 1 || rash || max(f.miss, f.jointMiss) > erratic {
		age = 1
		for _, share := range [...]float64{0.15, 0.21, 0.38, 0.47, 0.61, 0.72, 0.84, 0.93} {
			worst = min(worst, leadOn(f.shifted(seen, share)))
		}
		lasting = max(min(worst, lead), 0)
	}
	if p.cushion() < 0 && p.lead < 0 { // the account has proved the forecasts wrong
		lead, lasting = min(lead, p.lead), 0
	}
	return outlook{
		lead: lead, lasting: lasting, decay: max(lead-worst, 0), age: max(age, 1),
		away: deviations * max(f.miss, f.jointMiss, f.jolt) * math.Sqrt(away.Objective()),
		all:  deviations * f.miss * math.Sqrt(squaresUnder(seen, o.Placement).Objective()),
	}
}

// won returns the seconds that so many phases save if the loads turn against the option.
func (o outlook) won(f *forecast, phases int) float64 {
	const farthest = 1.5 // how far a decay is carried on
	middle := (phases + 1) / 2
	decayed := min(o.decay*float64(middle)/float64(o.age), farthest*max(o.decay, o.lead))
	lost := max(decayed, o.away*f.spread(middle), min(o.all*f.spread(middle), o.lead))
	if o.lasting > 0 {
		lost = min(lost, o.lead-o.lasting/2)
	}
	return float64(float64(phases) * (o.lead - lost))
}

// margin returns what would be left of the cushion under an option if the loads turned
// against it: at the run's end, or after a step that takes the objects home. It also returns
// the lasting lead.
func (p *pilot) margin(seen *lb.Problem, o *option) (margin, lasting float64) {
	if o == p.home {
		return p.cushion(), 0
	}
	r, outlook, back := p.run, p.outlook(seen, o), p.wayHome(seen, o)
	most := outlook.won(&r.forecast, r.left())
	for phases := max(r.Balancer.Period, 1); phases < r.left(); phases *= 2 {
		most = max(most, outlook.won(&r.forecast, phases)-back)
	}
	return p.cushion() + min(most, r.forecast.discount(most)) - p.untried(o), outlook.lasting
}

// untried returns what an option could lose, before the next step, if its traffic proved
// slower than its estimate.
func (p *pilot) untried(o *option) float64 {
	const doubt = 0.2
	if o == p.stay || o.waits == nil {
		return 0
	}
	return float64(doubt * slices.Max(o.waits) * float64(min(max(p.run.Balancer.Period, 1), p.run.left())))
}
