package patterns

import (
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// A Context is an instance's view of the simulation during one reaction.
// What it issues reaches the network in the order sends, receives, computations.
type Context struct {
	engine  *engine
	net     *network.Driver
	slot    int32
	frame   *frame
	bound   int32 // the binding that the next four are copied from
	machine Machine
	group   Group
	job     *job
	first   int32
	woken   network.OpID
}

// State returns the instance's state, for the length of the reaction.
func (c *Context) State() *State { return &c.frame.state }

// Rank returns the rank in the whole job.
func (c *Context) Rank() int { return int(c.frame.rank - c.first) }

// Member returns the rank's place in the instance's group.
func (c *Context) Member() int { return int(c.frame.member) }

// Size returns the size of the instance's group.
func (c *Context) Size() int { return int(c.group.size) }

// Group returns the instance's group.
func (c *Context) Group() Group { return c.group }

// Topology returns the machine, as the job lies on it.
func (c *Context) Topology() *topology.Topology { return c.job.Topology }

// Seed returns the seed of this sample.
func (c *Context) Seed() sim.Seed { return c.net.Seed }

// Now returns the rank's own time. It can be ahead of the simulation's, since a
// receive may be done while the processor is still busy with it.
func (c *Context) Now() sim.Time { return c.Clock(network.HostLane) }

// Instant returns the time since the job's start, which Now is never behind.
func (c *Context) Instant() sim.Time { return c.net.Queue.Now() - c.job.Start }

// Clock returns when one of the rank's lanes is next free.
func (c *Context) Clock(lane uint8) sim.Time {
	return c.net.Free(c.frame.rank, lane) - c.job.Start
}

// Waiting reports whether the instance is due a Joined wake.
func (c *Context) Waiting() bool { return c.frame.joined > 0 }

// Audited reports whether an Auditor follows the data. If not, a machine may spare
// itself the calls of Carry that Replace.
func (c *Context) Audited() bool { return c.engine.auditor != nil }

// Protocol registers p for use with Using.
func (c *Context) Protocol(p network.Protocol) network.ProtocolID { return c.net.Register(p) }

// Fail ends the simulation with an error.
func (c *Context) Fail(err error) { c.net.Fail(err) }

// Send sends size bytes to a member of the group. It is received by the Recv of
// the same instance with the same tag; several with one tag match in order.
//
//go:noinline
func (c *Context) Send(to, tag int, size sim.Bytes) Send {
	f := c.frame
	id, op := c.net.Send(f.rank, c.first+int32(c.group.Rank(to)), f.instance+uint64(tag))
	c.sent(op, size)
	if c.engine.auditor != nil {
		c.audit(id, op)
	}
	return Send{Op{c, &op.Sender}, op, id}
}

func (c *Context) sent(op *network.Op, size sim.Bytes) {
	s := &c.frame.style
	op.Size, op.Sender, op.Channel, op.Protocol = size, c.join(), s.channel, s.protocol
	c.job.traffic[s.account&1].add(size)
}

//go:noinline
func (c *Context) audit(id network.OpID, op *network.Op) {
	c.engine.auditor.Sent(id, int(op.Src), int(op.Dst))
}

// Recv posts a receive for a message from a member of the group.
//
//go:noinline
func (c *Context) Recv(from, tag int) Op {
	f := c.frame
	waiter := c.net.Recv(c.first+int32(c.group.Rank(from)), f.rank, f.instance+uint64(tag))
	*waiter = c.join()
	return Op{c, waiter}
}

// Compute keeps the host lane busy for d.
func (c *Context) Compute(d sim.Time) Work { return c.work(c.net.Compute(c.frame.rank, d)) }

// Kernel keeps the GPU busy for d, while the rank goes on communicating.
// It begins no sooner than Now.
func (c *Context) Kernel(d sim.Time) Work { return c.work(c.net.Launch(c.frame.rank, d)) }

func (c *Context) work(_ network.OpID, op *network.Op) Work {
	op.Sender = c.join()
	return Work{Op{c, &op.Sender}, op}
}

// PauseUntil is done at t, or when the host lane is free if that is later. It
// occupies nothing.
func (c *Context) PauseUntil(t sim.Time) Work {
	return c.work(c.net.Pause(c.frame.rank, c.job.Start.Add(t)))
}

// Call runs m as a subroutine on g, a part of the instance's group that holds
// this rank. Every member of g must make the same calls on g in the same order,
// since the group and the count of calls on it name the new instance.
func (c *Context) Call(m Machine, g Group) Call {
	bound := c.engine.bind(c.job, m, g)
	return c.call(bound, uint64(c.engine.countCall(c.frame, c.engine.bindings[bound].hash)))
}

// CallAs is Call for members that may make their calls in different orders. A tag names
// the instance, and may be used again once that has ended on the rank.
func (c *Context) CallAs(m Machine, g Group, tag int64) Call {
	return c.call(c.engine.bind(c.job, m, g), ^uint64(tag))
}

func (c *Context) call(bound int32, number uint64) Call {
	e := c.engine
	member, ok := e.bindings[bound].group.Member(c.Rank())
	if !ok {
		panic("patterns: a rank called a machine on a group that it is not in")
	}
	slot := e.newFrame()
	c.frame = &e.frames[c.slot] // the frames may have moved
	child := &e.frames[slot]
	*child = frame{
		instance: sim.Hash(c.frame.instance^e.bindings[bound].hash, number), binding: bound, rank: c.frame.rank, member: int32(member),
		caller: c.join(), style: c.frame.style,
	}
	e.ready = append(e.ready, slot)
	return Call{Op{c, &child.caller}, child}
}

func (c *Context) join() network.Waiter {
	c.frame.joined++
	return network.Waiter{Owner: c.slot}
}

// SendLoose sends a message that the machine matches itself, as wildcards need.
// Only the machine that Run was given may use it. The destination is woken with
// Arrived and this token, and calls Accept once a receive has taken the message.
// PauseUntil(0) tells it when a receive of its own counts as posted.
func (c *Context) SendLoose(to int, token uint32, size sim.Bytes) Send {
	id, op := c.net.SendLoose(c.frame.rank, c.first+int32(c.group.Rank(to)))
	op.Receiver = network.Waiter{Owner: rootSlot(op.Dst), Token: token}
	c.sent(op, size)
	return Send{Op{c, &op.Sender}, op, id}
}

// Message returns the loose message that has just Arrived.
func (c *Context) Message() network.OpID { return c.woken }

// Accept matches a loose message.
func (c *Context) Accept(message network.OpID) { c.net.Accept(message) }

// Expect keeps the instance alive for n more things that it alone knows of, such
// as loose messages. A negative n takes some back.
func (c *Context) Expect(n int) { c.frame.watched += int32(n) }
