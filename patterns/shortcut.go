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

// Meet is done when every member has called it. It takes no time and sends nothing.
func (c *Context) Meet() {
	e, key := c.engine, meeting{c.job, c.frame.instance}
	e.meetings[key] = append(e.meetings[key], c.join())
	waiters := e.meetings[key]
	if len(waiters) < c.Size() {
		return
	}
	delete(e.meetings, key)
	for _, w := range waiters {
		_, pause := c.net.Pause(e.frames[w.Owner].rank, 0)
		pause.Sender = w
	}
}
