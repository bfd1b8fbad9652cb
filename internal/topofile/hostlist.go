package topofile

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	// MaxNames is the most that a host list, or all those of a file, may expand to.
	MaxNames = 1 << 21
	maxName  = 255
)

// A hostPattern is one item of a host list. Each of its parts is text and then, but for
// the last, numbers in brackets.
type hostPattern []hostPart

type hostPart struct {
	text   string
	ranges []numberRange
}

type numberRange struct{ low, high, digits int }

// Expand returns the names of a host list such as "gpu[01-04,09],login1", in order.
func Expand(list string) ([]string, error) { return new(reader).expand(list) }

// expand counts the names before it makes any.
func (r *reader) expand(list string) (names []string, err error) {
	inBrackets := false
	items := strings.FieldsFunc(strings.Map(func(c rune) rune {
		inBrackets = c == '[' || inBrackets && c != ']'
		if !inBrackets && (c == ',' || unicode.IsSpace(c)) {
			return 0
		}
		return c
	}, list), func(c rune) bool { return c == 0 })
	patterns := make([]hostPattern, len(items))
	for i, item := range items {
		patterns[i], err = parsePattern(item)
		if err != nil {
			return nil, fmt.Errorf("in the host list %.60q: %w", item, err)
		}
		r.names += patterns[i].count()
		if r.names > MaxNames {
			return nil, fmt.Errorf("the host list %.60q passes the limit of %d names in all; check its ranges", item, MaxNames)
		}
	}
	for _, p := range patterns {
		names = p.expand(names, "")
	}
	return names, nil
}

func parsePattern(item string) (p hostPattern, err error) {
	for length, more := 0, true; more; {
		var part hostPart
		var numbers string
		var closed bool
		part.text, item, more = strings.Cut(item, "[")
		numbers, item, closed = strings.Cut(item, "]")
		if more != closed || strings.Contains(part.text, "]") {
			return nil, fmt.Errorf("its brackets do not pair up; if squeue cut it short, print it with squeue -o %%N")
		}
		length += len(part.text)
		if more {
			part.ranges, err = parseRanges(numbers)
			if err != nil {
				return nil, err
			}
			length += part.ranges[0].digits
		}
		if length > maxName {
			return nil, fmt.Errorf("a name has at most %d letters", maxName)
		}
		p = append(p, part)
	}
	return p, nil
}

func parseRanges(text string) (ranges []numberRange, err error) {
	const mostDigits = 18
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		from = strings.TrimSpace(from)
		low, lowErr := strconv.ParseUint(from, 10, 62)
		high, highErr := strconv.ParseUint(strings.TrimSpace(to), 10, 62)
		if lowErr != nil || highErr != nil || low > high || len(from) > mostDigits {
			return nil, fmt.Errorf("%.40q is not a number or a rising range; write a list like [01-04,09]", item)
		}
		ranges = append(ranges, numberRange{int(low), int(high), len(from)})
	}
	return ranges, nil
}

// count saturates just past MaxNames.
func (p hostPattern) count() int {
	count := 1
	for _, part := range p[:len(p)-1] {
		numbers := 0
		for _, r := range part.ranges {
			numbers = min(numbers+r.high-r.low+1, MaxNames+1)
		}
		count = min(count*numbers, MaxNames+1)
	}
	return count
}

func (p hostPattern) expand(names []string, prefix string) []string {
	if len(p) == 1 {
		return append(names, prefix+p[0].text)
	}
	for _, r := range p[0].ranges {
		for n := r.low; n <= r.high; n++ {
			names = p[1:].expand(names, fmt.Sprintf("%s%s%0*d", prefix, p[0].text, r.digits, n))
		}
	}
	return names
}
