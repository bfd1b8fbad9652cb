// Package tracefile finds the files of a trace, tells their format, and reads them.
package tracefile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"simrun/internal/config"
	"simrun/internal/input"
	"simrun/patterns/trace"
	"simrun/sim"
)

// MaxSize is that of the largest file, once it is unpacked.
const MaxSize = 8 * sim.GiB

// A Request names a trace.
type Request struct {
	// Path is its folder, or any one of its files.
	Path string
	// Groups is Chakra's group file, or empty for the one beside the trace.
	Groups string
	// Partial lets a Chakra trace lack some ranks.
	Partial bool
}

type loader struct {
	Request
	pool trace.Pool
	// named is the file that Path names, if it is no folder. All the folder's are in files.
	named string
	files []string
	// mutex guards sums.
	mutex sync.Mutex
	sums  config.Checksums
}

// Read reads a trace, and notes the checksums of its files.
func Read(request Request, sums config.Checksums) (*trace.Recording, error) {
	l := &loader{Request: request, sums: config.Checksums{}}
	if err := l.list(); err != nil {
		return nil, err
	}
	read := l.readChakra
	if l.named != "" && isJSON(head(l.named)) && !l.namesGroups() || l.named == "" && !slices.ContainsFunc(l.files, isChakraName) {
		read = l.readProfiles
	}
	ranks, err := read()
	if err != nil {
		return nil, err
	}
	maps.Copy(sums, l.sums)
	return trace.New(ranks, &l.pool)
}

func (l *loader) list() error {
	info, err := os.Stat(l.Path)
	if err != nil {
		return err
	}
	folder := l.Path
	if !info.IsDir() {
		l.named, folder = filepath.Clean(l.Path), filepath.Dir(l.Path)
	}
	entries, err := os.ReadDir(folder)
	for _, e := range entries {
		path := filepath.Join(folder, e.Name())
		if info, err := os.Stat(path); path == l.named || err == nil && info.Mode().IsRegular() && !strings.HasPrefix(e.Name(), ".") {
			l.files = append(l.files, path)
		}
	}
	return err
}

// head returns the start of a file's text, or nothing if it cannot be read.
func head(path string) []byte {
	const size = 16 << 10
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	contents, err := input.Unpack(f, MaxSize)
	if err != nil {
		return nil
	}
	text, _ := io.ReadAll(io.LimitReader(input.Text(contents), size)) // a fault shows when the file is read
	return bytes.TrimSpace(text)
}

// isJSON tells text from a Chakra record whose length happens to be a bracket.
func isJSON(head []byte) bool {
	return len(head) > 0 && (head[0] == '{' || head[0] == '[') &&
		!slices.ContainsFunc(head[:min(len(head), 32)], func(c byte) bool { return c < ' ' && c != '\n' && c != '\r' && c != '\t' })
}

// read hands over a file's contents. Several may be read at once.
func (l *loader) read(path string, read func(io.Reader) error) error {
	sums := config.Checksums{}
	err := sums.ReadPacked(path, MaxSize, read)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	maps.Copy(l.sums, sums)
	return err
}

// readAll reads files on all cores. Its error is that of the first file with one.
func (l *loader) readAll(paths []string, read func(path string, contents io.Reader) (*trace.Rank, error)) ([]*trace.Rank, error) {
	ranks, errs := make([]*trace.Rank, len(paths)), make([]error, len(paths))
	var workers errgroup.Group
	var failed atomic.Bool
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		if failed.Load() {
			break
		}
		workers.Go(func() error {
			errs[i] = l.read(path, func(contents io.Reader) (err error) {
				ranks[i], err = read(path, contents)
				return err
			})
			if errs[i] != nil {
				failed.Store(true)
			} else if ranks[i] != nil {
				ranks[i].File = path
			}
			return nil
		})
	}
	_ = workers.Wait() // the errors are in errs
	ranks = slices.DeleteFunc(ranks, func(r *trace.Rank) bool { return r == nil })
	return ranks, cmp.Or(errs...)
}

// inOrder sorts ranks, and refuses two files for one.
func inOrder(ranks []*trace.Rank) error {
	slices.SortStableFunc(ranks, func(a, b *trace.Rank) int { return a.Rank - b.Rank })
	for i := 1; i < len(ranks); i++ {
		if a, b := ranks[i-1], ranks[i]; a.Rank == b.Rank {
			return fmt.Errorf("%s and %s are both rank %d; name one file of the trace that you mean, or keep one for each rank in the folder", a.File, b.File, a.Rank)
		}
	}
	return nil
}
