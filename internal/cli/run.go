package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"simrun/internal/input"
	"simrun/internal/report"
	"simrun/internal/scenario"
	"simrun/internal/sweep"
	"simrun/internal/sweep/folder"
	"simrun/internal/sweep/memory"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simrun SCENARIO",
		Short: "Simulate collectives and load balancing on GPU clusters",
		Long: `simrun runs the sweep that a scenario describes, prints a row for each point,
and writes the tables and figures to results/NAME/. After an interruption, the
same command continues where it stopped.`,
		Example: `  simrun allreduce
  simrun my.toml --set pattern.algorithm=ring --set pattern.size=64MiB`,
	}
	takesScenario(cmd)
	overrides, workers, format, chooseFolder := setFlag(cmd), workersFlag(cmd), runFormatFlag(cmd), folderFlags(cmd)
	noFiles := cmd.Flags().Bool("no-files", false, "print the results and write nothing")
	shard := sweep.Whole
	cmd.Flags().Func("shard", "simulate only part `I/N` of the points, for simrun merge to join", func(text string) (err error) {
		shard, err = sweep.ParseShard(text)
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *noFiles && (cmd.Flags().Changed("out") || cmd.Flags().Changed("force")) {
			return input.Bad(errors.New("--no-files writes no folder; leave out either it, or --out and --force"))
		}
		s, err := loadScenario(cmd, args[0], *overrides)
		if err != nil {
			return err
		}
		r := &sweepRun{cmd: cmd, scenario: s, shard: shard, finish: !cmd.Flags().Changed("shard"), workers: *workers, format: *format}
		if !*noFiles {
			if r.folder, err = chooseFolder(s); err != nil {
				return err
			}
			if r.plan, err = folder.NewPlan(s, r.folder.Dir); err != nil {
				return err
			}
		}
		return r.run()
	}
	return cmd
}

func runFormatFlag(cmd *cobra.Command) *string {
	return formatFlag(cmd, append(slices.Clone(report.Formats), "sst")...)
}

// folderFlags adds --out and --force.
func folderFlags(cmd *cobra.Command) func(*scenario.Scenario) (*folder.Folder, error) {
	out := cmd.Flags().String("out", "", "keep the run in `DIR` (default results/NAME)")
	force := cmd.Flags().Bool("force", false, "let --out hold another scenario's run, which is moved to DIR.1")
	return func(s *scenario.Scenario) (*folder.Folder, error) {
		switch {
		case !cmd.Flags().Changed("out"):
			return newFolder(cmd, folder.Usual(s.Name), true), nil
		case *out == "":
			return nil, input.Bad(errors.New("--out is empty; name a folder"))
		}
		if info, err := os.Stat(*out); err == nil && !info.IsDir() {
			return nil, input.Bad(fmt.Errorf("--out: %s is a file; name a folder", *out))
		}
		return newFolder(cmd, *out, *force), nil
	}
}

func newFolder(cmd *cobra.Command, dir string, force bool) *folder.Folder {
	return &folder.Folder{Dir: dir, Force: force, Note: func(text string) { cmd.PrintErrln("simrun:", text) }}
}

// A sweepRun simulates a shard of a scenario, or all of it, and prints the rows.
type sweepRun struct {
	cmd      *cobra.Command
	scenario *scenario.Scenario
	shard    sweep.Shard
	// finish is unset where writing the run's files is left to a merge.
	finish  bool
	workers int
	format  string
	// folder and plan are nil if nothing is written.
	folder *folder.Folder
	plan   *folder.Plan
}

func (r *sweepRun) run() error {
	ctx, points := r.cmd.Context(), r.scenario.Points
	places, available := r.shard.Of(points), memory.Available()
	budget, err := sweep.Fit(r.scenario, places, available)
	if err != nil {
		return err
	}
	tuneCollector(points, available)
	// On a small heap it would run after every few samples, at the cost of a tenth of
	// two cores. This makes the heap look larger, and is never touched.
	ballast := make([]byte, min(16<<20, available/16))
	defer runtime.KeepAlive(ballast)
	pool := sweep.Pool{Workers: r.workers, Memory: budget}

	results := make([]*sweep.Result, len(points))
	if r.folder == nil {
		if err := r.simulate(pool, places, results, func(*sweep.Result) error { return nil }); err != nil {
			return err
		}
		return errors.Join(printRun(r.cmd, r.format, sweep.OutlineOf(r.scenario).Assemble(results)), sweep.Failures(results))
	}

	attempt, err := r.folder.Begin(ctx, r.plan, r.shard, places)
	if err != nil {
		return err
	}
	var left []int
	for _, i := range places {
		if results[i] = attempt.Earlier[i]; !folder.Succeeded(results[i]) {
			left = append(left, i)
		}
	}
	if done := len(places) - len(left); done > 0 {
		r.folder.Note(fmt.Sprintf("resuming: %d of %d points are done", done, len(places)))
	}
	if err := r.simulate(pool, left, results, attempt.Keep); err != nil {
		r.folder.Note(fmt.Sprintf("the finished points are kept in %s; the same command continues", r.folder.Dir))
		return errors.Join(err, attempt.Close())
	}
	run := r.plan.Assemble(results)
	// The files come first, since printing to a closed pipe ends the process.
	if !r.finish {
		err = attempt.Close()
	} else if err = attempt.Finish(ctx, run); err == nil && len(run.Summary.Rows) > 0 && report.IsTerminal(r.cmd.ErrOrStderr()) {
		defer r.folder.Note("the tables and figures are in " + r.folder.Dir)
	}
	return errors.Join(printRun(r.cmd, r.format, run), sweep.Failures(results), err)
}

// tuneCollector keeps the heap within the available memory. Where all points are
// small, it also trades memory for fewer collections, which stop every worker.
func tuneCollector(points []*scenario.Point, available int64) {
	const small, relaxed = 8 << 20, 400
	debug.SetMemoryLimit(min(available/10*9, debug.SetMemoryLimit(-1)))
	if os.Getenv("GOGC") == "" && !slices.ContainsFunc(points, func(p *scenario.Point) bool { return p.Cost().Bytes > small }) {
		debug.SetGCPercent(relaxed)
	}
}

// simulate fills results in at the given places, under a bar if someone is watching.
func (r *sweepRun) simulate(pool sweep.Pool, places []int, results []*sweep.Result, keep func(*sweep.Result) error) error {
	points, pointDone := r.scenario.Points, func() {}
	if stderr := r.cmd.ErrOrStderr(); report.IsTerminal(stderr) && len(places) > 0 {
		var total, longest float64
		for _, i := range places {
			seconds := points[i].Cost().Seconds
			total, longest = total+seconds, max(longest, seconds)
		}
		bar := report.StartProgress(stderr, len(places), total, max(longest, total/float64(pool.Workers)))
		defer bar.Stop()
		pool.Progress, pointDone = bar.Advance, bar.PointDone
	}
	return pool.Each(r.cmd.Context(), points, places, func(result *sweep.Result) error {
		results[result.Point] = result
		pointDone()
		return keep(result)
	})
}

// printRun prints nothing for a run that has no rows.
func printRun(cmd *cobra.Command, format string, run *sweep.Stored) error {
	switch {
	case run == nil || len(run.Summary.Rows) == 0:
		return nil
	case format == "sst":
		return report.PrintSST(cmd.OutOrStdout(), run.Series, run.Summary)
	}
	return report.Print(cmd.OutOrStdout(), format, run.Caption, run.Summary)
}
