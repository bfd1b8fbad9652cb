package scenario

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"simrun/sim"
)

const (
	// MaxPoints is the size of the largest sweep.
	MaxPoints = 100_000
	// MaxMessages is the most that one point may simulate.
	MaxMessages = 1e12
	// maxCPUDays bounds the estimate for a point that does much besides sending.
	maxCPUDays = 30
)

// refuseCostly reports a point that could never be waited for.
func refuseCostly(r *reader, p *Point) {
	const day = 24 * 60 * 60
	cost := p.Cost()
	what, measure := "", func(c Cost) float64 { return c.Seconds }
	switch {
	case r.failed:
		return
	case cost.Messages > MaxMessages:
		what = fmt.Sprintf("%.2g messages, past the limit of %.0g", cost.Messages, MaxMessages)
		measure = func(c Cost) float64 { return c.Messages }
	case cost.Seconds > maxCPUDays*day:
		what = fmt.Sprintf("%.3g days of CPU time, past the limit of %d", cost.Seconds/day, maxCPUDays)
	default:
		return
	}
	r.refuse(p.Blame(measure), fmt.Sprintf("%s on %d ranks takes about %s in a point; change this key, which adds most to that", p.Workload.Name, p.Ranks, what))
	r.lost = true // the points after it would say the same
}

// Blame names the key that adds most to a measure of the point's cost: the one
// without which that would be least. It reads the point again, so it must not be
// called from two goroutines at once.
func (p *Point) Blame(measure func(Cost) float64) string {
	from := p.reader
	kept := from.problems
	defer func() { from.problems = kept }()
	culprit, least := sizeKeyName(from.newReader([]*layer{from.given})), measure(p.Cost())/2
	for _, name := range slices.Sorted(maps.Keys(from.given.entries)) {
		if steers(name) {
			continue
		}
		from.problems = problems{}
		r := from.newReader([]*layer{from.given})
		delete(r.given.entries, name)
		r.path, r.depth = slices.Clone(p.branches), len(p.branches)
		if cost := measure(readPoint(r).Cost()); !r.failed && cost < least {
			culprit, least = name, cost
		}
	}
	return culprit
}

func product(path []branch) float64 {
	points := 1.0
	for _, b := range path {
		points *= float64(b.count)
	}
	return points
}

// estimatePoints walks to random points: the mean product of their axes' lengths
// is the size of the sweep. It also returns the least product.
func (c *shared) estimatePoints(layers []*layer) (points, least float64) {
	const walks = 500
	least = math.Inf(1)
	r := c.newReader(layers)
	r.dice = new(sim.NewSeed(0, 0).Stream(0))
	for range walks {
		r.path, r.depth, r.preset = r.path[:0], 0, nil
		readPoint(r)
		points, least = points+product(r.path), min(least, product(r.path))
	}
	return points / walks, least
}

func (r *reader) refuseTooMany(points string) {
	longest := branch{name: "case"}
	for _, b := range r.path {
		if b.count > longest.count {
			longest = b
		}
	}
	name := longest.name
	if name == sizeAxis {
		name = sizeKeyName(r)
	}
	r.refuse(name, fmt.Sprintf("the sweep has %s points, past the limit of %d; give this axis fewer values", points, MaxPoints))
}
