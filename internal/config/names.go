package config

import (
	"fmt"
	"slices"
	"strings"

	"simrun/internal/input"
)

func splitKey(name string) (table, key string) {
	dot := strings.LastIndexByte(name, '.')
	return name[:max(dot, 0)], name[dot+1:]
}

func topTable(name string) string {
	top, _, _ := strings.Cut(name, ".")
	return top
}

func (l *Language) isTable(name string) bool {
	return slices.ContainsFunc(l.sorted, func(k string) bool { return strings.HasPrefix(k, name+".") })
}

// steers reports whether a key, perhaps misspelt, decides what other keys mean.
func (l *Language) steers(name string) bool {
	if l.findKey(name) == nil {
		name, _ = input.Nearest(name, l.sorted)
	}
	_, key := splitKey(name)
	return slices.Contains(steeringKeys, key)
}

// whereToLook names the keys of a table that contain a word, or else the command that lists keys.
func (l *Language) whereToLook(table, word string) string {
	if !l.isTable(table) {
		return "`simrun keys` lists them all"
	}
	const shortest, most = 3, 4
	having := slices.DeleteFunc(slices.Clone(l.sorted), func(k string) bool {
		own, key := splitKey(k)
		return own != table || len(word) < shortest || !strings.Contains(key, word)
	})
	if len(having) == 0 || len(having) > most {
		return fmt.Sprintf("`simrun keys %s` lists those of its table", table)
	}
	return fmt.Sprintf("its table has %s, and `simrun keys %s` lists the rest", strings.Join(having, " and "), table)
}

// unknownKey says what to write in place of a name that no key has.
func (l *Language) unknownKey(name string) string {
	known := append(l.Keys(), "extends", "case", JobAxis)
	if step, _, ok := splitStep(name); ok {
		known = nil
		for _, k := range l.sorted {
			known = append(known, inStep(k, step))
		}
	}
	if job, _ := splitJob(name); job != "" {
		known = slices.DeleteFunc(append(known, l.sorted...), isShared)
		for i, k := range known {
			known[i] = job + strings.TrimPrefix(k, ofJobs)
		}
	}
	keep := func(names []string, wanted func(string) bool) []string {
		return slices.DeleteFunc(slices.Clone(names), func(k string) bool { return !wanted(k) })
	}
	table, key := splitKey(name)
	members := keep(known, func(k string) bool { return strings.HasPrefix(k, name+".") })
	steering := keep(known, func(k string) bool { t, _ := splitKey(k); return t == table && l.steers(k) })
	namesakes := keep(known, func(k string) bool { _, last := splitKey(k); return input.Fold(last) == input.Fold(key) })
	if table+"." == plotTable { // a figure's key is never one of the simulation, misplaced
		namesakes = nil
	}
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
	case len(namesakes) > 0 && (l.isTable(table) || !slices.Contains(namesakes, nearest)):
		meant = namesakes
	case !near:
		return "unknown key; " + l.whereToLook(table, key)
	}
	return fmt.Sprintf("unknown key; did you mean %s?", strings.Join(slices.Compact(meant), " or "))
}
