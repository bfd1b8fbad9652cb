package patterns

import "simrun/sim"

// TailCall is Call on the instance's own group, for an instance that does nothing
// else. Where that changes no order, m takes the instance's place and so its memory.
func (c *Context) TailCall(m Machine) {
	e, f := c.engine, c.frame
	if len(e.ready) > 0 { // these begin before m
		c.Call(m, c.group)
		return
	}
	f.binding = e.bind(c.job, m, c.group)
	f.instance, f.state = sim.Hash(f.instance^e.bindings[f.binding].hash, 1), State{} // as Call names the first
	c.enter(c.slot, f).React(c, Wake{Reason: Begin})
}
