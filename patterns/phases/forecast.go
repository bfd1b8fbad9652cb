package phases

import (
	"math"

	"simrun/lb"
)

// A forecast expects each load to return from its last value towards its running mean.
// How soon it returns and how far the forecasts miss are learnt from all objects together.
type forecast struct {
	history []history
	// remembered counts the phases since the warm-up.
	phases, remembered int
	total              float64
	// The fading sums of a regression of each phase's deviations on those before.
	covariance, variance float64
	// miss is the standard deviation of the last phase's errors as a share of the loads,
	// and missBefore that of the phase before.
	miss, missBefore float64
	// jointMiss is larger than miss if consecutive objects change together.
	jointMiss float64
	// jolt is the largest of those, fading, since loads that change by jumps are still in between.
	jolt float64
	// Every so many phases, the newer of two snapshots becomes the older.
	older, newer snapshot
	every        int
	// other holds the last result of past or shifted.
	other draft
}

// A snapshot holds each object's share of the load in a phase that is so many phases ago.
type snapshot struct {
	shares []float32
	age    int
}

// A history is of an object's GPU and CPU loads together.
type history struct{ last, mean float64 }

// firstMiss is assumed until a forecast has been put to the test.
const firstMiss = 0.2

// observe takes in a phase's loads. A change of all by one factor is no error, since it
// changes no placement.
func (f *forecast) observe(p *lb.Problem) {
	const fading, longestMemory = 0.75, 10
	const warmUp, upheaval = 4, 0.15                         // the first phases are forgotten if the whole load changes so much
	objects, byRun := p.Objects, make([]float64, len(p.PEs)) // a run of objects for each PE
	var total, missed, missedSquares, squares, covariance, variance float64
	for i := range objects {
		total += objects[i].GPULoad + objects[i].CPULoad
	}
	if f.phases == 0 {
		f.history = make([]history, len(objects))
	}
	f.phases++
	if f.total > 0 && math.Abs(total/f.total-1) > upheaval && f.phases <= warmUp {
		f.remembered, f.newer.shares = 0, nil
	}
	f.remembered++
	scale, rate, persistence := ratio(total, f.total), 1/float64(min(f.remembered, longestMemory)), f.persistence()
	for i := range objects {
		h, load := &f.history[i], objects[i].GPULoad+objects[i].CPULoad
		last, mean := float64(h.last*scale), float64(h.mean*scale)
		before, now := last-mean, load-mean
		miss := now - float64(persistence*before)
		byRun[i*len(byRun)/len(objects)] += miss
		missed, missedSquares, squares = missed+math.Abs(miss), missedSquares+float64(miss*miss), squares+float64(load*load)
		if before != 0 { // in proportion to the load, so that the largest does not decide alone
			weight := before / (last + mean)
			covariance, variance = covariance+float64(weight*now), variance+float64(weight*before)
		}
		*h = history{load, mean + float64(rate*now)}
	}
	f.total, f.missBefore, f.miss = total, f.miss, firstMiss
	if f.phases > 1 && total > 0 {
		// The two agree on normal errors. The second is larger if a few objects change much.
		f.miss = max(math.Sqrt(math.Pi/2)*missed/total, math.Sqrt(missedSquares/squares))
		var together float64
		for _, miss := range byRun {
			together += float64(miss * miss)
		}
		f.jointMiss = math.Sqrt(together / squares)
		if f.jolt = max(f.miss, f.jointMiss, float64(fading*f.jolt)); f.remembered == 1 {
			f.jolt = 0
		}
		f.covariance, f.variance = float64(fading*f.covariance)+covariance/total, float64(fading*f.variance)+variance/total
	}
	f.older.age++
	f.newer.age++
	if (f.newer.shares == nil || f.newer.age >= f.every) && total > 0 {
		f.older, f.newer = f.newer, snapshot{shares: f.older.shares[:0]}
		for _, h := range f.history {
			f.newer.shares = append(f.newer.shares, float32(h.last/total))
		}
	}
}

// past returns a problem with its loads as they were some phases ago, and how many. A
// placement that does badly on those is likely to as many phases ahead. That does not hold
// of a trend, so then it returns the present.
func (f *forecast) past(p *lb.Problem) (*lb.Problem, int) {
	if f.trending() {
		return p, 0
	}
	s := f.older
	if len(s.shares) == 0 {
		s = f.newer
	}
	p = f.other.of(p)
	for i, share := range s.shares {
		o := &p.Objects[i]
		factor := ratio(float64(share)*f.total, o.GPULoad+o.CPULoad)
		o.GPULoad, o.CPULoad = o.GPULoad*factor, o.CPULoad*factor
	}
	return p, s.age
}

// negligible is a variance that only rounding would give.
const negligible = 1e-12

// persistence is the share of a deviation from the mean that is left a phase later.
func (f *forecast) persistence() float64 {
	if f.variance < negligible {
		return 1
	}
	return max(0, min(f.covariance/f.variance, 1))
}

// discount returns how much of an expected gain may be staked: the less, the more that forecasts miss.
func (f *forecast) discount(gain float64) float64 { return gain / (1 + float64(10*f.miss)) }

// trending reports whether deviations grow from phase to phase.
func (f *forecast) trending() bool { return f.variance >= negligible && f.covariance > 1.03*f.variance }

// surprised reports whether the last phase broke with those before. Only the next one
// can tell a spike from a lasting change.
func (f *forecast) surprised() bool {
	return f.phases > 1 && (f.miss > 3*f.missBefore+0.05 || f.remembered == 1)
}

// apply turns the last phase's loads into their expected mean over so many phases.
func (f *forecast) apply(objects []lb.Object, phases int) {
	left, kept, persistence := 1.0, 0.0, f.persistence()
	for range phases {
		left *= persistence
		kept += left / float64(phases)
	}
	if persistence == 1 {
		return
	}
	for i, h := range f.history {
		if o := &objects[i]; h.last > 0 {
			factor := kept + (1-kept)*h.mean/h.last
			o.GPULoad, o.CPULoad = min(o.GPULoad*factor, lb.MaxLoad), min(o.CPULoad*factor, lb.MaxLoad)
		}
	}
}

// shifted returns a problem whose loads have passed on by a share of the objects.
func (f *forecast) shifted(p *lb.Problem, share float64) *lb.Problem {
	q := f.other.of(p)
	for i := range q.Objects {
		from := &p.Objects[(i+int(share*float64(len(p.Objects))))%len(p.Objects)]
		q.Objects[i].GPULoad, q.Objects[i].CPULoad = from.GPULoad, from.CPULoad
	}
	return q
}

// spread returns by how many times one phase's miss the loads will have strayed after
// so many phases.
func (f *forecast) spread(phases int) float64 {
	persistence := f.persistence()
	return math.Sqrt(min(float64(phases), 1/(1-float64(persistence*persistence))))
}

// horizon returns how many phases' worth of a gain will be had in those that are left,
// given how far the busiest processor strays in one. As loads stray, a new imbalance
// grows under any placement, and adds to the old one in squares.
func (f *forecast) horizon(gain, stray float64, left int) int {
	if gain <= 0 {
		return 1
	}
	var sum float64
	for done := 0; done < left; {
		block := min(1+done/4, left-done)
		done += block
		strayed := float64(stray * f.spread(done-block/2))
		sum += float64(float64(block) * (math.Sqrt(float64(gain*gain)+float64(strayed*strayed)) - strayed))
	}
	return max(1, int(math.Round(sum/gain)))
}
