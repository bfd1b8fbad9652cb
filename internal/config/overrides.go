package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// readFlags makes a layer of KEY=VALUE overrides, and returns the cases that
// "case=" picks.
func (l *loader) readFlags(overrides []string) (flags *layer, cases []Value) {
	flags = newLayer(source{}, "--set")
	for _, override := range overrides {
		name, text, ok := strings.Cut(override, "=")
		name = strings.TrimSpace(name)
		v, err := parseValue(text)
		switch {
		case !ok:
			l.add(flags.label, name, "write KEY=VALUE, such as pattern.size=1MiB")
		case err != nil:
			l.add(flags.label, name, err.Error())
		case name == "case" && v.Form == ListForm:
			cases = v.Items
		case name == "case":
			cases = []Value{v}
		default:
			l.addOverride(flags, name, v)
		}
	}
	return flags, cases
}

// addOverride also says what to write if the value seems to be a list without its brackets.
func (l *loader) addOverride(flags *layer, name string, v Value) {
	if k := l.findKey(name); k != nil && v.Form == TextForm && strings.Contains(v.text, ",") {
		list, err := parseValue("[" + v.text + "]")
		if err == nil {
			_, err = k.parse(list)
		}
		if _, alone := k.parse(v); err == nil && (alone != nil || k.names != nil) {
			l.add(flags.label, name, fmt.Sprintf("a single value has no comma; for several, write a list in brackets, as '%s=[%.60s]'", name, v.text))
			l.lost = true
			return
		}
	}
	l.addValue(flags, name, v)
}

// A word is a quoted string, or a run of text between TOML's punctuation along
// with the equals sign that would make it a key.
var word = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|[^\s\[\]{},="'](?:[^\[\]{},=]*[^\s\[\]{},=])?(?:\s*=)?`)

// parseValue reads a TOML value in which the quotes around strings are optional.
func parseValue(text string) (Value, error) {
	text = strings.TrimSpace(text)
	v, err := decodeValue(text)
	switch {
	case err == nil:
		return v, nil
	case !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{"):
		return textValue(text), nil
	}
	v, err = decodeValue(word.ReplaceAllStringFunc(text, func(w string) string {
		if _, err := decodeValue(w); err == nil || strings.HasSuffix(w, "=") {
			return w
		}
		return textValue(w).String()
	}))
	if err != nil {
		return v, fmt.Errorf("%.60s is not a list like [a, b] or a range like {from=1, to=8, step=x2}", text)
	}
	return v, nil
}

// A Setting is a key's value as a program gives it.
type Setting struct {
	name  string
	value Value
}

// To gives a key one value, or a list of several, each as its type reads it.
func (k *KeyInfo) To(items ...string) Setting {
	if len(items) == 1 {
		return Setting{k.Name, textValue(items[0])}
	}
	list := Value{Form: ListForm}
	for _, item := range items {
		list.Items = append(list.Items, textValue(item))
	}
	return Setting{k.Name, list}
}

// Latest keeps the last setting of each key.
func Latest(settings []Setting) (kept []Setting) {
	for i, s := range settings {
		if !slices.ContainsFunc(settings[i+1:], func(later Setting) bool { return later.name == s.name }) {
			kept = append(kept, s)
		}
	}
	return kept
}
