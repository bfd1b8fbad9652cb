package trace

import (
	"slices"

	"simrun/patterns"
	"simrun/patterns/graph"
	"simrun/sim"
)

// A queue has Gated nodes take turns: a rank runs one on each lane and one call, and of
// those that are ready it takes the one with the lowest Line.
//
// Members that chose different calls would wait for each other for ever. So a call queues
// only when it is ready on all its members, and the first of them to choose it does so for
// all. Every rank then takes its calls in one order.
type queue struct {
	running graph.ID
	// ready has the next last.
	ready []waiter
	// due holds the tags of the calls that some member has chosen.
	due []int64
}

type queueKey struct {
	rank int32
	// line is a lane, or below 0 for calls.
	line int
}

type waiter struct {
	id    graph.ID
	place int32
	ready sim.Time
}

// met marks the token of a call that has become ready on all its members.
const met = 1 << 31

func (r *Replay) queueOf(rank int, line int) *queue {
	key := queueKey{int32(rank), line}
	q := r.queues[key]
	if q == nil {
		q = &queue{}
		r.queues[key] = q
	}
	return q
}

func (r *Replay) lineOf(rank int, n *graph.Node) int {
	switch {
	case n.Op != graph.Call:
		return int(n.Lane)
	case r.options.Overlap:
		_, team := r.callOf(rank, n)
		return -1 - team.index
	}
	return -1
}

// joins returns the members that take a node in one turn: none but for a collective.
func (r *Replay) joins(rank int, n *graph.Node) (members patterns.Group) {
	if n.Op == graph.Call {
		if call, team := r.callOf(rank, n); team.joint(call.Number) != nil && r.trace.parts[rank].Groups[call.Group].Channel == 0 {
			return team.ranks
		}
	}
	return members
}

func (r *Replay) gate(c *patterns.Context, id graph.ID, n *graph.Node, ready sim.Time) {
	if members := r.joins(c.Rank(), n); members.Size() > 1 {
		r.open[c.Rank()] = append(r.open[c.Rank()], n.Peer)
		c.CallAs(together{}, members, ^r.tag(c, n)).Notify(met | uint32(id))
	} else {
		r.enqueue(c.Rank(), id, ready)
	}
}

func (r *Replay) enqueue(rank int, id graph.ID, ready sim.Time) {
	n := r.Graph[rank].Node(id)
	q := r.queueOf(rank, r.lineOf(rank, n))
	i, _ := slices.BinarySearchFunc(q.ready, n.Line, func(w waiter, place int32) int { return int(place - w.place) })
	q.ready, r.stirred = slices.Insert(q.ready, i, waiter{id, n.Line, ready}), append(r.stirred, q)
}

// React implements patterns.Machine.
func (r *Replay) React(c *patterns.Context, w patterns.Wake) {
	rank := c.Rank()
	if w.Token&met != 0 {
		id := graph.ID(w.Token &^ met)
		r.close(rank, r.Graph[rank].Node(id))
		r.enqueue(rank, id, 0)
	} else {
		if id := graph.Ends(w); id != 0 {
			r.finish(rank, id)
		}
		r.Run.React(c, w)
	}
	for _, q := range r.stirred { // a node that begins readies no other
		r.serve(c, q)
	}
	r.stirred = r.stirred[:0]
}

func (r *Replay) close(rank int, n *graph.Node) {
	if i := slices.Index(r.open[rank], n.Peer); i >= 0 {
		r.open[rank] = slices.Delete(r.open[rank], i, i+1)
	}
}

func (r *Replay) finish(rank int, id graph.ID) {
	n := r.Graph[rank].Node(id)
	if n.Op == graph.Call {
		r.close(rank, n)
	}
	if n.Mode&graph.Gated != 0 {
		q := r.queueOf(rank, r.lineOf(rank, n))
		q.running, r.stirred = 0, append(r.stirred, q)
	}
}

// serve begins a queue's next node, if it is free.
func (r *Replay) serve(c *patterns.Context, q *queue) {
	rank, next := c.Rank(), len(q.ready)-1
	if q.running != 0 || next < 0 {
		return
	}
	program := r.Graph[rank]
	if n := program.Node(q.ready[next].id); len(q.due) == 0 {
		members := r.joins(rank, n)
		for member := range members.Size() {
			other := r.queueOf(members.Rank(member), r.lineOf(rank, n))
			other.due = append(other.due, r.tag(c, n))
		}
	}
	if len(q.due) > 0 {
		next = slices.IndexFunc(q.ready, func(w waiter) bool { return r.tag(c, program.Node(w.id)) == q.due[0] })
		if next < 0 { // it is about to come
			return
		}
		q.due = slices.Delete(q.due, 0, 1)
	}
	w := q.ready[next]
	q.running, q.ready = w.id, slices.Delete(q.ready, next, next+1)
	r.Open(c, w.id, w.ready)
}
