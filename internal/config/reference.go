package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Reference describes as Markdown, under a heading for each table, the keys that
// have all the given words in their name or description.
func (l *Language) Reference(words ...string) string {
	var b strings.Builder
	open := "none"
	for _, name := range slices.SortedFunc(maps.Keys(l.keys), compareKeys) {
		k := l.keys[name]
		all := strings.ToLower(name + " " + k.typeName + " " + k.doc + " " + k.when)
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, strings.ToLower(word)) }) {
			continue
		}
		table, key := splitKey(name)
		if table != open {
			heading := "`[" + table + "]`"
			open = table
			switch table {
			case "":
				heading = "Top level"
			case stepsKey + ".*", JobAxis + ".*":
				heading = "`[[" + strings.TrimSuffix(table, ".*") + "]]`"
			}
			fmt.Fprintf(&b, "\n## %s\n\n| key | value | default | meaning |\n|---|---|---|---|\n", heading)
		}
		fallback, doc := "`"+k.fallback+"`", k.doc
		if words, ok := strings.CutPrefix(k.fallback, "("); ok {
			fallback = strings.TrimSuffix(words, ")")
		}
		if k.when != "" {
			doc += " Only " + k.when + "."
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s |\n", key, k.typeName, fallback, doc)
	}
	return b.String()
}
