package calibrate

import (
	"math"
	"slices"
	"strings"

	"simrun/internal/catalog"
	"simrun/internal/table"
	"simrun/patterns/nccl"
	"simrun/sim"
)

const (
	// tolerance is the error past which a row counts for less and less.
	tolerance = 0.05
	// pull is what it costs to move a parameter by a factor of e, where a row that
	// is off by the tolerance costs ln 2.
	pull = 0.6
	// To be fitted, a parameter must save leastEvidence, and evidence more for each row.
	leastEvidence, evidence = 0.5, 0.01
)

// A parameter is a cost, moved from the base file's value on a scale that is
// logarithmic but reaches zero.
type parameter struct {
	catalog.NCCLCost
	base float64
	// stiffness is how strongly it keeps to that value.
	stiffness float64
	// rows lists the targets whose times it can change.
	rows []int
}

func (p parameter) isEfficiency() bool { return p.Unit == table.Share && p.Usual > 0.5 }

func (p parameter) at(x float64) float64 {
	if x == 0 {
		return p.base
	}
	factor := sim.Exp(max(-20, min(x, 20)))
	switch {
	case p.isEfficiency():
		return max(0.001, min(p.base*factor, 1))
	case p.Unit == table.Rate:
		return max(1e6, min(p.base*factor, 1e15))
	case p.Unit == table.Share:
		const knee = 0.01
		return max(0, min(float64((p.base+knee)*factor)-knee, 0.99))
	}
	const knee = float64(500 * sim.Nanosecond)
	return max(0, min(float64((p.base+knee)*factor)-knee, float64(sim.Second)))
}

// A target is a measurement as the closed form sees it.
type target struct {
	plan    nccl.Plan
	seconds float64
	weight  float64
	// ratio is the simulated time over the closed form's, when last simulated.
	ratio float64
}

// A search looks for the costs at which the closed form, times each row's ratio,
// comes closest to the measurements.
type search struct {
	config  nccl.Config // of the last row
	free    []parameter
	targets []target
}

func (s *search) costs(x []float64) *nccl.Costs {
	costs := s.config.Costs
	for i, p := range s.free {
		p.Set(&costs, p.at(x[i]))
	}
	return &costs
}

// miss returns the logarithm of the estimate over the measurement.
func (t *target) miss(costs *nccl.Costs) float64 {
	return sim.Log(max(t.ratio*t.plan.Estimate(costs)/t.seconds, 1e-30))
}

func (s *search) misses(x []float64) []float64 {
	costs, misses := s.costs(x), make([]float64, len(s.targets))
	for i := range s.targets {
		misses[i] = s.targets[i].miss(costs)
	}
	return misses
}

// add frees a cost. A row depends on it if its time differs between the extremes.
func (s *search) add(cost catalog.NCCLCost) {
	p := parameter{NCCLCost: cost, base: cost.Get(&s.config.Costs), stiffness: stiffnessOf(cost)}
	low, high := s.config.Costs, s.config.Costs
	p.Set(&low, p.at(math.Inf(-1)))
	p.Set(&high, p.at(math.Inf(1)))
	for i := range s.targets {
		if plan := &s.targets[i].plan; plan.Estimate(&low) != plan.Estimate(&high) {
			p.rows = append(p.rows, i)
		}
	}
	s.free = append(s.free, p)
}

// stiffnessOf says how strongly a cost keeps to the base's value. It is stiff if it differs
// little from one cluster to the next, or if a wrong value would do harm far from the rows.
func stiffnessOf(cost catalog.NCCLCost) float64 {
	switch strings.TrimPrefix(cost.Key, "nccl.") {
	case "launch_interval": // it is absent or large, and has no value to keep to
		return pull / 10
	case "intra_efficiency":
		return pull * 20
	case "nvls_efficiency", "tree_efficiency", "channel_idle", "simple.rate":
		return pull * 10
	case "ll128.call_latency": // on few nodes it can pass for the hops, which grow with them
		return pull * 10
	// A few rows must not move what is paid for each hop, since a large run has many.
	case "network_latency", "ll128.network_latency", "simple.network_latency", "ll128.intra_latency", "simple.intra_latency":
		return pull * 4
	}
	return pull
}

// slopes is regression.differences for only the rows that a parameter can change.
func (s *search) slopes(x []float64) [][]float64 {
	slopes := make([][]float64, len(x))
	above := *s.costs(x)
	below := above
	for j, p := range s.free {
		slopes[j] = make([]float64, len(s.targets))
		p.Set(&above, p.at(x[j]+slopeStep))
		p.Set(&below, p.at(x[j]-slopeStep))
		for _, i := range p.rows {
			plan := &s.targets[i].plan
			up, down := plan.Estimate(&above), plan.Estimate(&below)
			slopes[j][i] = (up - down) / max(up+down, 1e-30) / slopeStep
		}
		p.Set(&above, p.at(x[j]))
		below = above
	}
	return slopes
}

// correct scales each row's closed form to its simulation at some costs.
func (s *search) correct(costs *nccl.Costs, simulated []Prediction) {
	for i, p := range simulated {
		s.targets[i].ratio = p.Seconds / max(s.targets[i].plan.Estimate(costs), 1e-30)
	}
}

// solve returns the best values of the parameters that the rows bind, and drops the others.
func (s *search) solve() []float64 {
	s.free = slices.DeleteFunc(s.free, func(p parameter) bool { return p.rows == nil })
	return s.settle(s.release(s.explore()))
}

func (s *search) settle(x []float64) []float64 {
	return s.descend(s.descend(x, 2*tolerance), tolerance)
}

// explore tries several starts, since a robust loss has many minima. From each it
// first heeds all rows, and then lets the outliers go.
func (s *search) explore() []float64 {
	const starts = 8
	var best []float64
	least := math.Inf(1)
	for start := range starts {
		x := make([]float64, len(s.free))
		for j, p := range s.free {
			if start > 0 {
				x[j] = float64(sim.Hash(uint64(start), uint64(j))%2001)/1000 - 1
			}
			switch {
			case p.Unit == table.Share:
				x[j] = 0
			case p.Usual == 0 && start%2 == 1:
				x[j] = 2
			}
		}
		for _, width := range []float64{6, 2, 1} {
			x = s.descend(x, width*tolerance)
		}
		if loss := s.loss(x); loss < least {
			best, least = x, loss
		}
	}
	return best
}

// release puts back the parameters that the rows do not bind: those without which the
// others can explain them nearly as well. It first tries those that reach furthest
// beyond the rows, which are the costs between nodes.
func (s *search) release(x []float64) []float64 {
	var weight float64
	for _, t := range s.targets {
		weight += t.weight
	}
	order := slices.Clone(s.free)
	slices.SortStableFunc(order, func(a, b parameter) int { return b.reach() - a.reach() })
	for _, p := range order {
		j := slices.IndexFunc(s.free, func(q parameter) bool { return q.Key == p.Key })
		without := *s
		without.free = slices.Delete(slices.Clone(s.free), j, j+1)
		y := slices.Delete(slices.Clone(x), j, j+1)
		loss := s.loss(x)
		if without.loss(y) > loss {
			y = without.descend(without.descend(y, 3*tolerance), tolerance)
		}
		if without.loss(y) < loss+leastEvidence+evidence*weight {
			*s, x = without, y
		}
	}
	return x
}

// reach ranks how much a wrong value would harm a prediction for more nodes.
func (p parameter) reach() int {
	switch {
	case p.Key == "nccl.channel_idle": // on full nodes alone it can pass for the network's efficiency
		return 3
	case strings.Contains(p.Key, "network") || p.Key == "nccl.tree_efficiency":
		return 2
	case p.Unit == table.Rate || strings.Contains(p.Key, "gap"):
		return 1
	}
	return 0
}

func (s *search) regression() regression {
	r := regression{misses: s.misses, slopes: s.slopes}
	for _, t := range s.targets {
		r.weights = append(r.weights, t.weight)
	}
	for _, p := range s.free {
		r.stiffness = append(r.stiffness, p.stiffness)
	}
	return r
}

func (s *search) loss(x []float64) float64 { return s.regression().loss(x, tolerance) }

func (s *search) descend(x []float64, scale float64) []float64 {
	return s.regression().descend(x, scale)
}
