package patterns

import (
	"context"

	"simrun/sim"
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

// Run starts m on every rank at time 0 and simulates until all have ended. If
// they never do, the error is a *Stall.
func Run(ctx context.Context, c Config, m Machine) (Result, error) {
	ranks := c.Topology.Ranks()
	if p, ok := m.(Provisioned); ok {
		c.Lanes, c.Ports = p.Resources()
	}
	e := &engine{
		frames:      sim.Flat[frame](ranks+1, 2*ranks+8),
		bindings:    make([]binding, 1),
		bound:       map[bindingKey]int32{},
		counters:    make([]callCounter, 1),
		interrupted: ctx.Err,
		auditor:     c.Auditor,
		running:     ranks,
	}
	e.cargo.combine = c.Topology.Cluster.GPU.Combine
	e.cargo.followed = c.Auditor != nil || e.cargo.combine != sim.PerByte{}
	net, err := network.New(c.Config, e)
	if err != nil {
		return Result{}, err
	}
	e.context = Context{engine: e, net: net}
	e.begin(e.bind(m, Range(0, 1, ranks)))
	if err := net.Run(ctx); err != nil {
		return Result{}, err
	}
	if err := e.stall(m); err != nil {
		return Result{}, err
	}
	return e.result()
}

func (e *engine) begin(root int32) {
	net := e.context.net
	for rank := range int32(net.Topology.Ranks()) {
		slot := rootSlot(rank)
		f := &e.frames[slot]
		f.binding, f.rank, f.member = root, rank, rank
		if late := net.Noise.LateBy; late > 0 && int(rank) == net.Noise.LateRank {
			_, op := net.Delay(rank, late)
			op.Sender.Owner, f.joined, f.style.stage = slot, 1, delayed
		} else {
			e.context.enter(slot, f).React(&e.context, Wake{Reason: Begin})
			e.settle()
		}
		net.Flush()
	}
}

func (e *engine) result() (Result, error) {
	net := e.context.net
	ranks, total := net.Topology.Ranks(), e.traffic[counted]
	// The times take the place of clocks that have already been read.
	r := Result{Finish: net.Clocks[:ranks:ranks], Messages: total.messages, Bytes: total.bytes, Critical: e.lastFinished}
	for rank := range r.Finish {
		finish := sim.Time(e.frames[rootSlot(int32(rank))].instance)
		for lane := range net.Lanes {
			clock := net.Lane(int32(rank), uint8(lane))
			finish = max(finish, net.Clocks[clock])
			if net.Trace != nil {
				r.Critical = net.Trace.After(r.Critical, clock)
			}
		}
		r.Finish[rank] = finish
		if finish > r.Time {
			r.Time, r.Latest = finish, rank
		}
	}
	if r.Time > sim.EndOfTime {
		return Result{}, sim.ErrEndOfTime
	}
	return r, nil
}
