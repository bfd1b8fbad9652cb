package config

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
	info    *KeyInfo
	value   Value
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
	outline
	extends string
	cases   []*layer
	name    string // of a case
	// checksums are those that a stored scenario has of its inputs, by path.
	checksums []field
}

// An outline is the lists of tables that a layer has.
type outline struct {
	jobs []string
	// steps holds the [[pattern.step]] tables of each job by its prefix, and the scenario's under "".
	steps map[string]stepTree
}

// A stepTree lists the steps within each step by its name, and the outermost under "".
type stepTree map[string][]string

// A loader reads layers and collects their mistakes.
type loader struct {
	*Language
	problems
	presets map[string]*layer
	files   []string // that were read from the disk
	// misread is set if a key was dropped for a mistake. If that, or a whole file,
	// decides what other keys mean, the points are lost and are not read.
	misread, lost bool
}

func newLayer(s source, label string) *layer {
	return &layer{source: s, label: label, entries: map[string]*entry{}, outline: outline{steps: map[string]stepTree{}}}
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

func (l *loader) addTable(to *layer, prefix string, t Value) {
	spellings := map[string]string{}
	for _, f := range t.Fields {
		if twin, ok := spellings[strings.ToLower(f.Name)]; ok {
			l.add(to.label, prefix+f.Name, fmt.Sprintf("this and %s differ only in case; keep the one in lower case", prefix+twin))
		}
		spellings[strings.ToLower(f.Name)] = f.Name
		l.addValue(to, prefix+f.Name, f.Value)
	}
}

func (l *loader) addValue(to *layer, name string, v Value) {
	if l.full() {
		l.lost = true
		return
	}
	info := l.findKey(name)
	job, inJob := splitJob(name)
	switch {
	case name == "extends":
		to.extends = v.text
		if v.text == "" {
			l.add(to.label, name, "write the name of one file; to compare several, give each a [[case]]")
		}
	case name == "case" && to.name == "":
		l.addCases(to, v)
	case name == JobAxis && (v.Form != TableForm || slices.ContainsFunc(v.Fields, func(f field) bool { return f.Form != TableForm })):
		l.addJobs(to, v)
	case job != "" && isShared(inJob):
		l.add(to.label, name, "all jobs share this key; write it above the first [[job]]")
	case inJob == stepsKey && (v.Form != TableForm || slices.ContainsFunc(v.Fields, func(f field) bool { return f.Form != TableForm })):
		to.steps[job] = stepTree{}
		l.addSteps(to, job, "", v)
	case name == storedTable:
		to.checksums = v.Fields
	case info != nil:
		l.addEntry(to, name, info, v)
	case v.Form == TableForm && len(v.Fields) > 0 && !IsRange(v):
		l.addTable(to, name+".", v)
	case v.Form != TableForm || !l.isTable(inJob):
		l.add(to.label, name, l.unknownKey(name))
		l.lost = l.lost || v.Form == TableForm || l.steers(name)
	}
}

// IsRange reports whether a value is a table with from and to.
func IsRange(v Value) bool {
	_, from := v.field("from")
	_, to := v.field("to")
	return from && to
}

func (l *loader) addEntry(to *layer, name string, info *KeyInfo, v Value) {
	if info.isPath {
		v = mapTexts(v, to.source.resolve)
	}
	parsed, err := info.parse(v)
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			l.add(to.label, name, strings.TrimSuffix(line, "\n"))
		}
		l.lost = l.lost || l.steers(name)
		return
	}
	e := &entry{name: name, info: info, value: v, choices: parsed, isAxis: v.depth() > info.lists, layer: to}
	for _, rival := range e.rivals() {
		if to.entries[rival] != nil {
			l.add(to.label, name, fmt.Sprintf("this and %s set the same thing; keep one", rival))
		}
	}
	to.entries[name] = e
}

func (e *entry) rivals() []string {
	job, _ := splitJob(e.name)
	step, _, _ := splitStep(e.name)
	rivals := slices.Clone(e.info.rivals)
	for i := range rivals {
		rivals[i] = job + inStep(rivals[i], step)
	}
	return rivals
}

func mapTexts(v Value, f func(string) string) Value {
	if v.Form == TextForm {
		return textValue(f(v.text))
	}
	v.Items = slices.Clone(v.Items)
	for i := range v.Items {
		v.Items[i] = mapTexts(v.Items[i], f)
	}
	return v
}

// named splits a list of tables into their names and their other keys. One
// without a name gets its number, after a prefix.
func (l *loader) named(in *layer, key, prefix string, v Value) (names []string, tables []Value) {
	if v.Form != ListForm || len(v.Items) == 0 || slices.ContainsFunc(v.Items, func(t Value) bool { return t.Form != TableForm }) {
		l.add(in.label, key, fmt.Sprintf("write each as a [[%s]] table, with double brackets", key))
		return nil, nil
	}
	seen := map[string]bool{}
	for i, t := range v.Items {
		name, _ := t.field("name")
		if name.text == "" {
			name.text = prefix + strconv.Itoa(i+1)
		}
		if seen[name.text] {
			l.add(in.label, key, fmt.Sprintf("two are named %q; give each its own name", name.text))
		}
		seen[name.text] = true
		t.Fields = slices.DeleteFunc(slices.Clone(t.Fields), func(f field) bool { return f.Name == "name" })
		names, tables = append(names, name.text), append(tables, t)
	}
	return names, tables
}

func (l *loader) addCases(to *layer, v Value) {
	names, tables := l.named(to, "case", "", v)
	for i, name := range names {
		c := newLayer(to.source, fmt.Sprintf("%s, case %q", to.label, name))
		c.name = name
		l.addTable(c, "", tables[i])
		to.cases = append(to.cases, c)
	}
}

// addSteps adds those within a step. Names are unique at all depths, since keys hold only one.
func (l *loader) addSteps(to *layer, job, outer string, v Value) {
	key, steps := job+stepsKey, to.steps[job]
	names, tables := l.named(to, key, strings.TrimPrefix(outer+"-", "-"), v)
	steps[outer] = names
	for i, name := range names {
		if !l.fitsInKeys(to, key, name) {
			continue
		}
		if _, taken := steps[name]; taken {
			l.add(to.label, key, fmt.Sprintf("two are named %q; give each its own name", name))
			continue
		}
		steps[name] = nil
		if inner, nested := tables[i].field("step"); nested {
			l.addSteps(to, job, name, inner)
			tables[i].Fields = slices.DeleteFunc(tables[i].Fields, func(f field) bool { return f.Name == "step" })
		}
		l.addTable(to, key+"."+name+".", tables[i])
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
// list of jobs or of steps drops the earlier ones.
func merge(layers []*layer) *layer {
	merged := newLayer(source{}, "")
	drop := func(key string) {
		maps.DeleteFunc(merged.entries, func(name string, _ *entry) bool { return strings.HasPrefix(name, key+".") })
	}
	for _, l := range layers {
		if l.jobs != nil {
			merged.jobs = l.jobs
			drop(JobAxis)
			maps.DeleteFunc(merged.steps, func(job string, _ stepTree) bool { return job != "" })
		}
		for job, steps := range l.steps {
			merged.steps[job] = steps
			drop(job + stepsKey)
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
