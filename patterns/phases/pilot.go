package phases

import (
	"cmp"
	"math"
	"slices"

	"simrun/lb"
	"simrun/sim"
)

// A pilot keeps Descent from losing. It forecasts the loads, keeps account of what the
// run has saved against the first placement, and takes only the risks that those savings
// cover. When even staying is too risky, it takes the objects home.
type pilot struct {
	run        *Run
	home, stay *option
	// saved is the seconds that the run is ahead of one with no balancing, and unbalanced
	// what each of that one's phases would take by now: in all, and the last.
	saved, unbalanced, lastUnbalanced float64
	// lead is a fading mean of what each phase has saved.
	lead float64
	// imposed is what the steps of a fixed period would have cost with no moves.
	imposed float64
	// These are the traffic's measured time over its estimate, at home and elsewhere.
	homeFactor, awayFactor float64
}

// An option is a placement, with how long each GPU waits for its traffic there. That is
// an estimate until a phase has measured it, and stays one if the traffic varies.
type option struct {
	lb.Placement
	waits    []float64
	measured bool
	// journeyHome is the last estimate of that, when all objects together had so many bytes.
	journeyHome float64
	bytes       int64
}

// stake is the share of the run's time that may be risked beside the savings.
const stake = 0.015

// newPilot returns nil where the strategy is to be followed as it is: if it is another's,
// if the loads are only estimates of a Work, or if objects must leave their first places.
func newPilot(r *Run) *pilot {
	p := r.Problem
	stranded := func(o lb.Object) bool { return p.PEs[o.PE].Unavailable }
	if b := &r.Balancer; b.Strategy != lb.Descent || b.NoForecast || r.Work != nil || slices.ContainsFunc(p.Objects, stranded) {
		return nil
	}
	home := &option{Placement: r.placement}
	return &pilot{run: r, home: home, stay: home, homeFactor: 1}
}

// time estimates a phase's length under an option, from the loads that it gives.
func (p *pilot) time(o *option, loads lb.Loads) float64 {
	factor := p.homeFactor
	switch {
	case o.measured:
		factor = 1
	case o != p.home:
		factor = cmp.Or(p.awayFactor, factor)
	}
	busy := p.run.Problem.ByGPU(loads)
	for gpu, wait := range o.waits {
		busy[gpu] += float64(factor * wait)
	}
	return slices.Max(busy)
}

// timeOn is time with the loads of a problem.
func (p *pilot) timeOn(problem *lb.Problem, o *option) float64 {
	return p.time(o, problem.LoadsUnder(o.Placement))
}

// estimateTraffic fills in an option's waits.
func (p *pilot) estimateTraffic(problem *lb.Problem, o *option) {
	if t := p.run.traffic; t != nil && (o.waits == nil || t.varies()) {
		o.waits = t.waits(problem.Split(o.Placement))
	}
}

// account enters the phase that has just ended, and the step before it.
func (p *pilot) account() {
	r := p.run
	var began sim.Time
	if r.phase > 0 {
		began = max(r.marks[r.phase-1].ended, r.marks[r.phase-1].resumed)
		p.saved -= r.stepTime(r.phase - 1)
		if r.Balancer.Period > 0 && r.record.Phases[r.phase-1].Balanced {
			p.imposed += r.stepOverhead()
		}
	}
	p.estimateTraffic(r.Problem, p.stay)
	if p.stay.waits != nil {
		p.measureTraffic(began)
	}
	actual := p.time(p.stay, r.slowed((*gauge).lastSlowdown))
	p.lastUnbalanced = actual
	if p.stay != p.home {
		p.estimateTraffic(r.Problem, p.home)
		p.lastUnbalanced = p.time(p.home, r.slow(r.Problem.LoadsUnder(p.home.Placement), (*gauge).lastSlowdown))
	}
	p.lead += (p.lastUnbalanced - actual - p.lead) / 4
	p.saved, p.unbalanced = p.saved+p.lastUnbalanced-actual, p.unbalanced+p.lastUnbalanced
}

// measureTraffic sets the present placement's traffic against its estimate.
func (p *pilot) measureTraffic(began sim.Time) {
	r, waits := p.run, make([]float64, len(p.run.ranks))
	for gpu := range waits {
		waits[gpu] = max(r.ranks[gpu].exchanged-began, 0).Seconds()
	}
	measured, estimated := slices.Max(waits), slices.Max(p.stay.waits)
	switch {
	case r.Balancer.Overlap && r.phase > 0 && r.record.Phases[r.phase-1].Migrations > 0:
		p.saved -= max(measured-estimated, 0) // the moves took their share of the links
		return
	case p.stay.measured:
	case p.stay == p.home:
		p.homeFactor = ratio(measured, estimated)
	default:
		p.awayFactor = ratio(measured, estimated)
	}
	if !r.traffic.varies() {
		p.stay.waits, p.stay.measured = waits, true
	}
}

// cushion is the seconds that may yet be lost.
func (p *pilot) cushion() float64 {
	return p.saved + float64(stake*(p.unbalanced+float64(float64(p.run.left())*p.lastUnbalanced)))
}

// ruinous reports whether a journey home would surely overdraw the cushion, to avoid a
// loss that the recent phases do not show.
func (p *pilot) ruinous(journey float64) bool {
	return journey > p.cushion() && -p.lead*float64(p.run.left()) < journey
}

// scattered deals the objects out in turn if consecutive ones change together, as
// under a hot spot that moves too fast to follow. Otherwise it is the first placement.
func (p *pilot) scattered(seen *lb.Problem) lb.Placement {
	const together = 1.5
	f, gpus := &p.run.forecast, len(seen.GPUs)
	unlike := func(o lb.Object) bool { return o.Pinned || o.Size != seen.Objects[0].Size } // equal counts must mean equal bytes
	if b := &p.run.Balancer; f.jointMiss <= together*f.miss || b.Slots > 0 || b.GroupNodes > 0 || slices.ContainsFunc(seen.Objects, unlike) ||
		slices.ContainsFunc(seen.PEs, func(pe lb.PE) bool { return pe.Unavailable }) {
		return p.home.Placement
	}
	pes, l := make([][]int32, gpus), lb.Placement{PE: slices.Clone(p.home.PE)}
	for i, pe := range seen.PEs {
		pes[pe.GPU] = append(pes[pe.GPU], int32(i))
	}
	for i := range l.PE {
		own := pes[i%gpus]
		l.PE[i] = own[i/gpus%len(own)]
	}
	return l
}

// choose takes the option that gains most over the horizon and leaves a margin: a proposal,
// the present placement or the first. If none leaves any, it takes the one that lacks least.
// It also returns the least time that a phase could have had.
func (p *pilot) choose(seen *lb.Problem, proposal lb.Placement, horizon int) (chosen lb.Placement, attainable float64) {
	options := []*option{p.stay}
	if p.stay != p.home {
		options = append(options, p.home)
	}
	for _, l := range [...]lb.Placement{proposal, p.scattered(seen)} {
		if !slices.ContainsFunc(options, func(o *option) bool { return o.Equal(l) }) {
			options = append(options, &option{Placement: l})
		}
	}
	best, least, attainable := p.stay, []float64{math.Inf(1)}, math.Inf(1)
	for _, o := range options {
		p.estimateTraffic(seen, o)
		transfers := seen.Transfers(p.stay.Placement, o.Placement)
		if o != p.stay && p.run.Balancer.Slots == 0 && len(transfers) > p.run.Balancer.MaxMigrations.Allowed(seen) {
			continue
		}
		time, journey := p.timeOn(seen, o), p.run.migrationTime(transfers)
		attainable = min(attainable, time)
		if o != p.stay && o != p.home && p.cushion()+p.imposed < 0 { // no good money after bad
			continue
		}
		if o != p.stay && o == p.home && p.ruinous(journey) {
			continue
		}
		margin, lasting := p.margin(seen, o)
		later := float64(float64(p.run.left()-horizon) * lasting)
		if cost := []float64{max(journey-margin, 0), float64(float64(horizon)*time) + journey - later}; slices.Compare(cost, least) < 0 {
			best, least = o, cost
		}
	}
	p.stay = best
	return best.Placement, attainable
}
