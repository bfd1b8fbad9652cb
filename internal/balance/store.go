package balance

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/BurntSushi/toml"

	"simrun/internal/catalog"
	"simrun/internal/report/figure"
	"simrun/internal/sweep"
	"simrun/internal/sweep/folder"
	"simrun/internal/table"
	"simrun/sim"
)

// scenario returns a scenario that simulates the same loads, as a run's folder has.
func (b *Result) scenario(path string, place func(path string) string) (string, error) {
	type keys = map[string]string
	tables := map[string]keys{
		"pattern":  {"kind": "phases"},
		"objects":  {"file": place(path), "time_unit": sim.Seconds(b.Reading.Unit).String(), "columns": b.Reading.Columns, "where": b.Reading.Where},
		"balancer": {"strategy": b.Strategy.String(), "max_migrations": b.LimitText},
		"plot":     {"kind": figure.Loads},
		"sha256":   {},
	}
	if b.recording.Machine == nil {
		tables["sweep"], tables["cluster"] = keys{"ranks": strconv.Itoa(b.GPUs)}, keys{"pes_per_gpu": strconv.Itoa(b.PEsPerGPU)}
	}
	for file, sum := range b.checksums {
		tables["sha256"][place(file)] = sum
	}
	for _, t := range tables {
		maps.DeleteFunc(t, func(_, value string) bool { return value == "" })
	}
	text, err := toml.Marshal(tables)
	return fmt.Sprintf("# simrun balance wrote this folder for phase %q, with no simulation. This scenario simulates the same loads.\n\n%s",
		b.last.Phase, text), err
}

// Store keeps the results as a run, so that its folder is as safe as any other.
func (b *Result) Store(ctx context.Context, f *folder.Folder) error {
	p, name := b.problem, b.Name()
	text, textErr := b.scenario(b.Paths[0], func(path string) string {
		absolute, _ := filepath.Abs(path) // empty without a working folder
		return cmp.Or(absolute, path)
	})
	placeless, err := b.scenario("", filepath.Base)
	if err := errors.Join(textErr, err); err != nil {
		return err
	}
	fingerprint := fmt.Sprintf("%x", sha256.Sum256([]byte(placeless)))
	plan := &folder.Plan{
		Outline: sweep.Outline{Name: name}, Key: fingerprint[:16], Fingerprint: fingerprint, Scenario: text,
		Plot: figure.Spec{Kind: figure.Loads, Formats: []string{"pdf", "png"}},
	}
	plan.Inputs, plan.Details = slices.Collect(maps.Keys(b.checksums)), []string{"loads", "assignment"}
	attempt, err := f.Begin(ctx, plan, sweep.Whole, nil)
	if err != nil {
		return err
	}
	return attempt.Finish(ctx, &sweep.Stored{Run: &table.Run{
		Name: name, Caption: b.caption(), Summary: &b.rows, Samples: &b.rows,
		Details: map[string]*table.Table{
			"loads":      catalog.LoadsTable(p.ByGPU(p.Loads(p.Assignment())), p.ByGPU(p.Loads(b.last.Assignment))),
			"assignment": b.assignment(),
		},
	}})
}
