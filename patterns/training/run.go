package training

import (
	"context"
	"slices"

	"simrun/patterns"
	"simrun/patterns/graph"
	"simrun/sim"
	"simrun/topology/network"
)

// A Run is the machine of one step, for one simulation.
type Run struct {
	*scope
	executor graph.Run
	callees  []callee
	numbers  map[calleeKey]int32
	// groups holds each rank's, once it is needed.
	groups [dimensions][2][]patterns.Group
	clocks []causeClock // by rank
	// spent sums each cause's time over all ranks, in picoseconds.
	spent [Causes]float64
}

// A callee is what a Call node runs.
type callee struct {
	machine patterns.Machine
	over    dimension
	// receiving is 1 at the far end of a pair, and else 0.
	receiving int
}

type calleeKey struct {
	collective
	length    sim.Time
	receiving bool
}

// Start prepares a step for the simulation that a Config describes.
func (s *Simulator) Start(ctx context.Context, step *Step, c network.Config, detail Detail) (*Run, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	r := &Run{scope: s.pricer(ctx, c).scope(step, c, detail), numbers: map[calleeKey]int32{}, clocks: make([]causeClock, step.Ranks)}
	if r.err != nil {
		return nil, r.err
	}
	var b graph.Builder
	idle, _ := b.Program()
	r.executor = graph.Run{Graph: slices.Repeat(graph.Graph{idle}, step.Ranks), Resolve: r.resolve, Watcher: r, Names: names, BusyPauses: true}
	for stage := range r.grid.stages {
		programs := map[uint64]*graph.Program{}
		for place, replica := range r.replicaOf {
			if r.standsFor[place] == 0 {
				continue
			}
			signature := r.signature(stage, replica)
			if programs[signature] == nil {
				programs[signature] = r.program(&b, stage, replica)
			}
			rank := r.grid.rank(stage, place)
			r.executor.Graph[rank], r.clocks[rank].weight = programs[signature], r.standsFor[place]
		}
	}
	return r, nil
}

// Executor implements graph.Machine.
func (r *Run) Executor() *graph.Run { return &r.executor }

// React implements patterns.Machine.
func (r *Run) React(c *patterns.Context, w patterns.Wake) { r.executor.React(c, w) }

// Resources implements patterns.Provisioned.
func (r *Run) Resources() (lanes, ports int) { return pauseLane + 1, 1 }

// callee returns the number of a live collective, or of a wait of some length in the place of rehearsed ones.
func (r *Run) callee(c collective, length sim.Time, receiving bool) int32 {
	key := calleeKey{collective{over: c.over}, length, false}
	if r.live[c.over] {
		key = calleeKey{c, 0, receiving}
	}
	number, known := r.numbers[key]
	if known {
		return number
	}
	callee := callee{machine: &rehearsed{length}, over: c.over}
	if r.live[c.over] {
		callee.machine = r.library(c, r.grid.size(c.over))
	}
	if receiving {
		callee.receiving = 1
	}
	r.numbers[key], r.callees = int32(len(r.callees)), append(r.callees, callee)
	return r.numbers[key]
}

// A rehearsed collective takes its length from when the last member comes.
type rehearsed struct{ length sim.Time }

func (m *rehearsed) React(c *patterns.Context, w patterns.Wake) {
	switch s := c.State(); {
	case w.Reason == patterns.Begin:
		c.Meet()
	case s.Step == 0:
		s.Step++
		c.PauseUntil(c.Instant().Add(m.length)).OnLane(pauseLane)
	}
}

func (r *Run) resolve(c *patterns.Context, n *graph.Node) (patterns.Machine, patterns.Group) {
	callee := &r.callees[n.Peer]
	groups := &r.groups[callee.over][callee.receiving]
	if *groups == nil {
		*groups = make([]patterns.Group, r.Ranks)
	}
	if (*groups)[c.Rank()].Size() == 0 {
		r.fillGroup(*groups, callee, c.Rank())
	}
	return callee.machine, (*groups)[c.Rank()]
}

// fillGroup finds those of a rank's group that are simulated.
func (r *Run) fillGroup(groups []patterns.Group, callee *callee, rank int) {
	stage, place := r.grid.locate(rank)
	if callee.receiving == 1 {
		stage = r.grid.peer(onward+backward-callee.over, stage)
	}
	members := slices.DeleteFunc(r.grid.members(callee.over, stage, place), func(rank int) bool { return r.clocks[rank].weight == 0 })
	group := patterns.List(members...)
	if callee.over.acrossStages() {
		members = []int{rank}
	}
	for _, member := range members {
		groups[member] = group
	}
}

// A causeClock follows what one rank is doing.
type causeClock struct {
	active [Causes]int8
	since  sim.Time
	// weight counts the ranks that it stands for.
	weight float64
}

// Began implements graph.Watcher.
func (r *Run) Began(c *patterns.Context, _ graph.ID, n *graph.Node, at sim.Time) { r.note(c, n, at, 1) }

// Ended implements graph.Watcher.
func (r *Run) Ended(c *patterns.Context, _ graph.ID, n *graph.Node, at sim.Time) {
	r.note(c, n, at, -1)
}

func (r *Run) note(c *patterns.Context, n *graph.Node, at sim.Time, change int8) {
	if n.Op == graph.Repeat {
		return
	}
	clock := &r.clocks[c.Rank()]
	if at > clock.since {
		if first := slices.IndexFunc(clock.active[:], func(count int8) bool { return count > 0 }); first >= 0 {
			r.spent[first] += float64(clock.weight * float64(at-clock.since))
		}
		clock.since = at
	}
	cause := Compute
	if n.Name < int32(Causes) {
		cause = Cause(n.Name)
	}
	clock.active[cause] += change
}

// An Outcome is what a step's simulation found.
type Outcome struct {
	Step *Step
	Time sim.Time
	// Causes divides that time, as a mean over the ranks.
	Causes Times
	// Messages and Bytes are those of all ranks, the rehearsed ones included.
	Messages, Bytes float64
	Shortcuts       network.Shortcuts

	calls        []collective
	prices       map[collective][]sim.Time
	remote       [dimensions]bool
	mayInterfere bool
}

// Outcome sums up a simulation of the run.
func (r *Run) Outcome(result patterns.Result) Outcome {
	o := Outcome{Step: r.Step, Time: result.Time, Messages: r.messages, Bytes: r.bytes + result.Bytes, Shortcuts: r.taken, calls: r.calls, prices: r.prices, remote: r.remote, mayInterfere: r.mayInterfere}
	if slices.Contains(r.live[:], true) {
		o.Messages += float64(result.Messages)
	}
	for cause, spent := range r.spent {
		if Cause(cause) != Bubble {
			o.Causes[cause] = sim.Picoseconds(spent / float64(r.Ranks))
		}
	}
	if rest := o.Time - o.Causes.Total(); rest > sim.Time(Causes) { // more than their rounding
		o.Causes[Bubble] = rest
	}
	return o
}

// Simulate runs a step alone on a machine.
func (s *Simulator) Simulate(ctx context.Context, step *Step, c network.Config) (Outcome, error) {
	return s.simulate(ctx, step, c, RehearseIfSafe)
}

func (s *Simulator) simulate(ctx context.Context, step *Step, c network.Config, detail Detail) (Outcome, error) {
	c.Taken = new(network.Shortcuts)
	run, err := s.Start(ctx, step, c, detail)
	if err != nil {
		return Outcome{}, err
	}
	result, err := patterns.Run(ctx, patterns.Config{Config: c}, run)
	o := run.Outcome(result)
	o.Shortcuts |= *c.Taken
	return o, err
}
