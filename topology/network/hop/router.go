package hop

import (
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// ports are the two ends of a link: it leaves one router's output port and enters
// the next one's input port.
type ports struct {
	outFree, inFree sim.Time
	// The messages that wait at the input port. Only the first has an event, so a
	// long line costs each of them no more than a short one.
	first, last network.OpID
}

// noLink is the side of a router on which a message begins or ends.
const noLink topology.LinkID = -1

func (m *model) link(id topology.LinkID) topology.Link {
	if id == noLink {
		return topology.Link{}
	}
	return m.net.Topology.Link(id)
}

func (m *model) linkAt(msg *message) topology.LinkID { return m.routes[msg.first+int(msg.at)] }

// travel takes a message that enters a link at a time to the link's other end.
func (m *model) travel(id network.OpID, msg *message, at sim.Time) {
	n := m.net
	if m.sides[msg.side].Delay == nil {
		at = at.Add(m.link(m.linkAt(msg)).Latency)
	}
	src := n.Op(id).Src
	if msg.at < msg.last {
		m.spend(id, network.Latency, src, at)
		n.Queue.Schedule(at, reachesRouter, int32(id))
		return
	}
	at = at.Add(msg.latency)
	m.spend(id, network.Latency, src, at)
	at = at.Add(n.Jitter(src))
	m.spend(id, network.Disturbance, src, at)
	n.Queue.Schedule(at, reachesNIC, int32(id))
}

func (m *model) reachRouter(id network.OpID) {
	msg := &m.messages[id]
	link := m.linkAt(msg)
	if link == noLink || m.ports[link].inFree <= m.net.Queue.Now() {
		m.cross(id, msg)
		return
	}
	in := &m.ports[link]
	if in.first == 0 {
		in.first = id
		m.net.Queue.Schedule(in.inFree, portFrees, int32(link))
	} else {
		m.messages[in.last].behind = id
	}
	in.last, msg.behind = id, 0
}

// admit lets in the messages that wait at an input port, while it is free.
func (m *model) admit(in *ports) {
	q := &m.net.Queue
	for in.first != 0 {
		id := in.first
		msg := &m.messages[id]
		if in.inFree > q.Now() {
			q.Schedule(in.inFree, portFrees, int32(m.linkAt(msg)))
			return
		}
		in.first = msg.behind
		m.cross(id, msg)
	}
}

// cross takes a message from a free input port through its router. The input port
// stays blocked while the message waits for the output port.
func (m *model) cross(id network.OpID, msg *message) {
	in := m.linkAt(msg)
	msg.at++
	out := m.linkAt(msg)
	begins := m.net.Queue.Now()
	through := begins // a switch that reduces charges its delay to the result
	if out != noLink {
		begins = max(begins, m.ports[out].outFree)
		through = begins.Add(msg.delay)
		m.ports[out].outFree = through.Add(m.hold(msg, out))
	}
	if in != noLink {
		m.ports[in].inFree = begins.Add(m.hold(msg, in))
	}
	m.spend(id, network.Contention, m.net.Op(id).Src, begins)
	m.travel(id, msg, through)
}

func (m *model) hold(msg *message, link topology.LinkID) sim.Time {
	if m.sides[msg.side].Hold != nil {
		return msg.hold
	}
	return m.link(link).Bandwidth.Time(msg.wire)
}
