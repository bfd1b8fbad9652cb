package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// An entry is a key with the value that one layer gives it.
type entry struct {
	name    string
	info    *keyInfo
	value   value
	choices choices
	isAxis  bool
	layer   *layer
	// used is set once any point has read it.
	used bool
}

// A layer is the keys of one file, one case, or the --set flags.
type layer struct {
	source  source
	label   string // for messages
	entries map[string]*entry
	// steps is nil unless the layer has [[pattern.step]] tables.
	steps   []string
	extends string
	cases   []*layer
	name    string // of a case
	// checksums are those that a stored scenario has of its inputs, by path.
	checksums []field
}

// A loader reads layers and collects their mistakes.
type loader struct {
	problems
	presets map[string]*layer
	files   []string // that were read from the disk
	// misread is set if a key was dropped for a mistake. If that, or a whole file,
	// decides what other keys mean, the points are lost and are not read.
	misread, lost bool
}

func newLayer(s source, label string) *layer {
	return &layer{source: s, label: label, entries: map[string]*entry{}}
}

func (l *loader) readFile(s source) *layer {
	text, err := s.read()
	if err != nil {
		l.add(s.String(), "", err.Error())
		l.lost = true
		return newLayer(s, s.String())
	}
	if !s.builtIn {
		l.files = append(l.files, s.path)
	}
	return l.readText(s, text)
}

func (l *loader) readText(s source, text string) *layer {
	file := newLayer(s, s.String())
	document, err := decode(text)
	if err != nil {
		l.add(file.label, "", syntaxMessage(text, err))
		l.lost = true
		return file
	}
	l.addTable(file, "", document)
	return file
}

func (l *loader) addTable(to *layer, prefix string, t value) {
	spellings := map[string]string{}
	for _, f := range t.fields {
		if twin, ok := spellings[strings.ToLower(f.name)]; ok {
			l.add(to.label, prefix+f.name, fmt.Sprintf("this and %s differ only in case; keep the one in lower case", prefix+twin))
		}
		spellings[strings.ToLower(f.name)] = f.name
		l.addValue(to, prefix+f.name, f.value)
	}
}

func (l *loader) addValue(to *layer, name string, v value) {
	if l.full() {
		l.lost = true
		return
	}
	info := findKey(name)
	switch {
	case name == "extends":
		if to.extends = v.text; v.text == "" {
			l.add(to.label, name, "write the name of one file; to compare several, give each a [[case]]")
		}
	case name == "case" && to.name == "":
		l.addCases(to, v)
	case name == stepsKey && (v.form != tableForm || slices.ContainsFunc(v.fields, func(f field) bool { return f.form != tableForm })):
		l.addSteps(to, v)
	case name == storedTable:
		to.checksums = v.fields
	case info != nil:
		l.addEntry(to, name, info, v)
	case v.form == tableForm && len(v.fields) > 0 && !isRange(v):
		l.addTable(to, name+".", v)
	case v.form != tableForm || !isTable(name):
		l.add(to.label, name, unknownKey(name))
		l.lost = l.lost || v.form == tableForm || steers(name)
	}
}

func isRange(v value) bool {
	_, from := v.field("from")
	_, to := v.field("to")
	return from && to
}

func (l *loader) addEntry(to *layer, name string, info *keyInfo, v value) {
	if info.isPath {
		v = mapTexts(v, to.source.resolve)
	}
	parsed, err := info.parse(v)
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			l.add(to.label, name, strings.TrimSuffix(line, "\n"))
		}
		l.lost = l.lost || steers(name)
		return
	}
	e := &entry{name: name, info: info, value: v, choices: parsed, isAxis: v.depth() > info.lists, layer: to}
	for _, rival := range e.rivals() {
		if to.entries[rival] != nil {
			l.add(to.label, name, fmt.Sprintf("this and %s replace each other; keep one", rival))
		}
	}
	to.entries[name] = e
}

func (e *entry) rivals() []string {
	step, _, _ := splitStep(e.name)
	rivals := slices.Clone(e.info.rivals)
	for i := range rivals {
		rivals[i] = inStep(rivals[i], step)
	}
	return rivals
}

func mapTexts(v value, f func(string) string) value {
	if v.form == textForm {
		return textValue(f(v.text))
	}
	v.items = slices.Clone(v.items)
	for i := range v.items {
		v.items[i] = mapTexts(v.items[i], f)
	}
	return v
}

// named splits a list of tables into their names and their other keys. One
// without a name gets its number.
func (l *loader) named(in *layer, key string, v value) (names []string, tables []value) {
	if v.form != listForm || len(v.items) == 0 || slices.ContainsFunc(v.items, func(t value) bool { return t.form != tableForm }) {
		l.add(in.label, key, fmt.Sprintf("write each as a [[%s]] table, with double brackets", key))
		return nil, nil
	}
	seen := map[string]bool{}
	for i, t := range v.items {
		name, _ := t.field("name")
		if name.text == "" {
			name.text = strconv.Itoa(i + 1)
		}
		if seen[name.text] {
			l.add(in.label, key, fmt.Sprintf("two are named %q; give each its own name", name.text))
		}
		seen[name.text] = true
		t.fields = slices.DeleteFunc(slices.Clone(t.fields), func(f field) bool { return f.name == "name" })
		names, tables = append(names, name.text), append(tables, t)
	}
	return names, tables
}

func (l *loader) addCases(to *layer, v value) {
	names, tables := l.named(to, "case", v)
	for i, name := range names {
		c := newLayer(to.source, fmt.Sprintf("%s, case %q", to.label, name))
		c.name = name
		l.addTable(c, "", tables[i])
		to.cases = append(to.cases, c)
	}
}

func (l *loader) addSteps(to *layer, v value) {
	names, tables := l.named(to, stepsKey, v)
	to.steps = names
	for i, name := range names {
		if strings.ContainsAny(name, ".=") {
			l.add(to.label, stepsKey, fmt.Sprintf("the name %q becomes part of keys, so leave out its dots and equals signs", name))
			continue
		}
		l.addTable(to, stepsKey+"."+name+".", tables[i])
	}
}

// bases returns the files that a layer extends, from the lowest up.
func (l *loader) bases(top *layer) []*layer {
	const longestChain = 32
	var chain []*layer
	for at := top; at.extends != ""; at = chain[0] {
		s, err := at.source.locate(at.extends)
		if err == nil && len(chain) == longestChain {
			err = errors.New("the files extend one another in a circle; remove one extends")
		}
		if err != nil {
			l.add(at.label, "extends", err.Error())
			l.lost = true
			break
		}
		chain = slices.Insert(chain, 0, l.readFile(s))
	}
	return chain
}

// merge lays each layer over those before it. An entry drops its rivals, and a
// list of steps drops the earlier steps.
func merge(layers []*layer) *layer {
	merged := newLayer(source{}, "")
	for _, l := range layers {
		if l.steps != nil {
			merged.steps = l.steps
			maps.DeleteFunc(merged.entries, func(name string, _ *entry) bool { return strings.HasPrefix(name, stepsKey+".") })
		}
		for name, e := range l.entries {
			for _, rival := range e.rivals() {
				delete(merged.entries, rival)
			}
			merged.entries[name] = e
		}
	}
	return merged
}
