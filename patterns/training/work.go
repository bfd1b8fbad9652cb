package training

import (
	"math"

	"simrun/patterns/nccl"
	"simrun/sim"
)

// A Cause is what a GPU spends time on. A moment counts for the first cause that is under way.
type Cause uint8

// The causes. A GPU is in the Bubble when it waits for another stage, or has ended before them.
const (
	Compute Cause = iota
	TensorComm
	ContextComm
	ExpertComm
	PipelineComm
	Bubble
	DataComm
	// Causes counts them.
	Causes
)

func (c Cause) String() string {
	return [...]string{"compute", "tp_comm", "cp_comm", "ep_comm", "pp_comm", "bubble", "dp_comm"}[c]
}

// Times has one for each Cause.
type Times [Causes]sim.Time

// Total is their sum.
func (t *Times) Total() (sum sim.Time) {
	for _, part := range t {
		sum = sum.Add(part)
	}
	return sum
}

func (t *Times) add(other *Times, repeats int) {
	for c, part := range other {
		if part > 0 {
			t[c] = t[c].Add(part.Scale(float64(repeats)))
		}
	}
}

// A collective is a call of NCCL on each group of a dimension.
type collective struct {
	over      dimension
	operation nccl.Operation
	// returning is set for the all-to-all that brings tokens back from their experts.
	returning bool
	// routing is 1 plus the index in Job.Routing of an uneven all-to-all's shares, or zero.
	routing int32
	size    sim.Bytes
}

// A work is a kernel or a row of inner works, while its calls run one after another beside
// it. It ends when both have. With neither kernel nor inner works, the calls block.
type work struct {
	kernel sim.Time
	// waiting is how much longer than the mean kernel that of the busiest experts is.
	waiting sim.Time
	inner   []*work
	calls   []collective
	// repeats is how often all that runs. Zero is once.
	repeats int
	// launch is the host's time for issuing it.
	launch sim.Time
}

// A price says how long a collective takes.
type price func(collective) sim.Time

// A timer adds up works at one price.
type timer struct {
	price       price
	overlapCost float64
	known       map[*work]*Times
}

func (j *Job) timer(p price) *timer { return &timer{p, j.Costs.OverlapCost, map[*work]*Times{}} }

func (t *timer) calls(calls []collective) (sum sim.Time) {
	for _, c := range calls {
		sum = sum.Add(t.price(c))
	}
	return sum
}

// once returns the time of one repeat.
func (t *timer) once(w *work) Times {
	times := t.withoutOverhead(w)
	times[Compute] = times[Compute].Add(t.overhead(w, times.Total()))
	if len(w.calls) > 0 {
		times[w.calls[0].over.cause()] += max(0, t.calls(w.calls)-times.Total())
	}
	return times
}

// withoutOverhead returns the time of the kernel and the inner works alone.
func (t *timer) withoutOverhead(w *work) Times {
	times := Times{Compute: w.kernel, ExpertComm: w.waiting}
	for _, inner := range w.inner {
		times.add(t.of(inner), 1)
	}
	return times
}

// of returns the time of all repeats.
func (t *timer) of(w *work) *Times {
	times := t.known[w]
	if times == nil {
		times = &Times{}
		times.add(new(t.once(w)), max(w.repeats, 1))
		t.known[w] = times
	}
	return times
}

func (t *timer) total(w *work) sim.Time { return t.of(w).Total() }

// overhead is what the host and the calls add to work of some length.
func (t *timer) overhead(w *work, length sim.Time) sim.Time {
	return launchWait(length, w.launch).Add(t.overlapLoss(w.calls, length))
}

// overlapLoss is what computation of some length loses to calls that run beside it.
func (t *timer) overlapLoss(calls []collective, length sim.Time) sim.Time {
	if length == 0 || len(calls) == 0 {
		return 0
	}
	return min(t.calls(calls), length).Scale(t.overlapCost)
}

// launchWait returns how long a GPU waits for its host. Kernels differ in length, so it waits for
// some of them even while the host is a little quicker on the whole.
func launchWait(gpu, host sim.Time) sim.Time {
	if host == 0 {
		return 0
	}
	fourth := func(t sim.Time) float64 { return float64(float64(t) * float64(t) * float64(t) * float64(t)) }
	return max(0, sim.Picoseconds(math.Sqrt(math.Sqrt(fourth(gpu)+fourth(host))))-gpu)
}

// tally adds how often a work makes each call.
func (w *work) tally(repeats float64, count func(c collective, times float64)) {
	repeats *= float64(max(w.repeats, 1))
	for _, c := range w.calls {
		count(c, repeats)
	}
	for _, inner := range w.inner {
		inner.tally(repeats, count)
	}
}

// A row collects works that follow one another. It joins neighbours that are alike, since each
// costs an event on every rank.
type row []*work

func (r *row) compute(kernels ...sim.Time) {
	for _, k := range kernels {
		if last := r.last(); last != nil && last.calls == nil && last.inner == nil {
			last.kernel = last.kernel.Add(k)
		} else if k > 0 {
			*r = append(*r, &work{kernel: k})
		}
	}
}

func (r *row) block(calls []collective) {
	last := r.last()
	switch {
	case len(calls) == 0:
	case last != nil && last.kernel == 0 && len(last.calls) > 0 && last.calls[0].over == calls[0].over:
		last.calls = append(last.calls[:len(last.calls):len(last.calls)], calls...)
	default:
		*r = append(*r, &work{calls: calls})
	}
}

func (r *row) beside(kernel sim.Time, calls []collective) {
	if len(calls) == 0 {
		r.compute(kernel)
	} else {
		*r = append(*r, &work{kernel: kernel, calls: calls})
	}
}

func (r *row) last() *work {
	if len(*r) == 0 {
		return nil
	}
	return (*r)[len(*r)-1]
}
