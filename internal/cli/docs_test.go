package cli_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/config"

	"github.com/google/go-cmp/cmp"
)

const root = "../.."

var update = flag.Bool("update", false, "rewrite the keys in docs/scenario.md, and results/")

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func writeText(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestReferenceHasEveryKey(t *testing.T) {
	const path, title = root + "/docs/scenario.md", "\n# Keys\n"
	prose, keys, _ := strings.Cut(readText(t, path), title)
	if *update {
		writeText(t, path, prose+title+catalog.Default().Reference())
	} else if diff := cmp.Diff(catalog.Default().Reference(), keys); diff != "" {
		t.Errorf("run this test with -update:\n%s", diff)
	}
}

func pages(t *testing.T) []string {
	t.Helper()
	docs, err := filepath.Glob(root + "/docs/*.md")
	if err != nil || len(docs) == 0 {
		t.Fatal("no docs:", err)
	}
	return append(docs, root+"/README.md", root+"/CHANGELOG.md", root+"/docs/extending/README.md", root+"/results/README.md", root+"/results/accuracy.md", root+"/results/performance.md")
}

// shell runs a command line in dir, with the test's simrun on PATH.
func shell(t *testing.T, dir, line string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell")
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", line)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, &stderr)
	}
	return string(stdout)
}

var (
	fenced      = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	fileName    = regexp.MustCompile(`^(?:#|//) ([\w-]+\.\w+)\n`)
	times       = regexp.MustCompile(` (time|median)\b`)
	tooWide     = regexp.MustCompile(`.{121}`)
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// A block that begins with a file's name in a comment is saved under it. The
// simrun commands of sh blocks are run, and an output block must hold lines that
// the last one printed.
func TestCommandsInTheDocsWork(t *testing.T) {
	for _, page := range pages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			dir, printed := t.TempDir(), ""
			for _, folder := range []string{"scenarios", "results", "lb/testdata"} {
				if err := os.CopyFS(filepath.Join(dir, folder), os.DirFS(filepath.Join(root, folder))); err != nil {
					t.Fatal(err)
				}
			}
			for _, block := range fenced.FindAllStringSubmatch(readText(t, page), -1) {
				language, text := block[1], block[2]
				if name := fileName.FindStringSubmatch(text); name != nil {
					writeText(t, filepath.Join(dir, name[1]), text)
				}
				for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", "")) {
					line = strings.Replace(line, "go run ./cmd/simrun", "simrun", 1)
					if language == "sh" && strings.HasPrefix(line, "simrun") {
						printed = shell(t, dir, line)
					} else if language == "output" && line != "...\n" && !strings.Contains(printed, line) {
						t.Errorf("the command did not print\n%sbut\n%s", line, printed)
					}
				}
			}
		})
	}
}

func anchors(t *testing.T, page string) (all []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(readText(t, page), -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, target := range link.FindAllStringSubmatch(readText(t, page), -1) {
			path := page
			if target[1] != "" {
				path = filepath.Join(filepath.Dir(page), target[1])
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if target[2] != "" && !slices.Contains(anchors(t, path), target[2]) {
				t.Errorf("%s: %s has no heading %q", page, path, target[2])
			}
		}
	}
}

func TestCommittedResultsEqualAFreshRun(t *testing.T) {
	for _, name := range config.Examples() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, committed := t.TempDir(), filepath.Join(root, "results", name)
			if table := shell(t, dir, "simrun "+name); !times.MatchString(table) || tooWide.MatchString(table) {
				t.Fatalf("printed no table that fits 120 columns:\n%s", table)
			}
			fresh := filepath.Join(dir, "results", name)
			if _, err := os.Stat(committed); err != nil {
				return // the docs do not show this one
			}
			if *update {
				if err := os.RemoveAll(committed); err != nil {
					t.Fatal(err)
				}
				if err := os.CopyFS(committed, os.DirFS(fresh)); err != nil {
					t.Fatal(err)
				}
			}
			files, err := os.ReadDir(fresh)
			if err != nil {
				t.Fatal(err)
			}
			for _, f := range files {
				if readText(t, filepath.Join(fresh, f.Name())) != readText(t, filepath.Join(committed, f.Name())) {
					t.Errorf("%s differs; run this test with -update", f.Name())
				}
			}
		})
	}
}
