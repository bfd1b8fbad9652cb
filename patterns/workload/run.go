package workload

import (
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/graph"
	"simrun/sim"
	"simrun/topology/network"
)

// A Run is the machine that takes one simulation through a schedule.
type Run struct {
	// Library makes the machine of each collective. It may be replaced, as by nccl.Config.Stack.
	Library func(*collective.Algorithm, collective.Options) patterns.Machine

	schedule    *Schedule
	graph       graph.Run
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
	launched         int32 // Kernels, in this pass
	launching        *Kernels
}

// Start returns a machine for one simulation on the schedule's ranks.
func (s *Schedule) Start() *Run {
	r := &Run{
		Library: (*collective.Algorithm).New, schedule: s, kernels: s.kernels, collectives: make([]patterns.Machine, len(s.collectives)),
		accounts: make([]account, len(s.steps)), ready: make([]sim.Time, len(s.exchanges)),
	}
	r.graph = graph.Run{Graph: s.graph(), Resolve: r.resolve, Watcher: (*bookkeeper)(r)}
	return r
}

func (r *Run) resolve(c *patterns.Context, n *graph.Node) (patterns.Machine, patterns.Group) {
	if n.Tag == launchStep {
		return (*launcher)(r), c.Group()
	}
	e := &r.schedule.exchanges[n.Tag]
	if call := r.schedule.collectives[e.collective]; r.collectives[e.collective] == nil {
		r.collectives[e.collective] = r.Library(call.algorithm, collective.Options{Size: call.size})
	}
	return r.collectives[e.collective], e.group
}

func (r *Run) String() string { return "the GPU workload" }

// React implements patterns.Machine. It takes a rank once through the graph.
func (r *Run) React(c *patterns.Context, w patterns.Wake) {
	a := &r.accounts[c.Rank()]
	if w.Reason == patterns.Begin {
		a.waiting, a.launched = a.waiting+r.waitBetweenPasses(a, c.Now()), 0
		c.Call(&r.graph, c.Group())
		return
	}
	a.since = c.Now()
	r.passEnd[a.passes%2] = max(r.passEnd[a.passes%2], a.since)
	a.passes++
}

// A launcher runs a rank's next Kernels, which a balancer may have changed since the
// graph was built. State.Step counts the launches begun.
type launcher Run

func (l *launcher) React(c *patterns.Context, w patterns.Wake) {
	a, state := &l.accounts[c.Rank()], c.State()
	if w.Reason == patterns.Begin {
		a.launching = l.kernels[c.Rank()][a.launched]
	} else {
		a.compute += c.Clock(network.DeviceLane) - a.since
	}
	k := a.launching
	if int(state.Step) < len(k.Times) {
		a.since = max(c.Now(), c.Clock(network.DeviceLane))
		c.Kernel(k.Times[state.Step])
		state.Step++
		return
	}
	l.launches, l.tasks, l.flops = l.launches+float64(len(k.Times)), l.tasks+k.Tasks, l.flops+k.Flops
	l.scratch = max(l.scratch, k.Scratch)
	a.launched++
}

// A bookkeeper counts the part of each exchange that went by before the others came to it.
type bookkeeper Run

func (b *bookkeeper) Began(c *patterns.Context, id graph.ID, n *graph.Node, _ sim.Time) {
	b.accounts[c.Rank()].since = c.Now()
	if n.Tag != launchStep && n.Op != graph.Recv {
		ready := b.readyFor(c, id)
		*ready = max(*ready, c.Now())
	}
}

func (b *bookkeeper) Ended(c *patterns.Context, id graph.ID, n *graph.Node, _ sim.Time) {
	if a := &b.accounts[c.Rank()]; n.Tag != launchStep {
		waited := max(0, min(*b.readyFor(c, id), c.Now())-a.since)
		a.waiting, a.since = a.waiting+waited, a.since+waited
	}
}

func (b *bookkeeper) readyFor(c *patterns.Context, id graph.ID) *sim.Time {
	return &b.ready[b.schedule.steps[c.Rank()][id-1]]
}

// waitBetweenPasses returns how much of the time since a rank's last pass went by
// before the last rank ended it. Before the first pass a rank can only be late.
func (r *Run) waitBetweenPasses(a *account, now sim.Time) sim.Time {
	if a.passes == 0 {
		return now
	}
	return max(0, min(r.passEnd[(a.passes-1)%2], now)-a.since)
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
