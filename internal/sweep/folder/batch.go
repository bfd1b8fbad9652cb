package folder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/internal/output"
	"simrun/internal/sweep"
)

// Program returns where Prepare copies the executable.
func (f *Folder) Program() string { return filepath.Join(f.Work(), "simrun") }

// Prepare readies the folder for batch jobs, and returns the shards, counting from
// 1, that have points left. The jobs get their own copy of the scenario and of
// the program, since the user goes on editing and building while they wait.
func (f *Folder) Prepare(ctx context.Context, c *catalog.Catalog, plan *Plan, shards [][]int) (left []int, err error) {
	if _, err := plan.reload(c, f.Dir); err != nil {
		return nil, err
	}
	if err := f.spareInputs(plan); err != nil {
		return nil, err
	}
	err = f.guarded(ctx, func() error {
		journals, err := f.claim(plan)
		if err != nil {
			return err
		}
		if err := f.idle(journals); err != nil {
			return err
		}
		results, _, err := collect(journals)
		if err != nil {
			return err
		}
		for i, places := range shards {
			out, err := journal{f.Work(), sweep.Shard{Index: i + 1, Count: len(shards)}, plan.Key}.begin(&head{plan, places})
			if err != nil {
				return err
			}
			if err := out.file.Close(); err != nil {
				return err
			}
			if slices.ContainsFunc(places, func(place int) bool { return !Succeeded(results[place]) }) {
				left = append(left, i+1)
			}
		}
		return f.copyProgram()
	})
	return left, err
}

func (f *Folder) copyProgram() error {
	program, err := openExecutable()
	if err != nil {
		return err
	}
	defer program.Close()
	if err := output.WriteSynced(f.Program()+".new", program, 0o777); err != nil {
		return err
	}
	return os.Rename(f.Program()+".new", f.Program())
}

// Prepared returns the run that Prepare left for a shard.
func (f *Folder) Prepared(c *catalog.Catalog, key string, shard sweep.Shard) (*Plan, *experiment.Scenario, error) {
	h, _, err := journal{f.Work(), shard, key}.read()
	if h == nil {
		return nil, nil, errors.Join(fmt.Errorf("%s no longer holds the run that was submitted; submit it again", f.Dir), err)
	}
	s, err := h.Plan.reload(c, f.Dir)
	return h.Plan, s, err
}

// reload reads the plan's scenario, and makes sure that it is still the same run.
func (p *Plan) reload(c *catalog.Catalog, dir string) (*experiment.Scenario, error) {
	s, err := c.Parse(filepath.Join(dir, scenarioName), p.Scenario, nil)
	if err != nil {
		return nil, err
	}
	now, err := NewPlan(s, dir)
	if err == nil && now.Key != p.Key {
		err = errors.New("the scenario's inputs or the program have changed since it was submitted; submit it again")
	}
	return s, err
}
