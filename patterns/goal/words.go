package goal

import (
	"bytes"
	"fmt"
	"math"
)

// words cuts lines into words, leaving comments out.
type words struct {
	rest      []byte
	inComment bool
	err       error // the first of the line
}

var (
	blank       = [256]bool{' ': true, '\t': true, '\r': true}
	punctuation = [256]bool{':': true, '{': true, '}': true, '/': true}
)

// next returns the next word or punctuation mark, or nil at the end of the line.
func (w *words) next() []byte {
	for {
		if w.inComment {
			var closed bool
			if _, w.rest, closed = bytes.Cut(w.rest, []byte("*/")); !closed {
				return nil
			}
			w.inComment = false
		}
		s := w.rest
		for len(s) > 0 && blank[s[0]] {
			s = s[1:]
		}
		if len(s) > 1 && s[0] == '/' && s[1] == '*' {
			w.rest, w.inComment = s[2:], true
			continue
		}
		if len(s) == 0 || len(s) > 1 && s[0] == '/' && s[1] == '/' {
			w.rest = nil
			return nil
		}
		end := 1
		for !punctuation[s[0]] && end < len(s) && !blank[s[end]] && !punctuation[s[end]] {
			end++
		}
		w.rest = s[end:]
		return s[:end]
	}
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
		ok = ok && c-'0' <= 9 && n <= (math.MaxInt64-int64(c-'0'))/10
		n = 10*n + int64(c-'0')
	}
	if !ok || n < least || n > most {
		w.fail(fmt.Sprintf("%s from %d to %d", what, least, most), word)
		return max(least, 0)
	}
	return n
}
