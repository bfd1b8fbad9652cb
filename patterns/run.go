package patterns

import (
	"context"

	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// MaxRanks is the size of the largest job.
const MaxRanks = 1 << 24

// Config describes one simulation.
type Config struct {
	network.Config
	// Auditor, if set, is told what messages carry.
	Auditor Auditor
}

// A Result is what one simulation measured.
type Result struct {
	// Finish holds when each rank had ended and had no more to do.
	Finish []sim.Time
	// Time is the latest of those, and Latest the first rank that has it.
	Time   sim.Time
	Latest int
	// Messages and Bytes total what was sent. Bytes is exact up to 2^53.
	Messages int64
	Bytes    float64
	// Critical ends the chain of activities that took Time. It is known only if
	// there was an observer.
	Critical network.Mark
}

// A Provisioned machine needs more lanes or ports than every rank has.
type Provisioned interface {
	Resources() (lanes, ports int)
}

// A Job is a machine on GPUs of its own.
type Job struct {
	Topology *topology.Topology
	// Machine is nil if the GPUs stay idle.
	Machine Machine
	Start   sim.Time
}

// Run starts m on every rank at time 0 and simulates until all have ended. If
// they never do, the error is a *Stall.
func Run(ctx context.Context, c Config, m Machine) (Result, error) {
	results, err := RunJobs(ctx, c, []Job{{Topology: c.Topology, Machine: m}})
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}

// RunJobs is Run for jobs that share a network. The Config's topology has the ranks of all, one
// job after another, and noise and observers go by those. A Result counts from its job's start.
func RunJobs(ctx context.Context, c Config, all []Job) ([]Result, error) {
	jobs, ranks := make([]job, len(all)), 0
	for i, j := range all {
		jobs[i], ranks = job{Job: j, first: int32(ranks)}, ranks+j.Topology.Ranks()
		if p, ok := j.Machine.(Provisioned); ok {
			lanes, ports := p.Resources()
			c.Lanes, c.Ports = max(c.Lanes, lanes), max(c.Ports, ports)
		}
	}
	e := &engine{
		frames:      sim.Flat[frame](ranks+1, 2*ranks+8),
		bindings:    make([]binding, 1),
		bound:       map[bindingKey]int32{},
		counters:    make([]callCounter, 1),
		meetings:    map[meeting]*attendance{},
		interrupted: ctx.Err,
		auditor:     c.Auditor,
	}
	e.cargo.combine = c.Topology.Cluster.GPU.Combine
	e.cargo.followed = c.Auditor != nil || e.cargo.combine != sim.PerByte{}
	net, err := network.New(c.Config, e)
	if err != nil {
		return nil, err
	}
	e.context = Context{engine: e, net: net}
	for i := range jobs {
		if jobs[i].Machine != nil {
			e.begin(&jobs[i])
		}
	}
	if err := net.Run(ctx); err != nil {
		return nil, err
	}
	if err := e.stall(jobs); err != nil {
		return nil, err
	}
	results := make([]Result, len(jobs))
	for i := range jobs {
		results[i] = e.result(&jobs[i])
		if results[i].Time > sim.EndOfTime-jobs[i].Start {
			return nil, sim.ErrEndOfTime
		}
	}
	return results, nil
}

func (e *engine) begin(j *job) {
	net, ranks := e.context.net, j.Topology.Ranks()
	root := e.bind(j, j.Machine, Range(0, 1, ranks))
	e.running += ranks
	for member := range int32(ranks) {
		rank, start := j.first+member, j.Start
		slot := rootSlot(rank)
		f := &e.frames[slot]
		f.binding, f.rank, f.member = root, rank, member
		if int(rank) == net.Noise.LateRank {
			start = start.Add(net.Noise.LateBy)
		}
		if start > 0 {
			_, op := net.Delay(rank, start)
			op.Sender, f.watched, f.style.stage = network.Waiter{Owner: slot, Token: 1}, 1, delayed
		} else {
			e.context.enter(slot, f).React(&e.context, Wake{Reason: Begin})
			e.settle()
		}
		net.Flush()
	}
}

func (e *engine) result(j *job) Result {
	net := e.context.net
	ranks, total := j.Topology.Ranks(), j.traffic[counted]
	r := Result{Finish: sim.Flat[sim.Time](ranks, ranks), Messages: total.messages, Bytes: total.bytes, Critical: j.lastFinished}
	for member := range r.Finish {
		rank := j.first + int32(member)
		finish := max(j.Start, sim.Time(e.frames[rootSlot(rank)].instance), net.Through(rank))
		for lane := 0; lane < net.Lanes && net.Trace != nil; lane++ {
			r.Critical = net.Trace.After(r.Critical, net.Trace.Lane(rank, uint8(lane)))
		}
		r.Finish[member] = finish - j.Start
		if r.Finish[member] > r.Time {
			r.Time, r.Latest = r.Finish[member], member
		}
	}
	if r.Critical.ID != 0 { // its path began with the wait for the start
		r.Critical.End -= j.Start
		r.Critical.Path[network.Disturbance] -= j.Start
	}
	return r
}
