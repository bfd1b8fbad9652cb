package loggops

import (
	"simrun/sim"
	"simrun/topology/network"
)

// Drain is send and arrive without what simple messages do not need. It is
// nearly twice as fast, and patterntest.Run compares it with a traced run, which
// takes the general way.
func (m *model) Drain(e *sim.Event) {
	n, c := m.net, &m.last
	for q := &n.Queue; e != nil; e = q.Next() {
		kind, id := e.Kind&^retried, network.OpID(e.Ref)
		if kind != sendBegins|simple && kind != messageArrives|simple {
			n.Dispatch(e)
			continue
		}
		op := n.Op(id)
		now := e.At
		if kind == sendBegins|simple {
			clocks := n.ClocksOf(op.Src)
			if clocks[network.HostLane] > now || clocks[network.SimpleTX] > now || op.Size != c.size && !m.priceSafely(id, op) {
				n.Dispatch(e)
				continue
			}
			clocks[network.HostLane], clocks[network.SimpleTX] = now+c.sender, now+c.port
			arrives := now + c.overhead + c.latency
			if m.jitters {
				arrives = arrives.Add(n.Jitter(op.Src))
			}
			if !q.Follow(arrives, messageArrives|simple, int32(id)) {
				q.Schedule(arrives, messageArrives|simple, int32(id))
			}
			if op.Size > m.params.EagerLimit {
				op.AwaitMatch()
			} else if !op.SentUnseen() {
				n.Sent(id)
				n.Flush()
				continue
			}
			if m.uniform && !m.jitters {
				q.Relay(m.sendAlike(q.Rest(), now), arrives, messageArrives|simple)
			}
			continue
		}
		clocks := n.ClocksOf(op.Dst)
		if clocks[network.HostLane] > now || clocks[network.SimpleRX] > now || !op.Awaited(e) {
			n.Dispatch(e)
			continue
		}
		if op.Size == c.size {
			clocks[network.HostLane], clocks[network.SimpleRX] = now+c.receiver, now+c.port
		} else {
			a := m.arrivalCost(id, op)
			clocks[network.HostLane], clocks[network.SimpleRX] = now.Add(a.receiver), now.Add(a.port)
		}
		if op.Unsent() {
			sender := &n.ClocksOf(op.Src)[network.HostLane]
			*sender = max(*sender, now)
			if !op.SentUnseen() {
				n.Sent(id)
				op = n.Op(id)
			}
		}
		n.Deliver(id, op)
		n.Flush()
	}
}

// sendAlike begins the sends at the head of events that are like the one just
// begun, and returns their number. A loop without calls stays in registers.
func (m *model) sendAlike(events []sim.Event, now sim.Time) int {
	n, size := m.net, m.last.size
	lane, port, eager := now+m.last.sender, now+m.last.port, size <= m.params.EagerLimit
	for i := range events {
		e := &events[i]
		if e.Kind != sendBegins|simple || e.At != now {
			return i
		}
		op := n.Op(network.OpID(e.Ref))
		clocks := n.ClocksOf(op.Src)
		if op.Size != size || clocks[network.HostLane] > now || clocks[network.SimpleTX] > now || eager && !op.SentUnseen() {
			return i
		}
		if !eager {
			op.AwaitMatch()
		}
		clocks[network.HostLane], clocks[network.SimpleTX] = lane, port
	}
	return len(events)
}

func (m *model) priceSafely(id network.OpID, op *network.Op) bool {
	m.price(id, op)
	return m.last.safe()
}
