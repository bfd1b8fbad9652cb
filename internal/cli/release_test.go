package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"simrun/internal/sweep"
)

const released = "testdata/release-0.1.0"

func TestRunsOfAnEarlierReleaseOpenWhole(t *testing.T) {
	for _, name := range []string{"allreduce", "phases", "sequence"} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(filepath.Join(released, name))); err != nil {
			t.Fatal(err)
		}
		run, err := sweep.Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		files, _ := filepath.Glob(filepath.Join(dir, "*.csv")) // the pattern is well formed
		for _, file := range files {
			var opened strings.Builder
			if err := sweep.Tables(run)[strings.TrimSuffix(filepath.Base(file), ".csv")].WriteCSV(&opened); err != nil || opened.String() != readText(t, file) {
				t.Errorf("%s of %s opened as\n%s(%v)", filepath.Base(file), name, &opened, err)
			}
		}
		if drawn := shell(t, dir, "simrun plot . --set plot.formats=svg"); len(files) < 2 || !strings.Contains(drawn, "figure.svg") {
			t.Errorf("%s has the tables %v, and drew %s", name, files, drawn)
		}
		// The step of CHANGELOG.md gives the stored scenario its old results, before any new columns.
		again := "simrun scenario.toml --no-files --set network.stack=none" + map[string]string{"sequence": oldChunks(t, dir)}[name]
		rows, old := strings.Fields(shell(t, dir, again+" --format csv")), strings.Fields(readText(t, filepath.Join(dir, "summary.csv")))
		if !slices.EqualFunc(rows, old, func(row, old string) bool { return strings.HasPrefix(row+",", old+",") }) {
			t.Errorf("%s now gives\n%s", name, rows)
		}
		if stored, fresh := shell(t, dir, "simrun merge . --format sst"), shell(t, dir, again+" --format sst"); stored != fresh {
			t.Errorf("%s prints\n%s\nand a fresh run\n%s", name, stored, fresh)
		}
	}
}

// oldChunks returns the flags that keep each ring of a stored sequence from being cut up.
func oldChunks(t *testing.T, dir string) (flags string) {
	for _, step := range regexp.MustCompile(`name = "(\w+)"\nkind = "allreduce"`).FindAllStringSubmatch(readText(t, filepath.Join(dir, "scenario.toml")), -1) {
		flags += " --set pattern.step." + step[1] + ".chunk_size=none"
	}
	return flags
}

func TestAClusterThatAnEarlierReleaseFittedPredictsTheSame(t *testing.T) {
	if got, want := shell(t, released, "simrun validate small.csv --cluster fitted.toml --no-files --format csv"), readText(t, released+"/predicted.csv"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
