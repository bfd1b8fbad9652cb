package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/report"
	"simrun/internal/sweep"
	"simrun/internal/sweep/folder"
	"simrun/internal/sweep/runner"
)

func runCommand(c *catalog.Catalog) *cobra.Command {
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
	overrides, workers, view, chooseFolder := setFlag(cmd, c), workersFlag(cmd), viewFlags(cmd, "sst"), folderFlags(cmd)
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
		s, err := loadScenario(cmd, c, args[0], *overrides)
		if err != nil {
			return err
		}
		if err := checkSelection(*view, s); err != nil {
			return err
		}
		r := &runner.Runner{Scenario: s, Shard: shard, Finish: !cmd.Flags().Changed("shard"), Workers: *workers}
		if !*noFiles {
			r.Folder, err = chooseFolder(s.Name)
			if err != nil {
				return err
			}
			r.Plan, err = folder.NewPlan(s, r.Folder.Dir)
			if err != nil {
				return err
			}
		}
		return runAndPrint(cmd, r, *view)
	}
	return cmd
}

// checkSelection refuses a wrong column before anything is simulated.
func checkSelection(view report.View, s *experiment.Scenario) error {
	if view.Select == nil {
		return nil
	}
	return view.Check(catalog.Columns(s))
}

// folderFlags adds --out and --force.
func folderFlags(cmd *cobra.Command) func(name string) (*folder.Folder, error) {
	out := cmd.Flags().String("out", "", "keep the run in `DIR` (default results/NAME)")
	force := cmd.Flags().Bool("force", false, "let --out hold another scenario's run, which is moved to DIR.1")
	return func(name string) (*folder.Folder, error) {
		switch {
		case !cmd.Flags().Changed("out"):
			return newFolder(cmd, folder.Usual(name), true), nil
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

func runAndPrint(cmd *cobra.Command, r *runner.Runner, view report.View) error {
	if report.IsTerminal(cmd.ErrOrStderr()) {
		r.Terminal = cmd.ErrOrStderr()
	}
	return r.Run(cmd.Context(), func(run *sweep.Stored) error { return printRun(cmd, view, run) })
}

// printRun prints nothing for a run that has no rows.
func printRun(cmd *cobra.Command, view report.View, run *sweep.Stored) error {
	switch {
	case run == nil || len(run.Summary.Rows) == 0:
		return nil
	case view.Format == "sst":
		return report.PrintSST(cmd.OutOrStdout(), run.Series, run.Summary)
	}
	return view.Print(cmd.OutOrStdout(), run.Caption, run.Summary)
}
