package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"simrun/internal/loadfile"
	"simrun/internal/report"
	"simrun/internal/report/figure"
	"simrun/internal/scenario"
	"simrun/internal/sweep"
	"simrun/internal/sweep/folder"
	"simrun/internal/table"
	"simrun/lb"
	"simrun/sim"
)

// balanced is what `simrun balance` found: a row for each phase, and all of the last.
type balanced struct {
	*balancing
	names   []string
	rows    table.Table
	problem *lb.Problem
	last    balancedPhase
}

// A balancedPhase is what --format json prints.
type balancedPhase struct {
	Strategy        string   `json:"strategy"`
	Phase           string   `json:"phase"`
	ImbalanceBefore float64  `json:"imbalance_before"`
	ImbalanceAfter  float64  `json:"imbalance_after"`
	ObjectiveBefore float64  `json:"objective_before"`
	MaxGPULoad      float64  `json:"max_gpu_load"`
	MaxPELoad       float64  `json:"max_pe_load"`
	Objective       float64  `json:"objective"`
	LowerBound      float64  `json:"lower_bound"`
	Migrations      int      `json:"migrations"`
	BytesMigrated   int64    `json:"bytes_migrated"`
	Objects         []string `json:"objects,omitempty"`
	Assignment      []int32  `json:"assignment"`
}

func (b *balanced) add(phase string, p *lb.Problem, assignment []int32) {
	before, after := p.Loads(p.Assignment()), p.Loads(assignment)
	r := balancedPhase{
		Strategy: b.strategy.String(), Phase: phase, Objects: b.names, Assignment: assignment,
		ImbalanceBefore: p.Imbalance(before), ImbalanceAfter: p.Imbalance(after),
		ObjectiveBefore: before.Objective(), Objective: after.Objective(), LowerBound: p.LowerBound(),
		MaxGPULoad: slices.Max(after.GPU), MaxPELoad: slices.Max(after.PE),
	}
	r.Migrations, r.BytesMigrated = p.Moved(assignment)
	b.problem, b.last = p, r
	b.rows.Columns = []string{"phase", "imbalance_before", "imbalance_after", "before_s", "after_s", "lower_bound_s", "migrations", "moved", "bytes_migrated"}
	b.rows.Rows = append(b.rows.Rows, []table.Cell{
		table.Label(phase), table.Number.Of(r.ImbalanceBefore), table.Number.Of(r.ImbalanceAfter),
		loadCell(r.ObjectiveBefore), loadCell(r.Objective), loadCell(r.LowerBound),
		table.Count(r.Migrations), table.Share.Of(float64(r.Migrations) / float64(max(len(assignment), 1))), table.Bytes.Of(float64(r.BytesMigrated)),
	})
}

// loadCell shows a load that no simulated time could hold, such as a count of
// tokens, as a plain number.
func loadCell(seconds float64) table.Cell {
	if sim.Seconds(seconds) > sim.EndOfTime {
		return table.Number.Of(seconds)
	}
	return table.Seconds.Of(seconds)
}

// notes says where the last phase's result is not what one might assume.
func (b *balanced) notes() (notes []string) {
	stranded := 0
	for _, o := range b.problem.Objects {
		if b.problem.PEs[o.PE].Unavailable {
			stranded++
		}
	}
	switch allowed := b.limit.Allowed(b.problem); {
	case b.strategy == lb.None && stranded > 0:
		notes = append(notes, fmt.Sprintf("%d objects stay on unavailable PEs, since none moves nothing", stranded))
	case !b.strategy.Limited() || b.last.Migrations <= allowed:
	case stranded > allowed:
		notes = append(notes, fmt.Sprintf("the limit of %d migrations is passed, since %d objects had to leave unavailable PEs", allowed, stranded))
	default:
		notes = append(notes, fmt.Sprintf("no candidate of %v keeps to the limit of %d migrations; descent always does", b.strategy, allowed))
	}
	if b.last.Objective > b.last.ObjectiveBefore && stranded == 0 {
		notes = append(notes, fmt.Sprintf("%v makes the largest load worse, from %v to %v; descent never does",
			b.strategy, loadCell(b.last.ObjectiveBefore), loadCell(b.last.Objective)))
	}
	return notes
}

func (b *balanced) caption() string {
	p := b.problem
	return fmt.Sprintf("Strategy: %v. Objects: %d, GPUs: %d, PEs: %d. Before and after are the largest load of any GPU or PE.",
		b.strategy, len(p.Objects), len(p.GPUs), len(p.PEs))
}

func (b *balanced) print(w io.Writer, format string) error {
	if format == "json" {
		return json.NewEncoder(w).Encode(b.last)
	}
	return report.Print(w, format, b.caption(), &b.rows)
}

func (b *balanced) assignment() *table.Table {
	t := &table.Table{Columns: []string{"object", "pe_before", "pe_after"}}
	for i, pe := range b.last.Assignment {
		name := table.Count(i)
		if b.names != nil {
			name = table.Label(b.names[i])
		}
		t.Rows = append(t.Rows, []table.Cell{name, table.Count(int(b.problem.Objects[i].PE)), table.Count(int(pe))})
	}
	return t
}

func balanceName(path string) string {
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	return strings.TrimSuffix("balance-"+strings.Trim(stem, `/\`), "-")
}

// scenario returns a scenario that simulates the same loads, as a run's folder has.
func (b *balanced) scenario(rec *loadfile.Recording, path string, checksums map[string]string) (string, error) {
	type keys = map[string]string
	tables := map[string]keys{
		"pattern":  {"kind": "phases"},
		"objects":  {"file": path, "time_unit": sim.Seconds(b.reading.Unit).String(), "columns": b.reading.Columns, "where": b.reading.Where},
		"balancer": {"strategy": b.strategy.String(), "max_migrations": b.limitText},
		"plot":     {"kind": figure.Loads},
		"sha256":   {},
	}
	if rec.Machine == nil {
		tables["sweep"], tables["cluster"] = keys{"ranks": strconv.Itoa(b.gpus)}, keys{"pes_per_gpu": strconv.Itoa(b.pesPerGPU)}
	}
	for file, sum := range checksums {
		tables["sha256"][filepath.Base(file)] = sum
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
	path, pathErr := filepath.Abs(path)
	text, textErr := b.scenario(rec, path, checksums)
	placeless, err := b.scenario(rec, "", checksums)
	if err := errors.Join(pathErr, textErr, err); err != nil {
		return err
	}
	fingerprint := fmt.Sprintf("%x", sha256.Sum256([]byte(placeless)))
	plan := &folder.Plan{
		Outline: sweep.Outline{Name: name}, Key: fingerprint[:16], Fingerprint: fingerprint, Scenario: text,
		Plot: figure.Spec{Kind: figure.Loads, Formats: []string{"pdf", "png"}},
	}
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
