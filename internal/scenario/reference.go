package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Reference describes every key as Markdown, with a heading for each table.
func Reference() string {
	var b strings.Builder
	open := "none"
	for _, name := range slices.SortedFunc(maps.Keys(allKeys), compareKeys) {
		k := allKeys[name]
		table, key := splitKey(name)
		if table != open {
			heading := "`[" + table + "]`"
			switch open = table; table {
			case "":
				heading = "Top level"
			case stepsKey + ".*":
				heading = "`[[" + stepsKey + "]]`"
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
