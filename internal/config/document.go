package config

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"simrun/internal/input"
)

// A Document is a scenario file under its overrides.
type Document struct {
	// Name is that of the file, without its folder and its ending.
	Name string
	// Axes names what varies besides the node count, the slowest first.
	Axes []string
	// Notes are cautions for the user.
	Notes     []string
	Checksums Checksums

	*loader
	label       string // of the file
	file, flags *layer
	picked      bool // some of the cases were
	stacks      []stack
	memos       map[string]memo
	cases       []resolvedCase
	rereading   sync.Mutex
	// readPoint and readRest ask for the keys of a point, and for those of the whole sweep.
	readPoint, readRest func(*Reader)
}

func (l *Language) newLoader() *loader { return &loader{Language: l, presets: map[string]*layer{}} }

// Open reads a scenario file, or a built-in one by its name, under KEY=VALUE overrides.
// A preset's name gives the default scenario on that cluster.
func (l *Language) Open(name string, overrides []string) (*Document, error) {
	s, err := source{}.locate(name)
	if err != nil {
		return nil, input.Bad(err)
	}
	if s == presetSource(s.name()) { // as a scenario, its keys for other patterns would be refused
		return l.Compose(s.String(), "", []Setting{{presetKeyName, textValue(s.name())}}, overrides).named(s.name()), nil
	}
	from := l.newLoader()
	return from.document(from.readFile(s), overrides), nil
}

func (d *Document) named(name string) *Document {
	d.Name = name
	return d
}

// OpenText is Open for a scenario that is in memory. Paths in it are relative to the given one.
func (l *Language) OpenText(path, text string, overrides []string) *Document {
	from := l.newLoader()
	return from.document(from.readText(source{path: path}, text), overrides)
}

// Compose is Open for a scenario that a program has put together. It may extend a file.
func (l *Language) Compose(label, extends string, settings []Setting, overrides []string) *Document {
	from, file := l.newLoader(), newLayer(source{}, label)
	file.extends = extends
	for _, s := range settings {
		from.addValue(file, s.name, s.value)
	}
	return from.document(file, overrides)
}

func (l *loader) document(file *layer, overrides []string) *Document {
	flags, picked := l.readFlags(overrides)
	d := &Document{
		Name: file.source.name(), Checksums: Checksums{}, loader: l, label: file.label, file: file, flags: flags,
		picked: picked != nil, stacks: l.stackCases(file, flags, picked), memos: map[string]memo{},
	}
	for _, s := range d.stacks {
		d.migrate(s.layers)
	}
	l.misread = len(l.lines) > 0
	return d
}

func (d *Document) migrate(layers []*layer) {
	for i, file := range layers {
		for _, m := range d.Migrations {
			if file.entries[m.Trigger.Name] == nil {
				continue
			}
			for _, s := range m.Add(d.newReader(layers[:i+1])) {
				d.addValue(file, s.name, s.value)
				file.entries[s.name].used = true
			}
		}
	}
}

// Inputs returns the absolute paths of the files that have been read.
func (d *Document) Inputs() (paths []string) {
	for _, path := range slices.AppendSeq(slices.Clone(d.files), maps.Keys(d.Checksums)) {
		absolute, _ := filepath.Abs(path) // empty without a working folder
		paths = append(paths, cmp.Or(absolute, path))
	}
	slices.Sort(paths)
	return paths
}

// Err lists every mistake that was found, or is nil.
func (d *Document) Err() error { return d.err() }

// FirstCase returns a reader for what holds for the whole sweep.
func (d *Document) FirstCase() *Reader { return d.newReader(d.stacks[0].layers) }

func (d *Document) newReader(layers []*layer) *Reader {
	return &Reader{Document: d, layers: layers, given: merge(layers), settings: map[string]*setting{}, slots: make([]slot, d.slots)}
}

// A stack is the layers of one case, from the lowest up.
type stack struct {
	name   string
	layers []*layer
}

func (l *loader) stackCases(file, flags *layer, picked []Value) []stack {
	bases := l.bases(file)
	if flags.extends != "" {
		bases = l.bases(flags)
	}
	var cases []*layer
	for _, from := range append(slices.Clone(bases), file) {
		if from.cases != nil {
			cases = from.cases
		}
	}
	if picked != nil {
		cases = l.pickCases(cases, picked)
	}
	if cases == nil {
		return []stack{{"", slices.Concat(bases, []*layer{file, flags})}}
	}
	stacks := make([]stack, len(cases))
	for i, c := range cases {
		// Cases that come with an extended file give way to this one's keys.
		order := []*layer{file, c, flags}
		if file.cases == nil {
			order = []*layer{c, file, flags}
		}
		stacks[i] = stack{c.name, slices.Concat(bases, l.bases(c), order)}
	}
	return stacks
}

func (l *loader) pickCases(cases []*layer, picked []Value) []*layer {
	if cases == nil {
		l.add("--set", "case", "the scenario has no [[case]] to pick; leave this out")
		return nil
	}
	names := make([]string, len(cases))
	for i, c := range cases {
		names[i] = c.name
	}
	var kept []*layer
	for _, name := range picked {
		i, err := input.Choose(name.text, names)
		if err != nil {
			l.add("--set", "case", err.Error())
		}
		if !slices.Contains(kept, cases[i]) {
			kept = append(kept, cases[i])
		}
	}
	if kept == nil {
		l.add("--set", "case", "the list is empty; write "+input.Either(names))
		return cases
	}
	return kept
}
