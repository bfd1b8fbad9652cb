package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"simrun/internal/input"
	"simrun/scenarios"
)

const (
	examplesDir = "."
	presetsDir  = "presets"
	// maxScenarioSize is far above any scenario, and keeps a wrong file from
	// being read whole.
	maxScenarioSize = 16 << 20
)

// A source is a scenario or cluster file, on disk or in the binary.
type source struct {
	path    string
	builtIn bool
}

// Examples returns the names of the built-in scenarios.
func Examples() []string { return builtInNames(examplesDir) }

// Presets returns the names of the built-in clusters.
func Presets() []string { return builtInNames(presetsDir) }

func builtInNames(dir string) []string {
	paths, _ := fs.Glob(scenarios.Files, path.Join(dir, "*.toml")) // the pattern is well formed
	for i, p := range paths {
		paths[i] = source{p, true}.name()
	}
	return paths
}

// BuiltIn returns the text of a built-in scenario or cluster.
func BuiltIn(name string) (string, error) {
	s, err := builtInSource(name)
	if err != nil {
		return "", input.Bad(err)
	}
	return s.read()
}

func builtInSource(name string) (source, error) {
	examples := Examples()
	all := slices.Concat(examples, Presets())
	i, err := input.Choose(strings.TrimSuffix(name, ".toml"), all)
	if i < len(examples) {
		return source{all[i] + ".toml", true}, err
	}
	return presetSource(all[i]), err
}

func presetSource(name string) source { return source{presetsDir + "/" + name + ".toml", true} }

// locate finds the file that this one calls name, or else the built-in one.
func (s source) locate(name string) (source, error) {
	file := source{path: s.resolve(name)}
	info, statErr := os.Stat(file.path)
	if !s.builtIn && statErr == nil && !info.IsDir() {
		return file, nil
	}
	exists := func(path string) bool { _, err := os.Stat(path); return err == nil }
	builtIn, err := builtInSource(name)
	switch stored := filepath.Join(file.path, "scenario.toml"); {
	case err == nil:
		return builtIn, nil
	case statErr == nil && exists(stored):
		return file, fmt.Errorf("%s is a run's folder; name its scenario, %s", file.path, stored)
	case statErr != nil && exists(file.path+".toml"):
		return file, fmt.Errorf("there is no file %s; did you mean %[1]s.toml?", file.path) //nolint:staticcheck // a question
	case statErr == nil:
		return file, fmt.Errorf("%s is a folder; name a scenario file", file.path)
	case !errors.Is(statErr, fs.ErrNotExist):
		return file, statErr
	case strings.ContainsAny(name, `./\`):
		return file, fmt.Errorf("there is no file %s", file.path)
	}
	if nearest, near := input.Nearest(name, slices.Concat(Examples(), Presets())); near {
		return file, fmt.Errorf("there is no file or built-in scenario %s; did you mean %q? `simrun examples` lists them", file.path, nearest)
	}
	return file, fmt.Errorf("there is no file or built-in scenario %s; `simrun examples` lists them", file.path)
}

// resolve makes a path that stands in this file relative to the working folder.
func (s source) resolve(name string) string {
	if s.builtIn || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(s.path), name)
}

func (s source) name() string {
	base := path.Base(filepath.ToSlash(s.path))
	return strings.TrimSuffix(base, path.Ext(base))
}

func (s source) String() string {
	if s.builtIn {
		return s.name() + " (built in)"
	}
	return s.path
}

func (s source) read() (string, error) {
	open := func(name string) (fs.File, error) { return os.Open(name) }
	if s.builtIn {
		open = scenarios.Files.Open
	}
	f, err := open(s.path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(input.Text(f), maxScenarioSize+1))
	if len(text) > maxScenarioSize {
		return "", errors.New("the file passes the limit of 16 MiB for a scenario")
	}
	if err == nil && len(bytes.TrimSpace(text)) == 0 { // as a failed redirection leaves it
		return "", errors.New("the file is empty; `simrun examples allreduce` prints a scenario to start from")
	}
	return string(text), err
}
