package hop

import (
	"simrun/sim"
	"simrun/topology/network"
)

// marks follow the two ends of a message, which part when it leaves the NIC.
type marks struct{ head, send network.Mark }

func (m *model) beginTrace(id network.OpID, afterLane bool) {
	n := m.net
	if n.Trace == nil {
		return
	}
	for int(id) >= len(m.marks) {
		m.marks = append(m.marks, marks{})
	}
	mark := n.Trace.Of(id)
	if op := n.Op(id); afterLane {
		mark = n.Trace.After(mark, n.Trace.Lane(op.Src, op.Lane))
	}
	m.marks[id].head = mark
}

// spend records what a message does until a time.
func (m *model) spend(id network.OpID, part network.Part, rank int32, until sim.Time) {
	if m.marks != nil {
		m.extend(id, part, rank, until)
	}
}

func (m *model) extend(id network.OpID, part network.Part, rank int32, until sim.Time) {
	m.marks[id].head = m.net.Trace.Extend(m.marks[id].head, id, part, rank, until)
}

func (m *model) traceLeaving(id network.OpID, done sim.Time) {
	m.publish(id)
	m.marks[id].send = m.net.Trace.Extend(m.marks[id].head, id, network.Transfer, m.net.Op(id).Src, done)
}

// publish tells the trace how far a message has come.
func (m *model) publish(id network.OpID) {
	if m.marks != nil {
		m.net.Trace.Set(id, m.marks[id].head)
	}
}

func (m *model) reportSent(id network.OpID) {
	if m.marks != nil {
		m.net.Trace.Set(id, m.marks[id].send)
	}
	m.net.Sent(id)
}
