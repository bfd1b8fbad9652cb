package calibrate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"simrun/internal/calibrate/measured"
	"simrun/internal/catalog"
	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/nccl"
	"simrun/sim"
)

// A Fit is a cluster's costs, as fitted to some rows.
type Fit struct {
	// Fitted has the costs that the rows determined, and Unfitted the others.
	Fitted, Unfitted []Setting
	// These are the choices that the costs go with. Version is zero unless a row states it.
	Generation nccl.Generation
	Version    nccl.Version
	CollNet    bool
	// Predictions are of the same rows, simulated at the fitted costs, and Base at the base's.
	Predictions, Base []Prediction
	// Notes are cautions for the user.
	Notes []string
}

// A Setting is a key with its value, as a file has it within quotes.
type Setting struct{ Key, Value string }

// Fit finds the costs at which the cluster's simulations come closest to the rows.
// A closed form guides the search, and is corrected by simulations.
func (c Cluster) Fit(ctx context.Context, rows []measured.Row, workers int) (*Fit, error) {
	s, err := c.newSearch(rows)
	if err != nil {
		return nil, err
	}
	base, _, err := c.Predict(ctx, rows, workers)
	if err != nil {
		return nil, err
	}
	s.correct(&s.config.Costs, base)
	x := s.solve()
	var best *Fit
	least := math.Inf(1)
	const rounds, worthwhile = 2, 0.9
	for range rounds {
		fit := s.fit(x)
		for _, r := range rows {
			fit.Version, fit.CollNet = max(fit.Version, r.Version), fit.CollNet || r.CollNet
		}
		fit.Predictions, fit.Notes, err = c.With(fit).Predict(ctx, rows, workers)
		if err != nil {
			return nil, err
		}
		s.correct(s.costs(x), fit.Predictions)
		if loss := s.loss(x); best == nil || loss < least {
			best, least = fit, loss
		}
		if x = s.settle(x); s.loss(x) > worthwhile*least {
			break
		}
	}
	best.Base = base
	best.addNotes()
	return best, nil
}

// With returns the cluster at the costs of a fit.
func (c Cluster) With(fit *Fit) Cluster { return c.WithSettings(fit.Fitted) }

// WithSettings returns the cluster under further overrides.
func (c Cluster) WithSettings(settings []Setting) Cluster {
	c.Overrides = slices.Clone(c.Overrides)
	for _, s := range settings {
		c.Overrides = append(c.Overrides, s.Key+"="+s.Value)
	}
	return c
}

func (c Cluster) newSearch(rows []measured.Row) (*search, error) {
	t, err := c.trial(rows)
	if err != nil {
		return nil, err
	}
	s := &search{}
	for i, r := range rows {
		p := t.points[t.places[i]]
		instance, err := p.Workload.Start(context.Background(), 0)
		if err != nil {
			return nil, err
		}
		call, ok := instance.Machine.(*nccl.Call)
		if !ok {
			return nil, fmt.Errorf("%s has no costs to fit", p.Workload.Name)
		}
		plan, err := call.Plan(p.Topology, patterns.ShapeOf(p.Topology, patterns.Range(0, 1, p.Ranks)))
		if err != nil {
			return nil, err
		}
		s.config, s.targets = call.Config, append(s.targets, target{plan, cmp.Or(r.Warm, r.Time).Seconds(), weightOf(r.Nodes), 1})
	}
	for _, cost := range catalog.NCCLCosts {
		if cost.Get(&s.config.Costs) > 0 || cost.Unit != table.Rate { // only a PCIe node has a host's rate
			s.add(cost)
		}
	}
	return s, nil
}

func (s *search) fit(x []float64) *Fit {
	fit, costs := &Fit{Generation: s.config.Generation}, s.costs(x)
	for _, cost := range catalog.NCCLCosts {
		if slices.ContainsFunc(s.free, func(p parameter) bool { return p.Key == cost.Key }) {
			const digits = 3
			fit.Fitted = append(fit.Fitted, settingOf(cost.Key, cost.Unit, cost.Get(costs), digits))
		} else if cost.Get(costs) > 0 || cost.Unit != table.Rate {
			fit.Unfitted = append(fit.Unfitted, settingOf(cost.Key, cost.Unit, cost.Get(costs), 12))
		}
	}
	return fit
}

func settingOf(key string, unit table.Unit, value float64, digits int) Setting {
	rounded := func(v float64) float64 {
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64) // it reads what it writes
		return v
	}
	switch unit {
	case table.Seconds:
		return Setting{key, sim.Time(rounded(value)).String()}
	case table.Rate:
		return Setting{key, sim.Rate(rounded(value)).String()}
	case table.Number:
		return Setting{key, strconv.FormatFloat(rounded(value), 'f', -1, 64)}
	}
	return Setting{key, strconv.FormatFloat(rounded(100*value), 'f', -1, 64) + "%"}
}

// addNotes points to signs that the base file is not the machine that was measured.
func (f *Fit) addNotes() {
	if slices.ContainsFunc(f.Predictions, func(p Prediction) bool { return p.Version != 0 && p.Version != f.Version }) {
		f.Notes = append(f.Notes, fmt.Sprintf("the runs had several releases of NCCL; each is fitted with its own, and the cluster gets %v", f.Version))
	}
	const poor = 0.2
	if Summarize(f.Predictions).Median > poor {
		f.Notes = append(f.Notes, "the fit is poor; check that the files are of one machine, and that the base cluster describes it")
	}
	for i, keys := range []string{"cluster.intra.bandwidth", "cluster.nic.bandwidth and cluster.nic.per_node"} {
		var large, tooFast int
		for _, p := range f.Predictions {
			if p.Bytes >= 64*sim.MiB && min(p.Nodes-1, 1) == i {
				large++
				if p.Error() > poor {
					tooFast++
				}
			}
		}
		if 2*tooFast > large {
			f.Notes = append(f.Notes, "large messages were faster than the base cluster's links allow; check its "+keys)
		}
	}
}
