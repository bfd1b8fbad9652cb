package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"simrun/internal/input"
	"simrun/internal/sweep"
)

// Merge joins the folder's shards into a finished run. If that has been done, it
// returns the run. With an error it returns the run too, if it has one to show.
func (f *Folder) Merge(ctx context.Context) (run *sweep.Stored, err error) {
	if _, err := os.Stat(f.Work()); err != nil {
		return f.merged()
	}
	err = f.guarded(ctx, func() error {
		journals, err := journalsIn(f.Work())
		if err != nil {
			return err
		}
		if len(journals) == 0 {
			run, err = f.merged()
			return err
		}
		plan, results, err := f.gather(journals)
		if err != nil {
			return err
		}
		run = plan.Assemble(results)
		return errors.Join(f.publish(plan, run), sweep.Failures(results))
	})
	return run, err
}

func (f *Folder) merged() (*sweep.Stored, error) {
	run, err := sweep.OpenStored(f.Dir)
	if errors.Is(err, sweep.ErrNoRun) {
		err = input.Bad(fmt.Errorf("%s holds no shards; name the folder that `simrun SCENARIO --shard I/N --out DIR` wrote", f.Dir))
	}
	return run, err
}

// commonest returns the value that most journals have, or of those the first.
func commonest[T comparable](journals []journal, of func(journal) T) (most T) {
	counts := map[T]int{}
	for _, j := range journals {
		counts[of(j)]++
		if counts[of(j)] > counts[most] {
			most = of(j)
		}
	}
	return most
}

// gather returns every point's result, or says which shards are in the way.
func (f *Folder) gather(journals []journal) (*Plan, []*sweep.Result, error) {
	slices.SortFunc(journals, func(a, b journal) int {
		return cmp.Or(cmp.Compare(b.shard.Count, a.shard.Count), cmp.Compare(a.shard.Index, b.shard.Index))
	})
	own, others := partition(journals, commonest(journals, func(j journal) string { return j.key }))
	if err := f.idle(own); err != nil {
		return nil, nil, err
	}
	results, heads, err := collect(own)
	if err != nil {
		return nil, nil, err
	}
	first := slices.IndexFunc(heads, func(h *head) bool { return h != nil })
	if first < 0 {
		return nil, nil, fmt.Errorf("the shards in %s are empty or damaged; run them again", f.Dir)
	}
	plan := heads[first].Plan
	var problems []string
	for _, j := range others {
		problems = append(problems, fmt.Sprintf("shard %v belongs to another run (%s); move %s away", j.shard, j.difference(plan), j.path()))
	}
	if len(results) < plan.Points {
		problems = append(problems, gaps(own, heads, results)...)
	}
	if problems == nil {
		return plan, inOrder(results, plan.Points), nil
	}
	err = fmt.Errorf("%s has %d of its %d points, and is not merged:\n%s", f.Dir, len(results), plan.Points, strings.Join(problems, "\n"))
	if len(others) > 0 {
		err = input.Bad(err)
	}
	return nil, nil, err
}

func (j journal) difference(plan *Plan) string {
	if h, _, _ := j.read(); h != nil && h.Plan.Fingerprint == plan.Fingerprint {
		return "another build of simrun"
	}
	return "another scenario, or other settings or inputs"
}

// gaps names the missing and unfinished shards of the split that most journals have.
func gaps(journals []journal, heads []*head, results map[int]*sweep.Result) []string {
	count := commonest(journals, func(j journal) int { return j.shard.Count })
	begun := map[int]*head{}
	for i, j := range journals {
		if j.shard.Count == count {
			begun[j.shard.Index] = heads[i]
		}
	}
	var lines []string
	for index := 1; index <= count; index++ {
		shard, h, done := sweep.Shard{Index: index, Count: count}, begun[index], 0
		for i := 0; h != nil && i < len(h.Places); i++ {
			if results[h.Places[i]] != nil {
				done++
			}
		}
		switch {
		case h != nil && done == len(h.Places):
		case done == 0:
			lines = append(lines, fmt.Sprintf("shard %v is missing", shard))
		default:
			lines = append(lines, fmt.Sprintf("shard %v is unfinished: it has %d of its %d points", shard, done, len(h.Places)))
		}
	}
	return append(lines, "Run those with --shard, or submit again; what is done is kept.")
}
