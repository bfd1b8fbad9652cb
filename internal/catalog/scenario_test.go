package catalog_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"simrun/internal/catalog"
	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/sim"
)

func parsed(t *testing.T, text string, overrides ...string) *experiment.Scenario {
	t.Helper()
	s, err := catalog.Default().Parse("test.toml", text, overrides)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func labelsOf(s *experiment.Scenario) []string {
	var labels []string
	for _, p := range s.Points {
		labels = append(labels, p.Label())
	}
	return labels
}

func TestSweepsOfNodeCounts(t *testing.T) {
	for sweep, want := range map[string][]int{
		`end_nnodes = 3`: {1, 2, 3},
		`start_nnodes = 0, end_nnodes = 10, step = 4`:    {1, 5, 9, 10},
		`start_nnodes = 3, end_nnodes = 20, step = "x2"`: {3, 6, 12, 20},
		`end_nnodes = 4, step = "x1.3"`:                  {1, 2, 3, 4},
		`start_nnodes = 63, end_nnodes = 75`:             {63, 64, 72, 75},
		`nnodes = [8, 2]`:                                {8, 2},
		`nnodes = 5`:                                     {5},
		`ranks = { from = 2, to = 9, step = "x2" }`:      {2, 4, 8, 9},
	} {
		var got []int
		for _, p := range parsed(t, `cluster.preset = "ideal"`+"\nsweep = {"+sweep+"}").Points {
			got = append(got, p.Nodes)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", sweep, diff)
		}
	}
	// SST's ladder has 88 rungs up to 1,024.
	if n := len(parsed(t, `sweep.ranks = { from = 1, to = 1024, step = "auto" }`).Points); n != 88 {
		t.Errorf("the ladder has %d points", n)
	}
	if s := parsed(t, "cluster.nnodes = 3"); len(s.Points) != 3 || s.Points[2].Ranks != 24 {
		t.Errorf("the sweep does not end with the machine: %v", labelsOf(s))
	}
}

const twoAxes = `
sweep.ranks = 4
[pattern]
size = [8, "1KiB"]
algorithm = ["Ring", "tree"]
tree_type = ["deep", "binary"]`

func TestAnAxisVariesOnlyWhereItApplies(t *testing.T) {
	var want []string
	for _, series := range []string{"ring", "tree, pattern.tree_type = deep", "tree, pattern.tree_type = binary"} {
		for _, size := range []string{"8 B", "1 KiB"} {
			want = append(want, "pattern.algorithm = "+series+", pattern.size = "+size+", nodes = 1, ranks = 4")
		}
	}
	if diff := cmp.Diff(want, labelsOf(parsed(t, twoAxes))); diff != "" {
		t.Error(diff)
	}
}

func TestAnOverrideDropsWhatItDisplaces(t *testing.T) {
	s := parsed(t, twoAxes, "pattern.algorithm=ring", "pattern.num_doubles=4", "sweep.end_nnodes=2")
	if len(s.Points) != 2 || len(s.Axes) != 0 || s.Points[0].Workload.Size != 32 {
		t.Errorf("got %v", labelsOf(s))
	}
	s = parsed(t, twoAxes, "pattern.algorithm=[ring, 'tree']", "pattern.size={from=1 KiB, to=3KiB, step=x2}", "pattern.tree_type=deep")
	if len(s.Points) != 6 || s.Points[5].Workload.Size != 3*sim.KiB {
		t.Errorf("got %v", labelsOf(s))
	}
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestLayersGiveWayInOrder(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"sub/root.toml":  "seed = 5\n[cluster]\npreset = 'ideal'\ngpus_per_node = 2\npes_per_gpu = 2\ngpu.sms = 2",
		"sub/base.toml":  "\ufeffextends = 'root.toml'\r\ncluster.pes_per_gpu = 3\r\n",
		"sub/other.toml": "cluster.gpus_per_node = 6\ncluster.gpu.sms = 6",
		"main.toml": `extends = "sub/base.toml"
			sweep.nnodes = 2
			cluster.gpu.sms = 4
			[[case]]
			name = "a"
			[[case]]
			name = "b"
			extends = "sub/other.toml"
			seed = 6
			cluster.pes_per_gpu = 7`,
	})
	s, err := catalog.Default().Load(filepath.Join(dir, "main.toml"), []string{"seed=9"})
	if err != nil {
		t.Fatal(err)
	}
	var got [][4]int
	for _, p := range s.Points {
		got = append(got, [4]int{int(p.Seed), p.Cluster.GPUsPerNode, p.Cluster.PEsPerGPU, p.Cluster.GPU.SMs})
	}
	if diff := cmp.Diff([][4]int{{9, 2, 3, 4}, {9, 6, 7, 4}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAResolvedScenarioGivesTheSamePoints(t *testing.T) {
	scenarios := []*experiment.Scenario{parsed(t, twoAxes), parsed(t, twoAxes, "cluster.preset=[ideal, dgx-h100]")}
	for _, name := range config.Examples() {
		s, err := catalog.Default().Load(name, nil)
		if err != nil {
			t.Fatal(err)
		}
		scenarios = append(scenarios, s)
	}
	for _, s := range scenarios {
		again := parsed(t, s.Resolved("."))
		if diff := cmp.Diff(labelsOf(s), labelsOf(again)) + cmp.Diff(s.Resolved("."), again.Resolved(".")); diff != "" {
			t.Errorf("%s: %s", s.Name, diff)
		}
	}
}

func TestMistakesSayWhatToWrite(t *testing.T) {
	for text, want := range map[string]string{
		"pattern = { size = 8, num_doubles = 1 }":           "this and pattern.num_doubles set the same thing",
		"seed = 1\nSeed = 2":                                "differ only in case",
		"[patern]\nsize = 8":                                "did you mean pattern.size",
		"size = 8":                                          "pattern.size",
		"cluster = 'ideal'":                                 "this is a table",
		"pattern.kind = 'alreduce'":                         `did you mean "allreduce"`,
		"pattern.size = '64M'":                              `"64 MB" or "64 MiB"`,
		"pattern.size = []":                                 "the list is empty",
		"pattern.size = [1024, '1KiB']":                     "1 KiB twice",
		"pattern.size = { from = 0, to = 8, step = 'x2' }":  "cannot start at 0",
		"pattern.size = { from = 9, to = 8, step = 1 }":     "runs backwards",
		"pattern.size = { from = 1, to = '1GB', step = 1 }": "limit of 100000",
		"sweep.num_sets = 0":                                "from 1 to",
		"sweep.end_nnodes = 0":                              "cluster.nnodes, which is not set",
		"sweep.start_nnodes = 17":                           "past the end of the sweep",
		"sweep.nnodes = 3000000":                            "limit of 16777216",
		"sweep = { timing = 'single', num_ops = 3 }":        "sweep.num_ops: this applies only",
		"sweep.timing = 'loop'\nnoise.late_by = '1us'":      "would hide",
		"sweep.ranks = 1000000\npattern.algorithm = 'ring'\npattern.size = '1KiB'\nnetwork.exact = true": "past the limit of 1e+12",
		"extends = 'missing.toml'":                   "there is no file missing.toml",
		"[case]\nname = 'a'":                         "double brackets",
		"[[case]]\nname = 'a'\n[[case]]\nname = 'a'": `two are named "a"`,
		"pattern.kind = “barrier”":                   "straight quotes",
		"[[case]]\nname = 'a'\nnetwork.gap = '1ns'":  `case "a": network.gap: this applies only`,
		"seed = { from = 1, to = 90000, step = 1 }":  "past the limit of 100000",
		"[pattern]\rsize = 8\r":                      "bare CR",
		"seed\u00a0= 8":                              "column 5 has a non-breaking or invisible space (U+00A0)",
		"# caf\xe9\nseed = 2":                        "text in UTF-8",
		`pattern.file = "C:\Users\a.goal"`:           "forward slashes",
		"pattern:\n  kind: barrier":                  "a scenario is TOML",
		"[pattern]\n[sweep]\n[pattern]":              "each table and each key once",
		"pattern.algorithm = [ring, tree]":           `pattern.algorithm = ["ring", "tree"]`,
		"network.kind = 'hop'":                       "did you mean network.model?",
		"cluster.bandwidth = '1GB/s'":                "cluster.intra.bandwidth or cluster.nic.bandwidth?",
		"seed = " + strings.Repeat("[", 3_000_000):   "nest past the limit",
		strings.Repeat("a.", 30_000) + "b = 1":       "nest past the limit",
		"pattern.atom_counts = [" + strings.Repeat("{ from = 1, to = 99999, step = 1 },", 300) + "]": "300 ranges in one list",
		"sweep.end_nnodes = 11\nseed = { from = 1, to = 9999, step = 1 }":                            "about 109989 points",
		"cluster.preset = 'mine.toml'":                           `write extends = "mine.toml"`,
		"```toml\nseed = 2\n```":                                 "lines of backquotes",
		"sweep.num_set = 1\npattern.algorithm = 'rign'\nseed=2 ": `pattern.algorithm: "rign" is unknown`,
	} {
		_, err := catalog.Default().Parse("test.toml", text, nil)
		if !input.IsBad(err) || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "test.toml") {
			t.Errorf("%.200s\n got: %v\nwant: %s", text, err, want)
		}
	}
}

func TestFilesThatExtendEachOtherAreRefused(t *testing.T) {
	dir := writeFiles(t, map[string]string{"a.toml": "extends = 'b.toml'", "b.toml": "extends = 'a.toml'"})
	if _, err := catalog.Default().Load(filepath.Join(dir, "a.toml"), nil); err == nil || !strings.Contains(err.Error(), "circle") {
		t.Errorf("got %v", err)
	}
}

func TestCasesArePickedOnce(t *testing.T) {
	const cases = "sweep.ranks = 2\n[[case]]\nname = 'a'\n[[case]]\nname = 'b'"
	if got := labelsOf(parsed(t, cases, "case=[b, b]")); len(got) != 1 || !strings.HasPrefix(got[0], "case = b") {
		t.Errorf("got %v", got)
	}
	if _, err := catalog.Default().Parse("test.toml", cases, []string{"case=[]"}); !input.IsBad(err) {
		t.Errorf("picking no case gives %v", err)
	}
}
