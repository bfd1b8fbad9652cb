package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"simrun/internal/input"
	"simrun/internal/output"
	"simrun/internal/report"
	"simrun/internal/table"
)

// StoredName is the file that holds a whole run, with the units that CSV lacks.
const StoredName = "run.json"

// storedVersion rises when an older release would misread the file. Every
// earlier version must still open.
const storedVersion = 2

// Stored is a run with what its folder remembers about it.
type Stored struct {
	*table.Run
	Manifest
}

// A Manifest says where a run came from and which files are its own.
type Manifest struct {
	// Fingerprint is the scenario's.
	Fingerprint string `json:"fingerprint"`
	// Failed counts the points that have no row.
	Failed int `json:"failed,omitempty"`
	// Files holds the SHA-256 of each of the run's other files.
	Files  map[string]string `json:"files"`
	Series []report.Series   `json:"series"`
}

type storedHead struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	Caption string `json:"caption"`
	Manifest
}

// Tables returns all of a run's tables by the name of their file, less ".csv".
func Tables(run *table.Run) map[string]*table.Table {
	tables := map[string]*table.Table{"summary": run.Summary, "samples": run.Samples}
	maps.Copy(tables, run.Details)
	return tables
}

// EncodeTables returns the bulk of StoredName, which needs no manifest.
func EncodeTables(run *table.Run) (out []byte) {
	tables := Tables(run)
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		out = append(appendText(append(out, "\n  "...), name), ": "...)
		out = append(appendTable(out, tables[name]), ',')
	}
	return out[:len(out)-1]
}

// Encode returns the contents of StoredName, given what EncodeTables returned.
func (s *Stored) Encode(tables []byte) []byte {
	head, _ := json.MarshalIndent(storedHead{storedVersion, s.Name, s.Caption, s.Manifest}, "", " ") // it is all text and integers
	return slices.Concat(bytes.TrimSuffix(head, []byte("\n}")), []byte(",\n \"tables\": {"), tables, []byte("\n }\n}\n"))
}

// Open reads the run that is stored in a folder.
func Open(dir string) (*table.Run, error) {
	s, err := OpenStored(dir)
	if err != nil {
		return nil, err
	}
	return s.Run, nil
}

// ErrNoRun says that a folder has no StoredName.
var ErrNoRun = errors.New("holds no finished run")

// OpenStored is Open with the run's manifest.
func OpenStored(dir string) (*Stored, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, input.Bad(fmt.Errorf("%s is a file; name the run's folder", dir))
	}
	path := filepath.Join(dir, StoredName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, input.Bad(fmt.Errorf("%s %w; name a folder that simrun wrote, such as results/NAME, once its sweep has ended or its shards are merged", dir, ErrNoRun))
	}
	if err != nil {
		return nil, input.Bad(err)
	}
	s, err := decode(data)
	if err != nil {
		return nil, input.Bad(fmt.Errorf("%s: %w", path, err))
	}
	return s, nil
}

func decode(data []byte) (*Stored, error) {
	damaged := func(err error) error {
		return fmt.Errorf("this is not a run as simrun wrote it (%w); run the scenario.toml beside it again", err)
	}
	var file struct {
		storedHead
		Tables map[string]storedTable `json:"tables"`
	}
	// The version is set even if the rest has another shape.
	err := json.NewDecoder(input.Text(bytes.NewReader(data))).Decode(&file)
	switch {
	case file.Version > storedVersion:
		return nil, fmt.Errorf("the run is stored in format %d, and this simrun reads up to %d; use a newer simrun", file.Version, storedVersion)
	case err != nil:
		return nil, damaged(err)
	case file.Version < 1:
		return nil, damaged(errors.New("it has no version"))
	}
	for name := range file.Files {
		if !filepath.IsLocal(name) || name != filepath.Base(name) || name == "." {
			return nil, damaged(fmt.Errorf("%q is not a file in the run's folder", name))
		}
	}
	run := &table.Run{Name: file.Name, Caption: file.Caption, Details: map[string]*table.Table{}}
	for _, name := range slices.Sorted(maps.Keys(file.Tables)) {
		run.Details[name], err = file.Tables[name].table()
		if err != nil {
			return nil, damaged(fmt.Errorf("table %q: %w", name, err))
		}
	}
	run.Summary, run.Samples = run.Details["summary"], run.Details["samples"]
	delete(run.Details, "summary")
	delete(run.Details, "samples")
	if run.Summary == nil || run.Samples == nil {
		return nil, damaged(errors.New("it lacks the summary or the samples"))
	}
	return &Stored{run, file.Manifest}, nil
}

// OpenAll names each run after its folder, or its path if two folders are alike.
// It also returns the checksums of the first one's files.
func OpenAll(dirs []string) (runs []*table.Run, manifest map[string]string, err error) {
	runs, names := make([]*table.Run, len(dirs)), make([]string, len(dirs))
	for i, dir := range dirs {
		stored, err := OpenStored(dir)
		if err != nil {
			return nil, nil, err
		}
		runs[i] = stored.Run
		if i == 0 {
			manifest = stored.Files
		}
		if slices.ContainsFunc(dirs[:i], func(earlier string) bool { return output.Same(earlier, dir) }) {
			return nil, nil, input.Bad(fmt.Errorf("%s is named twice; leave one out", dir))
		}
		whole, err := filepath.Abs(dir)
		if err != nil {
			return nil, nil, err
		}
		names[i] = filepath.Base(whole)
	}
	distinct := len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
	for i, run := range runs {
		run.Name = names[i]
		if !distinct {
			run.Name = filepath.ToSlash(filepath.Clean(dirs[i]))
		}
	}
	return runs, manifest, nil
}
