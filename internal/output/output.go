// Package output writes the files that users keep. It never replaces or moves a
// command's input, and never replaces a file that simrun did not write or that was
// changed since.
package output

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"simrun/internal/input"
)

// LedgerName is the file that lists, with their checksums, the files that simrun wrote
// to a folder outside a run's own manifest.
const LedgerName = ".simrun-written"

// A File is contents under a name.
type File struct {
	Name string
	Data []byte
}

// Sum returns the checksum by which simrun knows its own files.
func Sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// A Dir is a folder that a command writes to.
type Dir struct {
	Path string
	// Inputs are the files that the command has read.
	Inputs []string
	// Manifest holds the checksums of a stored run's files, by name.
	Manifest map[string]string
	// MakeRoom, if set, moves away what is in the way. Otherwise that is refused.
	MakeRoom func(names []string) error
	// Staging, if set, is where a run's files wait until all are on the disk. They
	// have their own manifest, and so stay out of the ledger.
	Staging string
}

// Check refuses, before any work is done, what Write would refuse for these names.
func (d Dir) Check(names ...string) error {
	files := make([]File, len(names))
	for i, name := range names {
		files[i].Name = name
	}
	_, err := d.inTheWay(files)
	return err
}

// IsInput reports whether one of the folder's files is an input, under any name.
func (d Dir) IsInput(name string) bool {
	return slices.ContainsFunc(d.Inputs, func(path string) bool { return Same(path, d.path(name)) })
}

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (d Dir) path(name string) string { return filepath.Join(d.Path, name) }

// inTheWay returns the names of the user's files that have to be moved first.
func (d Dir) inTheWay(files []File) (names []string, err error) {
	for _, f := range files {
		path := d.path(f.Name)
		info, err := os.Stat(path)
		switch {
		case err == nil && info.IsDir() && d.Staging == "":
			return nil, input.Bad(fmt.Errorf("%s is a folder; name a file", path))
		case err != nil || !info.IsDir() && (!info.Mode().IsRegular() || info.Size() == 0):
			continue // there is nothing to lose, and writing will say what else is wrong
		}
		old, err := os.ReadFile(path)
		switch {
		case err == nil && bytes.Equal(old, f.Data):
		case d.IsInput(f.Name):
			return nil, input.Bad(fmt.Errorf("%s is an input of this command, and an output would take its place; write elsewhere", path))
		case err == nil && d.wrote(f.Name, Sum(old)):
		case d.MakeRoom == nil:
			return nil, input.Bad(fmt.Errorf("%s is not a file that simrun wrote, or was changed since; write elsewhere, or add --force to move it aside", path))
		default:
			names = append(names, f.Name)
		}
	}
	return names, nil
}

func ledgerLine(name, sum string) string { return fmt.Sprintf("%s %q\n", sum, name) }

func (d Dir) wrote(name, sum string) bool {
	if d.Manifest[name] == sum || d.Staging != "" {
		return d.Manifest[name] == sum
	}
	ledger, _ := os.ReadFile(d.path(LedgerName)) // without one, no file is simrun's
	return bytes.Contains(ledger, []byte(ledgerLine(name, sum)))
}

// Write puts files in place, in order. All are on the disk before anything is moved
// or replaced, so a full disk leaves the folder as it was.
func (d Dir) Write(files ...File) error {
	inTheWay, err := d.inTheWay(files)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(d.Path, 0o777); err != nil {
		return err
	}
	staged := make([]string, len(files))
	for i, f := range files {
		if d.passesThrough(f.Name) && !slices.Contains(inTheWay, f.Name) {
			continue
		}
		staged[i] = filepath.Join(d.Staging, f.Name)
		if d.Staging == "" {
			staged[i] = d.path(fmt.Sprintf(".%s.%d.partial", f.Name, os.Getpid()))
		}
		defer os.Remove(staged[i]) // it is gone unless something failed
		if err := WriteSynced(staged[i], bytes.NewReader(f.Data), 0o666); err != nil {
			return fmt.Errorf("cannot write %s: %w", d.path(f.Name), cmp.Or(errors.Unwrap(err), err))
		}
	}
	if d.MakeRoom != nil {
		if err := d.MakeRoom(inTheWay); err != nil {
			return err
		}
	}
	for i, f := range files {
		if err := d.put(f, staged[i]); err != nil {
			return err
		}
	}
	return nil
}

// passesThrough reports whether a name is a link, a pipe or a device, which stays what it is.
func (d Dir) passesThrough(name string) bool {
	info, err := os.Lstat(d.path(name))
	return err == nil && !info.Mode().IsRegular() && d.Staging == ""
}

func (d Dir) put(f File, staged string) error {
	if staged == "" {
		return os.WriteFile(d.path(f.Name), f.Data, 0o666)
	}
	if d.Staging == "" && !d.wrote(f.Name, Sum(f.Data)) {
		// Appending is safe beside another simrun in the same folder.
		ledger, err := os.OpenFile(d.path(LedgerName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		if err != nil {
			return err
		}
		_, err = ledger.WriteString(ledgerLine(f.Name, Sum(f.Data)))
		if err = errors.Join(err, ledger.Close()); err != nil {
			return err
		}
	}
	return os.Rename(staged, d.path(f.Name))
}

// Forced returns d with a MakeRoom that renames figure.pdf to figure.1.pdf, and says so.
func (d Dir) Forced(note func(text string)) Dir {
	d.MakeRoom = func(names []string) error {
		for _, name := range names {
			path, ending := d.path(name), filepath.Ext(name)
			var aside string
			for n, taken := 1, true; taken; n++ {
				aside = fmt.Sprintf("%s.%d%s", strings.TrimSuffix(path, ending), n, ending)
				_, err := os.Lstat(aside)
				taken = err == nil
			}
			if err := os.Rename(path, aside); err != nil {
				return err
			}
			note(fmt.Sprintf("what %s held before is now in %s", path, aside))
		}
		return nil
	}
	return d
}

// WriteSynced writes a scratch file, and waits for the disk.
func WriteSynced(path string, data io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, data); err == nil {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = os.Remove(path) // half a file is of no use, and the disk may be full
	}
	return err
}
