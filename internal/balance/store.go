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

	"simrun/internal/report/figure"
	"simrun/internal/sweep"
	"simrun/internal/sweep/folder"
	"simrun/internal/table"
	"simrun/sim"
)

// A setting is a key's value, or those of an axis. An empty one is left out.
type setting []string

func (s setting) MarshalTOML() ([]byte, error) {
	if len(s) == 1 {
		return toml.Marshal(s[0])
	}
	return toml.Marshal([]string(s))
}

func number(n int) setting {
	if n == 0 {
		return setting{""}
	}
	return setting{strconv.Itoa(n)}
}

// scenario returns a scenario that simulates the same loads, as a run's folder has.
func (b *Result) scenario(path string, place func(path string) string) (string, error) {
	type keys = map[string]setting
	tables := map[string]keys{
		"pattern":  {"kind": {"phases"}},
		"objects":  {"file": {place(path)}, "time_unit": {sim.Seconds(b.Reading.Unit).String()}, "columns": {b.Reading.Columns}, "where": {b.Reading.Where}},
		"balancer": {"strategy": b.names(), "max_migrations": {b.LimitText}, "slots": number(b.Slots), "groups": number(b.Groups)},
		"plot":     {"kind": {figure.Loads}},
		"cluster":  {},
		"sha256":   {},
	}
	if b.recording.Machine == nil {
		tables["sweep"], tables["cluster"] = keys{"ranks": number(b.GPUs)}, keys{"pes_per_gpu": number(b.PEsPerGPU)}
	}
	if b.Nodes > 0 {
		tables["cluster"]["gpus_per_node"] = number(b.GPUs / b.Nodes)
	}
	for file, sum := range b.checksums {
		tables["sha256"][place(file)] = setting{sum}
	}
	for _, t := range tables {
		maps.DeleteFunc(t, func(_ string, value setting) bool { return value[0] == "" })
	}
	maps.DeleteFunc(tables, func(_ string, t keys) bool { return len(t) == 0 })
	text, err := toml.Marshal(tables)
	return fmt.Sprintf("# simrun balance wrote this folder for phase %q, with no simulation. This scenario simulates the same loads.\n\n%s",
		b.last[0].Phase, text), err
}

// Store keeps the results as a run, so that its folder is as safe as any other.
func (b *Result) Store(ctx context.Context, f *folder.Folder) error {
	name := b.Name()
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
		Outline: sweep.Outline{Name: name, Axes: b.rows.Axes}, Key: fingerprint[:16], Fingerprint: fingerprint, Scenario: text,
		Plot: figure.Spec{Kind: figure.Loads, Formats: []string{"pdf", "png"}},
	}
	plan.Inputs, plan.Details = slices.Collect(maps.Keys(b.checksums)), []string{"loads", "assignment"}
	attempt, err := f.Begin(ctx, plan, sweep.Whole, nil)
	if err != nil {
		return err
	}
	return attempt.Finish(ctx, &sweep.Stored{Run: &table.Run{
		Name: name, Caption: b.caption(), Summary: &b.rows, Samples: &b.rows,
		Details: b.details(),
	}})
}
