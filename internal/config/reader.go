package config

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"simrun/internal/table"
	"simrun/sim"
)

// A Scope is a Reader, or anything that embeds one.
type Scope interface{ scope() *Reader }

func (r *Reader) scope() *Reader { return r }

// A Reader gives the keys of one point after another. Reading a key that is an
// axis branches the sweep there, so an axis varies only where it applies.
type Reader struct {
	*Document
	layers []*layer
	given  *layer // those merged, with no preset
	preset *layer
	// step is the step of a sequence whose keys stand in for those of pattern.
	step string
	// job is the prefix of the job whose keys stand in for the scenario's.
	job string
	// path holds the choice at each axis that the point has read, in that order;
	// beyond depth it holds what is left of the last point's.
	path  []branch
	depth int
	// dice, if set, pick the way at a new axis.
	dice *sim.Stream
	// failed is set once the point has a mistake.
	failed bool
	notes  []string
	// settings is each key that was read, for Resolved.
	settings map[string]*setting
	// slots has one for each key, by its index.
	slots []slot
}

// A slot remembers what looking a key up by its name gave, since a large sweep
// would otherwise spend most of its time on that.
type slot struct {
	name    string
	preset  *layer
	entry   *entry
	setting *setting
	// fallback is the last default that was worked out, and text its TOML.
	fallback table.Cell
	text     string
}

type branch struct {
	name          string
	choice, count int
	cell          table.Cell
	// key is set for the size of the job, whose axis has no name of its own.
	key string
}

// A setting is what a key was over all points of a case: an entry, a default as
// TOML, or neither.
type setting struct {
	info     *KeyInfo
	entry    *entry
	fallback string
	varies   bool
}

// Scoped returns the name that a key has in the present job and step.
func (r *Reader) Scoped(name string) string {
	if r.job == "" {
		return inStep(name, r.step)
	}
	return r.inJob(r.keys[name], inStep(name, r.step))
}

// Steps yields the name of each step within the present one, or of each outermost one.
// Meanwhile the keys of pattern stand for that step's.
func (r *Reader) Steps() iter.Seq[string] {
	return func(yield func(string) bool) {
		outer := r.step
		for _, r.step = range r.given.steps[r.stepsOwner()][outer] {
			if !yield(r.step) {
				break
			}
		}
		r.step = outer
	}
}

// HasSteps reports whether Steps would yield any.
func (r *Reader) HasSteps() bool { return len(r.given.steps[r.stepsOwner()][r.step]) > 0 }

func (r *Reader) find(name string) *entry {
	if e := r.given.entries[name]; e != nil || r.preset == nil {
		return e
	}
	e := r.preset.entries[name]
	if e != nil {
		for _, other := range e.info.hidePreset {
			if r.given.entries[other] != nil {
				return nil
			}
		}
	}
	return e
}

func (r *Reader) slot(k *KeyInfo) *slot {
	s := &r.slots[k.index]
	if name := r.Scoped(k.Name); s.name != name || s.preset != r.preset {
		*s = slot{name: name, preset: r.preset, entry: r.find(name), setting: r.settings[name]}
	}
	return s
}

// apply makes a key apply to the point, and returns its entry if it has one.
func (r *Reader) apply(k *KeyInfo, fallback string) *entry {
	s := r.slot(k)
	e, name := s.entry, s.name
	if e != nil || strings.HasPrefix(fallback, "(") {
		fallback = ""
	}
	if s.setting == nil {
		s.setting = &setting{info: k, entry: e, fallback: fallback}
		r.settings[name] = s.setting
	} else if s.setting.entry != e || s.setting.fallback != fallback {
		s.setting.varies = true
	}
	if e != nil {
		e.used = true
	}
	return e
}

// use is apply that also returns which of the entry's values the point takes.
func (r *Reader) use(k *KeyInfo, fallback string) (*entry, int) {
	e := r.apply(k, fallback)
	if e == nil || !e.isAxis {
		return e, 0
	}
	name := r.slot(k).name
	i := r.branch(name, e.choices.count())
	r.relabel(name, e.choices.cell(i))
	return e, i
}

// branch returns which of count ways the point takes at an axis.
func (r *Reader) branch(name string, count int) int {
	for _, b := range r.path[:r.depth] {
		if b.name == name {
			return min(b.choice, count-1) // Blame may have shortened the axis
		}
	}
	if r.depth == len(r.path) {
		r.path = append(r.path, branch{name: name, count: count})
		if r.dice != nil {
			r.path[r.depth].choice = r.dice.IntN(count)
		}
	}
	r.depth++
	return r.path[r.depth-1].choice
}

// sizeAxis is the branch of the node or rank count, which varies fastest and has no column.
const sizeAxis = "sweep.nnodes"

// BranchSize returns which of the job's sizes, which a key gave, the point takes.
func (r *Reader) BranchSize(k *KeyInfo, count int) int {
	choice := r.branch(sizeAxis, count)
	r.path[slices.IndexFunc(r.path, func(b branch) bool { return b.name == sizeAxis })].key = k.Name
	return choice
}

// Choose makes an axis of a key whose one value is a list of choices, if there are several.
func Choose[T any](s Scope, k *KeyInfo, choices []T, label func(T) string) T {
	r := s.scope()
	if len(choices) == 1 {
		return choices[0]
	}
	name := r.Scoped(k.Name)
	if r.find(name).isAxis {
		k.Refuse(r, "this list has another list inside it; write all the values in one flat list")
		return choices[0]
	}
	labels := make([]string, len(choices))
	for i, c := range choices {
		labels[i] = label(c)
	}
	return choices[r.branchAmong(name, labels)]
}

func (r *Reader) branchAmong(name string, labels []string) int {
	choice := r.branch(name, len(labels))
	r.relabel(name, table.Label(labels[choice]))
	return choice
}

// relabel sets what the point shows in the column of an axis.
func (r *Reader) relabel(name string, cell table.Cell) {
	for i := range r.path[:r.depth] {
		if r.path[i].name == name {
			r.path[i].cell = cell
		}
	}
}

// advance moves to the next point, and reports whether there is one.
func (r *Reader) advance() bool {
	r.path, r.depth, r.preset, r.failed, r.notes = r.path[:r.depth], 0, nil, false, nil
	for ; len(r.path) > 0; r.path = r.path[:len(r.path)-1] {
		if last := &r.path[len(r.path)-1]; last.choice+1 < last.count {
			last.choice++
			return true
		}
	}
	return false
}

// Note passes a caution on to the user.
func (r *Reader) Note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// Failed reports whether the point has a mistake.
func (r *Reader) Failed() bool { return r.failed }

// Refuse reports a mistake under a key's whole name.
func (r *Reader) Refuse(name, message string) {
	r.failed = true
	if e := r.find(name); e != nil {
		r.add(e.layer.label, name, message)
	} else if !r.misread { // else the missing key may be the one that was misread
		r.add(r.label, name, message)
	}
}
