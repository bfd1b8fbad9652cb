package flow

import (
	"simrun/sim"
	"simrun/topology/network"
)

// Drain is the Net's loop without the calls that would do nothing. Tests compare
// it with a traced run, which takes the general way.
func (m *model) Drain(e *sim.Event) {
	n, t := m.net, &m.traffic
	if len(t.flows) > beyondCache {
		m.prefetch(n.Queue.Rest())
	}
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
		case junctionAlarm:
			m.endMembers(e.Ref)
		case drainBegins:
			m.drain(id, n.Op(id))
			n.Started(id)
		default:
			n.Dispatch(e)
		}
		if n.Flush(); !t.settled() && !q.Due() {
			m.EndInstant()
		}
	}
}

// beyondCache is the number of flows from which prefetch pays.
const beyondCache = 1 << 14

// prefetch reads the flows of the next events, and then their first hops and links,
// so that the processor waits for all of them at once.
func (m *model) prefetch(events []sim.Event) {
	t := &m.traffic
	flows, hops, links, sum := t.flows, t.hops, t.links, int32(0)
	for i := range events {
		if id := uint(events[i].Ref); id < uint(len(flows)) {
			sum += flows[id].length
		}
	}
	for i := range events {
		if e := &events[i]; e.Kind == flowAlarm {
			f := &flows[e.Ref]
			for _, h := range hops[f.first : f.first+f.length] {
				sum += links[h.link].user
			}
		}
	}
	m.touched = sum
}
