package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"simrun/internal/table"
)

func (s *sheet) rows() int { return len(s.blocks[0][0].cells) }

func (s *sheet) constantsNote() string {
	switch {
	case s.constants == nil:
		return ""
	case s.rows() == 1:
		return "With " + strings.Join(s.constants, ", ") + "."
	}
	return "In every row: " + strings.Join(s.constants, ", ") + "."
}

func (s *sheet) leftOutNote() string {
	if s.leftOut == nil {
		return ""
	}
	return "Left out: " + strings.Join(s.leftOut, ", ") + ". --select all prints every column."
}

// text aligns the columns for a terminal.
func (s *sheet) text() string {
	var b strings.Builder
	s.wrap(&b, s.caption)
	s.wrap(&b, s.constantsNote())
	for i, block := range s.blocks {
		if i > 0 {
			b.WriteByte('\n')
		}
		for row := -1; row < s.rows(); row++ {
			var line string
			for _, c := range block {
				text, mark := c.heading, ""
				if row >= 0 {
					text = c.cells[row]
				}
				if c.marks != nil {
					mark = " "
					if row >= 0 && c.marks[row] {
						mark = "*"
					}
				}
				line += runewidth.FillLeft(text, gutter+c.width) + mark
			}
			b.WriteString(strings.TrimRight(line, " ") + "\n")
		}
	}
	if s.marked != "" {
		s.wrap(&b, "* is "+s.marked+".")
	}
	for _, note := range append(slices.Clone(s.notes), s.leftOutNote()) {
		s.wrap(&b, note)
	}
	return b.String()
}

// wrap writes a paragraph, breaking its lines after a comma or a sentence where it can.
func (s *sheet) wrap(b *strings.Builder, text string) {
	for text = table.Printable(text); text != ""; {
		line := runewidth.Truncate(text, s.width, "")
		if line != text {
			end := max(strings.LastIndex(line, ", "), strings.LastIndex(line, "; "), strings.LastIndex(line, ". ")) + 1
			if end < len(line)/2 {
				end = strings.LastIndex(line, " ")
			}
			if end > 0 {
				line = line[:end]
			}
		}
		b.WriteString(line + "\n")
		text = strings.TrimLeft(text[len(line):], " ")
	}
}

// A markup is how a format for documents writes text.
type markup struct {
	escape func(string) string
	// bold is a format with one verb.
	bold string
}

var prose = strings.NewReplacer("_GBps", " (GB/s)", "_Gflops", " (Gflop/s)", "_per_s", "/s", "_", " ")

// grid returns the headings of a block, and then its rows.
func (m markup) grid(block []*column) [][]string {
	lines := make([][]string, 1+len(block[0].cells))
	for _, c := range block {
		heading := prose.Replace(c.heading)
		if c.name == "mfu" {
			heading = "MFU"
		}
		lines[0] = append(lines[0], m.escape(heading))
		for row, text := range c.cells {
			if c.unit != table.Text && text != "-" {
				text = strings.Replace(text, " us", " µs", 1)
				if size, negative := strings.CutPrefix(text, "-"); negative {
					text = "−" + size
				}
			}
			if text = m.escape(text); c.marks != nil && c.marks[row] {
				text = fmt.Sprintf(m.bold, text)
			}
			lines[1+row] = append(lines[1+row], text)
		}
	}
	return lines
}

// fullCaption has all that a reader of a document needs to know of the table.
func (s *sheet) fullCaption() string {
	parts := []string{strings.TrimSuffix(s.caption, ".") + ".", s.constantsNote()}
	if s.marked != "" {
		parts = append(parts, "Bold is "+s.marked+".")
	}
	return strings.Join(slices.DeleteFunc(append(parts, s.notes...), func(part string) bool { return part == "" }), " ")
}

// alignments puts words to the left and numbers to the right.
func alignments(block []*column, left, right string) (text string) {
	for _, c := range block {
		if c.unit == table.Text {
			text += left
		} else {
			text += right
		}
	}
	return text
}

func (s *sheet) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Table: %s\n", table.Markdown(strings.TrimSpace(s.fullCaption()+" "+s.leftOutNote())))
	for _, block := range s.blocks {
		b.WriteByte('\n')
		for i, line := range (markup{table.Markdown, "**%s**"}).grid(block) {
			fmt.Fprintf(&b, "| %s |\n", strings.Join(line, " | "))
			if i == 0 {
				fmt.Fprintf(&b, "|%s\n", alignments(block, ":---|", "---:|"))
			}
		}
	}
	return b.String()
}

// latex writes a float that needs no package, and has the rules of booktabs if that is loaded.
func (s *sheet) latex() string {
	const oneColumn = 52
	var b strings.Builder
	if s.leftOut != nil {
		fmt.Fprintf(&b, "%% %s\n", s.leftOutNote())
	}
	float, size := "table", `\small`
	if slices.ContainsFunc(s.blocks, func(block []*column) bool { return widthOf(block) > oneColumn }) {
		float, size = "table*", `\footnotesize`
	}
	fmt.Fprintf(&b, "\\begin{%s}\n\\centering%s\\setlength{\\tabcolsep}{4pt}\n", float, size)
	b.WriteString(`\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}` + "\n")
	fmt.Fprintf(&b, "\\caption{%s}\n", table.TeX(s.fullCaption()))
	for i, block := range s.blocks {
		if i > 0 {
			b.WriteString("\\par\\medskip\n")
		}
		fmt.Fprintf(&b, "\\begin{tabular}{%s}\n\\toprule\n", alignments(block, "l", "r"))
		for k, line := range (markup{table.TeX, `\textbf{%s}`}).grid(block) {
			fmt.Fprintf(&b, "%s \\\\\n", strings.Join(line, " & "))
			if k == 0 {
				b.WriteString("\\midrule\n")
			}
		}
		b.WriteString("\\bottomrule\n\\end{tabular}\n")
	}
	fmt.Fprintf(&b, "\\end{%s}\n", float)
	return b.String()
}
