package catalog_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
)

func TestWhatPassesALimitIsRefusedUnderTheKeyToChange(t *testing.T) {
	for _, c := range []struct{ overrides, key, want string }{
		{"sweep.ranks=1000000 pattern.algorithm=ring pattern.size=1KiB network.exact=true", "sweep.ranks", "messages"},
		{"sweep.ranks=1000 sweep.num_ops=1e9", "sweep.num_ops", "messages"},
		{"sweep.ranks=2000 network.exact=true pattern.algorithm=ring pattern.size=1KiB noise.message_jitter=1ns sweep.num_sets=1e6 sweep.num_ops=1", "", "messages"},
		{"sweep.ranks=9999 pattern.algorithm=tree pattern.size=256MiB pattern.chunk_size=1", "pattern.chunk_size", "messages"},
		{"sweep.ranks=1 pattern.kind=phases objects.count=10000 pattern.phases=1e6 sweep.num_sets=1e5", "pattern.phases", "days of CPU time"},
		{"sweep.ranks=99 pattern.kind=sequence pattern.step=[{name=a,repeat=1e6}] pattern.repeat=1e6", "pattern.repeat", "limit of 1e+12"},
		{"sweep.ranks=9999 pattern.kind=phases objects.per_gpu=1e6", "objects.per_gpu", "limit of 33554432"},
		{"sweep.ranks=2 pattern.kind=qr pattern.rows=1e8 pattern.cols=1e8", "pattern.rows", "tiles"},
	} {
		_, err := catalog.Default().Parse("test.toml", "", strings.Fields(c.overrides))
		if !input.IsBad(err) || !strings.Contains(err.Error(), "--set: "+c.key) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\n got: %v\nwant: one line with %s and %s", c.overrides, err, c.key, c.want)
		}
	}
}

func TestADecisionCanBeInterrupted(t *testing.T) {
	// So short a run has too few events for the simulation itself to look at ctx.
	for _, kind := range []string{"phases", "reduction"} {
		p := parsed(t, "sweep.ranks = 2\nbalancer.period = 1", "pattern.phases=2", "pattern.kind="+kind).Points[0]
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := p.Sample(ctx, 0, experiment.Watchers{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}

func TestAStoredScenarioRefusesAChangedInput(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"a.toml": "pattern = { kind = 'goal', file = 'a.goal' }", "a.goal": "num_ranks 1\nrank 0 { calc 1 }", "run/keep": "",
	})
	s, err := catalog.Default().Load(filepath.Join(dir, "a.toml"), nil)
	if err != nil {
		t.Fatal(err)
	}
	path, stored := filepath.Join(dir, "run", "scenario.toml"), s.Resolved(filepath.Join(dir, "run"))
	if _, err := catalog.Default().Parse(path, stored, nil); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "a.goal"), []byte("num_ranks 1\nrank 0 { calc 2 }"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := catalog.Default().Parse(path, stored, nil); !input.IsBad(err) || !strings.Contains(err.Error(), "a.goal has changed") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(twoAxes, "pattern.size={from=1,to=9,step=x2}\ncase=a")
	f.Add("[[case]]\nname = 'a'\n[[case.pattern.step]]\nkind = 'halo'\n[pattern]\nkind = 'sequence'", "pattern.step.1.dims=[[0], [0, 0]]")
	for _, name := range config.Examples() {
		text, _ := config.BuiltIn(name)
		f.Add(text, "sweep.nnodes=[2, 3]")
	}
	f.Fuzz(func(t *testing.T, text, overrides string) {
		if all := text + overrides; strings.ContainsAny(all, `\`) || strings.Contains(all, "file") || strings.Contains(all, "extends") {
			t.Skip("it might name any file of this machine")
		}
		s, err := catalog.Default().Parse("test.toml", text, strings.FieldsFunc(overrides, func(r rune) bool { return r == '\n' }))
		if err != nil {
			if !input.IsBad(err) {
				t.Errorf("not reported as bad input: %v", err)
			}
			return
		}
		again, err := catalog.Default().Parse("test.toml", s.Resolved("."), nil)
		if err != nil || len(again.Points) != len(s.Points) {
			t.Errorf("%d points are stored as\n%s\nwhich gives others, or: %v", len(s.Points), s.Resolved("."), err)
		}
	})
}

func BenchmarkParseLargestSweep(b *testing.B) {
	for b.Loop() {
		if _, err := catalog.Default().Parse("test.toml", "sweep.end_nnodes = 10\npattern.size = { from = 1, to = 10000, step = 1 }", nil); err != nil {
			b.Fatal(err)
		}
	}
}
