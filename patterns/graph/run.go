package graph

import (
	"simrun/patterns"
	"simrun/sim"
)

// A Run is the machine that takes all ranks of one simulation through a graph. It can
// be called again once it has ended.
type Run struct {
	Graph Graph
	// Resolve gives the machine and the group of a Call.
	Resolve func(c *patterns.Context, n *Node) (patterns.Machine, patterns.Group)
	// Tag, if set, stands for the Tag of each Call.
	Tag func(c *patterns.Context, n *Node) int64
	// Gate is given each Gated node when it is ready, and calls Open to begin it.
	Gate func(c *patterns.Context, id ID, n *Node, ready sim.Time)
	// Message, if set, issues each Send and Recv, for a caller that matches them itself.
	// That caller reports their progress with Started and Ended.
	Message func(c *patterns.Context, id ID, n *Node)
	// Watcher, if set, is told when each node but a Join begins and ends.
	Watcher Watcher
	// Names, if set, holds the text of each Node.Name. Lanes may name the lanes too.
	Names, Lanes []string
	// BusyPauses says that each Pause stands for communication, so that a timeline shows it.
	BusyPauses bool

	follower *follower
	// partial holds the nodes that still lack some dependencies, and under a Repeat the
	// times that it has run.
	partial map[place]progress
	// instant holds the nodes that took no time, whose dependants are yet to be released.
	instant []ending
}

// A Watcher follows a rank's nodes.
type Watcher interface {
	Began(c *patterns.Context, id ID, n *Node, at sim.Time)
	Ended(c *patterns.Context, id ID, n *Node, at sim.Time)
}

type place struct {
	rank int32
	id   ID
}

type progress struct {
	count int64
	ready sim.Time // when the dependencies met so far had ended
}

type ending struct {
	id ID
	at sim.Time
}

// A token is a node's ID, with this bit for the pause before the node.
const paused = 1 << 30

// Resources implements patterns.Provisioned.
func (r *Run) Resources() (lanes, ports int) {
	for _, p := range r.Graph {
		lanes = max(lanes, p.lanes)
	}
	return lanes, 1
}

// React implements patterns.Machine.
func (r *Run) React(c *patterns.Context, w patterns.Wake) {
	p, id := r.Graph[c.Member()], ID(w.Token&^paused)
	switch n := &p.nodes[id]; {
	case w.Reason == patterns.Begin:
		r.release(c, p, 0, false, 0)
	case w.Token&paused != 0:
		r.open(c, p, id, 0)
	case w.Reason == patterns.Started:
		r.release(c, p, id, true, 0)
		if n.Mode&Foreseen != 0 {
			r.end(c, p, id, c.Clock(n.Lane))
		}
	case n.Mode&Foreseen != 0:
	case n.Computes() || n.Op == Pause:
		r.end(c, p, id, 0)
	default: // a receive may be done while its lane is still taking the bytes in
		r.end(c, p, id, c.Clock(n.Lane))
	}
	r.drain(c, p)
}

// Open begins a node that Gate was given. Call it after the reaction in which that was.
func (r *Run) Open(c *patterns.Context, id ID, ready sim.Time) {
	r.open(c, r.Graph[c.Member()], id, ready)
	r.drain(c, r.Graph[c.Member()])
}

// Ends returns the node that a wake ends, or 0.
func Ends(w patterns.Wake) ID {
	if w.Reason != patterns.Done || w.Token >= paused {
		return 0
	}
	return ID(w.Token)
}

// Started releases what waits for the start of a message that Message issued.
func (r *Run) Started(c *patterns.Context, id ID) {
	r.release(c, r.Graph[c.Member()], id, true, 0)
	r.drain(c, r.Graph[c.Member()])
}

// Ended releases what waits for its end, which may lie ahead.
func (r *Run) Ended(c *patterns.Context, id ID, at sim.Time) {
	r.end(c, r.Graph[c.Member()], id, at)
	r.drain(c, r.Graph[c.Member()])
}

// drain is a loop where recursion would be as deep as a repeat is long.
func (r *Run) drain(c *patterns.Context, p *Program) {
	for len(r.instant) > 0 {
		next := r.instant[len(r.instant)-1]
		r.instant = r.instant[:len(r.instant)-1]
		r.release(c, p, next.id, false, next.at)
	}
}

func (r *Run) watched() bool { return r.Watcher != nil || r.follower != nil }

func (r *Run) end(c *patterns.Context, p *Program, id ID, at sim.Time) {
	if r.watched() {
		r.ended(c, id, &p.nodes[id], at)
	}
	r.release(c, p, id, false, at)
}

// release tells a node's dependants of its start or of its end.
func (r *Run) release(c *patterns.Context, p *Program, id ID, start bool, at sim.Time) {
	for _, e := range p.dependants(id) {
		if e.onStart() != start {
			continue
		}
		next := e.dependant()
		switch n := &p.nodes[next]; {
		case n.needs == 1:
			r.begin(c, p, next, at)
		case n.Op == Await:
			if r.pair(place{int32(c.Rank()), next}, ID(n.Peer) == id) {
				r.begin(c, p, next, at)
			}
		default:
			if ready, all := r.count(place{int32(c.Rank()), next}, int64(n.needs), at); all {
				r.begin(c, p, next, ready)
			}
		}
	}
}

// pair notes a signal for an Await, or its turn, and reports whether the other had come.
// The count is of the signals that are ahead.
func (r *Run) pair(key place, signal bool) bool {
	ahead, change := r.partial[key].count, int64(-1)
	if signal {
		change = 1
	}
	r.keep(key, progress{count: ahead + change})
	return ahead*change < 0
}

func (r *Run) keep(key place, state progress) {
	switch {
	case state.count == 0:
		delete(r.partial, key)
	case r.partial == nil:
		r.partial = map[place]progress{key: state}
	default:
		r.partial[key] = state
	}
}

// count notes one of several awaited things, and reports whether it was the last.
func (r *Run) count(key place, of int64, at sim.Time) (latest sim.Time, all bool) {
	state := r.partial[key]
	state = progress{state.count + 1, max(state.ready, at)}
	all = state.count >= of
	if all {
		state.count = 0
	}
	r.keep(key, state)
	return state.ready, all
}

// begin issues a node whose dependencies end by a time.
func (r *Run) begin(c *patterns.Context, p *Program, id ID, ready sim.Time) {
	if n := &p.nodes[id]; n.Mode&Gated != 0 {
		r.Gate(c, id, n, ready)
	} else {
		r.open(c, p, id, ready)
	}
}

func (r *Run) open(c *patterns.Context, p *Program, id ID, ready sim.Time) {
	n := &p.nodes[id]
	switch {
	case n.Op == Join || n.Op == Await:
		r.instant = append(r.instant, ending{id, ready})
	case n.Op == repeatEnd:
		r.repeat(c, p, id, ready)
	case n.Op != Repeat && ready > c.Clock(n.Lane): // one ended on another lane
		c.PauseUntil(ready).OnLane(n.Lane).Notify(uint32(id) | paused)
	default:
		if r.watched() {
			r.began(c, id, n, ready)
		}
		r.issue(c, p, id, ready)
	}
}

// repeat ends one time through a repeat, whose count is kept under minus its head.
func (r *Run) repeat(c *patterns.Context, p *Program, end ID, at sim.Time) {
	head := ID(p.nodes[end].Peer)
	if _, all := r.count(place{int32(c.Rank()), -head}, p.nodes[head].Amount, 0); !all {
		r.instant = append(r.instant, ending{head, at})
		return
	}
	if r.watched() {
		r.ended(c, head, &p.nodes[head], at)
	}
	r.instant = append(r.instant, ending{end, at})
}

func (r *Run) issue(c *patterns.Context, p *Program, id ID, ready sim.Time) {
	n, token := &p.nodes[id], uint32(id)
	switch {
	case n.Op == Repeat:
		r.instant = append(r.instant, ending{id, ready})
	case n.Op == Compute:
		p.notify(c.Compute(n.Time()).OnLane(n.Lane), id)
	case n.Op == Kernel:
		p.notify(c.Kernel(n.Time()), id)
	case n.Op == Pause:
		c.PauseUntil(max(ready, c.Instant()).Add(n.Time())).OnLane(n.Lane).Notify(token)
		r.release(c, p, id, true, 0)
	case n.Op == Call:
		machine, group := r.Resolve(c, n)
		tag := n.Tag
		if r.Tag != nil {
			tag = r.Tag(c, n)
		}
		c.CallAs(machine, group, tag).Notify(token)
		r.release(c, p, id, true, 0)
	case r.Message != nil:
		r.Message(c, id, n)
	case n.Op == Recv:
		c.Recv(n.peerOf(c.Member()), int(n.Tag)).Notify(token)
		r.release(c, p, id, true, 0)
	case n.Mode&Detached != 0:
		send(c, n).Detach()
		r.end(c, p, id, 0)
	default:
		p.notify(send(c, n).Work(), id)
	}
}

func send(c *patterns.Context, n *Node) patterns.Send {
	s := c.Send(n.peerOf(c.Member()), int(n.Tag), n.Size()).OnLane(n.Lane).On(n.Channel)
	if n.Mode&Combines != 0 {
		s.Carry(patterns.Span{Size: n.Size()}, patterns.Combine)
	}
	return s
}

// notify asks for a Started wake only where something waits for it.
func (p *Program) notify(w patterns.Work, id ID) {
	if p.nodes[id].Mode&(Foreseen|startAwaited) != 0 {
		w.NotifyStart(uint32(id))
	} else {
		w.Notify(uint32(id))
	}
}

// Label implements patterns.Labelled.
func (r *Run) Label(member int, token uint32) string {
	return r.Graph[member].nodes[token].Describe(member)
}
