package catalog

import (
	"cmp"
	"context"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/lb"
	"simrun/patterns/collective"
	"simrun/patterns/phases"
	"simrun/sim"
)

var (
	phaseEndKey = newKey("pattern.collective", config.Enum(collective.Allreduce, collective.Barrier, collective.Allgather, collective.Alltoall), `"allreduce"`,
		"What ends each phase. It takes `pattern.algorithm`, `pattern.size` and the other keys of that kind.").Only(whenPhases)
	objectTrafficKey = newKey("objects.traffic", config.Names("none", "neighbours", "experts", "recorded"), "(`\"recorded\"` where `objects.file` has communications, else `\"none\"`)",
		"What objects receive before they work in each phase: messages from their neighbours in a ring, from all ranks in proportion to their load, or those of a vt set.").Only(whenPhases)
	forecastKey = newKey("balancer.forecast", config.Flags, "true",
		"Whether `descent` forecasts loads and risks only the time that it has saved. Otherwise it takes the last phase's loads to last.").
		Only(whenPhases + ` and strategy = "descent"`)
	warmUpKey = newKey("balancer.warm_up", config.Integers(0, maxPhases), "(1 for a recording of several phases, else 0)",
		"How many first phases are not typical of the run, so that no step follows them.").Only(whenPhases + ` and period = "auto"`)
	objectReachKey       = newKey("objects.reach", config.Integers(1, 1024), "1", "How many neighbours an object has on each side.").Only(`with traffic = "neighbours"`)
	objectTrafficSizeKey = newKey("objects.traffic_size", config.Sizes, `"1MiB"`,
		"In each phase, what an object sends to each neighbour, or what a rank shares out among all experts.").Only(`with traffic = "neighbours" or "experts"`)
)

// FreeMigration is the note on recorded objects that have no size.
const FreeMigration = "the objects have no size, so migration was free"

func readPhases(r *Reader, p *experiment.Point) experiment.Workload {
	const usualPhases = 10
	source := readObjects(r, p)
	usualWarmUp := 1
	if source.phases < 2 {
		source.phases, usualWarmUp = usualPhases, 0
	}
	c := readPhaseLoop(r, p, min(source.phases, maxPhases))
	c.Balancer.MaxMigrations = cmp.Or(c.Balancer.MaxMigrations, source.maxMigrations)
	if b := &c.Balancer; b.Strategy != lb.None && b.Period == 0 {
		b.WarmUp = warmUpKey.GetOr(r, usualWarmUp)
	}
	if c.Balancer.Strategy == lb.Descent {
		c.Balancer.NoForecast = !forecastKey.Get(r)
	}
	readSlots(r, p, &c.Balancer, source.count)
	if c.Balancer.Strategy != lb.None && source.sizeless {
		r.Note("%s", FreeMigration+"; set objects.size to give them one")
	}
	end := readCollective(r, p, phaseEndKey.Get(r), shapeOf(p))
	w := experiment.Workload{Algorithm: c.Balancer.Strategy.String(), Random: source.random, InFlight: end.InFlight, Bytes: end.Bytes}
	if c.Balancer.Strategy == lb.None {
		w.Algorithm = "no balancing"
	}
	w.Name = "phases (" + w.Algorithm + ")"
	var messages float64
	c.Traffic, messages = readObjectTraffic(r, p, source)
	if t, ok := c.Traffic.(phases.Neighbours); ok {
		w.Seconds += 5e-9 * float64(c.Phases) * float64(source.count) * float64(t.Reach)
	}
	// The loop's own estimate has a tree for the end of a phase.
	w.Messages, w.InFlight = float64(c.Phases)*(messages+max(end.Messages-2*float64(p.Ranks-1), 0)), w.InFlight+messages
	addPhaseLoopCost(r, p, c, source.count, &w)
	compareWithNone(r, p, &w, c, func(ctx context.Context, c phases.Config, seed sim.Seed) (experiment.Instance, error) {
		ending, err := end.Start(ctx, seed)
		if err != nil {
			return experiment.Instance{}, err
		}
		c.End = ending.Machine
		c.Problem, c.Loads = source.start(seed)
		return startPhaseLoop(ctx, c)
	})
	return w
}

// readObjectTraffic also estimates the traffic's messages in one phase.
func readObjectTraffic(r *Reader, p *experiment.Point, source objectSource) (phases.Traffic, float64) {
	n, others, usual := float64(source.count), float64(p.Ranks-1), "none"
	if source.edges > 0 {
		usual = "recorded"
	}
	switch objectTrafficKey.GetOr(r, usual) {
	case "recorded":
		if source.edges == 0 && !r.Failed() {
			objectTrafficKey.Refuse(r, `this needs recorded messages, and objects.file has none; name a vt set that has them, or write "none", "neighbours" or "experts"`)
		}
		return source.traffic, min(float64(source.edges), float64(p.Ranks)*others)
	case "neighbours":
		t := phases.Neighbours{Reach: objectReachKey.Get(r), Size: objectTrafficSizeKey.Get(r)}
		return t, min(n*float64(t.Reach), float64(p.Ranks)*others)
	case "experts":
		return phases.Experts{Size: objectTrafficSizeKey.Get(r)}, min(n, float64(p.Ranks)) * others
	}
	return nil, 0
}
