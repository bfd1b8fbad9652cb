package scenario

import (
	"fmt"
	"regexp"
	"strings"
)

// readFlags makes a layer of KEY=VALUE overrides, and returns the cases that
// "case=" picks.
func (l *loader) readFlags(overrides []string) (flags *layer, cases []value) {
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
		case name == "case" && v.form == listForm:
			cases = v.items
		case name == "case":
			cases = []value{v}
		default:
			l.addOverride(flags, name, v)
		}
	}
	return flags, cases
}

// addOverride also says what to write if the value seems to be a list without its brackets.
func (l *loader) addOverride(flags *layer, name string, v value) {
	if k := findKey(name); k != nil && v.form == textForm && strings.Contains(v.text, ",") {
		list, err := parseValue("[" + v.text + "]")
		if err == nil {
			_, err = k.parse(list)
		}
		if _, alone := k.parse(v); err == nil && (alone != nil || k == algorithmKey.keyInfo) {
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
func parseValue(text string) (value, error) {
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
