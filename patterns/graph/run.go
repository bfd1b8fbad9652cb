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
	// Message, if set, issues each Send and Recv, for a caller that matches them itself.
	// That caller reports their progress with Started and Ended.
	Message func(c *patterns.Context, id ID, n *Node)
	// Watcher, if set, is told when each node but a Join begins and ends.
	Watcher Watcher
	// Names, if set, holds the text of each Node.Name. Lanes may name the lanes too.
	Names, Lanes []string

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
	p, id := r.Graph[c.Rank()], ID(w.Token&^paused)
	switch n := &p.nodes[id]; {
	case w.Reason == patterns.Begin:
		r.release(c, p, 0, false, 0)
	case w.Token&paused != 0:
		r.begin(c, p, id, 0)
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

// Started releases what waits for the start of a message that Message issued.
func (r *Run) Started(c *patterns.Context, id ID) {
	r.release(c, r.Graph[c.Rank()], id, true, 0)
	r.drain(c, r.Graph[c.Rank()])
}

// Ended releases what waits for its end, which may lie ahead.
func (r *Run) Ended(c *patterns.Context, id ID, at sim.Time) {
	r.end(c, r.Graph[c.Rank()], id, at)
	r.drain(c, r.Graph[c.Rank()])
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
		if needs := p.nodes[next].needs; needs == 1 {
			r.begin(c, p, next, at)
		} else if ready, all := r.count(place{int32(c.Rank()), next}, int64(needs), at); all {
			r.begin(c, p, next, ready)
		}
	}
}

// count notes one of so many things, and reports whether it was the last.
func (r *Run) count(key place, of int64, at sim.Time) (latest sim.Time, all bool) {
	state := r.partial[key]
	state = progress{state.count + 1, max(state.ready, at)}
	switch {
	case state.count >= of:
		delete(r.partial, key)
	case r.partial == nil:
		r.partial = map[place]progress{key: state}
	default:
		r.partial[key] = state
	}
	return state.ready, state.count >= of
}

// begin issues a node whose dependencies end by a time.
func (r *Run) begin(c *patterns.Context, p *Program, id ID, ready sim.Time) {
	n := &p.nodes[id]
	switch {
	case n.Op == Join:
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
		c.CallAs(machine, group, n.Tag).Notify(token)
		r.release(c, p, id, true, 0)
	case r.Message != nil:
		r.Message(c, id, n)
	case n.Op == Recv:
		c.Recv(n.peerOf(c.Rank()), int(n.Tag)).Notify(token)
		r.release(c, p, id, true, 0)
	case n.Mode&Detached != 0:
		c.Send(n.peerOf(c.Rank()), int(n.Tag), n.Size()).OnLane(n.Lane).On(n.Channel).Detach()
		r.end(c, p, id, 0)
	default:
		p.notify(c.Send(n.peerOf(c.Rank()), int(n.Tag), n.Size()).OnLane(n.Lane).On(n.Channel).Work(), id)
	}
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
func (r *Run) Label(rank int, token uint32) string { return r.Graph[rank].nodes[token].Describe(rank) }
