package folder

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"simrun/internal/sweep"
)

// publish writes a run's files and, unless a point failed, drops its journals.
// A figure that cannot be drawn is reported after all else is written.
func (f *Folder) publish(plan *Plan, run *sweep.Stored) error {
	journals, err := journalsIn(f.Work())
	if err != nil {
		return err
	}
	journals, _ = partition(journals, plan.Key)
	if err := f.idle(journals); err != nil {
		return err
	}
	if len(run.Summary.Rows) == 0 {
		return remove(journals)
	}
	files, drawErr := render(plan, run)
	if err := f.replace(run, files); err != nil {
		return fmt.Errorf("%w; the points are kept, and the same command will write the files", err)
	}
	if run.Failed == 0 {
		err = remove(journals)
	}
	return errors.Join(err, drawErr)
}

// render returns the contents of the run's files, and lists them in its manifest.
func render(plan *Plan, run *sweep.Stored) (files map[string][]byte, drawErr error) {
	files, run.Files, run.Fingerprint = map[string][]byte{}, map[string]string{}, plan.Fingerprint
	var mutex sync.Mutex
	add := func(name string, data []byte) {
		sum := sumOf(data)
		mutex.Lock()
		defer mutex.Unlock()
		files[name], run.Files[name] = data, sum
	}
	add(scenarioName, []byte(plan.Scenario))
	var group sync.WaitGroup
	group.Go(func() { drawErr = draw(plan.Plot, run.Run, add) })
	for name, t := range sweep.Tables(run.Run) {
		group.Go(func() {
			var text bytes.Buffer
			_ = t.WriteCSV(&text) // a buffer does not fail
			add(name+".csv", text.Bytes())
		})
	}
	tables := sweep.EncodeTables(run.Run)
	group.Wait()
	files[sweep.StoredName] = run.Encode(tables)
	return files, drawErr
}

func sumOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// filesOf lists a run's files. The manifest is last, so that after a crash it
// still describes those that have not been moved.
func filesOf(run *sweep.Stored) []string {
	return append(slices.Sorted(maps.Keys(run.Files)), sweep.StoredName)
}

// replace puts files in the place of the folder's earlier run. All are on the
// disk before any is moved, so a full disk leaves that run as it was.
func (f *Folder) replace(run *sweep.Stored, files map[string][]byte) error {
	names := filesOf(run)
	for _, name := range names {
		if err := writeSynced(filepath.Join(f.Work(), name), bytes.NewReader(files[name]), 0o666); err != nil {
			return err
		}
	}
	earlier, err := sweep.OpenStored(f.Dir)
	if err != nil { // then no file is known to be simrun's
		earlier = &sweep.Stored{}
	}
	displaced := f.displaced(earlier, run, files)
	if len(displaced) > 0 {
		aside, err := f.moveAside(displaced)
		if err != nil {
			return err
		}
		f.Note(fmt.Sprintf("what %s held before is now in %s", f.Dir, aside))
	}
	for name := range earlier.Files {
		if files[name] == nil {
			if err := os.Remove(filepath.Join(f.Dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return move(names, f.Work(), f.Dir)
}

// displaced lists what must be moved aside. That is nothing if the earlier run has
// the same results, and no file that is in the way was written or changed by the user.
func (f *Folder) displaced(earlier, run *sweep.Stored, files map[string][]byte) []string {
	touched := slices.Compact(slices.Sorted(slices.Values(slices.Concat(filesOf(earlier), filesOf(run)))))
	precious := func(name string) bool {
		data, err := os.ReadFile(filepath.Join(f.Dir, name))
		switch {
		case err != nil:
			return !errors.Is(err, fs.ErrNotExist)
		case files[name] != nil && bytes.Equal(data, files[name]):
			return false
		case name == sweep.StoredName:
			return earlier.Run == nil || !supersedes(run, earlier)
		}
		return sumOf(data) != earlier.Files[name]
	}
	if !slices.ContainsFunc(touched, precious) {
		return nil
	}
	// The usual folder is the run's alone, so notes and further figures go with it.
	if earlier.Run != nil && filepath.Clean(f.Dir) == Usual(earlier.Name) {
		entries, _ := os.ReadDir(f.Dir) // the rest may stay
		for _, e := range entries {
			if !e.IsDir() {
				touched = append(touched, e.Name())
			}
		}
	}
	return append(slices.DeleteFunc(touched, func(name string) bool { return name == sweep.StoredName }), sweep.StoredName)
}

// supersedes reports whether a run has all the rows of an earlier one, and no
// others unless some of that one's points had failed.
func supersedes(run, earlier *sweep.Stored) bool {
	now := sweep.Tables(run.Run)
	for name, before := range sweep.Tables(earlier.Run) {
		t := now[name]
		if t == nil || !slices.Equal(t.Columns, before.Columns) || earlier.Failed == 0 && len(t.Rows) != len(before.Rows) {
			return false
		}
		unmatched := before.Rows
		for _, row := range t.Rows {
			if len(unmatched) > 0 && slices.Equal(row, unmatched[0]) {
				unmatched = unmatched[1:]
			}
		}
		if len(unmatched) > 0 {
			return false
		}
	}
	return true
}

func writeSynced(path string, data io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, data); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path) // half a file is of no use, and the disk may be full
	}
	return err
}
