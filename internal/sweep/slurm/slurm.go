// Package slurm runs a sweep's shards as a job array, with a merge to follow.
package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// jobsName is the file, in the work folder, that lists the jobs last sent.
const jobsName = "jobs"

// Submit runs the batch's script, and returns the jobs that it sent.
func (b Batch) Submit(ctx context.Context, stderr io.Writer) ([]string, error) {
	cmd := exec.CommandContext(ctx, "sh")
	cmd.Stdin, cmd.Stderr = strings.NewReader(b.Script()), stderr
	out, err := cmd.Output()
	jobs := strings.Fields(string(out))
	switch {
	case err == nil:
		return jobs, nil
	case len(jobs) == 0:
		return nil, fmt.Errorf("sbatch refused the job (%w)", err)
	}
	return nil, fmt.Errorf("sbatch took the shards as job %s but refused the merge (%w); run `simrun merge` when they end", jobs[0], err)
}

// Queued returns the jobs sent from a work folder that still wait or run.
func Queued(ctx context.Context, work string) ([]string, error) {
	sent, err := os.ReadFile(filepath.Join(work, jobsName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return queued(ctx, strings.Fields(string(sent)))
}

// queued lists all of the user's jobs, since asking for one that Slurm has
// forgotten is an error.
func queued(ctx context.Context, jobs []string) ([]string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "squeue", "--noheader", "--all", "--format=%F", fmt.Sprintf("--user=%d", os.Getuid()))
	// The user's defaults for squeue could hide jobs, or show ended ones.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SQUEUE_") })
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, errors.Join(ctx.Err(), fmt.Errorf("squeue: %w: %s", err, &stderr))
	}
	listed := strings.Fields(string(out))
	return slices.DeleteFunc(slices.Clone(jobs), func(job string) bool { return !slices.Contains(listed, job) }), nil
}

// Wait returns when the jobs have left the queue. It asks less and less often, to
// spare a shared controller, and outlasts a few failures of it.
func Wait(ctx context.Context, jobs []string) error {
	const longestPause, patience = 30 * time.Second, 5
	failures := 0
	for pause := 200 * time.Millisecond; ; pause = min(pause*5/4, longestPause) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		left, err := queued(ctx, jobs)
		failures++
		if err == nil {
			failures = 0
		}
		if err == nil && len(left) == 0 || failures == patience {
			return err
		}
	}
}
