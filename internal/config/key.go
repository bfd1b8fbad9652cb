package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"simrun/internal/input"
	"simrun/internal/table"
)

// KeyInfo is what is known of a key whatever its type.
type KeyInfo struct {
	// Name is the whole dotted one.
	Name          string
	typeName, doc string
	index         int // in the order of declaration
	// fallback is the default as TOML, or words in brackets if it is worked out.
	fallback string
	// when completes "it applies only ...".
	when   string
	isPath bool
	lists  int
	parse  func(Value) (choices, error)
	// names are the values that it takes, if it has a fixed set.
	names []string
	// rivals are the keys that this one displaces.
	rivals []string
	// hidePreset are the keys beside which a preset's value is ignored, the rivals among them.
	hidePreset []string
	// chosen is a key whose default changes if this one is given.
	chosen string
}

// choices are the values that a key was given: one, or those of an axis.
type choices interface {
	count() int
	cell(i int) table.Cell
}

type typedChoices[T any] struct {
	valueType Type[T]
	values    []T
}

func (c *typedChoices[T]) count() int            { return len(c.values) }
func (c *typedChoices[T]) cell(i int) table.Cell { return c.valueType.Cell(c.values[i]) }

// declared numbers the keys, so that a reader finds one without a map.
var declared atomic.Int32

// A Key is one setting of a scenario. It applies to a point if reading the point
// asks for it, which is all that decides what is an axis, what is ignored and
// what `simrun check` prints.
type Key[T any] struct {
	*KeyInfo
	valueType    Type[T]
	DefaultValue T
}

// NewKey declares a key. The fallback is its default as TOML or, if the reader
// works that out, a description in round brackets. A key of pattern is also a
// Key of each step of a sequence; "pattern.step.*.name" is one of steps alone.
func NewKey[T any](name string, t Type[T], fallback, doc string) *Key[T] {
	k := &Key[T]{KeyInfo: &KeyInfo{Name: name, index: int(declared.Add(1)), typeName: t.Name, fallback: fallback, doc: doc, lists: t.Lists, names: t.names}, valueType: t}
	k.parse = k.parseChoices
	if !strings.HasPrefix(fallback, "(") {
		v, err := decodeValue(fallback)
		if err == nil {
			k.DefaultValue, err = t.Parse(v)
		}
		if err != nil {
			panic(fmt.Sprintf("config: the default of %s: %v", name, err))
		}
	}
	return k
}

// Only says when the key applies, in words that complete "it applies only ...".
func (k *Key[T]) Only(when string) *Key[T] {
	k.when = when
	return k
}

// AppliesOnly reports whether those are the words that Only was given.
func (k *KeyInfo) AppliesOnly(when string) bool { return k.when == when }

// Chooses names a key whose default changes if this one is given.
func (k *Key[T]) Chooses(other string) *Key[T] {
	k.chosen = other
	return k
}

// Displaces names the keys that cannot stand beside this one. Name it on both sides.
func (k *Key[T]) Displaces(rivals ...string) *Key[T] {
	k.rivals, k.hidePreset = rivals, append(k.hidePreset, rivals...)
	return k
}

// PresetYieldsTo names a key beside which a preset's value for this one is ignored.
func (k *Key[T]) PresetYieldsTo(other string) *Key[T] {
	k.hidePreset = append(k.hidePreset, other)
	return k
}

func (k *Key[T]) parseChoices(v Value) (choices, error) {
	t := k.valueType
	if v.depth() <= t.Lists {
		one, err := t.Parse(v)
		return &typedChoices[T]{t, []T{one}}, err
	}
	if strings.HasPrefix(k.Name, plotTable) {
		return nil, errors.New("a key of [plot] cannot be swept; write a single value")
	}
	all, err := t.parseAll(v)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, errors.New("the list is empty; give it a value")
	}
	seen := make(map[table.Cell]bool, len(all))
	for _, one := range all {
		cell := t.Cell(one)
		if seen[cell] {
			return nil, fmt.Errorf("the list has %v twice; leave one out", cell)
		}
		seen[cell] = true
	}
	return &typedChoices[T]{t, all}, nil
}

// Lookup returns the value that the point was given, if any.
func (k *Key[T]) Lookup(r Scope) (T, bool) { return k.read(r, "") }

func (k *Key[T]) read(r Scope, fallback string) (T, bool) {
	e, i := r.scope().use(k.KeyInfo, fallback)
	if e == nil {
		return k.DefaultValue, false
	}
	return e.choices.(*typedChoices[T]).values[i], true
}

// Get returns the value, or the declared default.
func (k *Key[T]) Get(r Scope) T {
	v, _ := k.read(r, k.fallback)
	return v
}

// GetOr returns the value, or a default that depends on the point and that %v
// writes as the key reads it.
func (k *Key[T]) GetOr(r Scope, fallback T) T {
	if k.IsSet(r) {
		return k.Get(r)
	}
	s := r.scope().slot(k.KeyInfo)
	if cell := k.valueType.Cell(fallback); cell != s.fallback {
		s.fallback, s.text = cell, fmt.Sprint(fallback)
		if cell.Unit != table.Number {
			s.text = textValue(s.text).String()
		}
	}
	k.read(r, s.text)
	return fallback
}

// Beside returns the value that the key has in the file or preset that gives another key,
// before any later layer changed it.
func (k *Key[T]) Beside(s Scope, other *KeyInfo) T {
	r, now := s.scope(), k.Get(s)
	given := r.slot(other).entry
	if given == nil {
		return now
	}
	layers := append([]*layer{r.preset}, r.layers...)
	for _, l := range slices.Backward(layers[:slices.Index(r.layers, given.layer)+2]) {
		if e := l.entries[k.Name]; e != nil && !e.isAxis {
			return e.choices.(*typedChoices[T]).values[0]
		} else if e != nil {
			break
		}
	}
	return now
}

// Optional returns the value, or nil.
func (k *Key[T]) Optional(r Scope) *T {
	if v, ok := k.Lookup(r); ok {
		return &v
	}
	return nil
}

// IsSet reports whether the key was given, without making it apply.
func (k *KeyInfo) IsSet(r Scope) bool { return r.scope().slot(k).entry != nil }

// Given returns all the values that the key was given, without making it apply.
func (k *Key[T]) Given(r Scope) []T {
	if e := r.scope().slot(k.KeyInfo).entry; e != nil {
		return e.choices.(*typedChoices[T]).values
	}
	return nil
}

// Whole returns all the values that the key was given, and makes it apply but be no axis.
func (k *Key[T]) Whole(r Scope) []T {
	r.scope().apply(k.KeyInfo, "")
	return k.Given(r)
}

// InPreset reports whether the point's preset has the key.
func (k *KeyInfo) InPreset(r Scope) bool { return r.scope().preset.entries[k.Name] != nil }

// FromPreset reports whether the key has its value from the point's preset.
func (k *KeyInfo) FromPreset(r Scope) bool {
	e := r.scope().slot(k).entry
	return e != nil && e.layer == r.scope().preset
}

// Refuse reports a mistake in the key's value. Say what to write instead.
func (k *KeyInfo) Refuse(r Scope, message string) {
	r.scope().Refuse(r.scope().Scoped(k.Name), message)
}

// Pick reads a name whose choices depend on the point. The first is the default.
func Pick(s Scope, k *Key[string], choices ...string) string {
	r := s.scope()
	i, err := input.Choose(k.GetOr(r, choices[0]), choices)
	if err != nil {
		k.Refuse(r, err.Error())
	}
	r.relabel(r.Scoped(k.Name), table.Label(choices[i]))
	return choices[i]
}

// Among returns a key of text for a language in which it takes only these names.
func Among(k *Key[string], choices ...string) *KeyInfo {
	narrowed := &Key[string]{KeyInfo: Offering(k, choices...), valueType: Names(choices...)}
	narrowed.typeName, narrowed.parse = narrowed.valueType.Name, narrowed.parseChoices
	return narrowed.KeyInfo
}

// Offering is Among for a key whose choices depend on the point, and which Pick reads.
func Offering(k *Key[string], choices ...string) *KeyInfo {
	info := *k.KeyInfo
	info.names = choices
	return &info
}

// The language itself gives these names a meaning.
const (
	stepsKey      = "pattern.step"
	presetKeyName = "cluster.preset"
	plotTable     = "plot."
)

// splitStep turns "pattern.step.NAME.size" into NAME and "size", in a job too.
func splitStep(name string) (step, rest string, ok bool) {
	_, name = splitJob(name)
	rest, ok = strings.CutPrefix(name, stepsKey+".")
	if !ok {
		return "", "", false
	}
	return strings.Cut(rest, ".")
}

// inStep returns the name that a key of pattern has in a step.
func inStep(name, step string) string {
	if step == "" {
		return name
	}
	rest, ok := strings.CutPrefix(name, "pattern.")
	if !ok {
		return name
	}
	return stepsKey + "." + step + "." + strings.TrimPrefix(rest, "step.*.")
}
