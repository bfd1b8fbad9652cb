// Package folder keeps a run on disk, from its first point to its figures.
//
// While a run is unfinished, its points are appended to journals in a work
// folder, and the finished run that came before it stays whole. The last step
// swaps the files in and removes the work folder. Nothing that cannot be made
// again from the same run is overwritten: it is moved to a numbered folder.
package folder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"simrun/internal/input"
	"simrun/internal/sweep"
)

const (
	workName     = "simrun-unfinished"
	scenarioName = "scenario.toml"
)

// A Folder is where one run is kept.
type Folder struct {
	Dir string
	// Force lets a run displace another scenario's.
	Force bool
	// Note is told what was moved.
	Note func(text string)
}

// Usual returns the folder of a scenario that was given no other.
func Usual(name string) string {
	if !filepath.IsLocal(name) || name == "." { // from a file such as "..toml"
		name = "unnamed"
	}
	return filepath.Join("results", name)
}

// Work returns the folder of the unfinished run.
func (f *Folder) Work() string { return filepath.Join(f.Dir, workName) }

// An Attempt is one process's work on a shard.
type Attempt struct {
	// Earlier holds what earlier attempts left, by the place of its point.
	Earlier map[int]*sweep.Result

	folder *Folder
	plan   *Plan
	lock   *flock.Flock
	out    *writer
}

// Begin takes a shard of a run, whose points are at the given places.
func (f *Folder) Begin(ctx context.Context, plan *Plan, shard sweep.Shard, places []int) (*Attempt, error) {
	if err := f.spareInputs(plan); err != nil {
		return nil, err
	}
	a := &Attempt{folder: f, plan: plan}
	own := journal{f.Work(), shard, plan.Key}
	var earlier []journal
	err := f.guarded(ctx, func() (err error) {
		earlier, err = f.claim(plan)
		if err != nil {
			return err
		}
		// The other shards of this split have other points, and may run meanwhile.
		earlier = slices.DeleteFunc(earlier, func(j journal) bool { return j.shard.Count == shard.Count && j != own })
		if err := f.idle(earlier); err != nil {
			return err
		}
		a.lock, err = f.take(own)
		if err != nil {
			return err
		}
		a.out, err = own.begin(&head{plan, places})
		if err != nil {
			return errors.Join(err, a.lock.Unlock())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	a.Earlier, _, err = collect(earlier)
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// Keep stores a point. Many goroutines may call it.
func (a *Attempt) Keep(r *sweep.Result) error { return a.out.append(entry{Result: r}) }

// Close lets go of the shard and leaves the run unfinished.
func (a *Attempt) Close() error { return errors.Join(a.out.file.Close(), a.lock.Unlock()) }

// Finish ends an attempt at the whole sweep by writing the run's files.
func (a *Attempt) Finish(ctx context.Context, run *sweep.Stored) error {
	return a.folder.guarded(ctx, func() error {
		if err := a.Close(); err != nil {
			return err
		}
		return a.folder.publish(a.plan, run)
	})
}

// claim makes the folder this run's, and returns the journals that it has there.
func (f *Folder) claim(plan *Plan) ([]journal, error) {
	journals, err := journalsIn(f.Work())
	if err != nil {
		return nil, err
	}
	own, others := partition(journals, plan.Key)
	if len(own) > 0 {
		return own, nil
	}
	if err := f.idle(others); err != nil {
		return nil, err
	}
	if why := f.obstacle(plan, others); why != "" && !f.Force {
		return nil, input.Bad(fmt.Errorf("%s holds %s; choose another folder, or add --force to move that aside", f.Dir, why))
	}
	if err := f.shelve(plan, others); err != nil {
		return nil, err
	}
	return f.unshelve(plan.Key)
}

func partition(journals []journal, key string) (own, others []journal) {
	for _, j := range journals {
		if j.key == key {
			own = append(own, j)
		} else {
			others = append(others, j)
		}
	}
	return own, others
}

// obstacle says what in the folder is not this scenario's to replace.
func (f *Folder) obstacle(plan *Plan, others []journal) string {
	for _, j := range others {
		// Shards of two builds must not push each other out, one after the other.
		h, results, _ := j.read()
		switch {
		case h == nil || j.shard == sweep.Whole && !slices.ContainsFunc(results, Succeeded):
		case h.Plan.Fingerprint != plan.Fingerprint:
			return fmt.Sprintf("an unfinished run of another scenario (%q, or other settings or inputs)", h.Plan.Name)
		case j.shard != sweep.Whole:
			return "shards from another build of simrun"
		}
	}
	if stored, err := sweep.OpenStored(f.Dir); err == nil {
		if stored.Fingerprint != plan.Fingerprint {
			return fmt.Sprintf("the run of another scenario (%q, or other settings or inputs)", stored.Name)
		}
		return ""
	}
	for _, name := range []string{sweep.StoredName, scenarioName, "summary.csv", "samples.csv"} {
		if _, err := os.Lstat(filepath.Join(f.Dir, name)); err == nil {
			return fmt.Sprintf("a file %s that is not of a run that this simrun can read", name)
		}
	}
	return ""
}
