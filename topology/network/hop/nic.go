package hop

import (
	"slices"

	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

func (m *model) Send(id network.OpID, op *network.Op) {
	n := m.net
	for int(id) >= len(m.messages) {
		m.messages = sim.Extend(m.messages)
	}
	msg := &m.messages[id]
	overhead, transfer := m.price(msg, op)
	if op.Via == topology.FromSwitch { // a switch has no processor or NIC to wait for
		msg.tail = 0
		m.beginTrace(id, false)
		n.Queue.Schedule(n.Queue.Now(), leavesNIC, int32(id))
		return
	}
	nic := m.nicOf(op.Src, msg)
	ready := n.Free(op.Src, op.Lane)
	begins := ready
	if ready < nic.sendFree {
		begins, overhead = nic.sendFree, overhead.Add(m.sides[msg.side].Gap)
	}
	handed := n.Busy(op.Src, begins, overhead)
	leaves := handed.Add(transfer)
	nic.sendFree = leaves.Add(msg.tail)
	n.Queue.Schedule(leaves, leavesNIC, int32(id))
	if n.Trace != nil {
		m.beginTrace(id, true)
		m.spend(id, network.Contention, op.Src, begins)
		m.spend(id, network.Overhead, op.Src, begins.Add(overhead))
		m.spend(id, network.Disturbance, op.Src, handed)
		m.spend(id, network.Transfer, op.Src, leaves)
	}
}

func (m *model) nicOf(rank int32, msg *message) *nic {
	return &m.nics[int(rank)*len(m.sides)+int(msg.side)]
}

// price works out a message's route and costs. It returns what the sender pays
// before the message leaves: for any message, and for these bytes.
func (m *model) price(msg *message, op *network.Op) (overhead, transfer sim.Time) {
	t, transport := m.net.Topology, m.net.Transport(op)
	msg.side = 1
	if t.Local(op.Src, op.Dst) {
		msg.side = 0
	}
	costs, path := &m.sides[msg.side], t.Path(m.net.Flow(op))
	msg.wire, msg.latency = transport.Wire(op.Size), transport.Latency
	m.route(msg, op)
	if costs.Delay != nil {
		msg.delay = costs.Delay.At(msg.wire)
	} else if op.Via != topology.Direct {
		msg.latency = msg.latency.Add(m.mergedLatency(path))
	}
	if costs.Hold != nil {
		msg.hold = costs.Hold.At(msg.wire)
	}
	least := transport.Limit.Time(op.Size)
	if costs.NIC == nil {
		msg.tail = max(path.Bandwidth.Time(msg.wire), least)
		msg.receive = msg.tail
		return t.Overhead(op.Src, op.Dst), 0
	}
	both := max(costs.NIC.At(msg.wire), least)
	sender := min(both.Scale(costs.SenderShare), both)
	msg.tail, msg.receive = 0, both-sender
	overhead = min(costs.NIC[0].Time.Scale(costs.SenderShare), sender)
	return overhead, sender - overhead
}

// mergedLatency returns that of the links which the last route crosses merged with
// other messages, without loading them.
func (m *model) mergedLatency(path topology.Link) sim.Time {
	for _, link := range m.scratch {
		path.Latency -= m.link(link).Latency
	}
	return max(path.Latency, 0)
}

// route stores a message's links, with noLink where it begins or ends in a switch.
func (m *model) route(msg *message, op *network.Op) {
	links := m.net.Topology.Route(m.scratch[:0], m.net.Flow(op))
	switch via := op.Via; {
	case len(links) == 0 || via == topology.ToSwitch:
		links = append(links, noLink)
	case via == topology.FromSwitch:
		links = slices.Insert(links, 0, noLink)
	}
	if len(links) > msg.room {
		msg.first, msg.room = len(m.routes), max(len(links), 2*msg.room)
		m.routes = slices.Grow(m.routes, msg.room)[:msg.first+msg.room]
	}
	copy(m.routes[msg.first:], links)
	m.scratch, msg.at, msg.last, msg.delay = links, 0, int32(len(links)-1), 0
}

func (m *model) leave(id network.OpID) {
	n, msg := m.net, &m.messages[id]
	now, tail := n.Queue.Now(), msg.tail
	if n.Trace != nil {
		m.traceLeaving(id, now.Add(tail))
	}
	// As in SST, a rank is wired straight to its router inside the node. An event for
	// that step would let a message from another router win every tie.
	if msg.side == 0 && msg.at < msg.last && m.sides[0].Delay != nil {
		m.reachRouter(id)
	} else {
		m.travel(id, msg, now)
	}
	n.Started(id)
	if tail > 0 {
		n.Queue.Schedule(now.Add(tail), sendEnds, int32(id))
	} else {
		m.reportSent(id)
	}
}

func (m *model) receive(id network.OpID) {
	n, msg := m.net, &m.messages[id]
	op := n.Op(id)
	begins := n.Queue.Now()
	if op.Via != topology.ToSwitch { // a switch takes all its ports' messages at once
		nic := m.nicOf(op.Dst, msg)
		begins = max(begins, nic.receiveFree)
		nic.receiveFree = begins.Add(msg.receive)
	}
	done := begins.Add(msg.receive)
	m.spend(id, network.Contention, op.Dst, begins)
	m.spend(id, network.Transfer, op.Dst, done)
	n.Queue.Schedule(done, delivered, int32(id))
}
