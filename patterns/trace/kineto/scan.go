package kineto

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"simrun/sim"
)

// MaxValue is the size of the longest event, or of any other value beside the events.
const MaxValue = 64 << 20

// A scanner cuts JSON into values. It is several times as fast as encoding/json, and takes
// what the profiler really writes, such as nan, inf and raw control characters.
type scanner struct {
	source io.Reader
	text   []byte
	at     int
	lines  int // before text
	// failed is set at a fault, or at the end of the text. Nothing is read after that.
	failed bool
}

// attempt runs read, and again with more text for as long as it runs out of that.
func (s *scanner) attempt(read func()) error {
	for start := s.at; ; start = 0 {
		read()
		switch {
		case !s.failed:
			return nil
		case s.at < len(s.text):
			return s.errorf("%q is not what JSON has here", s.text[s.at:min(s.at+20, len(s.text))])
		case len(s.text)-start >= MaxValue:
			return s.errorf("a value passes the limit of %v", sim.Bytes(MaxValue))
		}
		if err := s.refill(start); err != nil {
			return err
		}
	}
}

func (s *scanner) refill(keep int) error {
	const least = 256 << 10
	s.lines += bytes.Count(s.text[:keep], []byte{'\n'})
	kept := s.text[keep:]
	if 2*len(kept) >= cap(s.text) {
		s.text = make([]byte, max(least, 2*cap(s.text)))
	}
	s.text = s.text[:cap(s.text)]
	n, err := io.ReadFull(s.source, s.text[copy(s.text, kept):])
	s.text, s.at, s.failed = s.text[:len(kept)+n], 0, false
	ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if err == nil || ended && n > 0 {
		return nil
	}
	if s.at = len(s.text); ended {
		return s.errorf("the file is cut short")
	}
	return s.errorf("%w", err)
}

func (s *scanner) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", 1+s.lines+bytes.Count(s.text[:s.at], []byte{'\n'}), fmt.Errorf(format, args...))
}

// peek returns the next byte that is no space, or 0 once the scanner has failed.
func (s *scanner) peek() byte {
	text, i := s.text, s.at
	for ; i < len(text) && !s.failed; i++ {
		if c := text[i]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			s.at = i
			return c
		}
	}
	s.at, s.failed = i, true
	return 0
}

// take passes a byte if it is next.
func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expect(c byte) {
	if !s.take(c) {
		s.failed = true
	}
}

// quoted returns a string without its quotes, and with its escapes.
func (s *scanner) quoted() []byte {
	s.expect('"')
	for end := s.at; !s.failed; end++ {
		length := bytes.IndexByte(s.text[end:], '"')
		if length < 0 {
			s.at, s.failed = len(s.text), true
			break
		}
		end += length
		slashes := 0
		for s.text[end-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			text := s.text[s.at:end]
			s.at = end + 1
			return text
		}
	}
	return nil
}

var (
	endsWord  = [256]bool{0: true, ',': true, '}': true, ']': true, ' ': true, '\n': true, '\t': true, '\r': true, '"': true, ':': true}
	structure = [256]bool{'"': true, '{': true, '[': true, '}': true, ']': true}
)

// value returns the text of any value, and of a string that between its quotes.
func (s *scanner) value() []byte {
	first := s.peek()
	text, start := s.text, s.at
	switch {
	case s.failed:
		return nil
	case first == '"':
		return s.quoted()
	case first == '{' || first == '[':
		s.skipNested()
	default:
		i := start
		for i < len(text) && !endsWord[text[i]] {
			i++
		}
		s.at, s.failed = i, i == start || i == len(text)
	}
	return text[start:s.at]
}

func (s *scanner) skipNested() {
	for depth := 0; !s.failed; {
		text, i := s.text, s.at
		for i < len(text) && !structure[text[i]] {
			i++
		}
		switch s.at = i; s.peek() {
		case '"':
			s.quoted()
		case '{', '[':
			s.at, depth = i+1, depth+1
		case '}', ']':
			s.at, depth = i+1, depth-1
			if depth == 0 {
				return
			}
		}
	}
}

// more passes the comma before the next item of an object or a list, or else its end.
func (s *scanner) more(end byte) bool {
	s.take(',')
	return !s.take(end) && !s.failed
}

func (s *scanner) key() []byte {
	key := s.quoted()
	s.expect(':')
	return key
}

// members goes through those of an object that was scanned before.
func members(object []byte, visit func(key, value []byte)) {
	s := scanner{text: object}
	for s.expect('{'); s.more('}'); {
		key := s.key()
		visit(key, s.value())
	}
}
