package graph

import (
	"slices"

	"simrun/patterns"
	"simrun/sim"
)

// A Profile is a Watcher that adds up the time of the nodes of each name.
type Profile struct {
	steps []StepTime // by name
	ranks []rankProfile
}

// A StepTime is that of the nodes with one name, summed over the ranks, in picoseconds.
type StepTime struct {
	// Total runs from each node's beginning to its end.
	Total float64
	// Exposed is the part that nothing hid. Each moment of a rank counts for one node: a
	// computation if any is under way, and else the one that began first. So the exposed
	// times add up to the ranks' own. A Repeat has none but that of its nodes.
	Exposed float64
}

type rankProfile struct {
	// active is in the order in which its nodes have a claim on the rank's time.
	active []activity
	since  sim.Time
}

type activity struct {
	id    ID
	name  int32
	claim claim
	began sim.Time
}

type claim uint8

const (
	computes claim = iota
	communicates
	encloses
)

// NewProfile prepares for one simulation of nodes whose names go up to a number.
func NewProfile(ranks, names int) *Profile {
	return &Profile{make([]StepTime, names+1), make([]rankProfile, ranks)}
}

// Of returns the time of a name.
func (p *Profile) Of(name int32) StepTime { return p.steps[name] }

// advance gives a rank's time up to now to the node with the first claim.
func (p *Profile) advance(c *patterns.Context, now sim.Time) *rankProfile {
	r := &p.ranks[c.Rank()]
	if now > r.since && len(r.active) > 0 && r.active[0].claim != encloses {
		p.steps[r.active[0].name].Exposed += float64(now - r.since)
	}
	r.since = max(r.since, now)
	return r
}

// Began implements Watcher.
func (p *Profile) Began(c *patterns.Context, id ID, n *Node, at sim.Time) {
	r, a := p.advance(c, at), activity{id, n.Name, communicates, at}
	switch n.Op {
	case Compute, Kernel:
		a.claim = computes
	case Repeat:
		a.claim = encloses
	}
	place := len(r.active)
	for place > 0 && r.active[place-1].claim > a.claim {
		place--
	}
	r.active = slices.Insert(r.active, place, a)
}

// Ended implements Watcher.
func (p *Profile) Ended(c *patterns.Context, id ID, n *Node, at sim.Time) {
	r := p.advance(c, at)
	i := slices.IndexFunc(r.active, func(a activity) bool { return a.id == id })
	p.steps[n.Name].Total += float64(r.since - r.active[i].began)
	r.active = slices.Delete(r.active, i, i+1)
}
