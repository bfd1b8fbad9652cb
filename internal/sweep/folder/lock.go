package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// newLock opens for writing, without which NFS grants no exclusive lock. The
// system drops a lock when its process ends, so none is ever stale.
func newLock(path string) *flock.Flock {
	return flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
}

// guarded runs change while no other process inspects or rearranges the folder.
// Afterwards the work folder is gone, unless it still holds a journal.
func (f *Folder) guarded(ctx context.Context, change func() error) error {
	gate, err := f.enter(ctx)
	if err != nil {
		return err
	}
	err = change()
	if journals, listErr := journalsIn(f.Work()); listErr != nil || len(journals) > 0 {
		return errors.Join(err, gate.Unlock())
	}
	// What cannot be removed, such as a log that NFS knows to be open, does no harm.
	entries, _ := os.ReadDir(f.Work())
	for _, e := range entries {
		if e.Name() != gateName {
			_ = os.RemoveAll(filepath.Join(f.Work(), e.Name()))
		}
	}
	held := os.Remove(gate.Path()) != nil // as on Windows
	err = errors.Join(err, gate.Unlock())
	if held {
		_ = os.Remove(gate.Path())
	}
	_ = os.Remove(f.Work())
	return err
}

const gateName = "lock"

// enter takes the gate. Its last holder may have removed it, and then a lock on
// it would keep nobody out.
func (f *Folder) enter(ctx context.Context) (*flock.Flock, error) {
	for ctx.Err() == nil {
		if err := os.MkdirAll(f.Work(), 0o777); err != nil {
			return nil, fmt.Errorf("%w; choose another folder with --out, or write none with --no-files", err)
		}
		gate := newLock(filepath.Join(f.Work(), gateName))
		if _, err := gate.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("cannot lock %s: %w", f.Dir, err)
		}
		locked, lockedErr := gate.Stat()
		named, namedErr := os.Stat(gate.Path())
		if lockedErr == nil && namedErr == nil && os.SameFile(locked, named) {
			return gate, nil
		}
		if err := errors.Join(lockedErr, gate.Unlock()); err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

func (f *Folder) take(j journal) (*flock.Flock, error) {
	lock := j.lock()
	free, err := lock.TryLock()
	if err == nil && !free {
		what := "another simrun"
		if j.shard.Count > 1 {
			what = fmt.Sprintf("shard %v", j.shard)
		}
		err = fmt.Errorf("%s is still running in %s; wait for it, or choose another folder with --out", what, f.Dir)
	}
	return lock, err
}

// idle fails if one of the journals is being written.
func (f *Folder) idle(journals []journal) error {
	for _, j := range journals {
		lock, err := f.take(j)
		if err = errors.Join(err, lock.Unlock()); err != nil {
			return err
		}
	}
	return nil
}
