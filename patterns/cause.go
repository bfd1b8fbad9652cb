package patterns

// Cause returns the ID of the activity whose end the instance reacts to. It is 0 at the
// start of a run, and in a run with no observer.
func (c *Context) Cause() uint64 {
	if c.net.Trace == nil {
		return 0
	}
	return c.net.Trace.Cause().ID
}
