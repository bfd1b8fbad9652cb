package runner

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/sweep"
	"simrun/internal/sweep/folder"
	"simrun/internal/sweep/slurm"
)

// ReadyToSubmit fails without Slurm, or while jobs for the folder are in its queue.
func ReadyToSubmit(ctx context.Context, f *folder.Folder) error {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("there is no sbatch on this machine; submit from a Slurm login node, or see the script with --print")
	}
	queued, err := slurm.Queued(ctx, f.Work())
	if len(queued) > 0 {
		return fmt.Errorf("%s still has jobs in the queue; wait for them, or `scancel %s`", f.Dir, strings.Join(queued, " "))
	}
	return err
}

// PrepareBatch readies the folder for a job array, whose sbatch gets the options.
func PrepareBatch(ctx context.Context, c *catalog.Catalog, s *experiment.Scenario, f *folder.Folder, shards int, options []string) (slurm.Batch, error) {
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
	left, err := f.Prepare(ctx, c, plan, sweep.Split(s.Points, shards))
	anywhere := folder.Folder{Dir: dir}
	return slurm.Batch{
		Name: s.Name, Key: plan.Key, Dir: dir, Work: anywhere.Work(), Program: anywhere.Program(),
		Shards: shards, Left: left, Options: options,
	}, err
}
