package cli_test

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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
		again := "simrun scenario.toml --no-files --set network.stack=none" + map[string]string{"sequence": oldChunks(t, dir), "phases": " --set balancer.forecast=false"}[name]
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

// NCCL's choices and chunks are modelled more closely than in 0.1.0. Under the algorithm that
// it chose for the last row, its fitted costs still give its times to within 1.5%.
func TestAClusterThatAnEarlierReleaseFittedKeepsItsCosts(t *testing.T) {
	for i, row := range strings.Fields(readText(t, released+"/predicted.csv"))[1:] {
		cells := strings.Split(row, ",")
		command := "simrun fitted.toml --no-files --format csv --set pattern.algorithm=nccl --set sweep.nnodes=" + cells[1] + " --set pattern.size=" + cells[3]
		if i == 8 {
			command += " --set pattern.nccl_algorithm=nvls"
		}
		lines := strings.Fields(shell(t, released, command))
		got, gotErr := strconv.ParseFloat(strings.Split(lines[1], ",")[slices.Index(strings.Split(lines[0], ","), "mean_s")], 64)
		want, wantErr := strconv.ParseFloat(cells[6], 64)
		if gotErr != nil || wantErr != nil || math.Abs(got*1e6/want-1) > 0.015 {
			t.Errorf("%s now takes %v s", row, got)
		}
	}
}
