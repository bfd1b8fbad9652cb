// Package scenario turns a TOML file and its overrides into checked points, each
// a complete description of one simulation.
//
// Each file named keys_*.go declares the keys of one table or one kind of
// pattern, beside the function that reads them.
package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"simrun/internal/input"
	"simrun/internal/table"
)

// A Scenario is a sweep of points.
type Scenario struct {
	// Name is that of the file, without its folder and its ending.
	Name string
	// Axes names what varies besides the node count, the slowest first.
	Axes   []string
	Points []*Point
	Plot   Plot
	// Notes are cautions for the user.
	Notes []string
	// Inputs are the absolute paths of the files that were read.
	Inputs []string

	cases     []resolvedCase
	checksums map[string]string
}

// Load reads a scenario file, or a built-in one by its name, under KEY=VALUE
// overrides. A preset's name gives the default scenario on that cluster. Its error lists every mistake that was found.
func Load(name string, overrides []string) (*Scenario, error) {
	s, err := source{}.locate(name)
	if err != nil {
		return nil, input.Bad(err)
	}
	l := newLoader()
	if s == presetSource(s.name()) { // as a scenario, its keys for other patterns would be refused
		return l.scenario(l.readText(s, presetKey.name+" = "+textValue(s.name()).String()), overrides)
	}
	return l.scenario(l.readFile(s), overrides)
}

// Parse is Load for a scenario that is in memory. Paths in it are relative to
// the given one.
func Parse(path, text string, overrides []string) (*Scenario, error) {
	l := newLoader()
	return l.scenario(l.readText(source{path: path}, text), overrides)
}

func newLoader() *loader { return &loader{presets: map[string]*layer{}} }

// A stack is the layers of one case, from the lowest up.
type stack struct {
	name   string
	layers []*layer
}

func (l *loader) scenario(file *layer, overrides []string) (*Scenario, error) {
	flags, picked := l.readFlags(overrides)
	stacks := l.stacks(file, flags, picked)
	for _, s := range stacks {
		l.migrateFit(s.layers)
	}
	l.misread = len(l.lines) > 0
	common := &shared{
		loader: l, label: file.label, counts: map[countRange][]int{},
		inputs: inputs{map[string]string{}, map[loadKey]loaded{}},
	}
	s := &Scenario{Name: file.source.name(), checksums: common.inputs.checksums}
	for i := 0; i < len(stacks) && !l.lost; i++ {
		s.readCase(common, stacks[i], i == 0)
	}
	if len(l.lines) == 0 {
		common.refuseIgnored(stacks, file, flags)
		common.refuseChanged(file)
		refuseLonely(common.newReader(stacks[0].layers), s.Points)
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	for _, path := range slices.AppendSeq(l.files, maps.Keys(s.checksums)) {
		absolute, _ := filepath.Abs(path) // empty without a working folder
		s.Inputs = append(s.Inputs, cmp.Or(absolute, path))
	}
	slices.Sort(s.Inputs)
	s.arrange()
	s.checkPlot(common, stacks[0].layers, picked != nil)
	if err := l.err(); err != nil {
		return nil, err
	}
	return s, nil
}

func (l *loader) stacks(file, flags *layer, picked []value) []stack {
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

func (l *loader) pickCases(cases []*layer, picked []value) []*layer {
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

func (c *shared) newReader(layers []*layer) *reader {
	return &reader{shared: c, given: merge(layers), settings: map[string]*setting{}, slots: make([]slot, len(allKeys))}
}

func (s *Scenario) readCase(common *shared, c stack, first bool) {
	r, estimated := common.newReader(c.layers), false
	for more, read := true, len(s.Points); more && !r.full() && !r.lost; more, read = r.advance(), read+1 {
		p := readPoint(r)
		if read == MaxPoints {
			r.refuseTooMany(fmt.Sprint("over ", MaxPoints))
			return
		}
		// Counting a vast sweep point by point would take seconds.
		if !estimated && product(r.path) > MaxPoints {
			if points, least := common.estimatePoints(c.layers); points > 2*MaxPoints || least > MaxPoints {
				r.refuseTooMany(fmt.Sprintf("about %.0f", points))
				return
			}
			estimated = true
		}
		if first && read == 0 {
			s.Plot = readPlot(r)
		}
		if c.name != "" {
			p.branches = append(p.branches, branch{name: "case", choice: len(s.cases), cell: table.Label(c.name)})
		}
		p.branches = append(p.branches, r.path[:r.depth]...)
		refuseCostly(r, p)
		s.Points = append(s.Points, p)
		for _, note := range p.notes {
			if !slices.Contains(s.Notes, note) {
				s.Notes = append(s.Notes, note)
			}
		}
	}
	r.slots = nil // the points keep the reader, and there may be thousands of cases
	s.cases = append(s.cases, resolvedCase{c.name, r.given.steps, r.settings})
}

// arrange orders the axes, and the points by the axes, with the node count varying
// fastest. The case comes first, then names, then numbers: an order that does not
// depend on how the file is laid out.
func (s *Scenario) arrange() {
	place := map[string]int{}
	for _, p := range s.Points {
		for _, b := range p.branches {
			switch {
			case b.cell.Numeric():
				place[b.name] = 2
			case b.name == "case":
				place[b.name] = 0
			default:
				place[b.name] = max(place[b.name], 1)
			}
		}
	}
	delete(place, sizeAxis)
	s.Axes = slices.SortedFunc(maps.Keys(place), func(a, b string) int { return cmp.Or(place[a]-place[b], compareKeys(a, b)) })
	for _, p := range s.Points {
		p.Axes, p.order = make([]table.Field, len(s.Axes)), make([]int, len(s.Axes)+1)
		for i, name := range s.Axes {
			p.Axes[i].Name = name
		}
		for _, b := range p.branches {
			i := slices.Index(s.Axes, b.name)
			if i < 0 {
				p.order[len(s.Axes)] = b.choice
				continue
			}
			p.Axes[i].Cell, p.order[i] = b.cell, b.choice
		}
	}
	slices.SortStableFunc(s.Points, func(a, b *Point) int { return slices.Compare(a.order, b.order) })
}
