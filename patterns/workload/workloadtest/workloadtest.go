// Package workloadtest runs workloads in tests, and reads the answers that their
// original codes gave.
package workloadtest

import (
	"encoding/json"
	"os"
	"testing"

	"simrun/internal/testdir"
)

// Reference checks each small case in testdata, and then each of the full set
// of that name if it is at hand.
func Reference[Case any](t *testing.T, name string, check func(*testing.T, Case)) {
	t.Run("small", func(t *testing.T) { checkAll(t, "testdata/"+name, check) })
	t.Run("all", func(t *testing.T) { checkAll(t, testdir.Shared(t, "reference/"+name), check) })
}

func checkAll[Case any](t *testing.T, path string, check func(*testing.T, Case)) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var file struct{ Cases []Case }
	if err := json.Unmarshal(data, &file); err != nil || len(file.Cases) == 0 {
		t.Fatalf("%s has no cases: %v", path, err)
	}
	for _, c := range file.Cases {
		t.Run("", func(t *testing.T) { check(t, c) })
	}
}

// Hash extends the hash that the cases give of a long sequence.
func Hash(h int, values ...int) int {
	for _, v := range values {
		h = (31*h + v) % 1_000_000_007
	}
	return h
}
