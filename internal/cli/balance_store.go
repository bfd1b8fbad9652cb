package cli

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
	"strings"

	"github.com/BurntSushi/toml"

	"simrun/internal/loadfile"
	"simrun/internal/report/figure"
	"simrun/internal/scenario"
	"simrun/internal/sweep"
	"simrun/internal/sweep/folder"
	"simrun/internal/table"
	"simrun/sim"
)

func balanceName(path string) string {
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	return strings.TrimSuffix("balance-"+strings.Trim(stem, `/\`), "-")
}

// scenario returns a scenario that simulates the same loads, as a run's folder has.
func (b *balanced) scenario(rec *loadfile.Recording, path string, checksums map[string]string, place func(path string) string) (string, error) {
	type keys = map[string]string
	tables := map[string]keys{
		"pattern":  {"kind": "phases"},
		"objects":  {"file": place(path), "time_unit": sim.Seconds(b.reading.Unit).String(), "columns": b.reading.Columns, "where": b.reading.Where},
		"balancer": {"strategy": b.strategy.String(), "max_migrations": b.limitText},
		"plot":     {"kind": figure.Loads},
		"sha256":   {},
	}
	if rec.Machine == nil {
		tables["sweep"], tables["cluster"] = keys{"ranks": strconv.Itoa(b.gpus)}, keys{"pes_per_gpu": strconv.Itoa(b.pesPerGPU)}
	}
	for file, sum := range checksums {
		tables["sha256"][place(file)] = sum
	}
	for _, t := range tables {
		maps.DeleteFunc(t, func(_, value string) bool { return value == "" })
	}
	text, err := toml.Marshal(tables)
	return fmt.Sprintf("# simrun balance wrote this folder for phase %q, with no simulation. This scenario simulates the same loads.\n\n%s",
		b.last.Phase, text), err
}

// store keeps the results as a run, so that its folder is as safe as any other.
func (b *balanced) store(ctx context.Context, f *folder.Folder, rec *loadfile.Recording, path string, checksums map[string]string) error {
	p, name := b.problem, balanceName(path)
	text, textErr := b.scenario(rec, path, checksums, func(path string) string {
		absolute, _ := filepath.Abs(path) // empty without a working folder
		return cmp.Or(absolute, path)
	})
	placeless, err := b.scenario(rec, "", checksums, filepath.Base)
	if err := errors.Join(textErr, err); err != nil {
		return err
	}
	fingerprint := fmt.Sprintf("%x", sha256.Sum256([]byte(placeless)))
	plan := &folder.Plan{
		Outline: sweep.Outline{Name: name}, Key: fingerprint[:16], Fingerprint: fingerprint, Scenario: text,
		Plot: figure.Spec{Kind: figure.Loads, Formats: []string{"pdf", "png"}},
	}
	plan.Inputs, plan.Details = slices.Collect(maps.Keys(checksums)), []string{"loads", "assignment"}
	attempt, err := f.Begin(ctx, plan, sweep.Whole, nil)
	if err != nil {
		return err
	}
	return attempt.Finish(ctx, &sweep.Stored{Run: &table.Run{
		Name: name, Caption: b.caption(), Summary: &b.rows, Samples: &b.rows,
		Details: map[string]*table.Table{
			"loads":      scenario.LoadsTable(p.ByGPU(p.Loads(p.Assignment())), p.ByGPU(p.Loads(b.last.Assignment))),
			"assignment": b.assignment(),
		},
	}})
}
