package balance

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"simrun/internal/config"
	"simrun/internal/loadfile"
	"simrun/internal/report"
	"simrun/internal/table"
	"simrun/lb"
)

// A Result has a row for each phase, and all of the last.
type Result struct {
	Request
	recording *loadfile.Recording
	checksums config.Checksums
	rows      table.Table
	problem   *lb.Problem
	last      balancedPhase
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

func (b *Result) add(phase string, p *lb.Problem, assignment []int32) {
	before, after := p.Loads(p.Assignment()), p.Loads(assignment)
	r := balancedPhase{
		Strategy: b.Strategy.String(), Phase: phase, Objects: b.recording.Names, Assignment: assignment,
		ImbalanceBefore: p.Imbalance(before), ImbalanceAfter: p.Imbalance(after),
		ObjectiveBefore: before.Objective(), Objective: after.Objective(), LowerBound: p.LowerBound(),
		MaxGPULoad: slices.Max(after.GPU), MaxPELoad: slices.Max(after.PE),
	}
	r.Migrations, r.BytesMigrated = p.Moved(assignment)
	b.problem, b.last = p, r
	b.rows.Columns = []string{"phase", "imbalance_before", "imbalance_after", "before_s", "after_s", "lower_bound_s", "migrations", "moved", "bytes_migrated"}
	b.rows.Rows = append(b.rows.Rows, []table.Cell{
		table.Label(phase), table.Number.Of(r.ImbalanceBefore), table.Number.Of(r.ImbalanceAfter),
		table.Seconds.Of(r.ObjectiveBefore), table.Seconds.Of(r.Objective), table.Seconds.Of(r.LowerBound),
		table.Count(r.Migrations), table.Share.Of(float64(r.Migrations) / float64(max(len(assignment), 1))), table.Bytes.Of(float64(r.BytesMigrated)),
	})
}

// Notes has the reader's cautions, and says where the last phase's result is not what one might assume.
func (b *Result) Notes() []string {
	notes, stranded := slices.Clone(b.recording.Notes), 0
	for _, o := range b.problem.Objects {
		if b.problem.PEs[o.PE].Unavailable {
			stranded++
		}
	}
	switch allowed := b.Limit.Allowed(b.problem); {
	case b.Strategy == lb.None && stranded > 0:
		notes = append(notes, fmt.Sprintf("%d objects stay on unavailable PEs, since none moves nothing", stranded))
	case !b.Strategy.Limited() || b.last.Migrations <= allowed:
	case stranded > allowed:
		notes = append(notes, fmt.Sprintf("the limit of %d migrations is passed, since %d objects had to leave unavailable PEs", allowed, stranded))
	default:
		notes = append(notes, fmt.Sprintf("no candidate of %v keeps to the limit of %d migrations; descent always does", b.Strategy, allowed))
	}
	if b.last.Objective > b.last.ObjectiveBefore && stranded == 0 {
		notes = append(notes, fmt.Sprintf("%v makes the largest load worse, from %v to %v; descent never does",
			b.Strategy, table.Seconds.Of(b.last.ObjectiveBefore), table.Seconds.Of(b.last.Objective)))
	}
	return notes
}

func (b *Result) caption() string {
	p := b.problem
	return fmt.Sprintf("Strategy: %v. Objects: %d, GPUs: %d, PEs: %d. Before and after are the largest load of any GPU or PE.",
		b.Strategy, len(p.Objects), len(p.GPUs), len(p.PEs))
}

// Print writes a row for each phase or, as JSON, all of the last.
func (b *Result) Print(w io.Writer, format string) error {
	if format == "json" {
		return json.NewEncoder(w).Encode(b.last)
	}
	return report.Print(w, format, b.caption(), &b.rows)
}

func (b *Result) assignment() *table.Table {
	t := &table.Table{Columns: []string{"object", "pe_before", "pe_after"}}
	for i, pe := range b.last.Assignment {
		name := table.Count(i)
		if b.recording.Names != nil {
			name = table.Label(b.recording.Names[i])
		}
		t.Rows = append(t.Rows, []table.Cell{name, table.Count(int(b.problem.Objects[i].PE)), table.Count(int(pe))})
	}
	return t
}
