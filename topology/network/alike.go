package network

import "simrun/sim"

// In a symmetric pattern, thousands of events in a row are alike. A model times the first, and the
// calls of this file copy its times to the others, which is several times cheaper. They are for a
// Usual message whose times do not depend on its ranks, in a run without a Trace. So tests check
// them against a traced run.
//
// Some clocks are so set ahead of the reactions to earlier events. Those cannot tell, since each concerns its
// own rank alone, whose lane is then busy and so takes no other event.

// StartAlike follows the start of a send at e, before the model reports it. It does the same for the next
// events that are like e and whose ranks are free: it sets their lane and TX, and has each followed by an
// event like next. Eager sends are then done, and others at their match.
func (n *Net) StartAlike(e *sim.Event, first *Op, eager bool, next sim.Time, kind uint32) {
	like, events := likeness{e.At, e.Kind, first.Size, first.word(), n.ranks[first.Src].clocks}, n.Queue.Rest()
	switch {
	case first.ReportsStart():
	case !eager:
		n.Queue.Relay(like.start(events, n.ops, n.ranks, first.state|rendezvous, false), next, kind)
	case first.Sender.Owner == 0:
		n.Queue.Relay(like.start(events, n.ops, n.ranks, first.state|sendDone, true), next, kind)
	case like.clocks.Lane > e.At:
		// What the host issues when it hears of one must get its number before the next one's event does.
		n.afterStart = sim.Event{At: next, Kind: kind}
		for i := range like.start(events, n.ops, n.ranks, first.state, false) {
			events[i].Kind = eagerSendStarts
		}
	}
}

// ArriveAlike follows an arrival at e, before the model reports it. It does the same for the next events that
// are like e and whose ranks are free: it sets their lane and RX, and leaves it to the Net to end their receives.
func (n *Net) ArriveAlike(e *sim.Event, first *Op) {
	if clocks := &n.ranks[first.Dst].clocks; first.awaited(e) && clocks.Lane > e.At {
		like := likeness{e.At, e.Kind, first.Size, first.word(), *clocks}
		like.arrive(n.Queue.Rest(), n.ops, n.ranks)
	}
}

// A likeness is what events and their messages have in common, and the clocks that they leave.
type likeness struct {
	at     sim.Time
	kind   uint32
	size   sim.Bytes
	way    uint64
	clocks Clocks
}

// start returns the number of sends that it has begun. A loop without calls stays in registers.
//
//go:noinline
func (l *likeness) start(events []sim.Event, ops []Op, ranks []rankState, after state, unheard bool) int {
	for i := range events {
		e := &events[i]
		if e.At != l.at || e.Kind != l.kind {
			return i
		}
		op := &ops[e.Ref]
		clocks := &ranks[op.Src].clocks
		if op.Size != l.size || op.word() != l.way || unheard && op.Sender.Owner != 0 || clocks.Lane > l.at || clocks.TX > l.at {
			return i
		}
		clocks.Lane, clocks.TX, op.state = l.clocks.Lane, l.clocks.TX, after
	}
	return len(events)
}

//go:noinline
func (l *likeness) arrive(events []sim.Event, ops []Op, ranks []rankState) {
	for i := range events {
		e := &events[i]
		if e.At != l.at || e.Kind != l.kind {
			return
		}
		op := &ops[e.Ref]
		clocks := &ranks[op.Dst].clocks
		if op.Size != l.size || op.word() != l.way || !op.awaited(e) || clocks.Lane > l.at || clocks.RX > l.at {
			return
		}
		clocks.Lane, clocks.RX, e.Kind = l.clocks.Lane, l.clocks.RX, messageMatches
	}
}

// awaited reports whether an arrival at e would end the message's receive, and wake no sender.
func (o *Op) awaited(e *sim.Event) bool {
	return o.posted.before(e.At, e.Seq) && (o.Sender.Owner == 0 || o.state&rendezvous == 0)
}
