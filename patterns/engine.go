package patterns

import (
	"simrun/sim"
	"simrun/topology/network"
)

// A frame is one instance. It holds no pointer, so that a million of them cost
// the garbage collector nothing.
type frame struct {
	instance uint64 // the same on every member; a message's key is this plus its tag
	binding  int32  // zero if the frame is free
	rank     int32
	member   int32
	caller   network.Waiter
	joined   int32 // operations outstanding without a token
	watched  int32 // and with one
	counters int32 // the first callCounter, or the next free frame
	style    style
	state    State
}

// style is what an instance's operations inherit.
type style struct {
	channel   uint8
	protocol  network.ProtocolID
	uncounted bool
	delayed   bool // it has yet to Begin
}

// A binding is a machine on a group, which a frame names by number.
type binding struct {
	machine Machine
	group   Group
	hash    uint64
}

type bindingKey struct {
	machine Machine
	group   uint64
}

// A callCounter counts one instance's calls on one group.
type callCounter struct {
	group uint64
	calls uint32
	next  int32
}

// The engine is the network's host. Index 0 of its slices means none.
type engine struct {
	context      Context
	frames       []frame
	freeFrame    int32
	bindings     []*binding
	bound        map[bindingKey]int32
	lastBound    int32
	counters     []callCounter
	freeCounter  int32
	ready        []int32 // called, and yet to Begin
	auditor      Auditor
	messages     int64
	bytes        float64
	running      int // ranks
	finish       []sim.Time
	lastFinished network.Mark
}

func rootSlot(rank int32) int32 { return rank + 1 }

func (e *engine) bind(m Machine, g Group) int32 {
	if b := e.bindings[e.lastBound]; b.machine == m && b.group == g {
		return e.lastBound
	}
	key := bindingKey{m, g.hash()}
	id, ok := e.bound[key]
	if !ok {
		id = int32(len(e.bindings))
		e.bindings = append(e.bindings, &binding{m, g, key.group})
		e.bound[key] = id
	}
	e.lastBound = id
	return id
}

func (e *engine) newFrame() int32 {
	slot := e.freeFrame
	if slot == 0 {
		e.frames = sim.Extend(e.frames)
		return int32(len(e.frames) - 1)
	}
	e.freeFrame = e.frames[slot].counters
	return slot
}

func (e *engine) countCall(f *frame, group uint64) uint32 {
	i := f.counters
	for i != 0 && e.counters[i].group != group {
		i = e.counters[i].next
	}
	if i == 0 {
		if i = e.freeCounter; i == 0 {
			i = int32(len(e.counters))
			e.counters = sim.Extend(e.counters)
		}
		e.freeCounter = e.counters[i].next
		e.counters[i], f.counters = callCounter{group: group, next: f.counters}, i
	}
	e.counters[i].calls++
	return e.counters[i].calls
}

// Notify implements network.Host.
func (e *engine) Notify(w network.Waiter, what network.Notice, id network.OpID) {
	if what == network.Received && e.auditor != nil {
		e.auditor.Received(id)
	}
	var wake Wake
	switch what {
	case network.Started:
		wake = Wake{Started, w.Token - 1}
	case network.Arrived:
		wake, e.context.woken = Wake{Arrived, w.Token}, id
	default:
		var due bool
		if wake, due = e.frames[w.Owner].complete(w.Token); !due {
			return
		}
	}
	e.react(w.Owner, wake)
	if len(e.ready) > 0 {
		e.beginReady()
	}
}

// complete notes the end of an operation, and says whether a reaction is due.
func (f *frame) complete(token uint32) (Wake, bool) {
	if token != 0 {
		f.watched--
		return Wake{Done, token - 1}, true
	}
	f.joined--
	if f.style.delayed {
		f.style.delayed = false
		return Wake{Reason: Begin}, true
	}
	return Wake{Reason: Joined}, f.joined == 0
}

func (e *engine) beginReady() {
	for i := 0; i < len(e.ready); i++ {
		slot := e.ready[i]
		if i == len(e.ready)-1 { // a long chain of instant calls needs no more room
			e.ready, i = e.ready[:0], -1
		}
		e.react(slot, Wake{Reason: Begin})
	}
}

// react runs one reaction, and those of the callers that its end wakes.
func (e *engine) react(slot int32, wake Wake) {
	c := &e.context
	for due := true; due; {
		f := &e.frames[slot]
		b := e.bindings[f.binding]
		c.slot, c.frame, c.group = slot, f, &b.group
		b.machine.React(c, wake)
		if f = c.frame; f.joined|f.watched != 0 {
			return
		}
		caller := f.caller
		if caller.Owner == 0 {
			e.finishRank(f)
			return
		}
		e.release(slot, f)
		slot = caller.Owner
		wake, due = e.frames[slot].complete(caller.Token)
	}
}

func (e *engine) release(slot int32, f *frame) {
	for i := f.counters; i != 0; {
		counter := &e.counters[i]
		i, counter.next, e.freeCounter = counter.next, e.freeCounter, i
	}
	f.binding, f.counters, e.freeFrame = 0, e.freeFrame, slot
}

// finishRank keeps the frame, which a stray loose message may still wake.
func (e *engine) finishRank(f *frame) {
	if e.finish[f.rank] >= 0 {
		return
	}
	net := e.context.net
	e.running--
	e.finish[f.rank] = net.Queue.Now()
	if net.Trace != nil && net.Trace.Cause().End >= e.lastFinished.End {
		e.lastFinished = net.Trace.Cause()
	}
}
