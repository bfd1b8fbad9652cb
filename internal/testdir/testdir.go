// Package testdir finds, for tests, the measurements and large reference cases
// that are not part of this repository.
package testdir

import (
	"os"
	"path/filepath"
	"testing"
)

// Shared returns a path under the folder that SIMRUN_SHARED names, and skips the
// test if that is unset.
func Shared(t testing.TB, path string) string {
	t.Helper()
	root := os.Getenv("SIMRUN_SHARED")
	if root == "" {
		t.Skipf("needs %s; set SIMRUN_SHARED to the folder that holds it", path)
	}
	return filepath.Join(root, path)
}
