package balance

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"simrun/internal/catalog"
	"simrun/internal/config"
	"simrun/internal/loadfile"
	"simrun/internal/report"
	"simrun/internal/table"
	"simrun/lb"
)

// A Result has a row for each strategy and phase, and all of each strategy's last phase.
type Result struct {
	Request
	recording *loadfile.Recording
	checksums config.Checksums
	rows      table.Table
	last      []outcome
}

// An outcome is one balanced phase. Its exported fields are what --format json prints.
type outcome struct {
	strategy      lb.Strategy
	problem       *lb.Problem
	placement     lb.Placement
	before, after lb.Loads

	Strategy        string    `json:"strategy"`
	Phase           string    `json:"phase"`
	ImbalanceBefore float64   `json:"imbalance_before"`
	ImbalanceAfter  float64   `json:"imbalance_after"`
	ObjectiveBefore float64   `json:"objective_before"`
	MaxGPULoad      float64   `json:"max_gpu_load"`
	MaxPELoad       float64   `json:"max_pe_load"`
	Objective       float64   `json:"objective"`
	LowerBound      float64   `json:"lower_bound"`
	Migrations      int       `json:"migrations"`
	BytesMigrated   int64     `json:"bytes_migrated"`
	Objects         []string  `json:"objects,omitempty"`
	Assignment      []int32   `json:"assignment"`
	Slots           [][]int32 `json:"slots,omitempty"`
}

func (b *Result) add(s lb.Strategy, phase string, p *lb.Problem, placement lb.Placement) outcome {
	before, after, transfers := p.LoadsUnder(p.Placement()), p.LoadsUnder(placement), p.Transfers(p.Placement(), placement)
	r := outcome{
		strategy: s, problem: p, placement: placement, before: before, after: after,
		Strategy: s.String(), Phase: phase, Objects: b.recording.Names, Assignment: placement.PE,
		ImbalanceBefore: p.Imbalance(before), ImbalanceAfter: p.Imbalance(after),
		ObjectiveBefore: before.Objective(), Objective: after.Objective(), LowerBound: p.LowerBound(),
		MaxGPULoad: slices.Max(after.GPU), MaxPELoad: slices.Max(after.PE), Migrations: len(transfers), BytesMigrated: lb.Bytes(transfers),
	}
	if b.Slots > 0 || s == lb.EPLB {
		r.Slots = p.Slots(placement)
	}
	if len(placement.Replicas) > 0 { // the largest object is no bound once it is copied
		r.LowerBound = p.SpreadBound()
	}
	copies := max(len(placement.PE)+len(placement.Replicas), 1)
	b.addRow(&b.rows, s,
		[]string{"phase", "imbalance_before", "imbalance_after", "before_s", "after_s", "lower_bound_s", "migrations", "moved", "bytes_migrated"},
		table.Label(phase), table.Number.Of(r.ImbalanceBefore), table.Number.Of(r.ImbalanceAfter),
		table.Seconds.Of(r.ObjectiveBefore), table.Seconds.Of(r.Objective), table.Seconds.Of(r.LowerBound),
		table.Count(r.Migrations), table.Share.Of(float64(r.Migrations)/float64(copies)), table.Bytes.Of(float64(r.BytesMigrated)))
	return r
}

// addRow adds one to a table, which begins with the strategy if there are several.
func (b *Result) addRow(t *table.Table, s lb.Strategy, columns []string, row ...table.Cell) {
	if len(b.Strategies) > 1 {
		t.Axes, columns, row = 1, append([]string{"strategy"}, columns...), append([]table.Cell{table.Label(s.String())}, row...)
	}
	t.Columns, t.Rows = columns, append(t.Rows, row)
}

// Notes has the reader's cautions, and says where the last phase's result is not what one might assume.
func (b *Result) Notes() []string {
	notes := slices.Clone(b.recording.Notes)
	if !b.recording.HasSizes && slices.ContainsFunc(b.last, func(o outcome) bool { return o.Migrations > 0 }) {
		notes = append(notes, catalog.FreeMigration)
	}
	for _, o := range b.last {
		notes = append(notes, o.notes(b.Limit)...)
	}
	return notes
}

func (o outcome) notes(limit lb.Limit) (notes []string) {
	stranded := 0
	for _, object := range o.problem.Objects {
		if o.problem.PEs[object.PE].Unavailable {
			stranded++
		}
	}
	slotted := o.Slots != nil && o.strategy.Replicates()
	switch allowed := limit.Allowed(o.problem); {
	case o.strategy == lb.None && stranded > 0:
		notes = append(notes, fmt.Sprintf("%d objects stay on unavailable PEs, since none moves nothing", stranded))
	case !o.strategy.Limited() || o.Migrations <= allowed || slotted:
	case stranded > allowed:
		notes = append(notes, fmt.Sprintf("the limit of %d migrations is passed, since %d objects had to leave unavailable PEs", allowed, stranded))
	default:
		notes = append(notes, fmt.Sprintf("no candidate of %v keeps to the limit of %d migrations; descent always does", o.strategy, allowed))
	}
	if o.Objective > o.ObjectiveBefore && stranded == 0 && !slotted {
		notes = append(notes, fmt.Sprintf("%v makes the largest load worse, from %v to %v; descent never does",
			o.strategy, table.Seconds.Of(o.ObjectiveBefore), table.Seconds.Of(o.Objective)))
	}
	return notes
}

func (b *Result) caption() string {
	p := b.last[0].problem
	return fmt.Sprintf("Strategy: %s. Objects: %d, GPUs: %d, PEs: %d. Before and after are the largest load of any GPU or PE.",
		strings.Join(b.names(), ", "), len(p.Objects), len(p.GPUs), len(p.PEs))
}

// Print writes the rows or, as JSON, all of the last phase: in a list if there are several strategies.
func (b *Result) Print(w io.Writer, view report.View) error {
	switch {
	case view.Format != "json" || view.Select != nil:
		return view.Print(w, b.caption(), &b.rows)
	case len(b.last) > 1:
		return json.NewEncoder(w).Encode(b.last)
	}
	return json.NewEncoder(w).Encode(b.last[0])
}

// details returns the tables of the last phase. The assignment has a row for each copy.
func (b *Result) details() map[string]*table.Table {
	loads, assignment, columns := &table.Table{}, &table.Table{}, []string{"object", "pe_before", "pe_after"}
	for _, o := range b.last {
		own := catalog.LoadsTable(o.problem.ByGPU(o.before), o.problem.ByGPU(o.after))
		for _, row := range own.Rows {
			b.addRow(loads, o.strategy, own.Columns, row...)
		}
		for c := range o.placement.All {
			name := table.Count(int(c.Object))
			if b.recording.Names != nil {
				name = table.Label(b.recording.Names[c.Object])
			}
			b.addRow(assignment, o.strategy, columns, name, table.Count(int(o.problem.Objects[c.Object].PE)), table.Count(int(c.PE)))
		}
	}
	assignment.Columns = append(assignment.Columns[:assignment.Axes:assignment.Axes], columns...) // even with no objects
	return map[string]*table.Table{"loads": loads, "assignment": assignment}
}
