package cli

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/input"
	"simrun/internal/scenario"
	"simrun/internal/sweep"
	"simrun/internal/sweep/folder"
	"simrun/internal/sweep/slurm"
)

func init() { subcommands = append(subcommands, submitCommand, taskCommand) }

func submitCommand() *cobra.Command {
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
	overrides, format, chooseFolder := setFlag(cmd), runFormatFlag(cmd), folderFlags(cmd)
	var shards, atOnce count
	cmd.Flags().Var(&atOnce, "at-once", "run at most so many shards at a time")
	cmd.Flags().Var(&shards, "shards", "how many tasks to split the points over")
	cobra.CheckErr(cmd.MarkFlagRequired("shards"))
	wait := cmd.Flags().Bool("wait", false, "wait for the jobs, and print the results")
	printOnly := cmd.Flags().Bool("print", false, "prepare the folder, and print the script that sends the jobs")
	cmd.MarkFlagsMutuallyExclusive("wait", "print")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := loadScenario(cmd, args[0], *overrides)
		if err != nil {
			return err
		}
		f, err := chooseFolder(s)
		if err != nil {
			return err
		}
		if !*printOnly {
			if err := readyToSubmit(cmd, f); err != nil {
				return err
			}
		}
		batch, err := prepareBatch(cmd, s, f, int(shards), args[1:])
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
		if err := mergeAndPrint(cmd, f, *format); err != nil {
			return fmt.Errorf("%w\nThe jobs' logs are in %s", err, f.Work())
		}
		return nil
	}
	return cmd
}

func readyToSubmit(cmd *cobra.Command, f *folder.Folder) error {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("there is no sbatch on this machine; submit from a Slurm login node, or see the script with --print")
	}
	queued, err := slurm.Queued(cmd.Context(), f.Work())
	if len(queued) > 0 {
		return fmt.Errorf("%s still has jobs in the queue; wait for them, or `scancel %s`", f.Dir, strings.Join(queued, " "))
	}
	return err
}

func prepareBatch(cmd *cobra.Command, s *scenario.Scenario, f *folder.Folder, shards int, options []string) (slurm.Batch, error) {
	if err := slurm.CheckOptions(options); err != nil {
		return slurm.Batch{}, input.Bad(err)
	}
	if shards > len(s.Points) {
		shards = len(s.Points)
		f.Note(fmt.Sprintf("note: there are only %d points, so as many shards", shards))
	}
	dir, err := filepath.Abs(f.Dir)
	if err != nil {
		return slurm.Batch{}, err
	}
	plan, err := folder.NewPlan(s, f.Dir)
	if err != nil {
		return slurm.Batch{}, err
	}
	left, err := f.Prepare(cmd.Context(), plan, sweep.Split(s.Points, shards))
	anywhere := folder.Folder{Dir: dir}
	return slurm.Batch{
		Name: s.Name, Key: plan.Key, Dir: dir, Work: anywhere.Work(), Program: anywhere.Program(),
		Shards: shards, Left: left, Options: options,
	}, err
}

// taskCommand is what each task of the array runs.
func taskCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "task DIR KEY I/N", Hidden: true, Args: cobra.ExactArgs(3)}
	workers := workersFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		r := &sweepRun{cmd: cmd, folder: newFolder(cmd, args[0], false), workers: *workers, format: "table"}
		if r.shard, err = sweep.ParseShard(args[2]); err != nil {
			return input.Bad(err)
		}
		if r.plan, r.scenario, err = r.folder.Prepared(args[1], r.shard); err != nil {
			return err
		}
		return r.run()
	}
	return cmd
}
