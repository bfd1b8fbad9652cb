package scenario

import (
	"errors"
	"fmt"
	"strings"

	"simrun/internal/input"
	"simrun/internal/table"
)

// keyInfo is what is known of a key whatever its type.
type keyInfo struct {
	name, typeName, doc string
	index               int // in the order of declaration
	// fallback is the default as TOML, or words in brackets if it is worked out.
	fallback string
	// when completes "it applies only ...".
	when   string
	isPath bool
	lists  int
	parse  func(value) (choices, error)
	// names are the values that it takes, if it has a fixed set.
	names []string
	// rivals are the keys that this one displaces.
	rivals []string
	// chosen is a key whose default changes if this one is given.
	chosen string
}

// choices are the values that a key was given: one, or those of an axis.
type choices interface {
	count() int
	cell(i int) table.Cell
}

type typedChoices[T any] struct {
	valueType valueType[T]
	values    []T
}

func (c *typedChoices[T]) count() int            { return len(c.values) }
func (c *typedChoices[T]) cell(i int) table.Cell { return c.valueType.cell(c.values[i]) }

// allKeys is filled by the declarations of the keys, and read-only afterwards.
var allKeys = map[string]*keyInfo{}

// A key is one setting of a scenario. It applies to a point if reading the point
// asks for it, which is all that decides what is an axis, what is ignored and
// what `simrun check` prints.
type key[T any] struct {
	*keyInfo
	valueType    valueType[T]
	defaultValue T
}

// newKey declares a key. The fallback is its default as TOML or, if the reader
// works that out, a description in round brackets. A key of pattern is also a
// key of each step of a sequence; "pattern.step.*.name" is one of steps alone.
func newKey[T any](name string, t valueType[T], fallback, doc string) *key[T] {
	k := &key[T]{keyInfo: &keyInfo{name: name, index: len(allKeys), typeName: t.name, fallback: fallback, doc: doc, lists: t.lists, names: t.names}, valueType: t}
	k.parse = k.parseChoices
	if !strings.HasPrefix(fallback, "(") {
		v, err := decodeValue(fallback)
		if err == nil {
			k.defaultValue, err = t.parse(v)
		}
		if err != nil {
			panic(fmt.Sprintf("scenario: the default of %s: %v", name, err))
		}
	}
	if allKeys[name] != nil {
		panic("scenario: two keys are named " + name)
	}
	allKeys[name] = k.keyInfo
	return k
}

// only says when the key applies, in words that complete "it applies only ...".
func (k *key[T]) only(when string) *key[T] {
	k.when = when
	return k
}

// chooses names a key whose default changes if this one is given.
func (k *key[T]) chooses(other string) *key[T] {
	k.chosen = other
	return k
}

// displaces names the keys that cannot stand beside this one. Name it on both sides.
func (k *key[T]) displaces(rivals ...string) *key[T] {
	k.rivals = rivals
	return k
}

func (k *key[T]) parseChoices(v value) (choices, error) {
	t := k.valueType
	if v.depth() <= t.lists {
		one, err := t.parse(v)
		return &typedChoices[T]{t, []T{one}}, err
	}
	if strings.HasPrefix(k.name, "plot.") {
		return nil, errors.New("[plot] has no axes; write a single value")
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
		cell := t.cell(one)
		if seen[cell] {
			return nil, fmt.Errorf("the list has %v twice; leave one out", cell)
		}
		seen[cell] = true
	}
	return &typedChoices[T]{t, all}, nil
}

// lookup returns the value that the point was given, if any.
func (k *key[T]) lookup(r *reader) (T, bool) { return k.read(r, "") }

func (k *key[T]) read(r *reader, fallback string) (T, bool) {
	e, i := r.use(k.keyInfo, fallback)
	if e == nil {
		return k.defaultValue, false
	}
	return e.choices.(*typedChoices[T]).values[i], true
}

// get returns the value, or the declared default.
func (k *key[T]) get(r *reader) T {
	v, _ := k.read(r, k.fallback)
	return v
}

// getOr returns the value, or a default that depends on the point and that %v
// writes as the key reads it.
func (k *key[T]) getOr(r *reader, fallback T) T {
	if k.isSet(r) {
		return k.get(r)
	}
	s := r.slot(k.keyInfo)
	if cell := k.valueType.cell(fallback); cell != s.fallback {
		if s.fallback, s.text = cell, fmt.Sprint(fallback); cell.Unit != table.Number {
			s.text = textValue(s.text).String()
		}
	}
	k.read(r, s.text)
	return fallback
}

// optional returns the value, or nil.
func (k *key[T]) optional(r *reader) *T {
	if v, ok := k.lookup(r); ok {
		return &v
	}
	return nil
}

// isSet reports whether the key was given, without making it apply.
func (k *key[T]) isSet(r *reader) bool { return r.slot(k.keyInfo).entry != nil }

// refuse reports a mistake in the key's value. Say what to write instead.
func (k *key[T]) refuse(r *reader, message string) { r.refuse(r.scoped(k.name), message) }

// pick reads a name whose choices depend on the point. The first is the default.
func pick(r *reader, k *key[string], choices ...string) string {
	i, err := input.Choose(k.getOr(r, choices[0]), choices)
	if err != nil {
		k.refuse(r, err.Error())
	}
	r.relabel(r.scoped(k.name), table.Label(choices[i]))
	return choices[i]
}

const stepsKey = "pattern.step"

// splitStep turns "pattern.step.NAME.size" into NAME and "size".
func splitStep(name string) (step, rest string, ok bool) {
	if rest, ok = strings.CutPrefix(name, stepsKey+"."); !ok {
		return "", "", false
	}
	return strings.Cut(rest, ".")
}

// inStep returns the name that a key of pattern has in a step.
func inStep(name, step string) string {
	rest, ok := strings.CutPrefix(name, "pattern.")
	if !ok || step == "" {
		return name
	}
	return stepsKey + "." + step + "." + strings.TrimPrefix(rest, "step.*.")
}

func findKey(name string) *keyInfo {
	if _, rest, ok := splitStep(name); ok {
		if k := allKeys[stepsKey+".*."+rest]; k != nil {
			return k
		}
		return allKeys["pattern."+rest]
	}
	return allKeys[name]
}
