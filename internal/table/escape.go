package table

import (
	"strings"
	"unicode"
)

// Printable keeps a user's text from steering the terminal or breaking a line.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// A bracket or a star that begins a row would be taken as an option of the \\ before it.
var texEscapes = strings.NewReplacer(
	`\`, `\textbackslash{}`, `{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`, `%`, `\%`, `_`, `\_`,
	`^`, `\textasciicircum{}`, `~`, `\textasciitilde{}`, `<`, `\textless{}`, `>`, `\textgreater{}`, `|`, `\textbar{}`,
	"`", `\textasciigrave{}`, `"`, `\texttt{\char34}`, `--`, `-{}-{}`, `''`, `'{}'{}`, `[`, `{[}`, `]`, `{]}`, `*`, `{*}`,
	`µ`, `$\mu$`, `μ`, `$\mu$`, `×`, `$\times$`, `−`, `$-$`, `…`, `\dots{}`,
)

// TeX returns what LaTeX prints as the text itself.
func TeX(text string) string { return texEscapes.Replace(Printable(text)) }

var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", `*`, `\*`, `_`, `\_`, `[`, `\[`, `]`, `\]`, `<`, `\<`, `>`, `\>`, `|`, `\|`,
	`&`, `\&`, `~`, `\~`, `^`, `\^`, `$`, `\$`, `#`, `\#`, `@`, `\@`, `://`, `\://`,
)

// Markdown returns what Markdown shows as the text itself, anywhere but at the start of a line.
func Markdown(text string) string { return markdownEscapes.Replace(Printable(text)) }
