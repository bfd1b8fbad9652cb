// Package runner takes a sweep from its scenario to its folder: it fits the points into
// memory, resumes what an earlier attempt left, and keeps each result as it comes.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"simrun/internal/experiment"
	"simrun/internal/report"
	"simrun/internal/sweep"
	"simrun/internal/sweep/folder"
	"simrun/internal/sweep/memory"
)

// A Runner simulates a shard of a scenario, or all of it.
type Runner struct {
	Scenario *experiment.Scenario
	Shard    sweep.Shard
	// Finish is unset where writing the run's files is left to a merge.
	Finish  bool
	Workers int
	// Folder and Plan are nil if nothing is written.
	Folder *folder.Folder
	Plan   *folder.Plan
	// Terminal, if set, is where someone watches the progress.
	Terminal io.Writer
}

// Run hands the rows to show, even if some points have failed. It tunes the collector,
// and so is for a process that does nothing else.
func (r *Runner) Run(ctx context.Context, show func(*sweep.Stored) error) error {
	points := r.Scenario.Points
	places, available := r.Shard.Of(points), memory.Available()
	budget, err := sweep.Fit(r.Scenario, places, available)
	if err != nil {
		return err
	}
	tuneCollector(points, available)
	// On a small heap it would run after every few samples, at the cost of a tenth of
	// two cores. This makes the heap look larger, and is never touched.
	ballast := make([]byte, min(16<<20, available/16))
	defer runtime.KeepAlive(ballast)
	pool := sweep.Pool{Workers: r.Workers, Memory: budget}

	results := make([]*sweep.Result, len(points))
	if r.Folder == nil {
		if err := r.simulate(ctx, pool, places, results, func(*sweep.Result) error { return nil }); err != nil {
			return err
		}
		return errors.Join(show(sweep.OutlineOf(r.Scenario).Assemble(results)), sweep.Failures(results))
	}

	attempt, err := r.Folder.Begin(ctx, r.Plan, r.Shard, places)
	if err != nil {
		return err
	}
	var left []int
	for _, i := range places {
		results[i] = attempt.Earlier[i]
		if !folder.Succeeded(results[i]) {
			left = append(left, i)
		}
	}
	if done := len(places) - len(left); done > 0 {
		r.Folder.Note(fmt.Sprintf("resuming: %d of %d points are done", done, len(places)))
	}
	if err := r.simulate(ctx, pool, left, results, attempt.Keep); err != nil {
		r.Folder.Note(fmt.Sprintf("the finished points are kept in %s; the same command continues", r.Folder.Dir))
		return errors.Join(err, attempt.Close())
	}
	run := r.Plan.Assemble(results)
	// The files come first, since printing to a closed pipe ends the process.
	if !r.Finish {
		err = attempt.Close()
	} else if err = attempt.Finish(ctx, run); err == nil && len(run.Summary.Rows) > 0 && r.Terminal != nil {
		defer r.Folder.Note("the tables and figures are in " + r.Folder.Dir)
	}
	return errors.Join(show(run), sweep.Failures(results), err)
}

// tuneCollector keeps the heap within the available memory. Where all points are
// small, it also trades memory for fewer collections, which stop every worker.
func tuneCollector(points []*experiment.Point, available int64) {
	const small, relaxed = 8 << 20, 400
	debug.SetMemoryLimit(min(available/10*9, debug.SetMemoryLimit(-1)))
	if os.Getenv("GOGC") == "" && !slices.ContainsFunc(points, func(p *experiment.Point) bool { return p.Cost().Bytes > small }) {
		debug.SetGCPercent(relaxed)
	}
}

// simulate fills results in at the given places, under a bar if someone is watching.
func (r *Runner) simulate(ctx context.Context, pool sweep.Pool, places []int, results []*sweep.Result, keep func(*sweep.Result) error) error {
	points, pointDone := r.Scenario.Points, func() {}
	if r.Terminal != nil && len(places) > 0 {
		var total, longest float64
		for _, i := range places {
			seconds := points[i].Cost().Seconds
			total, longest = total+seconds, max(longest, seconds)
		}
		bar := report.StartProgress(r.Terminal, len(places), total, max(longest, total/float64(pool.Workers)))
		defer bar.Stop()
		pool.Progress, pointDone = bar.Advance, bar.PointDone
	}
	return pool.Each(ctx, points, places, func(result *sweep.Result) error {
		results[result.Point] = result
		pointDone()
		return keep(result)
	})
}
