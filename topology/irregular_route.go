package topology

import (
	"fmt"
	"slices"
	"sync/atomic"
)

// directions lead along shortest routes to some switches, the parents of a leaf.
type directions struct {
	family int32
	// steps is by switch, and empty where the switches are reached or cannot be.
	steps [][]*trunk
	// paths sums up the routes from each switch to the leaf. It is zero where they may differ.
	paths []Link
}

// A directionsCache holds those of some families, which bounds its memory. A family is the
// leaves that have the same parents.
type directionsCache struct {
	family []int32 // by switch
	recent []atomic.Pointer[directions]
}

func (c *directionsCache) init(up [][]*trunk) {
	const cachedSteps = 1 << 22
	numbers := map[string]int32{}
	for _, trunks := range up {
		key := fmt.Sprint(parentsOf(trunks))
		if _, known := numbers[key]; !known {
			numbers[key] = int32(len(numbers))
		}
		c.family = append(c.family, numbers[key])
	}
	c.recent = make([]atomic.Pointer[directions], max(1, min(len(numbers), cachedSteps/len(up))))
}

func parentsOf(trunks []*trunk) (parents []int32) {
	for _, k := range trunks {
		parents = append(parents, k.parent)
	}
	return parents
}

// search fills in the hops to the unreached switches from some others, and returns all of those.
func (w *irregular) search(hops, queue []int32) []int32 {
	for _, start := range queue {
		hops[start] = 0
	}
	for i := 0; i < len(queue); i++ {
		for _, trunks := range [][]*trunk{w.up[queue[i]], w.down[queue[i]]} {
			for _, k := range trunks {
				if next := k.other(queue[i]); hops[next] == unreached {
					hops[next], queue = hops[queue[i]]+1, append(queue, next)
				}
			}
		}
	}
	return queue
}

func (k *trunk) other(end int32) int32 { return k.child + k.parent - end }

func (w *irregular) directionsTo(leaf int32) *directions {
	family := w.directions.family[leaf]
	slot := &w.directions.recent[int(family)%len(w.directions.recent)]
	if d := slot.Load(); d != nil && d.family == family {
		return d
	}
	hops := slices.Repeat([]int32{unreached}, len(w.switches))
	d := &directions{family, make([][]*trunk, len(hops)), make([]Link, len(hops))}
	for _, at := range w.search(hops, parentsOf(w.up[leaf])) {
		astray := func(k *trunk) bool { return hops[k.other(at)] != hops[at]-1 }
		d.steps[at] = without(w.up[at], astray)
		if len(d.steps[at]) == 0 {
			d.steps[at] = without(w.down[at], astray)
		}
		if hops[at] == 0 {
			d.paths[at] = w.up[leaf][0].link
		} else {
			d.paths[at] = d.sum(at)
		}
	}
	slot.Store(d)
	return d
}

// climbs reports whether the routes from a switch begin upwards.
func (d *directions) climbs(at int32) bool { return len(d.steps[at]) > 0 && d.steps[at][0].child == at }

func (d *directions) sum(at int32) (path Link) {
	for i, k := range d.steps[at] {
		next := k.other(at)
		via := k.link.then(d.paths[next])
		// A route that climbs again may come upon a bundle twice.
		if d.paths[next] == (Link{}) || !d.climbs(at) && d.climbs(next) || i > 0 && via != path {
			return Link{}
		}
		path = via
	}
	return path
}

// without shares the list if it leaves nothing out.
func without(trunks []*trunk, unwanted func(*trunk) bool) (kept []*trunk) {
	if !slices.ContainsFunc(trunks, unwanted) {
		return trunks
	}
	for _, k := range trunks {
		if !unwanted(k) {
			kept = append(kept, k)
		}
	}
	return kept
}

func (w *irregular) Route(route []LinkID, a, b int32, f Flow) []LinkID {
	route, _ = w.routeBy(route, a, b, w.routing.choice(w.port[b], f))
	return route
}

func (w *irregular) alternative(route []LinkID, a, b, n int32) ([]LinkID, int32) {
	return w.routeBy(route, a, b, w.port[b]+n)
}

// routeBy spends the digits of a choice on the parents and the cables on the way up, and
// mirrors them on the way down. On a regular tree that gives the routes of FatTree.
func (w *irregular) routeBy(route []LinkID, a, b, choice int32) (_ []LinkID, routes int32) {
	at, to := w.leaf[a], w.leaf[b]
	if at == to || !w.forked {
		return w.climb(route, at, to, choice)
	}
	d, start, forks := w.directionsTo(to), len(route), 1
	var memory [8]int32
	choices := memory[:0] // as they were before each step up
	for at != to {
		var k *trunk
		next, way := d.steps[at], backward
		if d.climbs(at) {
			choices, way = append(choices, choice), forward
			k, choice = pick(next, choice)
			forks = product(forks, len(next))
			routes = max(routes, int32(product(forks, int(k.cables.n))))
		} else {
			if last := len(choices) - 1; last >= 0 {
				choice, choices = choices[last], choices[:last]
			}
			if len(next) > 0 {
				k, _ = pick(next, choice)
			} else {
				k = w.trunkTo(to, at)
			}
			_, choice = pick(w.up[k.child], choice)
		}
		if link := w.cable(k, choice) + way; !slices.Contains(route[start:], link) { // a bundle may come up twice
			route = append(route, link)
		}
		at = k.other(at)
	}
	return route, routes
}

// climb is routeBy where each switch has one parent, which comes after it in the list.
func (w *irregular) climb(route []LinkID, from, to, choice int32) (_ []LinkID, routes int32) {
	var memory [8]LinkID
	down := memory[:0]
	for from != to {
		k := w.up[min(from, to)][0]
		if from < to {
			route, from, routes = append(route, w.cable(k, choice)), k.parent, max(routes, k.cables.n)
		} else {
			down, to = append(down, w.cable(k, choice)+backward), k.parent
		}
	}
	slices.Reverse(down)
	return append(route, down...), routes
}

// cable returns the forward link that a choice picks in a trunk.
func (w *irregular) cable(k *trunk, choice int32) LinkID {
	if w.routing == Spray {
		return k.first
	}
	return linkOf(k.first, k.cables.mod(choice), forward)
}

// pick spends the last digit of a choice on one of some trunks.
func pick(trunks []*trunk, choice int32) (_ *trunk, rest int32) {
	if n := int32(len(trunks)); n > 1 {
		return trunks[choice%n], choice / n
	}
	return trunks[0], choice
}

// sum sums up the route between two ports without listing it, if all their routes give the same.
func (w *irregular) sum(a, b int32) (path Link, same bool) {
	from, to := w.leaf[a], w.leaf[b]
	if w.forked && from != to {
		path = w.directionsTo(to).paths[from]
		return path, path != Link{}
	}
	for from != to {
		k := w.up[min(from, to)][0]
		path, from, to = path.then(k.link), k.parent, max(from, to)
	}
	return path, true
}
