package loggops

import (
	"simrun/sim"
	"simrun/topology/network"
)

// LogGOPSim puts work that finds its resources busy back in the event queue,
// which takes quadratic time when much is waiting. Here work goes back once.
// After that it waits in a room with all that needs the same resources, in
// order of sequence number, and only the leader is in the event queue. The
// order of execution is the same.
const (
	kindMask = 0xff
	retried  = 1 << 8
	leading  = 1 << 9
)

type room struct {
	resources
	leader  uint64 // its sequence number
	waiters line
	next    int32 // another room of the rank, or the next free one
}

type waitingRooms struct {
	first []int32 // by rank
	rooms []room  // 0 is none
	free  int32
}

// find returns the link that points to the room for r, or the end of the list.
func (w *waitingRooms) find(rank int32, r resources) *int32 {
	link := &w.first[rank]
	for *link != 0 && w.rooms[*link].resources != r {
		link = &w.rooms[*link].next
	}
	return link
}

// wait holds back an event whose resources are busy.
func (w *waitingRooms) wait(n *network.Net, e sim.Event, rank int32, r resources) {
	e.At = r.free()
	if e.Kind&retried == 0 {
		e.Kind |= retried
		n.Queue.Push(e)
		return
	}
	if w.first == nil {
		ranks := n.Topology.Ranks()
		w.first, w.rooms = sim.Flat[int32](ranks, ranks), make([]room, 1)
	}
	i := *w.find(rank, r)
	if i == 0 {
		i = w.open(rank, r)
	} else if w.rooms[i].leader < e.Seq {
		w.rooms[i].waiters.join(e)
		return
	}
	// An older leader that this one displaces comes back here in its turn.
	w.rooms[i].leader = e.Seq
	e.Kind |= leading
	n.Queue.Push(e)
}

func (w *waitingRooms) open(rank int32, r resources) int32 {
	i := w.free
	if i == 0 {
		i = int32(len(w.rooms))
		w.rooms = sim.Extend(w.rooms)
	}
	room := &w.rooms[i]
	w.free = room.next
	room.resources, room.next, w.first[rank] = r, w.first[rank], i
	return i
}

// leave follows the execution of e: if e led its room, the next one leads.
func (w *waitingRooms) leave(n *network.Net, e *sim.Event, rank int32, r resources) {
	if e.Kind&leading != 0 {
		w.admitNext(n, *e, rank, r)
	}
}

func (w *waitingRooms) admitNext(n *network.Net, e sim.Event, rank int32, r resources) {
	link := w.find(rank, r)
	i := *link
	room := &w.rooms[i]
	if i == 0 || room.leader != e.Seq {
		return
	}
	next, ok := room.waiters.leave()
	if !ok {
		*link, room.next, w.free = room.next, w.free, i
		return
	}
	next.At, next.Kind = max(e.At, r.free()), next.Kind|leading
	room.leader = next.Seq
	n.Queue.Push(next)
}

// A line gives out events in order of number. Most join it in that order.
type line struct {
	inOrder []sim.Event
	first   int
	others  sim.Heap
}

func (l *line) join(e sim.Event) {
	e.At = 0 // so that the number alone orders the heap
	if n := len(l.inOrder); n > l.first && e.Seq < l.inOrder[n-1].Seq {
		l.others.Push(e)
		return
	}
	if 2*l.first >= len(l.inOrder) {
		l.inOrder, l.first = l.inOrder[:copy(l.inOrder, l.inOrder[l.first:])], 0
	}
	l.inOrder = append(l.inOrder, e)
}

func (l *line) leave() (sim.Event, bool) {
	switch left := l.inOrder[l.first:]; {
	case len(l.others) > 0 && (len(left) == 0 || l.others[0].Seq < left[0].Seq):
		return l.others.Pop(), true
	case len(left) > 0:
		l.first++
		return left[0], true
	}
	return sim.Event{}, false
}
