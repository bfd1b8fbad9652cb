package collective

import "simrun/patterns"

// rounds runs an algorithm in which a rank finishes the sends and receives of one
// round before it begins the next. State.Step counts the rounds begun.
type rounds struct {
	name  string
	count int
	issue func(c *patterns.Context, round int)
}

func (j job) rounds(count int, issue func(c *patterns.Context, round int)) patterns.Machine {
	return &rounds{j.name, count, issue}
}

func (r *rounds) String() string { return r.name }

func (r *rounds) React(c *patterns.Context, _ patterns.Wake) {
	for s := c.State(); !c.Waiting() && int(s.Step) < r.count; s.Step++ {
		r.issue(c, int(s.Step))
	}
}
