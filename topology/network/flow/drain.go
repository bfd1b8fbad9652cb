package flow

import (
	"simrun/sim"
	"simrun/topology/network"
)

// Drain is the Net's loop without the calls that would do nothing. Tests compare
// it with a traced run, which takes the general way.
func (m *model) Drain(e *sim.Event) {
	n, t := m.net, &m.traffic
	for q := &n.Queue; e != nil; e = q.Next() {
		n.Begin(e)
		switch id := network.OpID(e.Ref); e.Kind {
		case messageArrives:
			if op := n.Op(id); op.Awaited(e) {
				n.Deliver(id, op)
			} else {
				n.Arrived(id)
			}
		case flowAlarm:
			if t.flowEnds(int32(id)) {
				m.deliver(id)
			}
		case sharedAlarm:
			m.endBottlenecked(e.Ref)
		case drainBegins:
			m.drain(id, n.Op(id))
			n.Started(id)
		default:
			n.Dispatch(e)
		}
		n.Flush()
		if !t.settled() && !q.Due() {
			m.EndInstant()
		}
	}
}
