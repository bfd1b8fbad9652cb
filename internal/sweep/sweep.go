// Package sweep runs a scenario's points on all cores and sums their samples up.
package sweep

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"simrun/internal/scenario"
)

// Simulate returns a point's samples. Sets that cannot differ are simulated once.
func Simulate(ctx context.Context, p *scenario.Point, progress func(messages int64)) ([]scenario.Sample, error) {
	samples := make([]scenario.Sample, p.Sets)
	for set := range samples {
		if set > 0 && !p.Random() {
			samples[set] = samples[0]
		} else {
			var err error
			if samples[set], err = p.Sample(ctx, set, scenario.Watchers{Progress: progress}); err != nil {
				return nil, fmt.Errorf("%s: %w", p.Label(), err)
			}
		}
		if set > 0 {
			samples[set].Details = nil
		}
	}
	return samples, ctx.Err()
}

// Run simulates every point, and returns the samples in the order of the points.
func Run(ctx context.Context, points []*scenario.Point, workers int) ([][]scenario.Sample, error) {
	samples := make([][]scenario.Sample, len(points))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i, p := range points {
		group.Go(func() (err error) {
			samples[i], err = Simulate(ctx, p, nil)
			return err
		})
	}
	return samples, group.Wait()
}
