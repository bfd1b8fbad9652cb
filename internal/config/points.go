package config

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"simrun/internal/table"
	"simrun/sim"
)

// MaxPoints is the size of the largest sweep.
const MaxPoints = 100_000

// A Binding says what a document's keys mean.
type Binding[P any] struct {
	// Point reads one point. It may be called for points that are then dropped.
	Point func(r *Reader) P
	// Accept is called for each point that is kept. It reports whether to read on.
	Accept func(r *Reader, p P, at *Place) bool
	// Rest reads the keys that belong to no point.
	Rest func(r *Reader)
}

// A Place is where a point lies in the sweep.
type Place struct {
	// Axes holds its value on each of the document's axes, once all points are read.
	Axes []table.Field

	reader   *Reader
	branches []branch
	order    []int
}

// ReadPoints reads every point, and refuses the keys that none has asked for. It returns
// the places in the order of the rows.
func ReadPoints[P any](d *Document, b Binding[P]) []*Place {
	d.readPoint, d.readRest = func(r *Reader) { b.Point(r) }, b.Rest
	var places []*Place
	for i := 0; i < len(d.stacks) && !d.lost; i++ {
		places = readCase(d, b, d.stacks[i], places)
	}
	if len(d.lines) == 0 {
		d.refuseIgnored()
		d.refuseChanged()
	}
	d.arrange(places)
	return places
}

func readCase[P any](d *Document, b Binding[P], c stack, places []*Place) []*Place {
	r, estimated := d.newReader(c.layers), false
	for more := true; more && !d.full() && !d.lost; more = r.advance() {
		p := b.Point(r)
		if len(places) == MaxPoints {
			r.refuseTooMany(fmt.Sprint("over ", MaxPoints))
			break
		}
		// Counting a vast sweep point by point would take seconds.
		if !estimated && product(r.path) > MaxPoints {
			if points, least := d.estimatePoints(c.layers); points > 2*MaxPoints || least > MaxPoints {
				r.refuseTooMany(fmt.Sprintf("about %.0f", points))
				break
			}
			estimated = true
		}
		if len(places) == 0 {
			b.Rest(r)
		}
		at := &Place{reader: r}
		if c.name != "" {
			at.branches = append(at.branches, branch{name: "case", choice: len(d.cases), cell: table.Label(c.name)})
		}
		at.branches, places = append(at.branches, r.path[:r.depth]...), append(places, at)
		d.lost = !b.Accept(r, p, at) || d.lost
		for _, note := range r.notes {
			if !slices.Contains(d.Notes, note) {
				d.Notes = append(d.Notes, note)
			}
		}
	}
	r.slots = nil // the places keep the reader, and there may be thousands of cases
	d.cases = append(d.cases, resolvedCase{c.name, r.given.outline, r.settings})
	return places
}

// arrange orders the axes, and the points by the axes, with the node count varying
// fastest. The case comes first, then names, numbers and the job: an order that does not
// depend on how the file is laid out.
func (d *Document) arrange(places []*Place) {
	class := map[string]int{}
	for _, p := range places {
		for _, b := range p.branches {
			switch {
			case b.cell.Numeric():
				class[b.name] = 2
			case b.name == "case":
				class[b.name] = 0
			case b.name == JobAxis:
				class[b.name] = 3
			default:
				class[b.name] = max(class[b.name], 1)
			}
		}
	}
	delete(class, sizeAxis)
	d.Axes = slices.SortedFunc(maps.Keys(class), func(a, b string) int { return cmp.Or(class[a]-class[b], compareKeys(a, b)) })
	for _, p := range places {
		p.Axes, p.order = make([]table.Field, len(d.Axes)), make([]int, len(d.Axes)+1)
		for i, name := range d.Axes {
			p.Axes[i].Name = name
		}
		for _, b := range p.branches {
			if i := slices.Index(d.Axes, b.name); i >= 0 {
				p.Axes[i].Cell, p.order[i] = b.cell, b.choice
			} else {
				p.order[len(d.Axes)] = b.choice
			}
		}
	}
	slices.SortStableFunc(places, func(a, b *Place) int { return slices.Compare(a.order, b.order) })
}

// Blame names the key without which a measure of the point would be least, if that is
// under a limit, and else the key of its size.
func (p *Place) Blame(limit float64, measure func(*Reader) float64) string {
	given, culprit := p.reader.given, ""
	for _, b := range p.branches {
		culprit = cmp.Or(b.key, culprit)
	}
	const mostTried = 2000 // each costs a reading of all
	for _, name := range slices.Sorted(maps.Keys(given.entries)) {
		if len(given.entries) > mostTried || p.reader.steers(name) {
			continue
		}
		_ = p.Reread(func(r *Reader) { // a key that the point cannot do without is not to blame
			delete(r.given.entries, name)
			if cost := measure(r); !r.failed && cost < limit {
				culprit, limit = name, cost
			}
		})
	}
	return culprit
}

// Reread hands read a new reader of the point, and returns the mistakes that it finds.
func (p *Place) Reread(read func(*Reader)) error {
	d := p.reader.Document
	d.rereading.Lock()
	defer d.rereading.Unlock()
	kept := d.problems
	defer func() { d.problems = kept }()
	d.problems = problems{}
	r := d.newReader(p.reader.layers)
	r.path, r.depth = slices.Clone(p.branches), len(p.branches)
	read(r)
	return d.err()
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
func (d *Document) estimatePoints(layers []*layer) (points, least float64) {
	const walks = 500
	least = math.Inf(1)
	r := d.newReader(layers)
	r.dice = new(sim.NewSeed(0, 0).Stream(0))
	for range walks {
		r.path, r.depth, r.preset = r.path[:0], 0, nil
		d.readPoint(r)
		points, least = points+product(r.path), min(least, product(r.path))
	}
	return points / walks, least
}

func (r *Reader) refuseTooMany(points string) {
	longest := branch{name: "case"}
	for _, b := range r.path {
		if b.count > longest.count {
			longest = b
		}
	}
	r.Refuse(cmp.Or(longest.key, longest.name), fmt.Sprintf("the sweep has %s points, past the limit of %d; give this axis fewer values", points, MaxPoints))
}
