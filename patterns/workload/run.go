package workload

import (
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology/network"
)

// A Run is the machine that takes one simulation through a schedule.
type Run struct {
	schedule    *Schedule
	kernels     [][]*Kernels
	collectives []patterns.Machine
	accounts    []account
	// ready holds, for each exchange, the latest time at which a rank that others
	// depend on has come to it.
	ready []sim.Time
	// A schedule may run repeatedly, with a collective between passes. passEnd holds
	// when the last rank ended an even and an odd pass.
	passEnd [2]sim.Time

	launches, tasks, flops float64
	scratch                sim.Bytes
}

// An account is a rank's time so far. What it leaves out is communication.
type account struct {
	compute, waiting sim.Time
	since            sim.Time
	passes           int32
	exchanging       bool
	// roundStart is the first step of the round that the rank is in.
	roundStart int32
}

// Start returns a machine for one simulation on the schedule's ranks.
func (s *Schedule) Start() *Run {
	r := &Run{schedule: s, kernels: s.kernels, accounts: make([]account, len(s.steps)), ready: make([]sim.Time, len(s.exchanges))}
	for _, c := range s.collectives {
		r.collectives = append(r.collectives, c.algorithm.New(collective.Options{Size: c.size}))
	}
	return r
}

func (r *Run) String() string { return "the GPU workload" }

// React implements patterns.Machine. State.Step is the rank's next step, State.A its
// next Kernels, and State.B the next launch of those.
func (r *Run) React(c *patterns.Context, w patterns.Wake) {
	a, state, steps := &r.accounts[c.Rank()], c.State(), r.schedule.steps[c.Rank()]
	switch {
	case w.Reason == patterns.Begin:
		*state = patterns.State{} // the phase loop passes its phase
		a.waiting += r.waitBetweenPasses(a, c.Now())
	case !a.exchanging:
		a.compute += c.Clock(network.DeviceLane) - a.since
	default:
		var ready sim.Time
		for _, id := range steps[a.roundStart:state.Step] {
			ready = max(ready, r.ready[id])
		}
		a.waiting += max(0, min(ready, c.Now())-a.since)
	}
	for int(state.Step) < len(steps) {
		if steps[state.Step] != launchStep {
			if r.exchange(c, a, steps); c.Waiting() {
				return
			}
		} else if r.launch(c, a) {
			return
		}
	}
	a.since = c.Now()
	r.passEnd[a.passes%2] = max(r.passEnd[a.passes%2], a.since)
	a.passes++
}

// waitBetweenPasses returns how much of the time since a rank's last pass went by
// before the last rank ended it. Before the first pass a rank can only be late.
func (r *Run) waitBetweenPasses(a *account, now sim.Time) sim.Time {
	if a.passes == 0 {
		return now
	}
	return max(0, min(r.passEnd[(a.passes-1)%2], now)-a.since)
}

// launch begins the next launch of the present step, or else ends the step.
func (r *Run) launch(c *patterns.Context, a *account) (begun bool) {
	state := c.State()
	k := r.kernels[c.Rank()][state.A]
	if int(state.B) == len(k.Times) {
		r.launches, r.tasks, r.flops = r.launches+float64(len(k.Times)), r.tasks+k.Tasks, r.flops+k.Flops
		r.scratch = max(r.scratch, k.Scratch)
		state.Step, state.A, state.B = state.Step+1, state.A+1, 0
		return false
	}
	a.exchanging, a.since = false, max(c.Now(), c.Clock(network.DeviceLane))
	c.Kernel(k.Times[state.B])
	state.B++
	return true
}

// exchange issues the round that begins with the present step.
func (r *Run) exchange(c *patterns.Context, a *account, steps []int32) {
	step, exchanges := c.State().Step, r.schedule.exchanges
	a.exchanging, a.since, a.roundStart = true, c.Now(), step
	round := exchanges[steps[step]].round
	for ; int(step) < len(steps) && steps[step] != launchStep && exchanges[steps[step]].round == round; step++ {
		id := steps[step]
		switch e := &exchanges[id]; {
		case e.group.Size() > 0:
			c.Call(r.collectives[e.collective], e.group)
		case int(e.from) == c.Rank():
			c.Send(int(e.to), int(id), e.size).Detach()
		default:
			c.Recv(int(e.from), int(id))
			continue
		}
		r.ready[id] = max(r.ready[id], a.since)
	}
	c.State().Step = step
}

// A Report says what a run did and where its time went.
type Report struct {
	// Launches, Tasks and Flops are those of one solve or step, over all GPUs.
	Launches, Tasks, Flops float64
	// Rate is the flops of the whole run over its time.
	Rate sim.Flops
	// Scratch is the most that any GPU needed.
	Scratch sim.Bytes
	// Compute, Communication and Waiting are means over the GPUs, in seconds, and add
	// up to the run's time. A GPU that is not in a launch waits while a rank that it
	// depends on is still busy, or once it has finished; the rest is communication.
	Compute, Communication, Waiting float64
}

// Report sums up the run, given its result.
func (r *Run) Report(result patterns.Result) Report {
	var compute, communication, waiting float64
	for rank := range r.accounts {
		a, finish := &r.accounts[rank], result.Finish[rank]
		waited := a.waiting + r.waitBetweenPasses(a, finish) + result.Time - finish
		compute, waiting = compute+float64(a.compute), waiting+float64(waited)
		communication += float64(result.Time - a.compute - waited)
	}
	passes, scale := float64(r.accounts[0].passes), float64(len(r.accounts))*float64(sim.Second)
	return Report{
		Launches: r.launches / passes, Tasks: r.tasks / passes, Flops: r.flops / passes, Scratch: r.scratch,
		Rate:    sim.Flops(r.flops / max(result.Time, sim.Picosecond).Seconds()),
		Compute: compute / scale, Communication: communication / scale, Waiting: waiting / scale,
	}
}
