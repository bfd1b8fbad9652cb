package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"simrun/internal/input"
)

var sortedKeys = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(allKeys)) })

// Keys returns the name of every key but those of a sequence's steps.
func Keys() []string {
	return slices.DeleteFunc(slices.Clone(sortedKeys()), func(name string) bool { return strings.HasPrefix(name, stepsKey+".") })
}

// Choices returns the names that a key takes, if it has a fixed set of them.
func Choices(key string) []string {
	k := findKey(key)
	if k == nil {
		return nil
	}
	names := slices.Clone(k.names)
	if k == algorithmKey.keyInfo {
		for _, menu := range algorithmMenus {
			names = append(names, menu.names...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func splitKey(name string) (table, key string) {
	dot := strings.LastIndexByte(name, '.')
	return name[:max(dot, 0)], name[dot+1:]
}

func topTable(name string) string {
	top, _, _ := strings.Cut(name, ".")
	return top
}

func isTable(name string) bool {
	return slices.ContainsFunc(sortedKeys(), func(k string) bool { return strings.HasPrefix(k, name+".") })
}

// steers reports whether a key, perhaps misspelt, decides what other keys mean.
func steers(name string) bool {
	if findKey(name) == nil {
		name, _ = input.Nearest(name, sortedKeys())
	}
	_, key := splitKey(name)
	return slices.Contains(steeringKeys, key)
}

// unknownKey says what to write in place of a name that no key has.
func unknownKey(name string) string {
	known := append(Keys(), "extends", "case")
	if step, _, ok := splitStep(name); ok {
		known = nil
		for _, k := range sortedKeys() {
			known = append(known, inStep(k, step))
		}
	}
	keep := func(names []string, wanted func(string) bool) []string {
		return slices.DeleteFunc(slices.Clone(names), func(k string) bool { return !wanted(k) })
	}
	table, key := splitKey(name)
	members := keep(known, func(k string) bool { return strings.HasPrefix(k, name+".") })
	steering := keep(known, func(k string) bool { t, _ := splitKey(k); return t == table && steers(k) })
	namesakes := keep(known, func(k string) bool { _, last := splitKey(k); return input.Fold(last) == input.Fold(key) })
	neighbours := keep(namesakes, func(k string) bool { return topTable(k) == topTable(name) })
	nearest, near := input.Nearest(name, known)
	meant := []string{nearest}
	switch {
	case len(members) > 0:
		return fmt.Sprintf("this is a table; write one of its keys, such as %s", slices.MinFunc(members, compareKeys))
	case near && input.Fold(nearest) == input.Fold(name):
		return fmt.Sprintf("unknown key; keys are in lower case with underscores, so write %s", nearest)
	case len(neighbours) > 0:
		meant = neighbours
	case len(steering) > 0 && (key == "type" || key == "kind"):
		meant = []string{slices.MinFunc(steering, compareKeys)}
	case len(namesakes) > 0 && (isTable(table) || !slices.Contains(namesakes, nearest)):
		meant = namesakes
	case !near:
		return "unknown key; `simrun keys` lists them all"
	}
	return fmt.Sprintf("unknown key; did you mean %s?", strings.Join(slices.Compact(meant), " or "))
}
