package catalog

import (
	"context"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/table"
	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/phases"
	"simrun/sim"
)

var compareKey = newKey("balancer.compare", config.Flags, "true",
	"Whether each sample is also simulated with no balancing, for the columns `none_s` and `vs_none`.").Only(whenBalancing + ", but not in a [[job]]")

// A loopStarter starts a sample of a phase loop.
type loopStarter func(ctx context.Context, loop phases.Config, seed sim.Seed) (experiment.Instance, error)

// compareWithNone completes a workload with objects. Each sample is also simulated with
// no balancing, on the same loads and noise, so that its row says what balancing gained.
func compareWithNone(r *Reader, p *experiment.Point, w *experiment.Workload, loop phases.Config, start loopStarter) {
	balances := loop.Balancer.Strategy != lb.None
	compares := balances && r.jobName == "" && compareKey.Get(r) // alone, it would count the other jobs against the balancer
	w.Columns = append(w.Columns, "none_s", "vs_none")
	if compares {
		w.Messages *= 2
	}
	w.Start = func(ctx context.Context, seed sim.Seed) (experiment.Instance, error) {
		instance, err := start(ctx, loop, seed)
		if err != nil {
			return instance, err
		}
		var none sim.Time
		if compares {
			none = timeUnbalanced(ctx, p, loop, seed, start)
		}
		return experiment.Instance{
			Machine: instance.Machine,
			Report: func(result patterns.Result, s *experiment.Sample) {
				instance.Report(result, s)
				var seconds, ratio table.Cell
				if !balances {
					none = result.Time
				}
				if none > 0 {
					seconds, ratio = table.Seconds.Of(none.Seconds()), table.Number.Of(float64(result.Time)/float64(none))
				}
				s.Metrics = append(s.Metrics, table.Field{Name: "none_s", Cell: seconds}, table.Field{Name: "vs_none", Cell: ratio})
			},
		}, nil
	}
}

// timeUnbalanced returns 0 if the run does not end, as when it would pass the end of time.
func timeUnbalanced(ctx context.Context, p *experiment.Point, loop phases.Config, seed sim.Seed, start loopStarter) sim.Time {
	loop.Balancer = phases.Balancer{Strategy: lb.None}
	instance, err := start(ctx, loop, seed)
	if err != nil {
		return 0
	}
	result, err := patterns.Run(ctx, p.Config(seed, experiment.Watchers{}), instance.Machine)
	if err != nil {
		return 0
	}
	return result.Time
}
