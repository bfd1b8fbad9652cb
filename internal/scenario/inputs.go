package scenario

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"simrun/internal/input"
)

// inputs are the files that a scenario's points read.
type inputs struct {
	checksums map[string]string // by path
	loaded    map[loadKey]loaded
}

type loadKey struct{ key, path, variant string }

// loaded is a *loadResult of some type.
type loaded interface{ failure() error }

type loadResult[T any] struct {
	value T
	err   error
}

func (l *loadResult[T]) failure() error { return l.err }

// pathKey declares a key that names an input, relative to the file it stands in.
func pathKey(name, doc string) *key[string] {
	k := newKey(name, texts, "(none)", doc)
	k.typeName, k.isPath = "path", true
	return k
}

// load reads the input that a key names, once for all points. The variant tells
// apart readings of one file that differ. A failure is reported under the key.
func load[T any](r *reader, k *key[string], variant string, read func(path string) (T, error)) (T, bool) {
	path, _ := k.lookup(r)
	id := loadKey{k.name, path, variant}
	if r.inputs.loaded[id] == nil {
		value, err := read(path)
		r.inputs.loaded[id] = &loadResult[T]{value, err}
	}
	result := r.inputs.loaded[id].(*loadResult[T])
	if err := result.failure(); err != nil {
		k.refuse(r, err.Error())
	}
	return result.value, result.err == nil
}

// readFile hands a file's text to read, and notes the file's checksum.
func (in *inputs) readFile(path string, read func(io.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	sum := sha256.New()
	if err := read(input.Text(io.TeeReader(f, sum))); err != nil {
		return &os.PathError{Op: "in", Path: path, Err: err}
	}
	_, err = io.Copy(sum, f)
	in.checksums[path] = hex.EncodeToString(sum.Sum(nil))
	return err
}

// refuseChanged reports the inputs that differ from when a scenario was stored,
// since it would no longer repeat its run.
func (s *shared) refuseChanged(file *layer) {
	for _, stored := range file.checksums {
		path := file.source.resolve(filepath.FromSlash(stored.name))
		if now, read := s.inputs.checksums[path]; read && now != stored.text {
			s.add(file.label, storedTable, fmt.Sprintf(
				"%s has changed since this scenario was stored; restore it to repeat that run, or delete the table [%s] to use it as it is now", path, storedTable))
		}
	}
}
