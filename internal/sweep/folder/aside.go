package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"simrun/internal/output"
	"simrun/internal/sweep"
)

// stems returns where the numbered folders go: beside the folder, or within it if
// it is the working folder or its parent cannot be written.
func (f *Folder) stems() []string {
	dir := filepath.Clean(f.Dir)
	within := filepath.Join(dir, "earlier")
	if base := filepath.Base(dir); base == "." || base == ".." || dir == filepath.Dir(dir) {
		return []string{within}
	}
	return []string{dir, within}
}

// numbered returns the numbered folders of a stem, and the highest number.
func numbered(stem string) (paths []string, highest int) {
	entries, _ := os.ReadDir(filepath.Dir(stem)) // then making one will fail, and say why
	for _, e := range entries {
		digits, ok := strings.CutPrefix(e.Name(), filepath.Base(stem)+".")
		if n, err := strconv.ParseUint(digits, 10, 30); ok && err == nil {
			paths, highest = append(paths, stem+"."+digits), max(highest, int(n))
		}
	}
	return paths, highest
}

// moveAside moves files of the folder to a new numbered one, which it returns.
func (f *Folder) moveAside(names []string) (aside string, err error) {
	for _, stem := range f.stems() {
		_, highest := numbered(stem)
		aside = fmt.Sprintf("%s.%d", stem, highest+1)
		if err = os.Mkdir(aside, 0o777); err != nil {
			continue
		}
		if err = move(names, f.Dir, aside); err == nil {
			return aside, nil
		}
		// It is empty if it lies on another file system, and then the next stem will do.
		_ = os.Remove(filepath.Join(aside, workName))
		if os.Remove(aside) != nil {
			break
		}
	}
	return "", err
}

// move passes over a name that does not exist.
func move(names []string, from, to string) error {
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(from, name)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		target := filepath.Join(to, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(from, name), target); err != nil {
			return err
		}
	}
	return nil
}

func journalNames(journals []journal) []string {
	names := make([]string, len(journals))
	for i, j := range journals {
		names[i] = filepath.Join(workName, j.name())
	}
	return names
}

// shelve moves another unfinished run aside, with the tables that it wrote if some
// of its points failed. One that has no results yet is dropped.
func (f *Folder) shelve(plan *Plan, journals []journal) error {
	worthless := func(j journal) bool {
		_, results, err := j.read()
		return err == nil && !slices.ContainsFunc(results, Succeeded)
	}
	if !slices.ContainsFunc(journals, func(j journal) bool { return !worthless(j) }) {
		return remove(journals)
	}
	names := journalNames(journals)
	if stored, err := sweep.OpenStored(f.Dir); err == nil && stored.Failed > 0 {
		names = append(names, slices.DeleteFunc(filesOf(stored), output.Dir{Path: f.Dir, Inputs: plan.Inputs}.IsInput)...)
	}
	aside, err := f.moveAside(names)
	if err == nil {
		f.Note(fmt.Sprintf("an unfinished run of another scenario or build was moved to %s; its own command still continues it", aside))
	}
	return err
}

// unshelve takes back the journals of a run that was moved aside.
func (f *Folder) unshelve(key string) ([]journal, error) {
	for _, stem := range f.stems() {
		paths, _ := numbered(stem)
		for _, path := range paths {
			shelf := &Folder{Dir: path}
			journals, _ := journalsIn(shelf.Work()) // what cannot be read is simulated again
			own, _ := partition(journals, key)
			if len(own) == 0 || shelf.idle(own) != nil {
				continue
			}
			if err := move(journalNames(own), path, f.Dir); err != nil {
				return nil, err
			}
			for _, j := range own {
				_ = os.Remove(j.lock().Path())
			}
			// These go only if they are empty.
			_, _ = os.Remove(shelf.Work()), os.Remove(path)
		}
	}
	return journalsIn(f.Work())
}

func remove(journals []journal) error {
	for _, j := range journals {
		if err := os.Remove(j.path()); err != nil {
			return err
		}
	}
	return nil
}
