package main

import (
	"slices"
	"strings"
	"testing"

	"simrun/internal/catalog"
)

func TestEverywhereLeavesNoPatternOut(t *testing.T) {
	timed := everyPattern()
	for _, kind := range catalog.Builtin().Patterns {
		if !slices.ContainsFunc(timed, func(p pattern) bool { return strings.Fields(p.name)[0] == kind.Name }) {
			t.Errorf("%s is not timed", kind.Name)
		}
	}
}
