package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"simrun/internal/input"
	"simrun/sim"
)

// Checksums holds the SHA-256 of each input file, by its path.
type Checksums map[string]string

// NewPathKey declares a key that names an input, relative to the file it stands in.
func NewPathKey(name, doc string) *Key[string] {
	k := NewKey(name, Texts, "(none)", doc)
	k.typeName, k.isPath = "path", true
	return k
}

// A memo is a *memoOf some type.
type memo interface{ failure() error }

type memoOf[T any] struct {
	value T
	err   error
}

func (m *memoOf[T]) failure() error { return m.err }

// Once does some work once for all the points that give it the same name.
func Once[T any](s Scope, name string, work func() (T, error)) (T, error) {
	r := s.scope()
	if r.memos[name] == nil {
		value, err := work()
		r.memos[name] = &memoOf[T]{value, err}
	}
	return r.memos[name].(*memoOf[T]).value, r.memos[name].failure()
}

// Remember is Once for all the points in which a key has the same variant. A failure is
// reported under the key.
func Remember[T any](s Scope, k *KeyInfo, variant string, work func() (T, error)) (T, bool) {
	value, err := Once(s, k.Name+" "+variant, work)
	if err != nil {
		k.Refuse(s, err.Error())
	}
	return value, err == nil
}

// ReadFile hands a file's text to read, and notes the file's checksum.
func (c Checksums) ReadFile(path string, read func(io.Reader) error) error {
	return c.read(path, func(r io.Reader) error { return read(input.Text(r)) })
}

// ReadPacked hands over the bytes of a file that may be gzipped, up to a limit.
func (c Checksums) ReadPacked(path string, limit sim.Bytes, read func(io.Reader) error) error {
	return c.read(path, func(r io.Reader) error {
		if info, err := os.Stat(path); err == nil && info.Size() > int64(limit) {
			return fmt.Errorf("its size passes the limit of %v", limit)
		}
		contents, err := input.Unpack(r, limit)
		if err == nil {
			err = read(contents)
		}
		if err == nil { // gzip's own checksum comes last
			_, err = io.Copy(io.Discard, contents)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("the file is cut short")
		}
		return err
	})
}

func (c Checksums) read(path string, read func(io.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	sum := sha256.New()
	if err := read(io.TeeReader(f, sum)); err != nil {
		return &os.PathError{Op: "in", Path: path, Err: err}
	}
	_, err = io.Copy(sum, f)
	c[path] = hex.EncodeToString(sum.Sum(nil))
	return err
}

// refuseChanged reports the inputs that differ from when a scenario was stored,
// since it would no longer repeat its run.
func (d *Document) refuseChanged() {
	file := d.file
	for _, stored := range file.checksums {
		path := file.source.resolve(filepath.FromSlash(stored.Name))
		if now, read := d.Checksums[path]; read && now != stored.text {
			d.add(file.label, storedTable, fmt.Sprintf(
				"%s has changed since this scenario was stored; restore it to repeat that run, or delete the table [%s] to use it as it is now", path, storedTable))
		}
	}
}
