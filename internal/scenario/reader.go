package scenario

import (
	"strings"

	"simrun/internal/table"
	"simrun/sim"
)

// A reader gives the keys of one point after another. Reading a key that is an
// axis branches the sweep there, so an axis varies only where it applies.
type reader struct {
	*shared
	given  *layer // all but the preset
	preset *layer
	// step is the step of a sequence whose keys stand in for those of pattern.
	step string
	// path holds the choice at each axis that the point has read, in that order;
	// beyond depth it holds what is left of the last point's.
	path  []branch
	depth int
	// dice, if set, pick the way at a new axis.
	dice *sim.Stream
	// failed is set once the point has a mistake.
	failed bool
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

// shared is what the readers of all cases have in common.
type shared struct {
	*loader
	label  string // of the scenario's file
	inputs inputs
	// counts holds the node counts of each range, which all its points share.
	counts map[countRange][]int
}

type branch struct {
	name          string
	choice, count int
	cell          table.Cell
}

// A setting is what a key was over all points of a case: an entry, a default as
// TOML, or neither.
type setting struct {
	entry    *entry
	fallback string
	varies   bool
}

func (r *reader) scoped(name string) string {
	if r.step == "" {
		return name
	}
	return inStep(name, r.step)
}

// steps calls read for each step of a sequence, with the keys of pattern
// standing for that step's.
func (r *reader) steps(read func(name string)) {
	for _, r.step = range r.given.steps {
		read(r.step)
	}
	r.step = ""
}

func (r *reader) find(name string) *entry {
	if e := r.given.entries[name]; e != nil || r.preset == nil {
		return e
	}
	e := r.preset.entries[name]
	if e != nil {
		for _, rival := range e.info.rivals {
			if r.given.entries[rival] != nil {
				return nil
			}
		}
	}
	return e
}

func (r *reader) slot(k *keyInfo) *slot {
	s := &r.slots[k.index]
	if name := r.scoped(k.name); s.name != name || s.preset != r.preset {
		*s = slot{name: name, preset: r.preset, entry: r.find(name), setting: r.settings[name]}
	}
	return s
}

// use makes a key apply to the point. It returns its entry, if it has one, and
// which of the entry's values the point takes.
func (r *reader) use(k *keyInfo, fallback string) (*entry, int) {
	s := r.slot(k)
	e, name := s.entry, s.name
	if e != nil || strings.HasPrefix(fallback, "(") {
		fallback = ""
	}
	if s.setting == nil {
		s.setting = &setting{entry: e, fallback: fallback}
		r.settings[name] = s.setting
	} else if s.setting.entry != e || s.setting.fallback != fallback {
		s.setting.varies = true
	}
	if e == nil {
		return nil, 0
	}
	if e.used = true; !e.isAxis {
		return e, 0
	}
	i := r.branch(name, e.choices.count())
	r.relabel(name, e.choices.cell(i))
	return e, i
}

// branch returns which of count ways the point takes at an axis.
func (r *reader) branch(name string, count int) int {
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

// relabel sets what the point shows in the column of an axis.
func (r *reader) relabel(name string, cell table.Cell) {
	for i := range r.path[:r.depth] {
		if r.path[i].name == name {
			r.path[i].cell = cell
		}
	}
}

// advance moves to the next point, and reports whether there is one.
func (r *reader) advance() bool {
	r.path, r.depth, r.preset, r.failed = r.path[:r.depth], 0, nil, false
	for ; len(r.path) > 0; r.path = r.path[:len(r.path)-1] {
		if last := &r.path[len(r.path)-1]; last.choice+1 < last.count {
			last.choice++
			return true
		}
	}
	return false
}

func (r *reader) refuse(name, message string) {
	r.failed = true
	if e := r.find(name); e != nil {
		r.add(e.layer.label, name, message)
	} else if !r.misread { // else the missing key may be the one that was misread
		r.add(r.label, name, message)
	}
}
