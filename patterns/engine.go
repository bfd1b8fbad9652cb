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
	protocol network.ProtocolID
	channel  uint8
	account  uint8
	stage    stage
}

// A stage is how far the first instance of a rank has come.
type stage uint8

const (
	running stage = iota
	delayed       // it has yet to Begin
	finished
)

// The accounts that messages are counted in.
const (
	counted = iota
	uncounted
)

type traffic struct {
	messages int64
	bytes    float64
}

func (t *traffic) add(size sim.Bytes) {
	t.messages++
	t.bytes += float64(size)
}

// A job is the ranks from first on. Its machines number them from 0, and count time from its start.
type job struct {
	Job
	first        int32
	traffic      [2]traffic
	lastFinished network.Mark
}

// A binding is a machine on a group of a job, which a frame names by number.
type binding struct {
	job     *job
	machine Machine
	group   Group
	hash    uint64
}

type bindingKey struct {
	job     *job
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
	context     Context
	frames      []frame
	freeFrame   int32
	bindings    []binding
	bound       map[bindingKey]int32
	lastBound   int32
	counters    []callCounter
	freeCounter int32
	ready       []int32 // called, and yet to Begin
	meetings    map[meeting]*attendance
	interrupted func() error
	auditor     Auditor
	cargo       cargo
	touched     int32
	running     int // ranks
}

func rootSlot(rank int32) int32 { return rank + 1 }

func (e *engine) bind(j *job, m Machine, g Group) int32 {
	if b := &e.bindings[e.lastBound]; b.machine == m && b.group == g && b.job == j {
		return e.lastBound
	}
	key := bindingKey{j, m, g.hash()}
	id, ok := e.bound[key]
	if !ok {
		id = int32(len(e.bindings))
		e.bindings = append(e.bindings, binding{j, m, g, key.group})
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
		i = e.freeCounter
		if i == 0 {
			i = int32(len(e.counters))
			e.counters = sim.Extend(e.counters)
		}
		e.freeCounter = e.counters[i].next
		e.counters[i], f.counters = callCounter{group: group, next: f.counters}, i
	}
	e.counters[i].calls++
	return e.counters[i].calls
}

// Touch implements network.Host.
func (e *engine) Touch(owners []int32) {
	var sum int32
	for _, slot := range owners {
		sum += e.frames[slot].binding
	}
	e.touched = sum
}

// Notify implements network.Host. It runs the reaction that is due, if any, and
// then those of the instances that it calls or returns to.
func (e *engine) Notify(w network.Waiter, what network.Notice, id network.OpID) {
	c, f, wake := &e.context, &e.frames[w.Owner], Wake{Reason: Joined}
	if w.Token != 0 || what > network.Received || e.cargo.followed {
		var due bool
		if wake, due = e.hear(w, what, id); !due {
			return
		}
	} else if !f.join() {
		return
	}
	c.enter(w.Owner, f).React(c, wake)
	if f := c.frame; f.joined|f.watched == 0 || len(e.ready) > 0 {
		e.settle()
	}
}

// hear takes any notice, and says whether a reaction is due.
func (e *engine) hear(w network.Waiter, what network.Notice, id network.OpID) (Wake, bool) {
	switch {
	case what == network.Started:
		return Wake{Started, w.Token - 1}, true
	case what == network.Arrived:
		e.context.woken = id
		return Wake{Arrived, w.Token}, true
	case what == network.Received && e.cargo.followed && e.unload(w, id):
		return Wake{}, false
	}
	return e.frames[w.Owner].complete(w.Token)
}

// complete notes the end of an operation, and says whether a reaction is due.
func (f *frame) complete(token uint32) (Wake, bool) {
	if token == 0 {
		return Wake{Reason: Joined}, f.join()
	}
	f.watched--
	if f.style.stage == delayed {
		f.style.stage = running
		return Wake{Reason: Begin}, true
	}
	return Wake{Done, token - 1}, true
}

// join is complete for an operation without a token.
func (f *frame) join() bool {
	f.joined--
	return f.joined == 0
}

// enter points the context at an instance, and returns its machine.
func (c *Context) enter(slot int32, f *frame) Machine {
	if f.binding != c.bound {
		b := &c.engine.bindings[f.binding]
		c.bound, c.machine, c.group, c.job, c.first = f.binding, b.machine, b.group, b.job, b.job.first
	}
	c.slot, c.frame = slot, f
	return c.machine
}

// settle follows a reaction: an instance that has ended wakes its caller, and
// those that were called begin, until all are waiting for the network.
func (e *engine) settle() {
	c := &e.context
	const checkEvery = 1 << 16 // a lone rank can call for hours without an event
	for begun, reactions := 0, 1; ; reactions++ {
		if reactions%checkEvery == 0 && e.interrupted() != nil {
			c.Fail(e.interrupted())
			return
		}
		var slot int32
		var wake Wake
		var due bool
		if f := c.frame; f.joined|f.watched == 0 {
			slot = f.caller.Owner
			if slot == 0 {
				e.finishRank(f)
			} else {
				wake, due = e.frames[slot].complete(f.caller.Token)
				e.release(c.slot, f)
			}
		}
		if !due {
			if len(e.ready) == 0 {
				return
			}
			slot, wake = e.ready[begun], Wake{Reason: Begin}
			begun++
			if begun == len(e.ready) {
				e.ready, begun = e.ready[:0], 0
			}
		}
		c.enter(slot, &e.frames[slot]).React(c, wake)
	}
}

func (e *engine) release(slot int32, f *frame) {
	for i := f.counters; i != 0; {
		counter := &e.counters[i]
		i, counter.next, e.freeCounter = counter.next, e.freeCounter, i
	}
	f.binding, f.counters, e.freeFrame = 0, e.freeFrame, slot
}

// finishRank keeps the frame, which a stray loose message may still wake. Its
// name is of no more use, so the time takes its place.
func (e *engine) finishRank(f *frame) {
	if f.style.stage == finished {
		return
	}
	net, j := e.context.net, e.context.job
	e.running--
	f.style.stage, f.instance = finished, uint64(net.Queue.Now())
	if net.Trace != nil && net.Trace.Cause().End >= j.lastFinished.End {
		j.lastFinished = net.Trace.Cause()
	}
}
