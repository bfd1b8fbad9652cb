package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/catalog"
	"simrun/internal/input"
	"simrun/internal/report"
	"simrun/internal/sweep"
	"simrun/internal/sweep/runner"
	"simrun/internal/sweep/slurm"
)

func submitCommand(c *catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit SCENARIO --shards N [flags] [-- SBATCH-OPTIONS...]",
		Short: "Run a sweep as a Slurm job array, and merge its shards",
		Long: `submit sends one task for each shard that has points left, and a job that merges
them. The run's folder must be on a file system that the nodes share. Whatever
follows -- is passed to sbatch for both jobs.`,
		Example: `  simrun submit my.toml --shards 32 -- --partition=batch --time=2:00:00 --cpus-per-task=8
  simrun submit my.toml --shards 4 --wait --format csv`,
	}
	takesScenario(cmd)
	oneScenario := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			args = args[:dash]
		}
		return oneScenario(cmd, args)
	}
	overrides, view, chooseFolder := setFlag(cmd, c), viewFlags(cmd, "sst"), folderFlags(cmd)
	var shards, atOnce count
	cmd.Flags().Var(&atOnce, "at-once", "run at most so many shards at a time")
	cmd.Flags().Var(&shards, "shards", "how many tasks to split the points over")
	cobra.CheckErr(cmd.MarkFlagRequired("shards"))
	wait := cmd.Flags().Bool("wait", false, "wait for the jobs, and print the results")
	printOnly := cmd.Flags().Bool("print", false, "prepare the folder, and print the script that sends the jobs")
	cmd.MarkFlagsMutuallyExclusive("wait", "print")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := loadScenario(cmd, c, args[0], *overrides)
		if err != nil {
			return err
		}
		if err := checkSelection(*view, s); err != nil {
			return err
		}
		f, err := chooseFolder(s.Name)
		if err != nil {
			return err
		}
		if !*printOnly {
			if err := runner.ReadyToSubmit(cmd.Context(), f); err != nil {
				return err
			}
		}
		batch, err := runner.PrepareBatch(cmd.Context(), c, s, f, int(shards), args[1:])
		if err != nil {
			return err
		}
		batch.AtOnce = int(atOnce)
		if *printOnly {
			_, err := io.WriteString(cmd.OutOrStdout(), batch.Script())
			return err
		}
		jobs, err := batch.Submit(cmd.Context(), cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		f.Note(fmt.Sprintf("sent %d of %d shards and the merge (job %s); the run will be in %s", len(batch.Left), batch.Shards, strings.Join(jobs, ", "), f.Dir))
		if !*wait {
			return nil
		}
		if err := slurm.Wait(cmd.Context(), jobs); err != nil {
			f.Note("the jobs go on; `scancel " + strings.Join(jobs, " ") + "` stops them")
			return err
		}
		// If the merge job could not finish the run, this says why.
		if err := mergeAndPrint(cmd, f, *view); err != nil {
			return fmt.Errorf("%w\nThe jobs' logs are in %s", err, f.Work())
		}
		return nil
	}
	return cmd
}

// taskCommand is what each task of the array runs.
func taskCommand(c *catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{Use: "task DIR KEY I/N", Hidden: true, Args: cobra.ExactArgs(3)}
	workers := workersFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		r := &runner.Runner{Folder: newFolder(cmd, args[0], false), Workers: *workers}
		r.Shard, err = sweep.ParseShard(args[2])
		if err != nil {
			return input.Bad(err)
		}
		r.Plan, r.Scenario, err = r.Folder.Prepared(c, args[1], r.Shard)
		if err != nil {
			return err
		}
		return runAndPrint(cmd, r, report.View{Format: "table"})
	}
	return cmd
}
