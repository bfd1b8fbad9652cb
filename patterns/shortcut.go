package patterns

import (
	"context"

	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// This file has what a machine needs to send many messages as one.

// MayBulk reports whether it may do so in this run. If so, the run says that it has.
func (c *Context) MayBulk() bool {
	if c.Audited() || !c.net.Allows(network.BulkTransfers) {
		return false
	}
	c.net.Take(network.BulkTransfers)
	return true
}

// Rehearse times m in a simulation of its own, with this one's model and message jitter.
// Its seed is always the same, so that it adds nothing to the spread of the samples.
func (c *Context) Rehearse(t *topology.Topology, m Machine) sim.Time {
	config := network.Config{Topology: t, Model: c.net.Model, Noise: network.Noise{MessageJitter: c.net.Noise.MessageJitter}}
	result, err := Run(context.Background(), Config{Config: config}, m)
	if err != nil {
		c.Fail(err)
	}
	return result.Time
}

// A meeting names an instance whose members wait for each other.
type meeting struct {
	job      *job
	instance uint64
}

// An attendance is the members that wait at a meeting, and the latest of their times.
type attendance struct {
	waiters []network.Waiter
	latest  sim.Time
}

// Meet is done when every member has called it, at the latest of their times. It sends nothing.
func (c *Context) Meet() {
	e, key := c.engine, meeting{c.job, c.frame.instance}
	a := e.meetings[key]
	if a == nil {
		a = &attendance{waiters: make([]network.Waiter, 0, c.Size())}
		e.meetings[key] = a
	}
	a.waiters, a.latest = append(a.waiters, c.join()), max(a.latest, c.Now())
	if len(a.waiters) < c.Size() {
		return
	}
	delete(e.meetings, key)
	for _, w := range a.waiters {
		_, pause := c.net.Pause(e.frames[w.Owner].rank, c.job.Start.Add(a.latest))
		pause.Sender = w
	}
}
