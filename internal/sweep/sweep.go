// Package sweep runs a scenario's points on all cores, sums their samples up and
// reads and writes the stored form of a run.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"simrun/internal/experiment"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// A Pool simulates points side by side, and the sets of one point once workers are spare.
type Pool struct {
	Workers int
	// Memory bounds the summed estimates of the points that run at once. Zero is
	// no bound.
	Memory int64
	// Progress, if set, is told how many more of the estimated seconds are done.
	// All workers call it.
	Progress func(seconds float64)
}

// Each simulates the points at the given places, the costliest first, and hands
// each result to keep from the worker that made it. A point that fails gives a
// result that says so; only ctx or an error of keep stops the others.
func (pool Pool) Each(ctx context.Context, points []*experiment.Point, places []int, keep func(*Result) error) error {
	places = costliestFirst(points, places)
	memory := semaphore.NewWeighted(pool.Memory)
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	spare := semaphore.NewWeighted(int64(pool.Workers))
	workers := min(pool.Workers, len(places))
	spare.TryAcquire(int64(workers))
	for range workers {
		group.Go(func() error {
			defer spare.Release(1)
			for n := taken.Add(1); n <= int64(len(places)); n = taken.Add(1) {
				place := places[n-1]
				need := int64(min(points[place].Cost().Bytes, float64(pool.Memory)))
				if err := memory.Acquire(ctx, need); err != nil {
					return err
				}
				result := pool.attempt(ctx, place, points[place], helpers{spare, memory, need})
				memory.Release(need)
				if result.Failure != "" && ctx.Err() != nil {
					return ctx.Err()
				}
				if err := keep(result); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func costliestFirst(points []*experiment.Point, places []int) []int {
	seconds := make([]float64, len(points))
	for _, i := range places {
		seconds[i] = points[i].Cost().Seconds
	}
	return slices.SortedStableFunc(slices.Values(places), func(a, b int) int { return cmp.Compare(seconds[b], seconds[a]) })
}

func (pool Pool) attempt(ctx context.Context, place int, p *experiment.Point, h helpers) *Result {
	m := &meter{cost: p.Cost(), report: pool.Progress}
	defer m.reach(1)
	var result *Result
	err := guarded(func() error {
		samples, err := simulate(ctx, p, m, h)
		if err != nil {
			return err
		}
		result = newResult(place, p, samples)
		if column := result.undefined(); column != "" {
			return fmt.Errorf("a fault in simrun: %s is not a finite number", column)
		}
		return nil
	})
	if err != nil {
		return &Result{Point: place, Failure: p.Label() + ": " + err.Error()}
	}
	return result
}

// Run simulates every point, and returns the samples in the order of the points.
// The first failure ends it.
func Run(ctx context.Context, points []*experiment.Point, workers int) ([][]experiment.Sample, error) {
	samples := make([][]experiment.Sample, len(points))
	err := Pool{Workers: workers}.Each(ctx, points, Whole.Of(points), func(r *Result) error {
		if r.Failure != "" {
			return errors.New(r.Failure)
		}
		samples[r.Point] = r.Samples
		return nil
	})
	return samples, err
}
