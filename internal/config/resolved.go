package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// storedTable holds the checksums in a resolved scenario.
const storedTable = "sha256"

var tableOrder = []string{"", "sweep", "cluster", "placement", "network", "pattern", "nccl", "noise", "objects", "balancer", JobAxis, "plot"}

// steeringKeys decide what the other keys of their table mean. The last comes first.
var steeringKeys = []string{"generator", "algorithm", "strategy", "model", "preset", "kind"}

type resolvedCase struct {
	name string
	outline
	settings map[string]*setting
}

// Resolved writes the scenario with every default filled in and the checksum of
// each input. Saved in dir, it gives the same points and needs no other scenario
// or cluster file.
func (d *Document) Resolved(dir string) string {
	return d.resolved(func(path string) string { return Relative(dir, path) }, true)
}

// Fingerprint is the same for two scenarios just if their settings and the
// contents of their inputs are, wherever those are kept. It leaves [plot] out.
func (d *Document) Fingerprint() string {
	sum := sha256.Sum256([]byte(d.resolved(filepath.Base, false)))
	return hex.EncodeToString(sum[:])
}

// Relative returns the way from a folder to a file, with slashes. An absolute path stays so.
func Relative(dir, path string) string {
	from, dirErr := filepath.Abs(dir)
	to, pathErr := filepath.Abs(path)
	if rel, err := filepath.Rel(from, to); cmp.Or(dirErr, pathErr, err) == nil && !filepath.IsAbs(path) {
		path = rel
	}
	return filepath.ToSlash(path)
}

func (d *Document) resolved(place func(string) string, plot bool) string {
	lines := make([]map[string]string, len(d.cases))
	common := map[string]string{}
	for i, c := range d.cases {
		lines[i] = c.lines(place)
	}
	for name, text := range lines[0] {
		// Steps and jobs are replaced whole, so they stay with their case.
		everywhere := len(lines) == 1 || !strings.HasPrefix(name, stepsKey+".") && topTable(name) != JobAxis
		for _, other := range lines[1:] {
			everywhere = everywhere && other[name] == text
		}
		if isPlot := strings.HasPrefix(name, plotTable); isPlot && plot || !isPlot && everywhere {
			common[name] = text
		}
	}
	var b strings.Builder
	if len(lines) == 1 {
		writeTables(&b, "", common, d.cases[0].outline)
	} else {
		writeTables(&b, "", common, outline{})
	}
	for i, c := range d.cases {
		if c.name == "" {
			break
		}
		fmt.Fprintf(&b, "\n[[case]]\nname = %s\n", textValue(c.name))
		maps.DeleteFunc(lines[i], func(name, _ string) bool { return common[name] != "" || strings.HasPrefix(name, plotTable) })
		if len(lines) > 1 {
			writeTables(&b, "case.", lines[i], c.outline)
		}
	}
	var sums []string
	for path, sum := range d.Checksums {
		sums = append(sums, fmt.Sprintf("%s = %q\n", textValue(place(path)), sum))
	}
	slices.Sort(sums)
	if len(sums) > 0 {
		fmt.Fprintf(&b, "\n[%s]\n%s", storedTable, strings.Join(sums, ""))
	}
	return b.String()
}

const differs = "(differs from point to point)"

// lines returns the TOML of each key that the case's points read.
func (c resolvedCase) lines(place func(string) string) map[string]string {
	lines := map[string]string{}
	for name, s := range c.settings {
		switch {
		case s.varies || s.entry == nil && c.wouldChoose(name):
			lines[name] = differs
		case s.entry != nil && s.entry.info.isPath:
			lines[name] = mapTexts(s.entry.value, place).String()
		case s.entry != nil:
			lines[name] = s.entry.value.String()
		case s.fallback != "":
			lines[name] = s.fallback
		}
	}
	return lines
}

// wouldChoose reports whether writing a key's default out would settle another key,
// whose own default differs from point to point.
func (c resolvedCase) wouldChoose(name string) bool {
	step, _, _ := splitStep(name)
	job, _ := splitJob(name)
	other := c.settings[job+inStep(c.settings[name].info.chosen, step)]
	return other != nil && other.varies
}

// compareKeys orders keys by table as the manual does, with each table's kind first.
func compareKeys(a, b string) int {
	place := func(table string) int { // a table that is not listed comes last
		return (slices.Index(tableOrder, topTable(table)) + len(tableOrder) + 1) % (len(tableOrder) + 1)
	}
	tableA, keyA := splitKey(a)
	tableB, keyB := splitKey(b)
	return cmp.Or(
		cmp.Compare(place(tableA), place(tableB)), strings.Compare(tableA, tableB),
		cmp.Compare(slices.Index(steeringKeys, keyB), slices.Index(steeringKeys, keyA)), strings.Compare(keyA, keyB),
	)
}

func writeTables(b *strings.Builder, prefix string, lines map[string]string, o outline) {
	ofJob := map[string]map[string]string{}
	for name, text := range lines {
		job, rest := splitJob(name)
		if ofJob[job] == nil {
			ofJob[job] = map[string]string{}
		}
		ofJob[job][rest] = text
	}
	writeKeys(b, prefix, ofJob[""], o.steps[""])
	for _, name := range o.jobs {
		fmt.Fprintf(b, "\n[[%s%s]]\nname = %s\n", prefix, JobAxis, textValue(name))
		writeKeys(b, prefix+JobAxis+".", ofJob[jobPrefix(name)], o.steps[jobPrefix(name)])
	}
}

func writeKeys(b *strings.Builder, prefix string, lines map[string]string, steps stepTree) {
	write := func(key, text string) {
		if text == differs {
			b.WriteString("# ")
		}
		fmt.Fprintf(b, "%s = %s\n", toml.Key(strings.Split(key, ".")), text)
	}
	ofStep := map[string][]string{}
	for name := range lines {
		step, _, _ := splitStep(name)
		ofStep[step] = append(ofStep[step], name)
	}
	open := ""
	for _, name := range slices.SortedFunc(slices.Values(ofStep[""]), compareKeys) {
		table, key := splitKey(name)
		if table != open {
			open = table
			fmt.Fprintf(b, "\n[%s%s]\n", prefix, table)
		}
		write(key, lines[name])
	}
	var writeSteps func(outer, header string)
	writeSteps = func(outer, header string) {
		for _, step := range steps[outer] {
			if ofStep[step] == nil { // no point is a sequence
				continue
			}
			fmt.Fprintf(b, "\n[[%s]]\nname = %s\n", header, textValue(step))
			for _, name := range slices.SortedFunc(slices.Values(ofStep[step]), compareKeys) {
				_, key, _ := splitStep(name)
				write(key, lines[name])
			}
			writeSteps(step, header+".step")
		}
	}
	writeSteps("", prefix+stepsKey)
}
