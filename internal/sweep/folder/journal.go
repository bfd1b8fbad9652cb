package folder

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"simrun/internal/config"
	"simrun/internal/sweep"
)

// A journal is the file to which one shard appends its points. Each line is a
// checksum and an entry in JSON, so a line that was cut short is just skipped.
type journal struct {
	dir   string
	shard sweep.Shard
	key   string
}

// An entry has one of its fields. Each attempt at a shard begins with a head.
type entry struct {
	Head   *head         `json:"head,omitempty"`
	Result *sweep.Result `json:"result,omitempty"`
}

type head struct {
	Plan *Plan `json:"plan"`
	// Places are those of the shard's points.
	Places []int `json:"places"`
}

const journalName = "shard-%d-of-%d.%16s.points"

func (j journal) name() string { return fmt.Sprintf(journalName, j.shard.Index, j.shard.Count, j.key) }
func (j journal) path() string { return filepath.Join(j.dir, j.name()) }

// lock is held by the process that writes the journal.
func (j journal) lock() *flock.Flock { return newLock(strings.TrimSuffix(j.path(), "points") + "lock") }

// journalsIn lists the journals of a work folder, which need not exist.
func journalsIn(dir string) ([]journal, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var journals []journal
	for _, e := range entries {
		j := journal{dir: dir}
		_, scanErr := fmt.Sscanf(e.Name(), journalName, &j.shard.Index, &j.shard.Count, &j.key)
		if _, shardErr := sweep.ParseShard(j.shard.String()); scanErr == nil && shardErr == nil && j.name() == e.Name() {
			journals = append(journals, j)
		}
	}
	return journals, err
}

// read returns the journal's latest head, or nil, and its results.
func (j journal) read() (*head, []*sweep.Result, error) {
	f, err := os.Open(j.path())
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	return readEntries(f, j.key)
}

func readEntries(r io.Reader, key string) (latest *head, results []*sweep.Result, err error) {
	for in := bufio.NewReader(r); err == nil; {
		var line []byte
		line, err = in.ReadBytes('\n')
		sum, text, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		var e entry
		switch {
		case string(sum) != checksum(text) || json.Unmarshal(text, &e) != nil:
		case e.Head != nil && e.Head.Plan != nil && e.Head.Plan.Key == key && uint(e.Head.Plan.Points) <= config.MaxPoints:
			latest = e.Head
		case e.Result != nil && latest != nil && latest.Plan.admits(e.Result):
			results = append(results, e.Result)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return latest, results, err
}

func (p *Plan) admits(r *sweep.Result) bool {
	return r.Point >= 0 && r.Point < p.Points && (r.Failure != "" || len(r.Samples) > 0 && uint(len(r.Identity)) > uint(p.Axes))
}

func checksum(text []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) }

// A writer appends to a journal for many goroutines.
type writer struct {
	file   *os.File
	mutex  sync.Mutex
	synced time.Time
}

func (j journal) begin(h *head) (*writer, error) {
	file, err := os.OpenFile(j.path(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	w := &writer{file: file, synced: time.Now()}
	// The last attempt may have ended within a line.
	if _, err = file.WriteString("\n"); err == nil {
		err = w.append(entry{Head: h})
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return w, nil
}

// append survives the end of the process at once. Against a loss of power it
// waits for the disk too, but only every few seconds, since that can take longer
// than a hundred small points.
func (w *writer) append(e entry) error {
	const syncEvery = 2 * time.Second
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	line := fmt.Appendf(nil, "%s %s\n", checksum(text), text)
	w.mutex.Lock()
	_, err = w.file.Write(line)
	due := time.Since(w.synced) > syncEvery
	if due {
		w.synced = time.Now()
	}
	w.mutex.Unlock()
	if err == nil && due {
		err = w.file.Sync()
	}
	return err
}

// collect returns the results of journals by their points, and the head of each.
// A success wins over a failure, whichever came first.
func collect(journals []journal) (map[int]*sweep.Result, []*head, error) {
	all, heads := map[int]*sweep.Result{}, make([]*head, len(journals))
	for i, j := range journals {
		h, results, err := j.read()
		heads[i] = h
		if err != nil {
			return nil, nil, err
		}
		for _, r := range results {
			if !Succeeded(all[r.Point]) {
				all[r.Point] = r
			}
		}
	}
	return all, heads, nil
}

func inOrder(results map[int]*sweep.Result, points int) []*sweep.Result {
	ordered := make([]*sweep.Result, points)
	for i := range ordered {
		ordered[i] = results[i]
	}
	return ordered
}

// Succeeded reports whether a point needs no further attempt.
func Succeeded(r *sweep.Result) bool { return r != nil && r.Failure == "" }
