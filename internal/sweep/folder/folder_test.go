package folder

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/sweep"
)

// A rig is a scenario of six points, with its results at hand.
type rig struct {
	*testing.T
	*Folder
	plan    *Plan
	points  []*experiment.Point
	results []*sweep.Result
}

func newRig(t *testing.T, dir string, overrides ...string) *rig {
	t.Helper()
	s, err := catalog.Default().Parse("six.toml", `
		sweep = { nnodes = [1, 2, 3], num_sets = 2 }
		pattern.tree_type = ["deep", "binary"]
		noise.message_jitter = "100ns"
		plot.formats = []`, overrides)
	must(t, err)
	r := &rig{T: t, Folder: &Folder{Dir: dir, Note: func(string) {}}, points: s.Points, results: make([]*sweep.Result, len(s.Points))}
	r.plan, err = NewPlan(s, dir)
	must(t, err)
	must(t, sweep.Pool{Workers: 1}.Each(t.Context(), s.Points, sweep.Whole.Of(s.Points), func(result *sweep.Result) error {
		r.results[result.Point] = result
		return nil
	}))
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fresh(t *testing.T) string { return filepath.Join(t.TempDir(), "run") }

// start stores at most so many more of a shard's points.
func (r *rig) start(shard sweep.Shard, most int) (*Attempt, error) {
	a, err := r.Begin(r.Context(), r.plan, shard, shard.Of(r.points))
	for _, place := range shard.Of(r.points) {
		if err == nil && a.Earlier[place] == nil && most > 0 {
			err, most = a.Keep(r.results[place]), most-1
		}
	}
	return a, err
}

// interrupt is start and a stop. It returns how many points were done before.
func (r *rig) interrupt(shard sweep.Shard, most int) int {
	r.Helper()
	a, err := r.start(shard, most)
	must(r.T, err)
	must(r.T, a.Close())
	return len(a.Earlier)
}

// finish writes the run from what is on the disk.
func (r *rig) finish() map[string]string {
	r.Helper()
	r.interrupt(sweep.Whole, len(r.points))
	_, err := r.Merge(r.Context())
	must(r.T, err)
	return r.contents()
}

func (r *rig) contents() map[string]string {
	entries, err := os.ReadDir(r.Dir)
	must(r.T, err)
	files := map[string]string{}
	for _, e := range entries {
		data, _ := os.ReadFile(filepath.Join(r.Dir, e.Name())) // a folder shows as empty
		files[e.Name()] = string(data)
	}
	return files
}

func (r *rig) journal(shard sweep.Shard) journal { return journal{r.Work(), shard, r.plan.Key} }

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}

// A kill or a full disk cuts the journal at any byte, and a loss of power can
// leave zeros in it.
func TestADamagedJournalEndsInTheSameBytes(t *testing.T) {
	r := newRig(t, fresh(t))
	r.interrupt(sweep.Whole, 6)
	whole, err := os.ReadFile(r.journal(sweep.Whole).path())
	must(t, err)
	want := r.finish()
	damaged := map[string]int{}
	for cut := 0; cut < len(whole); cut += len(whole) / 12 {
		damaged[string(whole[:cut])] = max(bytes.Count(whole[:cut], []byte("\n"))-2, 0)
	}
	zeroed := bytes.Clone(whole)
	clear(zeroed[len(whole)-50 : len(whole)-40])
	damaged[string(zeroed)] = 5
	damaged[strings.Replace(string(whole), `"seconds":0`, `"seconds":1`, 1)] = 5

	for data, kept := range damaged {
		r.Dir = fresh(t)
		must(t, os.MkdirAll(r.Work(), 0o777))
		must(t, os.WriteFile(r.journal(sweep.Whole).path(), []byte(data), 0o666))
		if got := r.interrupt(sweep.Whole, 1); got != kept {
			t.Errorf("%d points were kept of %d bytes, want %d", got, len(data), kept)
		}
		if diff := cmp.Diff(want, r.finish()); diff != "" {
			t.Errorf("after %d bytes:\n%s", len(data), diff)
		}
	}
}

func TestAFailedWriteLeavesTheEarlierRunAndThePoints(t *testing.T) {
	r := newRig(t, fresh(t))
	before := r.finish()
	r = newRig(t, r.Dir, "seed=2")
	r.Force = true
	a, err := r.start(sweep.Whole, 6)
	must(t, err)
	blocker := filepath.Join(r.Work(), "summary.csv", "in-the-way")
	must(t, os.MkdirAll(blocker, 0o777))
	wantError(t, a.Finish(t.Context(), r.plan.Assemble(r.results)), "the points are kept")
	before[workName] = ""
	if diff := cmp.Diff(before, r.contents()); diff != "" {
		t.Error(diff)
	}
	must(t, os.RemoveAll(filepath.Dir(blocker)))
	if kept := r.interrupt(sweep.Whole, 0); kept != 6 {
		t.Errorf("%d points were kept", kept)
	}
	if diff := cmp.Diff(newRig(t, fresh(t), "seed=2").finish(), r.finish()); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheSameRunResumes(t *testing.T) {
	long := newRig(t, fresh(t))
	long.interrupt(sweep.Whole, 4)

	other := newRig(t, long.Dir, "seed=2")
	if _, err := other.start(sweep.Whole, 0); !input.IsBad(err) {
		t.Errorf("another scenario got %v", err)
	}
	rebuilt := newRig(t, long.Dir)
	rebuilt.plan.Key = strings.Repeat("0", 16)
	if kept := rebuilt.interrupt(sweep.Whole, 0); kept != 0 {
		t.Errorf("another build took %d points", kept)
	}
	if _, left := rebuilt.finish()[workName]; left {
		t.Error("the finished folder holds the other run's work")
	}

	restyled := newRig(t, long.Dir, "plot.formats=[svg]")
	if kept := restyled.interrupt(sweep.Whole, 0); kept != 4 {
		t.Errorf("after another run in between, %d points are left of 4", kept)
	}
	if _, err := os.Stat(long.Dir + ".1"); err == nil {
		t.Error("the emptied folder is still there")
	}
	if kept := newRig(t, fresh(t)); kept.finish() != nil && kept.interrupt(sweep.Whole, 0) != 0 {
		t.Error("a finished run resumed")
	}
}

func TestRunsKeepOutOfEachOthersWay(t *testing.T) {
	r, first := newRig(t, fresh(t)), sweep.Shard{Index: 1, Count: 2}
	a, err := r.start(first, 1)
	must(t, err)
	other := newRig(t, r.Dir, "seed=2")
	other.Force = true
	_, sameErr := r.start(first, 0)
	_, wholeErr := r.start(sweep.Whole, 0)
	_, otherErr := other.start(sweep.Whole, 0)
	_, mergeErr := r.Merge(t.Context())
	for _, err := range []error{sameErr, wholeErr, otherErr, mergeErr} {
		wantError(t, err, "shard 1/2 is still running")
	}
	r.interrupt(sweep.Shard{Index: 2, Count: 2}, 6)
	must(t, a.Close())
}

func TestRacingRunsLeaveOneWholeRun(t *testing.T) {
	r := newRig(t, fresh(t))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 10 {
				a, err := r.start(sweep.Whole, 6)
				if err == nil {
					err = a.Finish(t.Context(), r.plan.Assemble(r.results))
				}
				if err != nil {
					wantError(t, err, "is still running")
				}
			}
		})
	}
	group.Wait()
	if diff := cmp.Diff(newRig(t, fresh(t)).finish(), r.contents()); diff != "" {
		t.Error(diff)
	}
	if _, err := os.Stat(r.Dir + ".1"); err == nil {
		t.Error("the same results were moved aside")
	}
}

func TestMergeNamesWhatIsInItsWay(t *testing.T) {
	r, stranger := newRig(t, fresh(t)), newRig(t, fresh(t), "seed=2")
	shard := func(i int) sweep.Shard { return sweep.Shard{Index: i, Count: 3} }
	r.interrupt(shard(1), 6)
	r.interrupt(shard(2), 1)
	stranger.interrupt(shard(3), 6)
	stray := stranger.journal(shard(3))
	must(t, os.Rename(stray.path(), filepath.Join(r.Work(), stray.name())))
	_, err := r.Merge(t.Context())
	wantError(t, err, "shard 2/3 is unfinished: it has 1 of", "shard 3/3 is missing", "shard 3/3 belongs to another run (another scenario")
	if strings.Contains(err.Error(), "shard 1/3") {
		t.Errorf("a complete shard is named: %v", err)
	}
}

func TestAFailedPointIsTriedAgain(t *testing.T) {
	r := newRig(t, fresh(t))
	good := r.results[2]
	r.results[2] = &sweep.Result{Point: 2, Failure: "out of luck"}
	r.interrupt(sweep.Whole, 6)
	run, err := r.Merge(t.Context())
	if wantError(t, err, "out of luck"); len(run.Summary.Rows) != 5 || r.contents()["summary.csv"] == "" {
		t.Error("the other points were not kept")
	}
	a, err := r.start(sweep.Whole, 0)
	must(t, errors.Join(err, a.Keep(good), a.Close()))
	if diff := cmp.Diff(newRig(t, fresh(t)).finish(), r.finish()); diff != "" {
		t.Error(diff)
	}
	if _, err := os.Stat(r.Dir + ".1"); err == nil {
		t.Error("a part of the same results was moved aside")
	}
}

func TestARunOfANewerReleaseIsKept(t *testing.T) {
	r := newRig(t, fresh(t))
	const newer = `{"version": 99}`
	must(t, os.Mkdir(r.Dir, 0o777))
	must(t, os.WriteFile(filepath.Join(r.Dir, sweep.StoredName), []byte(newer), 0o666))
	r.Force = true
	r.finish()
	if data, _ := os.ReadFile(filepath.Join(r.Dir+".1", sweep.StoredName)); string(data) != newer {
		t.Errorf("what was moved aside is %q", data)
	}
}

func FuzzReadEntries(f *testing.F) {
	line := func(text string) string { return checksum([]byte(text)) + " " + text + "\n" }
	f.Add(`{"head":{"plan":{"key":"k","points":2}}}`, `{"result":{"point":1,"failure":"x"}}`)
	f.Add(`{"head":{"plan":{"key":"k","points":2,"axes":1}}}`, `{"result":{"point":1}}`)
	f.Add(`{"head":{"plan":{"key":"k","points":-1}}}`, `{"result":{"point":0,"samples":[{"details":{"a":null}}]}}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		h, results, err := readEntries(strings.NewReader(line(first)+line(second)+second), "k")
		if err != nil || h == nil && results != nil {
			t.Fatalf("%d results without a head, or %v", len(results), err)
		}
		if h != nil {
			h.Plan.Assemble(results)
		}
	})
}

func TestAFigureThatFailsCostsNoTable(t *testing.T) {
	r := newRig(t, fresh(t), "plot.formats=[svg]")
	r.plan.Plot.X = "no such column"
	r.interrupt(sweep.Whole, 6)
	_, err := r.Merge(t.Context())
	wantError(t, err, "the tables are written", "plot.x")
	if run, err := sweep.Open(r.Dir); err != nil || len(run.Summary.Rows) != 6 {
		t.Errorf("the run does not open: %v", err)
	}
}
