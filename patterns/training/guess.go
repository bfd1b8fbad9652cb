package training

import (
	"cmp"

	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
)

// A guesser prices collectives without simulating them, by NCCL's closed form for the first
// group. It corrects that by what the simulations of the same operation on that group took.
type guesser struct {
	*Simulator
	machine *topology.Topology
	layouts map[groupKey]*guesses
}

// A groupKey is equal for the dimensions of two grids whose first groups are.
type groupKey struct {
	runs          [2]run
	below, stages int
}

type guesses struct {
	shape   patterns.Shape
	closed  map[collective]sim.Time
	known   map[collective]sim.Time
	factors map[collective]float64 // by operation
}

func (s *Simulator) guesser(t *topology.Topology) *guesser {
	return &guesser{s, t, map[groupKey]*guesses{}}
}

func (g *guesser) on(grid *grid, d dimension) *guesses {
	key := groupKey{below: grid.below}
	switch {
	case d == ends:
		key.stages = grid.stages
	case d.acrossStages():
		d = onward
	case grid.below == grid.places:
		key = groupKey{runs: grid.runs[d]}
	default:
		key = groupKey{grid.runs[d], grid.below, grid.stages}
	}
	if g.layouts[key] == nil {
		shape := patterns.ShapeOf(g.machine, patterns.List(grid.members(d, 0, 0)...))
		g.layouts[key] = &guesses{shape, map[collective]sim.Time{}, map[collective]sim.Time{}, map[collective]float64{}}
	}
	return g.layouts[key]
}

func (g *guesser) closedForm(on *guesses, c collective) sim.Time {
	t, known := on.closed[c]
	if !known {
		even := collective{operation: c.operation, size: sim.Bytes(float64(c.size) * g.job.imbalance(c.routing, on.shape.Ranks))}
		if plan, err := g.library(even, on.shape.Ranks).Plan(g.machine, on.shape); err == nil { // else simulating reports it
			t = sim.Seconds(plan.Estimate(&g.nccl.Costs))
		}
		on.closed[c] = t
	}
	return t
}

func (g *guesser) price(grid *grid) price {
	var all [dimensions]*guesses
	return func(c collective) sim.Time {
		if all[c.over] == nil {
			all[c.over] = g.on(grid, c.over)
		}
		on := all[c.over]
		if t, known := on.known[c]; known {
			return t
		}
		const caution = 0.95
		return g.closedForm(on, c).Scale(caution * cmp.Or(on.factors[collective{operation: c.operation}], 1))
	}
}

func (g *guesser) learn(grid *grid, c collective, took sim.Time) {
	on, like := g.on(grid, c.over), collective{operation: c.operation}
	factor := float64(took) / float64(max(g.closedForm(on, c), 1))
	on.known[c], on.factors[like] = took, min(cmp.Or(on.factors[like], factor), factor)
}
