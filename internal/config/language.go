// Package config is the language of scenarios: keys, layers, axes and quantities. It
// knows nothing of what they mean.
//
// A key applies to a point if reading that point asks for it. That one rule decides
// where an axis varies, which keys are refused as having no effect, and what a resolved
// scenario holds.
package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Language is a set of keys.
type Language struct {
	// Migrations bring the files of earlier releases up to date.
	Migrations []Migration

	keys   map[string]*KeyInfo
	sorted []string
	slots  int
}

// A Migration adds settings to each file that has the Trigger. It can read that file
// and those that it extends.
type Migration struct {
	Trigger *KeyInfo
	Add     func(r *Reader) []Setting
}

// NewLanguage fails if two different keys have one name. A key from Among or Offering
// takes the place of the one that it was made from, if it comes later.
func NewLanguage(keys ...*KeyInfo) (*Language, error) {
	l := &Language{keys: make(map[string]*KeyInfo, len(keys))}
	for _, k := range keys {
		if twin := l.keys[k.Name]; twin != nil && twin.index != k.index {
			return nil, fmt.Errorf("two keys are named %s", k.Name)
		}
		l.keys[k.Name], l.slots = k, max(l.slots, k.index+1)
	}
	l.sorted = slices.Sorted(maps.Keys(l.keys))
	return l, nil
}

func (l *Language) findKey(name string) *KeyInfo {
	if job, rest := splitJob(name); job != "" {
		if isShared(rest) || topTable(rest) == JobAxis {
			return nil
		}
		return cmp.Or(l.keys[ofJobs+rest], l.findKey(rest))
	}
	if _, rest, ok := splitStep(name); ok {
		return cmp.Or(l.keys[stepsKey+".*."+rest], l.keys["pattern."+rest])
	}
	return l.keys[name]
}

// Has reports whether a key has this name.
func (l *Language) Has(name string) bool { return l.findKey(name) != nil }

// Keys returns the name of every key but those of jobs and of a sequence's steps.
func (l *Language) Keys() []string {
	return slices.DeleteFunc(slices.Clone(l.sorted), func(name string) bool { return strings.Contains(name, ".*.") })
}

// KeysEnding returns the keys whose name is this one or ends in it.
func (l *Language) KeysEnding(name string) []string {
	return slices.DeleteFunc(slices.Clone(l.sorted), func(key string) bool { return !strings.HasSuffix("."+key, "."+name) })
}

// Choices returns the names that a key takes, if it has a fixed set of them.
func (l *Language) Choices(key string) []string {
	if k := l.findKey(key); k != nil {
		return slices.Compact(slices.Sorted(slices.Values(k.names)))
	}
	return nil
}
