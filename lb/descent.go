package lb

import (
	"context"
	"math"
)

const (
	// target is the load, over the lower bound, that Descent is content with.
	target = 1.005
	// reluctance is the part of the lower bound that Descent would give up to
	// spare all objects a move.
	reluctance = 0.1
	// growth multiplies the weight of a bin that no step relieves.
	growth = 2
)

// A descent lowers the sum, over PEs and GPUs, of weight x (load - target)^2 for
// loads above the target. Each step relieves the heaviest bin. If none can, the
// bin's weight grows until it pays to pass the excess on, which leads out of
// local minima. The answer is the best placement on the way.
type descent struct {
	*board
	allowed int
	bill    bill
	// width is how many objects the first look at a bin takes in.
	width int
	// work counts the steps that were weighed.
	work   int
	random uint64
	// trail holds the moves since the best placement.
	trail []trace
	// These are reused from one look to the next.
	offers []offer
	places []place
}

type trace struct{ object, from int32 }

func descend(ctx context.Context, p *Problem, allowed int, payback Payback) ([]int32, error) {
	d := &descent{board: newBoard(p)}
	if err := d.evacuate(); err != nil {
		return nil, err
	}
	start := append([]int32{}, d.at...)
	d.allowed, d.bill, d.width = max(allowed, d.moved), newBill(d.board, payback), d.affordableWidth()
	if err := d.search(ctx); err != nil {
		return nil, err
	}
	d.sendHome()
	if p.Loads(d.at).Objective() >= p.Loads(start).Objective() { // the board's loads are rounded
		return start, nil
	}
	return d.at, nil
}

// affordableWidth looks at fewer objects for each step the more steps there will
// be, so that the cost follows the number of objects from any start.
func (d *descent) affordableWidth() int {
	const narrowest, widest, forEachObject = 8, 256, 16
	var excess float64
	for _, b := range d.bins {
		excess += max(b.load-target, 0)
	}
	share := excess / float64(len(d.bins))
	return int(max(narrowest, min(forEachObject/share, widest)))
}

// cost is what the search minimises: the objective, and the price of the moves.
func (d *descent) cost() float64 {
	_, objective := d.heaviest.largest()
	return objective + d.bill.forEachPhase() + reluctance*float64(d.moved)/float64(len(d.at)+1)
}

func (d *descent) search(ctx context.Context) error {
	const mostWeight = 1e100
	patience, budget := 300_000+20*len(d.at), 5_000_000+400*len(d.at)
	best, giveUp := d.cost(), budget
	for d.work < min(giveUp, budget) {
		bin, load := d.heaviest.largest()
		if load <= target || d.bins[bin].weight > mostWeight {
			break
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		s, possible := d.bestStep(bin)
		if !possible {
			break
		}
		if s.score == 0 {
			d.bins[bin].weight *= growth
			giveUp = min(giveUp, d.work+patience)
			continue
		}
		from := d.at[s.object]
		d.take(s.object, s.to)
		if s.partner >= 0 {
			d.take(s.partner, from)
		}
		if cost := d.cost(); cost < best {
			best, giveUp, d.trail = cost, math.MaxInt, d.trail[:0]
		}
	}
	for i := len(d.trail) - 1; i >= 0; i-- {
		d.shift(d.trail[i].object, d.trail[i].from)
	}
	return nil
}

func (d *descent) take(object, to int32) {
	d.trail = append(d.trail, trace{object, d.at[object]})
	d.shift(object, to)
}

func (d *descent) shift(object, to int32) {
	it := d.item(object)
	d.bill.enter(it, d.at[object], -1)
	d.bill.enter(it, to, 1)
	d.move(object, to)
}

// sendHome takes back the moves that the objective turned out not to need.
func (d *descent) sendHome() {
	_, objective := d.heaviest.largest()
	for before := math.MaxInt; d.moved < before; {
		before = d.moved
		for i := range d.problem.Objects {
			home := d.problem.Objects[i].PE
			if d.at[i] != home && d.pes[home].member >= 0 && d.reach(d.item(int32(i)), home) <= objective {
				d.move(int32(i), home)
			}
		}
	}
}
