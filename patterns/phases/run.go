package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
)

// A Run is the machine of one simulation.
//
// What the ranks share is advanced by the first to leave a phase's End. All have
// then done the phase's work, so nothing is known sooner than it could be.
type Run struct {
	Config
	ctx context.Context
	// phase is the one that the shared state describes, and entered counts the
	// ranks that have reached its End.
	phase, entered int
	placement      lb.Placement
	// first is the placement of phase 0. It is kept only if the loads change.
	first lb.Placement
	// parts has each copy of an object as an object, with its PE in assignment.
	parts      *lb.Problem
	assignment []int32
	held       lists // parts by GPU
	// planned holds the phase's loads, and ranks the times that follow from them.
	planned lb.Loads
	ranks   []rank

	view     draft
	traffic  trafficMachine
	step     step
	trigger  trigger
	forecast forecast
	pilot    *pilot
	prices   lb.Payback
	record   Record
	marks    []marks
}

type rank struct {
	// The PEs work in parallel, so the busiest stands for them all.
	gpu, pes gauge
	// The phase's traffic was through at exchanged, and the PEs began at began.
	exchanged, began sim.Time
}

// marks are the latest times at which a rank passed the points of a phase.
type marks struct {
	// worked is the end of the work, and ready that of the wait for moved objects.
	worked, ready, ended, resumed sim.Time
}

// New prepares a run.
func New(c Config) (*Run, error) {
	if c.Phases < 1 || c.Balancer.Period < 0 {
		return nil, errors.New("a run needs at least one phase, and a period that is not negative")
	}
	if gpus := len(c.Problem.GPUs); gpus != c.Topology.Ranks() {
		return nil, fmt.Errorf("the objects are on %d GPUs, but the job has %d ranks", gpus, c.Topology.Ranks())
	}
	if b := c.Balancer; (b.Slots > 0 || b.Strategy == lb.EPLB) && (c.Work != nil || b.GroupNodes > 0) {
		return nil, errors.New("slots and eplb need plain phases and a central balancer; choose another strategy, with no slots")
	}
	if c.Loads != nil {
		c.Loads(0, c.Problem.Objects)
	}
	for i := range c.Problem.GPUs {
		gpu := &c.Problem.GPUs[i]
		gpu.Node, gpu.Memory = c.Topology.Domain(int32(i)), cmp.Or(gpu.Memory, int64(c.Topology.Cluster.GPU.Memory))
	}
	if err := c.Problem.Check(); err != nil {
		return nil, err
	}
	r := &Run{ctx: context.Background(),
		Config: c, placement: c.Problem.Placement(), ranks: make([]rank, len(c.Problem.GPUs)),
		record: Record{Phases: make([]Phase, c.Phases)}, marks: make([]marks, c.Phases),
	}
	if c.Loads != nil {
		r.first = c.Problem.Placement()
	}
	if c.End == nil {
		r.End = collective.TreeAllreduce(collective.Deep, 8)
	}
	r.pilot, r.forecast.every = newPilot(r), max(c.Balancer.Period, 6)
	if c.Work == nil {
		r.Work = &kernels{run: r, busy: make([]sim.Time, len(r.ranks))}
	}
	if c.Traffic != nil {
		r.traffic = c.Traffic.machine(r)
	}
	if c.Balancer.Strategy != lb.None {
		r.prices = prices(c.Topology)
		r.step.divide(r)
	}
	r.plan(true)
	return r, nil
}

// Record returns what a run that has ended measured.
func (r *Run) Record() Record {
	var resumed sim.Time
	for i, m := range r.marks {
		p, heldUp := &r.record.Phases[i], m.ready-m.worked
		p.Time, p.Balance = m.ended-resumed-heldUp, max(m.resumed-m.ended, 0)
		resumed = max(m.resumed, m.ended)
		if i > 0 {
			r.record.Phases[i-1].Balance += heldUp
		}
	}
	return r.record
}

// peLane runs the PEs, so that the rank goes on communicating.
const peLane = 2

// Resources implements patterns.Provisioned.
func (r *Run) Resources() (lanes, ports int) {
	lanes = peLane + 1
	for _, m := range []patterns.Machine{r.Work, r.End} {
		if p, ok := m.(patterns.Provisioned); ok {
			l, n := p.Resources()
			lanes, ports = max(lanes, l), max(ports, n)
		}
	}
	return lanes, ports
}

func (r *Run) String() string { return "the phase loop" }

// A rank's next stage, in State.Step. State.A is its phase.
const (
	exchanging = iota
	settling
	working
	awaitingPEs
	awaitingObjects
	ending
)

// What runs in the background, as tokens and as bits of State.B.
const (
	pesBusy = 1 << iota
	objectsMoving
)

// React implements patterns.Machine.
func (r *Run) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Done {
		c.State().B &^= int32(w.Token)
		if w.Token == pesBusy {
			me := &r.ranks[c.Member()]
			me.pes.measured = c.Clock(peLane) - me.began
		}
	}
	for !c.Waiting() && r.proceed(c) {
		c.State().Step++
	}
}

// proceed issues a rank's next stage, unless that has to wait or there is none.
func (r *Run) proceed(c *patterns.Context) bool {
	s := c.State()
	switch phase := int(s.A); s.Step {
	case exchanging:
		r.resume(c, phase)
	case settling:
		if c.Now() > c.Clock(peLane) { // the host is still taking a message in
			c.PauseUntil(0)
		}
	case working:
		r.work(c)
	case awaitingPEs:
		if s.B&pesBusy != 0 {
			return false
		}
		r.marks[phase].worked = max(r.marks[phase].worked, c.Now())
	case awaitingObjects:
		if s.B != 0 {
			return false
		}
		r.marks[phase].ready = max(r.marks[phase].ready, c.Now())
		r.entered++
		c.Call(r.End, c.Group())
	case ending:
		return r.leave(c, phase)
	}
	return true
}

func (r *Run) resume(c *patterns.Context, phase int) {
	if phase > 0 && r.record.Phases[phase-1].Balanced {
		r.marks[phase-1].resumed = max(r.marks[phase-1].resumed, c.Now())
		if r.Balancer.Overlap && r.record.Phases[phase-1].Migrations > 0 {
			c.State().B |= objectsMoving
			c.Call(&r.step.mover, c.Group()).On(MigrationChannel).Notify(objectsMoving)
		}
	}
	if r.Traffic != nil {
		c.Call(r.traffic, c.Group())
	}
}

func (r *Run) work(c *patterns.Context) {
	me := &r.ranks[c.Member()]
	me.pes.measured, me.exchanged = 0, c.Now()
	if me.pes.planned > 0 {
		me.began = c.Clock(peLane)
		c.State().B |= pesBusy
		c.Compute(me.pes.planned).OnLane(peLane).Notify(pesBusy)
	}
	c.Call(r.Work, c.Group()).With(patterns.State{A: c.State().A})
}

// leave reports whether another phase follows.
func (r *Run) leave(c *patterns.Context, phase int) bool {
	r.marks[phase].ended = max(r.marks[phase].ended, c.Now())
	if r.phase == phase {
		if err := r.advance(); err != nil {
			c.Fail(err)
			return false
		}
	}
	if phase+1 == r.Phases {
		return false
	}
	c.State().Step, c.State().A = exchanging-1, int32(phase+1)
	if r.record.Phases[phase].Balanced {
		c.Call(&r.step, c.Group())
	}
	return true
}

// advance sums up the phase that has ended, and prepares what follows it.
func (r *Run) advance() error {
	if r.entered != len(r.ranks) {
		return errors.New("a rank left the collective that ends a phase before all had entered; choose one that makes all wait")
	}
	if err := r.ctx.Err(); err != nil {
		return err
	}
	r.measure()
	done := &r.record.Phases[r.phase]
	r.phase, r.entered = r.phase+1, 0
	if r.phase == r.Phases {
		return nil
	}
	before := r.placement
	done.Balanced = r.due()
	if done.Balanced {
		if err := r.balance(done); err != nil {
			return err
		}
	}
	if r.Loads != nil {
		r.Loads(r.phase, r.Problem.Objects)
	}
	r.plan(done.Balanced && !r.placement.Equal(before))
	return nil
}

// plan works out what each rank does in the phase.
func (r *Run) plan(moved bool) {
	if r.Traffic != nil {
		r.Problem.Traffic = r.Traffic.peers(r.phase, len(r.Problem.Objects))
	}
	r.parts, r.assignment = r.Problem.Split(r.placement)
	p := r.parts
	if moved {
		r.held.hold(p, r.assignment)
	}
	r.planned = p.Loads(r.assignment)
	for gpu := range r.ranks {
		r.ranks[gpu].gpu.planned, r.ranks[gpu].pes.planned = r.Work.Plan(r.phase, gpu, r.held.of(gpu)), 0
	}
	for i, pe := range p.PEs {
		pes := &r.ranks[pe.GPU].pes
		pes.planned = max(pes.planned, sim.Seconds(r.planned.PE[i]))
	}
	if r.Traffic != nil {
		r.traffic.plan(moved)
	}
}
