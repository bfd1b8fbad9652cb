package goal

import (
	"simrun/patterns"
	"simrun/sim"
	"simrun/topology/network"
)

// Machine returns a machine for one replay, on a job of s.Ranks() ranks.
func (s *Schedule) Machine() patterns.Machine {
	n := len(s.ops)
	taken := make([]bool, n)
	side := func() matchList {
		return matchList{queues: map[matchKey]matchQueue{}, entries: make([]matchEntry, 1), taken: taken}
	}
	r := &replay{
		Schedule: s, progress: sim.Flat[progress](n, n), lastSent: make([]int32, s.streams),
		posted: side(), unexpected: side(),
	}
	r.posted.holdsAnySource, r.posted.holdsAnyTag, r.posted.askedAnyTag = s.anySource, s.anyRecvTag, s.anySendTag
	r.unexpected.askedAnySource, r.unexpected.askedAnyTag, r.unexpected.holdsAnyTag = s.anySource, s.anyRecvTag, s.anySendTag
	return r
}

type replay struct {
	*Schedule
	progress           []progress
	lastSent           []int32 // by stream: the latest send, plus one
	posted, unexpected matchList
}

type progress struct {
	// ready is when the dependencies met so far had ended. For a message that
	// has arrived it is when its arrival ended.
	ready    sim.Time
	met      int32
	message  network.OpID // once it has arrived
	follower int32        // the next send of the stream, plus one
	source   int32
	// A message is behind until the one before it in its stream is delivered.
	behind, delivered bool
	paused, done      bool
}

func (r *replay) Resources() (lanes, ports int) { return r.lanes, r.ports }

func (r *replay) React(c *patterns.Context, w patterns.Wake) {
	i := int32(w.Token)
	op, p := &r.ops[i], &r.progress[i]
	switch {
	case w.Reason == patterns.Begin:
		first, end := r.first[c.Rank()], r.first[c.Rank()+1]
		c.Expect(int(end - first))
		for i := first; i < end; i++ {
			if r.ops[i].needs == 0 {
				r.issue(c, i)
			}
		}
	case w.Reason == patterns.Arrived:
		p.message, p.ready = c.Message(), c.Clock(op.cpu)
		r.deliver(c, i)
	case w.Reason == patterns.Started:
		r.release(c, i, true, 0)
		if op.kind == send {
			r.follow(c, i)
		} else {
			// As in LogGOPSim, a calc's dependants are queued when it starts.
			r.finish(c, i, c.Clock(op.cpu))
		}
	case p.paused:
		p.paused = false
		r.issue(c, i)
	case op.kind == send:
		r.finish(c, i, c.Clock(op.cpu))
	case op.kind == recv:
		r.post(c, i)
	}
}

// issue begins an operation whose dependencies are met. One on another
// processor may not have ended yet, and then the operation pauses first.
func (r *replay) issue(c *patterns.Context, i int32) {
	op, p, token := &r.ops[i], &r.progress[i], uint32(i)
	switch {
	case p.ready > c.Clock(op.cpu):
		p.paused = true
		c.PauseUntil(p.ready).OnLane(op.cpu).Notify(token)
	case op.kind == send:
		c.SendLoose(int(op.peer), token, sim.Bytes(op.amount)).OnLane(op.cpu).On(op.nic).NotifyStart(token)
	case op.kind == recv:
		c.PauseUntil(0).OnLane(op.cpu).Notify(token)
	default:
		c.Compute(sim.Time(op.amount)).OnLane(op.cpu).NotifyStart(token)
	}
}

func (r *replay) finish(c *patterns.Context, i int32, end sim.Time) {
	r.progress[i].done = true
	c.Expect(-1)
	r.release(c, i, false, end)
}

// release tells an operation's dependants of its start or of its end.
func (r *replay) release(c *patterns.Context, i int32, start bool, at sim.Time) {
	for _, e := range r.edges[r.ops[i].edges:r.ops[i+1].edges] {
		if e.onStart != start {
			continue
		}
		p := &r.progress[e.dependant]
		p.ready = max(p.ready, at)
		if p.met++; p.met == r.ops[e.dependant].needs {
			r.issue(c, e.dependant)
		}
	}
}

// follow puts a send that has started behind the last one of its stream.
func (r *replay) follow(c *patterns.Context, i int32) {
	r.progress[i].source = int32(c.Rank())
	last := &r.lastSent[r.ops[i].stream]
	if *last != 0 && !r.progress[*last-1].delivered {
		r.progress[*last-1].follower, r.progress[i].behind = i+1, true
	}
	*last = i + 1
}

// deliver offers a message to the receives, and then those that overtook it.
func (r *replay) deliver(c *patterns.Context, i int32) {
	for p := &r.progress[i]; !p.behind && p.message != 0; p = &r.progress[i] {
		p.delivered = true
		key := matchKey{int32(c.Rank()), p.source, r.ops[i].tag}
		if receive, ok := r.posted.take(key); ok {
			r.match(c, i, receive)
		} else {
			r.unexpected.add(i, key)
		}
		if p.follower == 0 {
			return
		}
		i = p.follower - 1
		r.progress[i].behind = false
	}
}

func (r *replay) post(c *patterns.Context, i int32) {
	r.release(c, i, true, 0)
	key := matchKey{int32(c.Rank()), r.ops[i].peer, r.ops[i].tag}
	if message, ok := r.unexpected.take(key); ok {
		r.match(c, message, i)
	} else {
		r.posted.add(i, key)
	}
}

func (r *replay) match(c *patterns.Context, message, receive int32) {
	c.Accept(r.progress[message].message)
	r.finish(c, receive, r.progress[message].ready)
}

// Awaits implements patterns.Diagnosed.
func (r *replay) Awaits(rank int) string {
	var cycle string
	for i := r.first[rank]; i < r.first[rank+1]; i++ {
		op, p := &r.ops[i], &r.progress[i]
		switch {
		case p.done:
		case p.met == op.needs && op.kind == recv:
			return "a message for " + op.String()
		case p.met == op.needs:
			return "a receive for " + op.String()
		case cycle == "":
			cycle = "a cycle of dependencies before " + op.String()
		}
	}
	return cycle
}
