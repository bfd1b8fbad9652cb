package patterns

import (
	"simrun/topology"
	"simrun/topology/network"
)

// An Op adjusts an operation that was just issued. It, and the types that embed
// it, are valid only until the next operation is issued.
type Op struct {
	c      *Context
	waiter *network.Waiter
}

// Notify makes the operation wake its instance with Done and this token, in
// place of counting towards Joined. The token is below math.MaxUint32.
func (o Op) Notify(token uint32) {
	o.waiter.Token = token + 1 // zero means joined
	o.c.frame.joined--
	o.c.frame.watched++
}

// A Send adjusts a message.
type Send struct {
	Op
	op *network.Op
	id network.OpID
}

// Detach lets the instance go on, and end, without waiting for the send.
func (s Send) Detach() {
	s.waiter.Owner = 0
	s.c.frame.joined--
}

// Carry says which piece of the buffer the message holds, and what it does at
// its destination. Call it for each piece. The receiver pays the GPU's cost of
// combining for each byte that it is to Combine, before its receive is done.
func (s Send) Carry(piece Span, effect Effect) Send {
	if e := s.c.engine; e.cargo.followed {
		e.load(s.id, piece, effect)
	}
	return s
}

// On puts the message on a channel other than its instance's.
func (s Send) On(channel uint8) Send {
	s.op.Channel = channel
	return s
}

// Using gives the message a protocol other than its instance's.
func (s Send) Using(p network.ProtocolID) Send {
	s.op.Protocol = p
	return s
}

// Via makes the message end or begin in a switch.
func (s Send) Via(v topology.Via) Send {
	s.op.Via = v
	return s
}

// OnLane has another processor handle the message, at both ends.
func (s Send) OnLane(lane uint8) Send {
	s.op.Lane = lane
	return s
}

// NotifyStart is Notify with a Started wake before the Done.
func (s Send) NotifyStart(token uint32) { s.Work().NotifyStart(token) }

// Work returns what a send has in common with a computation.
func (s Send) Work() Work { return Work{s.Op, s.op} }

// A Work adjusts a computation or a pause.
type Work struct {
	Op
	op *network.Op
}

// OnLane moves the work to another processor.
func (w Work) OnLane(lane uint8) Work {
	w.op.Lane = lane
	return w
}

// NotifyStart is Notify with a Started wake before the Done of a computation.
func (w Work) NotifyStart(token uint32) {
	w.op.ReportStart()
	w.Notify(token)
}

// A Call adjusts a call. Its channel, protocol and counting pass on to all that
// the new instance issues.
type Call struct {
	Op
	child *frame
}

// With sets the state in which the new instance begins.
func (c Call) With(s State) Call {
	c.child.state = s
	return c
}

// On puts the new instance on a channel.
func (c Call) On(channel uint8) Call {
	c.child.style.channel = channel
	return c
}

// Using gives the new instance a protocol.
func (c Call) Using(p network.ProtocolID) Call {
	c.child.style.protocol = p
	return c
}

// Uncounted leaves the new instance's messages out of the Result's totals.
func (c Call) Uncounted() Call {
	c.child.style.account = uncounted
	return c
}
