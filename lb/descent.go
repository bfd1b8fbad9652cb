package lb

import (
	"context"
	"math"
	"slices"
)

// target is the load, over the lower bound, that Descent is content with.
const target = 1.004

// A descent lowers the sum, over PEs and GPUs, of weight x (load - level)^2 for
// loads above a level. Each step relieves the heaviest bin. If none can, the
// bin's weight grows until it pays to pass the excess on, which leads out of
// local minima. The answer is the best placement on the way.
//
// Effort is counted in steps weighed, never in time, so the answer is repeatable.
type descent struct {
	*board
	allowed  int
	bill     bill
	exchange exchange
	// reluctance is the part of the lower bound that it would give up to spare all
	// objects a move.
	reluctance float64
	// level is the target, unless that has proved hard to reach.
	level float64
	// held is an object that no step may move, or -1.
	held int32
	// width is how many objects the first look at a bin takes in.
	width int
	// work counts the steps weighed, and strain those of them that came after a
	// first look had failed.
	work, strain int
	dice
	// best is the least cost so far, and trail holds the moves since.
	best  float64
	trail []trace
	// These are reused from one look to the next.
	offers []offer
	places []place
	nearby []Peer
}

type trace struct{ object, from int32 }

func descend(ctx context.Context, p *Problem, allowed int, payback Payback) ([]int32, error) {
	d := &descent{board: newBoard(p), held: -1, reluctance: 0.1}
	if err := d.evacuate(); err != nil {
		return nil, err
	}
	start, n := slices.Clone(d.at), len(d.at)
	d.allowed, d.bill, d.width = max(allowed, d.moved), newBill(d.board, payback), d.affordableWidth()
	d.exchange = newExchange(d.board, payback)
	patience := min(3_000_000, 20_000*n) + 10*n
	if payback.Phases > 0 { // moves are paid for in time, and the loads will change anyway
		d.reluctance, patience = 0.01, min(patience/4, 10_000+200*n)
	}
	d.best = d.cost()
	budget, traffic := 20_000_000+400*n, d.exchange.busiest()
	d.search(ctx, budget, patience)
	if d.exchange.busiest() > target-1 { // the search takes this back unless it leads lower
		d.cutIntoRuns()
		d.search(ctx, d.work+budget, patience)
	}
	d.sendHome()
	d.best = d.cost()
	if payback.Phases == 0 {
		d.economise(ctx)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	saved := float64((traffic - d.exchange.busiest()) * d.unit)
	if p.Loads(d.at).Objective() >= p.Loads(start).Objective()+saved { // the board's loads are rounded
		return start, nil
	}
	return d.at, nil
}

// affordableWidth looks at fewer objects for each step the more steps there will
// be, so that the cost follows the number of objects from any start.
func (d *descent) affordableWidth() int {
	const narrowest, widest, forEachObject, forAny = 8, 256, 8, 500_000
	var excess float64
	for _, b := range d.bins {
		excess += max(b.load-target, 0)
	}
	n := float64(len(d.at))
	steps := 1 + float64(n*min(excess/float64(len(d.bins)), 1))
	return int(max(narrowest, min((forAny+float64(forEachObject*n))/steps, widest)))
}

// cost is what the search minimises: the objective, the traffic, and the price of the moves.
func (d *descent) cost() float64 {
	_, objective := d.heaviest.largest()
	return max(objective, target) + d.exchange.busiest() + d.bill.busiest() + d.reluctance*float64(d.moved)/float64(len(d.at)+1)
}

// search takes steps until the target is met, the work passes the budget, or so
// much strain has brought little progress. It ends on the best placement yet.
func (d *descent) search(ctx context.Context, budget, patience int) {
	const growth, mostWeight, stride, progress = 2, 1e100, 0.98, 0.997
	var weighted []int32
	d.level = target
	milestone, giveUp := d.best, d.strain+patience
	for d.work < budget && ctx.Err() == nil {
		if cost := d.cost(); cost < d.best || cost == d.best && d.held >= 0 {
			d.best, d.trail = cost, d.trail[:0]
			if cost < progress*milestone {
				milestone, giveUp = cost, d.strain+patience
			}
		}
		bin, load := d.heaviest.largest()
		if load <= target || d.strain > giveUp || d.bins[bin].weight > mostWeight {
			break
		}
		d.level = min(d.level, max(target, stride*load))
		s, possible := d.bestStep(bin)
		if !possible {
			break
		}
		if s.score > 0 {
			from := d.at[s.object]
			d.take(s.object, s.to)
			if s.partner >= 0 {
				d.take(s.partner, from)
			}
			continue
		}
		// Where the bound is loose, lesser peaks must not stand in the way of this one.
		d.level = max(d.level, stride*min(load, d.best))
		d.bins[bin].weight *= growth
		weighted = append(weighted, bin)
	}
	for _, t := range slices.Backward(d.trail) {
		d.shift(t.object, t.from)
	}
	for _, bin := range weighted {
		d.bins[bin].weight = 1
	}
	d.trail = d.trail[:0]
}

func (d *descent) take(object, to int32) {
	d.trail = append(d.trail, trace{object, d.at[object]})
	d.shift(object, to)
}

func (d *descent) shift(object, to int32) {
	it := d.item(object)
	d.bill.enter(it, d.at[object], -1)
	d.bill.enter(it, to, 1)
	d.exchange.move(object, to)
	d.move(object, to)
}

// homeReach returns the load that an item would cause by going home from a PE, or
// infinity if it cannot.
func (d *descent) homeReach(it item, from int32) float64 {
	if d.pes[it.home].member >= 0 {
		return d.reach(it, from, it.home)
	}
	return math.Inf(1)
}

// sendHome takes back the moves that the objective turned out not to need.
func (d *descent) sendHome() {
	const passes = 3
	_, objective := d.heaviest.largest()
	for pass, before := 0, math.MaxInt; pass < passes && d.moved < before; pass++ {
		before = d.moved
		for pe := range int32(len(d.pes)) {
			for _, it := range slices.Backward(d.pes[pe].items) { // a move refills its slot from the end
				if it.home != pe && d.homeReach(it, pe) <= objective && d.exchange.added(it.object, it.home, -1) <= 0 {
					d.shift(it.object, it.home)
				}
			}
		}
	}
}

// economise looks for as good a placement with fewer moves: again and again it
// holds one object at home, and searches on from there.
func (d *descent) economise(ctx context.Context) {
	const triesForEachMove, budget, budgetForEach, patience = 20, 1_500_000, 100_000, 12_000
	allowed, end := d.allowed, d.work+budget
	for try := 0; try < triesForEachMove*d.moved && d.work < end; try++ {
		object := int32(d.draw(len(d.at)))
		for ; d.at[object] == d.problem.Objects[object].PE; d.work++ {
			object = (object + 1) % int32(len(d.at))
		}
		d.work++
		if !math.IsInf(d.homeReach(d.item(object), d.at[object]), 1) {
			d.held, d.allowed = object, min(allowed, d.moved+1)
			d.take(object, d.problem.Objects[object].PE)
			d.search(ctx, d.work+budgetForEach, patience)
		}
	}
}
