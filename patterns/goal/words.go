package goal

import (
	"bytes"
	"fmt"
	"math"
)

// words cuts lines into words, leaving comments out.
type words struct {
	text      []byte
	at        int // an index spares the write barrier of a slice
	inComment bool
	err       error // the first of the line
}

// The classes of bytes.
const (
	letter = iota
	blank
	punctuation
	slash
)

var classes = [256]uint8{' ': blank, '\t': blank, '\r': blank, ':': punctuation, '{': punctuation, '}': punctuation, '/': slash}

// next returns the next word or punctuation mark, or nil at the end of the line.
func (w *words) next() []byte {
	s, i := w.text, w.at
	for i < len(s) && classes[s[i]] == blank {
		i++
	}
	if i >= len(s) {
		return nil
	}
	end := i + 1
	switch class := classes[s[i]]; {
	case class == letter:
		for end < len(s) && classes[s[end]] == letter {
			end++
		}
	case class == slash && bytes.HasPrefix(s[end:], []byte("/")):
		w.at = len(s)
		return nil
	case class == slash && bytes.HasPrefix(s[end:], []byte("*")):
		w.inComment = true
		w.begin(s[end+1:])
		return w.next()
	}
	w.at = end
	return s[i:end]
}

// begin takes a line, less what is left of a comment.
func (w *words) begin(line []byte) {
	if w.inComment {
		var closed bool
		_, line, closed = bytes.Cut(line, []byte("*/"))
		w.inComment = !closed
	}
	w.text, w.at = line, 0
}

func (w *words) fail(want string, got []byte) {
	switch {
	case w.err != nil:
	case got == nil:
		w.err = fmt.Errorf("expected %s, but the line ends", want)
	default:
		w.err = fmt.Errorf("expected %s, not %.40q", want, got)
	}
}

func (w *words) expect(word string) {
	if got := w.next(); string(got) != word {
		w.fail(fmt.Sprintf("%q", word), got)
	}
}

// number reads word as a whole number from least, which is 0 or -1, to most.
func (w *words) number(word []byte, what string, least, most int64) int64 {
	if least == wildcard && string(word) == "-1" {
		return wildcard
	}
	n, ok := int64(0), len(word) > 0
	for _, c := range word {
		ok = ok && c-'0' <= 9 && n <= math.MaxInt64/10
		n = 10*n + int64(c-'0')
		ok = ok && n >= 0
	}
	if !ok || n < least || n > most {
		w.fail(fmt.Sprintf("%s from %d to %d", what, least, most), word)
		return max(least, 0)
	}
	return n
}
