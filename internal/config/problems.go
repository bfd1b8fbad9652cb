package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"simrun/internal/input"
	"simrun/internal/table"
)

// problems collects mistakes, so that all of a file's are reported together.
type problems struct {
	lines []string
	// A sweep would repeat one mistake for each point.
	perKey map[string]int
}

func (p *problems) add(where, key, message string) {
	const mostForAKey = 3
	head := where + ": "
	if key != "" {
		head += fmt.Sprintf("%.100s: ", key)
	}
	line := table.Printable(head + message)
	if p.perKey == nil {
		p.perKey = map[string]int{}
	}
	if !p.full() && p.perKey[head] < mostForAKey && !slices.Contains(p.lines, line) {
		p.perKey[head]++
		p.lines = append(p.lines, line)
	}
}

// full reports whether more mistakes would help nobody.
func (p *problems) full() bool { return len(p.lines) >= 50 }

func (p *problems) err() error {
	if len(p.lines) == 0 {
		return nil
	}
	return input.Bad(errors.New(strings.Join(p.lines, "\n")))
}
