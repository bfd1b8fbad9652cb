package network

import (
	"simrun/sim"
	"simrun/topology"
)

// A Part is a reason why time passes.
type Part uint8

// The parts of a critical path.
const (
	Compute Part = iota
	Overhead
	Latency
	// Transfer is the time that bytes would take with their route to themselves.
	Transfer
	// Contention is what sharing adds to that.
	Contention
	Disturbance
	parts
)

func (p Part) String() string {
	return [parts]string{"compute", "overhead", "latency", "transfer", "contention", "noise"}[p]
}

// A Split is a time divided by Part.
type Split [parts]sim.Time

// An Activity is a stretch of time that one operation spent on one thing.
type Activity struct {
	// ID counts from 1. Cause is the activity that this one waited for last, be
	// it the previous holder of a resource, or 0 if it began with the run.
	ID, Cause  uint64
	Part       Part
	Start, End sim.Time
	// Rank is where it happened.
	Rank int32
	Lane uint8
	// Message says whether Flow and Size apply.
	Message bool
	Flow    topology.Flow
	Size    sim.Bytes
}

// An Observer watches a simulation and cannot change it.
type Observer interface {
	// Activity is called for each one that takes time, after its cause.
	Activity(a Activity)
	// Message is called once for each message, when it arrives.
	Message(f topology.Flow, size sim.Bytes, issued, arrived sim.Time)
}

// A RouteObserver is also told which links carried each message's bytes, in the runs that
// Reroute. A message that changes its route is reported in parts.
type RouteObserver interface {
	Crossed(f topology.Flow, route []topology.LinkID, bytes float64)
}

// Reroutes reports whether a message's route may differ from what the topology's Route gives.
func Reroutes(t *topology.Topology, z Noise) bool { return t.Adapts() || z.Outage.Faults != nil }

// A Mark is the end of a chain of activities that reaches back to time 0
// without a gap, so its Path adds up to its End exactly.
type Mark struct {
	ID   uint64
	End  sim.Time
	Path Split
}

// A Trace follows what caused what. It keeps one Mark for each live operation
// and each clock, so the critical path costs no memory for the past.
//
// A model extends an operation's mark through each stage, and has Set it to the
// present before it reports the operation's progress.
type Trace struct {
	net    *Net
	last   uint64
	cause  Mark // of the present reaction
	ops    []Mark
	issued []sim.Time
	// A receive's mark is kept here until the next Flush, and then by the number of its posting.
	receives []Mark
	posts    map[uint64]Mark
	holders  []Mark
}

func newTrace(n *Net) *Trace {
	clocks := len(n.ranks) * (n.Lanes + 2*n.Ports)
	return &Trace{net: n, posts: map[uint64]Mark{}, holders: make([]Mark, clocks)}
}

// Lane names the clock of one of a rank's processors.
func (t *Trace) Lane(rank int32, lane uint8) int {
	return int(rank)*(t.net.Lanes+2*t.net.Ports) + int(lane)
}

// TX names the clock of a port on which a rank sends.
func (t *Trace) TX(rank int32, port uint8) int { return t.Lane(rank, 0) + t.net.Lanes + 2*int(port) }

// RX names the clock of a port on which a rank receives.
func (t *Trace) RX(rank int32, port uint8) int { return t.TX(rank, port) + 1 }

func (t *Trace) issue(id OpID) {
	for int(id) >= len(t.ops) {
		t.ops, t.issued = append(t.ops, Mark{}), append(t.issued, 0)
	}
	t.ops[id], t.issued[id] = t.cause, t.net.Queue.Now()
}

func (t *Trace) post(r *request, posted moment) {
	t.posts[posted.seq] = t.After(t.receives[r.id], t.Lane(r.rank, HostLane))
}

func (t *Trace) arrive(id OpID, posted bool) {
	op := t.net.Op(id)
	t.net.Observer.Message(t.net.Flow(op), op.Size, t.issued[id], t.net.Queue.Now())
	if posted {
		t.match(id, t.ops[id])
	}
}

// match notes that a message meets its receive, and which of the two came last.
func (t *Trace) match(id OpID, last Mark) {
	op := t.net.Op(id)
	t.cause, t.ops[id] = last, last
	delete(t.posts, op.posted.seq)
	if op.state&rendezvous != 0 {
		lane := t.Lane(op.Src, HostLane)
		t.Hold(lane, t.After(last, lane))
	}
}

// Cause returns the mark of what the host is reacting to.
func (t *Trace) Cause() Mark { return t.cause }

// Of returns how far an operation has come.
func (t *Trace) Of(id OpID) Mark { return t.ops[id] }

// Set records how far an operation has come.
func (t *Trace) Set(id OpID, m Mark) { t.ops[id] = m }

// Hold records what keeps a clock busy.
func (t *Trace) Hold(clock int, m Mark) { t.holders[clock] = m }

// After returns the later of m and the holder of a clock.
func (t *Trace) After(m Mark, clock int) Mark {
	if t.holders[clock].End > m.End {
		return t.holders[clock]
	}
	return m
}

// Extend adds to a chain an activity of operation id that lasts until end.
func (t *Trace) Extend(from Mark, id OpID, part Part, rank int32, end sim.Time) Mark {
	if end <= from.End {
		return from
	}
	t.last++
	op := t.net.Op(id)
	t.net.Observer.Activity(Activity{
		ID: t.last, Cause: from.ID, Part: part, Start: from.End, End: end, Rank: rank, Lane: op.Lane,
		Message: op.state&(recvDone|arrived) != recvDone, Flow: t.net.Flow(op), Size: op.Size,
	})
	from.Path[part] += end - from.End
	return Mark{t.last, end, from.Path}
}
