package network

import (
	"context"

	"simrun/sim"
)

// A Host runs the ranks.
type Host interface {
	// Notify may issue operations. They reach the model when the present
	// event has had all its effects.
	Notify(w Waiter, what Notice, id OpID)
	// Touch reads the state of owners who are about to be notified, to bring it
	// into the processor's cache.
	Touch(owners []int32)
}

// A Driver is one simulation's network, as its host sees it.
type Driver struct {
	Net

	model Model
	requests
	protocolID     map[Protocol]ProtocolID
	owners, places [sim.BatchSize]int32 // prefetch's
}

// New returns an idle network.
func New(c Config, host Host) (*Driver, error) {
	ranks := c.Topology.Ranks()
	c.Lanes, c.Ports = max(c.Lanes, 2), max(c.Ports, 1)
	d := &Driver{protocolID: map[Protocol]ProtocolID{{}: 0}}
	d.host, d.receive.kind = host, recvRequest
	d.Config, d.protocols, d.noise = c, []Protocol{{}}, newNoiseState(c.Noise, c.Seed, ranks)
	d.ranks = sim.Flat[rankState](ranks, ranks)
	more := (max(c.Lanes, c.Ports) - 1) * ranks
	d.moreClocks = sim.Flat[Clocks](more, more)
	d.ops = sim.Flat[Op](1, 2*ranks+8)
	d.pairing.listed = sim.Flat[half](1, ranks+8)
	if c.Observer != nil {
		d.Trace = newTrace(&d.Net)
		d.useList() // for good
	}
	var err error
	d.model, err = c.Model.Start(&d.Net)
	return d, err
}

// Fail ends the simulation with err.
func (d *Driver) Fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// Through returns when all of a rank's lanes are free.
func (d *Driver) Through(rank int32) sim.Time {
	end := d.ranks[rank].clocks.Lane
	for lane := 1; lane < d.Lanes && d.moreUsed; lane++ {
		end = max(end, d.Clocks(rank, uint8(lane)).Lane)
	}
	return end
}

// Run handles events until none is left.
func (d *Driver) Run(ctx context.Context) error {
	const pollEvery = 1 << 12 // events
	q := &d.Queue
	settler, settles := d.model.(Settler)
	d.interrupt = ctx.Err
	if settles && !q.Due() {
		settler.Settle()
	}
	for unpolled := 0; d.err == nil; {
		e := q.Pop()
		if e == nil {
			break
		}
		if e.At > sim.EndOfTime {
			return sim.ErrEndOfTime
		}
		batch := q.Rest()
		if d.beyondCache() {
			d.prefetch(batch)
		}
		unpolled += 1 + len(batch)
		for ; e != nil; e = q.Next() {
			d.seq = e.Seq
			switch id := OpID(e.Ref); {
			case e.Kind >= FirstModelEvent:
				d.model.Handle(e)
			case e.Kind == messageMatches && d.Trace == nil:
				d.match(id, &d.ops[id])
			case e.Kind == Arrives:
				d.Arrived(id)
			default:
				d.handle(e)
			}
			if int32(d.send)|int32(d.receive.side) != 0 {
				d.Flush()
			}
			if settles && !q.Due() {
				settler.Settle()
				if d.err != nil { // that may have taken long, and polled
					return d.err
				}
			}
		}
		if unpolled > pollEvery {
			unpolled = 0
			d.Poll()
		}
	}
	d.reportProgress()
	return d.err
}

func (d *Driver) handle(e *sim.Event) {
	switch id := OpID(e.Ref); e.Kind {
	case messageMatches: // when its receive is posted
		d.Trace.match(id, d.Trace.posts[e.Seq])
		d.match(id, &d.ops[id])
	case eagerSendStarts:
		d.Queue.Schedule(d.afterStart.At, d.afterStart.Kind, e.Ref)
		d.Sent(id)
	case operationEnds:
		d.Sent(id)
	case computeStarts:
		d.Started(id)
	}
}
