package phases

import (
	"math"
	"slices"

	"simrun/lb"
	"simrun/sim"
)

// A gauge compares what a processor was given with what it took.
type gauge struct {
	// These are of one phase. In the sums, earlier phases fade.
	planned, measured       sim.Time
	plannedSum, measuredSum float64
	// believed is the slowdown that the balancer reckons with.
	believed float64
}

func (g *gauge) add() {
	const memory = 0.75 // long enough to smooth jitter, short enough to notice a GPU that turns slow
	if g.planned > 0 {
		g.plannedSum = float64(memory*g.plannedSum) + float64(g.planned)
		g.measuredSum = float64(memory*g.measuredSum) + float64(g.measured)
	}
}

func (g *gauge) slowdown() float64 { return g.believed }

// believe takes a processor to be as fast as the typical one unless it stands out
// from the scatter among them, so that the balancer does not chase jitter.
func believe(gauges []*gauge) {
	const standsOut = 8 // times the median deviation
	var values []float64
	for _, g := range gauges {
		g.believed = ratio(g.measuredSum, g.plannedSum)
		if g.plannedSum > 0 {
			values = append(values, g.believed)
		}
	}
	if len(values) == 0 {
		return
	}
	typical := lowerMedian(values)
	for i, v := range values {
		values[i] = math.Abs(v - typical)
	}
	scatter := lowerMedian(values)
	for _, g := range gauges {
		if g.plannedSum == 0 || math.Abs(g.believed-typical) <= standsOut*scatter {
			g.believed = typical
		}
	}
}

func lowerMedian(values []float64) float64 {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

func (g *gauge) lastSlowdown() float64 { return ratio(float64(g.measured), float64(g.planned)) }

func ratio(measured, planned float64) float64 {
	if planned == 0 || measured == 0 {
		return 1
	}
	return measured / planned
}

// measure reads the gauges at the end of a phase.
func (r *Run) measure() {
	gpus, pes := make([]*gauge, len(r.ranks)), make([]*gauge, len(r.ranks))
	for i := range r.ranks {
		me := &r.ranks[i]
		gpus[i], pes[i] = &me.gpu, &me.pes
		me.gpu.measured = r.Work.Busy(i)
		me.gpu.add()
		me.pes.add()
	}
	believe(gpus)
	believe(pes)
	loads := r.slowed((*gauge).lastSlowdown)
	r.record.Phases[r.phase].Imbalance = r.Problem.Imbalance(loads)
	if r.Loads != nil && (r.pilot != nil || r.Balancer.Period == 0 && r.Balancer.Strategy != lb.None) {
		r.forecast.observe(r.Problem)
	}
	if r.pilot != nil {
		r.pilot.account()
	}
	if r.phase == 0 {
		r.record.Before = r.Problem.ByGPU(loads)
	}
	if r.phase == r.Phases-1 {
		r.record.After, r.record.Unbalanced = r.Problem.ByGPU(loads), r.record.Before
		if r.Loads != nil {
			r.record.Unbalanced = r.Problem.ByGPU(r.slow(r.Problem.LoadsUnder(r.first), (*gauge).lastSlowdown))
		}
	}
}

// slowed returns the phase's loads under a measure of each processor's slowdown.
func (r *Run) slowed(by func(*gauge) float64) lb.Loads {
	l := lb.Loads{GPU: make([]float64, len(r.ranks)), PE: slices.Clone(r.planned.PE)}
	for i := range r.ranks {
		l.GPU[i] = r.ranks[i].gpu.planned.Seconds()
	}
	return r.slow(l, by)
}

// slow multiplies loads in place.
func (r *Run) slow(l lb.Loads, by func(*gauge) float64) lb.Loads {
	for i := range r.ranks {
		l.GPU[i] *= by(&r.ranks[i].gpu)
	}
	for i, pe := range r.Problem.PEs {
		l.PE[i] *= by(&r.ranks[pe.GPU].pes)
	}
	return l
}

// A draft is a copy of a problem whose memory serves for the next copy too.
type draft lb.Problem

func (d *draft) of(p *lb.Problem) *lb.Problem {
	*d = draft{
		GPUs: append(d.GPUs[:0], p.GPUs...), PEs: append(d.PEs[:0], p.PEs...), Objects: append(d.Objects[:0], p.Objects...),
		Replicas: p.Replicas, Traffic: p.Traffic,
	}
	return (*lb.Problem)(d)
}

// seen returns the problem as the balancer knows it: the last phase's loads or the
// pilot's forecast, on processors as fast as they have proved to be. It is valid until the next call.
func (r *Run) seen() *lb.Problem {
	p := r.view.of(r.Problem)
	p.Replicas = r.placement.Replicas
	if r.pilot != nil {
		const shortest, longest = 2, 100 // a placement's likely life, in phases
		r.forecast.apply(p.Objects, min(max(r.Balancer.Period, shortest), r.left(), longest))
	}
	scales := make([]float64, len(p.GPUs))
	for i := range p.GPUs {
		gpu := &p.GPUs[i]
		scales[i] = r.workScale(i)
		gpu.Background, gpu.Speed = slow(gpu.Background*scales[i], gpu.Speed, &r.ranks[i].gpu)
	}
	for i := range p.PEs {
		pe := &p.PEs[i]
		pe.Background, pe.Speed = slow(pe.Background, pe.Speed, &r.ranks[pe.GPU].pes)
	}
	for i, pe := range r.placement.PE {
		o, gpu := &p.Objects[i], p.PEs[pe].GPU
		o.PE, o.GPULoad = pe, o.GPULoad*scales[gpu]
		if o.Pinned {
			o.GPULoad *= r.ranks[gpu].gpu.slowdown()
			o.CPULoad *= r.ranks[gpu].pes.slowdown()
		}
	}
	return p
}

// workScale shares the time of a GPU's Work out among its loads.
func (r *Run) workScale(gpu int) float64 {
	if planned, sum := r.ranks[gpu].gpu.planned, r.planned.GPU[gpu]; planned != sim.Seconds(sum) {
		return ratio(planned.Seconds(), sum)
	}
	return 1
}

func slow(background, speed float64, g *gauge) (float64, float64) {
	return background * g.slowdown(), max(lb.MinSpeed, min(speed/g.slowdown(), lb.MaxSpeed))
}
