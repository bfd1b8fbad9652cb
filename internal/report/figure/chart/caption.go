package chart

import (
	"slices"
	"strings"

	"simrun/internal/table"
)

// Caption returns, as plain text with a sentence to a line, what a reader needs beside the picture.
func (c *Chart) Caption() string {
	first := c.Panels[0]
	notes := slices.Clone(c.Notes)
	switch {
	case first.Y.Names != nil:
	case first.X.Label == "":
		notes = slices.Insert(notes, 0, first.Y.Label)
	default:
		notes = slices.Insert(notes, 0, first.Y.Label+" by "+lowered(first.X.Label))
	}
	if c.isCut() {
		notes = append(notes, "Some values lie beyond the ends of the axes")
	}
	var b strings.Builder
	for _, note := range notes {
		if note != "" {
			b.WriteString(table.Printable(strings.TrimSuffix(note, ".")) + ".\n")
		}
	}
	return b.String()
}

// lowered leaves the capital of such as "GPUs".
func lowered(label string) string {
	if runes := []rune(label); len(runes) > 1 && strings.ToLower(string(runes[1])) == string(runes[1]) {
		return strings.ToLower(string(runes[0])) + string(runes[1:])
	}
	return label
}

func (c *Chart) isCut() (cut bool) {
	for _, p := range c.Panels {
		for _, m := range p.Marks {
			m.cover(func(x, y float64) { cut = cut || !p.X.admits(x) || !p.Y.admits(y) })
		}
	}
	return cut
}

// Missing returns the characters of the chart that the built-in font lacks.
func (c *Chart) Missing() string {
	texts := []string{c.Title}
	for _, e := range c.Legend {
		texts = append(texts, e.Name)
	}
	for _, p := range c.Panels {
		texts = append(append(append(texts, p.Title, p.X.Label, p.Y.Label), p.X.Names...), p.Y.Names...)
	}
	var missing []rune
	for _, text := range texts {
		for _, r := range plain(text) {
			if lacksGlyph(r) && !slices.Contains(missing, r) {
				missing = append(missing, r)
			}
		}
	}
	return string(missing)
}
