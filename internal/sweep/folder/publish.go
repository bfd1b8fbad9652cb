package folder

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"simrun/internal/input"
	"simrun/internal/output"
	"simrun/internal/report/figure"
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
	files, drawErr := render(plan, run, f.Note)
	if err := f.replace(plan, run, files); err != nil {
		return fmt.Errorf("%w; the points are kept, and the same command will write the files", err)
	}
	if run.Failed == 0 {
		err = remove(journals)
	}
	return errors.Join(err, drawErr)
}

// render returns the contents of the run's files, and lists them in its manifest.
func render(plan *Plan, run *sweep.Stored, note func(string)) (files map[string][]byte, drawErr error) {
	spec := plan.Plot
	spec.Note = note
	files, run.Files, run.Fingerprint = map[string][]byte{}, map[string]string{}, plan.Fingerprint
	var mutex sync.Mutex
	add := func(name string, data []byte) {
		sum := output.Sum(data)
		mutex.Lock()
		defer mutex.Unlock()
		files[name], run.Files[name] = data, sum
	}
	add(scenarioName, []byte(plan.Scenario))
	var group sync.WaitGroup
	group.Go(func() { drawErr = draw(spec, run.Run, add) })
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

// filesOf lists a run's files. The manifest is last, so that after a crash it
// still describes those that have not been moved.
func filesOf(run *sweep.Stored) []string {
	return append(slices.Sorted(maps.Keys(run.Files)), sweep.StoredName)
}

// replace puts files in the place of the folder's earlier run.
func (f *Folder) replace(plan *Plan, run *sweep.Stored, files map[string][]byte) error {
	earlier, err := sweep.OpenStored(f.Dir)
	if err != nil { // then no file is known to be simrun's
		earlier = &sweep.Stored{}
	}
	dir := output.Dir{Path: f.Dir, Inputs: plan.Inputs, Manifest: earlier.Files, Staging: f.Work()}
	dir.MakeRoom = func(inTheWay []string) error {
		if earlier.Run != nil && supersedes(run, earlier) {
			inTheWay = slices.DeleteFunc(inTheWay, func(name string) bool { return name == sweep.StoredName })
		}
		return f.retire(dir, earlier, files, len(inTheWay) > 0)
	}
	var all []output.File
	for _, name := range filesOf(run) {
		all = append(all, output.File{Name: name, Data: files[name]})
	}
	return dir.Write(all...)
}

// retire clears the earlier run away. It is moved aside whole if anything of it is
// precious; otherwise only its files that have no successor are removed.
func (f *Folder) retire(dir output.Dir, earlier *sweep.Stored, files map[string][]byte, precious bool) error {
	var obsolete []string
	for name, sum := range earlier.Files {
		if data, err := os.ReadFile(filepath.Join(f.Dir, name)); files[name] == nil && !errors.Is(err, fs.ErrNotExist) && !dir.IsInput(name) {
			obsolete, precious = append(obsolete, name), precious || output.Sum(data) != sum
		}
	}
	if !precious {
		for _, name := range obsolete {
			if err := os.Remove(filepath.Join(f.Dir, name)); err != nil {
				return err
			}
		}
		return nil
	}
	names := slices.AppendSeq(obsolete, maps.Keys(files))
	// The usual folder is the run's alone, so notes and further figures go with it.
	if earlier.Run != nil && filepath.Clean(f.Dir) == Usual(earlier.Name) {
		entries, _ := os.ReadDir(f.Dir) // the rest may stay
		for _, e := range entries {
			if !e.IsDir() && !dir.IsInput(e.Name()) {
				names = append(names, e.Name())
			}
		}
	}
	// The manifest goes last, so that after a crash it still describes what is left.
	names = append(slices.DeleteFunc(names, func(name string) bool { return name == sweep.StoredName }), sweep.StoredName)
	aside, err := f.moveAside(names)
	if err == nil {
		f.Note(fmt.Sprintf("what %s held before is now in %s", f.Dir, aside))
	}
	return err
}

// spareInputs refuses, before anything is simulated, a folder in which an input has the
// name of one of the run's files.
func (f *Folder) spareInputs(plan *Plan) error {
	dir := output.Dir{Path: f.Dir, Inputs: plan.Inputs, Staging: f.Work(), MakeRoom: func([]string) error { return nil }}
	names := append(figure.Names(plan.Plot, plan.Details...), sweep.StoredName)
	for _, name := range append([]string{"summary", "samples"}, plan.Details...) {
		names = append(names, name+".csv")
	}
	if stored, _ := os.ReadFile(filepath.Join(f.Dir, scenarioName)); string(stored) != plan.Scenario {
		names = append(names, scenarioName)
	}
	for _, path := range plan.Inputs {
		if output.Same(filepath.Dir(path), f.Work()) {
			return input.Bad(fmt.Errorf("%s is in simrun's work folder, which is emptied after a run; keep it elsewhere", path))
		}
	}
	return dir.Check(names...)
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
