package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
)

// decode reads a TOML document.
func decode(text string) (document Value, err error) {
	// The library takes quadratic time over nested tables, and overflows its stack
	// on nested lists. The limit is so high that comments and strings can count too.
	const deepest = 1000
	brackets, dots := 0, 0
	for i := range len(text) {
		switch text[i] {
		case '[', '{':
			brackets++
		case ']', '}':
			brackets = max(brackets-1, 0)
		case '.':
			dots++
		case '=', ',', '\n':
			dots = 0
		}
		if brackets+dots > deepest {
			return document, fmt.Errorf("line %d: brackets or dotted keys nest past the limit of %d", 1+strings.Count(text[:i], "\n"), deepest)
		}
	}
	_, err = toml.Decode(text, &document)
	return document, err
}

// syntaxMessage adds to the TOML library's message what to do about it.
func syntaxMessage(text string, err error) string {
	syntax, ok := errors.AsType[toml.ParseError](err)
	if !ok {
		return err.Error()
	}
	lines := strings.Split(text, "\n")
	line := lines[max(0, min(syntax.Position.Line, len(lines))-1)]
	message := fmt.Sprintf("line %d: %.200s", syntax.Position.Line, strings.TrimSuffix(syntax.Message, "."))
	if advice := syntaxAdvice(line, syntax.Message); advice != "" {
		message += "; " + advice
	}
	return message
}

func syntaxAdvice(line, message string) string {
	line = strings.TrimSuffix(line, "\r")
	code, _, _ := strings.Cut(line, "#")
	name, given, assigns := strings.Cut(code, "=")
	name, given = strings.TrimSpace(name), strings.TrimSpace(given)
	invisible := strings.IndexFunc(code, func(r rune) bool { return r >= utf8.RuneSelf && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)) })
	switch {
	case !utf8.ValidString(line) || strings.Contains(line, "\x00"):
		return "a scenario is text in UTF-8, so save it as that"
	case strings.Contains(line, "\r"):
		return "its lines end in a bare CR, so save it with LF or CRLF line endings"
	case strings.Contains(message, "already been defined"):
		return "write each table and each key once"
	case strings.HasPrefix(name, "```"):
		return "delete the lines of backquotes that were copied with it"
	case invisible >= 0:
		r, _ := utf8.DecodeRuneInString(code[invisible:])
		return fmt.Sprintf("column %d has a non-breaking or invisible space (%U), so type a plain one there", utf8.RuneCountInString(code[:invisible])+1, r)
	case strings.ContainsAny(given, "“”‘’"):
		return `write straight quotes (") in place of the curly ones`
	case strings.Contains(given, `\`):
		return `write a path with forward slashes, or in single quotes`
	case !assigns && strings.Contains(code, ":"):
		return "a scenario is TOML, so write key = value under a [table]"
	}
	if _, err := decodeValue(given); err != nil && given != "" && !strings.ContainsAny(given, `"'`) {
		if v, err := parseValue(given); err == nil {
			return fmt.Sprintf("text and quantities need quotes: %.60s = %.80s", name, v)
		}
	}
	return ""
}
