package sweep

import (
	"fmt"
	"slices"
	"strings"

	"simrun/internal/experiment"
	"simrun/internal/report"
	"simrun/internal/table"
)

// A Result is all that the tables need to know of one point, so that shards can
// be joined without their scenario.
type Result struct {
	// Point is its place in the scenario.
	Point int `json:"point"`
	// Failure, if set, names the point and says why it has no row.
	Failure string `json:"failure,omitempty"`

	Series   report.Series       `json:"series"`
	Identity []table.Field       `json:"identity"`
	Summary  []table.Field       `json:"summary"`
	Samples  []experiment.Sample `json:"samples"`
}

// An Outline is what the tables need to know of the whole scenario.
type Outline struct {
	Name    string `json:"name"`
	Caption string `json:"caption"`
	Axes    int    `json:"axes"`
	// Looped is set if any point is timed by the measuring loop.
	Looped bool `json:"looped"`
}

// OutlineOf sums a scenario up.
func OutlineOf(s *experiment.Scenario) Outline {
	looped := slices.ContainsFunc(s.Points, func(p *experiment.Point) bool { return p.Ops > 0 })
	return Outline{s.Name, caption(s.Points), len(s.Axes), looped}
}

func newResult(index int, p *experiment.Point, samples []experiment.Sample) *Result {
	r := &Result{
		Point: index, Identity: p.Identity(), Summary: summarize(p, samples), Samples: samples,
		Series: report.Series{Machine: p.Machine, Model: p.Network.Name, Kind: p.Workload.Kind, Algorithm: p.Workload.Algorithm, Tree: p.Workload.Tree},
	}
	if p.Workload.Repeatable {
		r.Series.Size = &p.Workload.Size
	}
	return r
}

// Tabulate turns each point's samples into the run's tables.
func Tabulate(s *experiment.Scenario, samples [][]experiment.Sample) *table.Run {
	results := make([]*Result, len(samples))
	for i := range samples {
		results[i] = newResult(i, s.Points[i], samples[i])
	}
	return OutlineOf(s).Assemble(results).Run
}

// Assemble makes the tables of results that are in the order of their points.
// One that is nil or has failed gives no row.
func (o Outline) Assemble(results []*Result) *Stored {
	s := &Stored{Run: &table.Run{
		Name: o.Name, Caption: o.Caption,
		Summary: &table.Table{Axes: o.Axes}, Samples: &table.Table{Axes: o.Axes}, Details: map[string]*table.Table{},
	}}
	var series, row []table.Field
	add := func(t *table.Table, parts ...[]table.Field) {
		row = row[:0]
		for _, part := range parts {
			row = append(row, part...)
		}
		t.Add(row...)
	}
	for _, r := range results {
		if r == nil {
			continue
		}
		if r.Failure != "" {
			s.Failed++
			continue
		}
		if values := r.Identity[:o.Axes]; s.Series == nil || !slices.Equal(values, series) {
			s.Series, series = append(s.Series, r.Series), values
		}
		s.Series[len(s.Series)-1].Rows++

		counts := []table.Field{field("samples", table.Count(len(r.Samples)))}
		if o.Looped { // the column keeps its place even if the first row has none
			counts = append(counts, field("num_ops", table.Cell{}))
		}
		add(s.Summary, r.Identity, counts, r.Summary)
		for set, sample := range r.Samples {
			add(s.Samples, r.Identity, []table.Field{field("sample", table.Count(set+1)), field("time_s", table.Seconds.Of(sample.Seconds))}, sample.Metrics)
		}
		for name, details := range r.Samples[0].Details {
			if s.Details[name] == nil {
				s.Details[name] = &table.Table{Axes: o.Axes}
			}
			for i := range details.Rows {
				add(s.Details[name], r.Identity, details.Fields(i))
			}
		}
	}
	return s
}

// Failures returns an error that names the points that failed, if any did.
func Failures(results []*Result) error {
	const shown = 10
	var lines []string
	attempted := 0
	for _, r := range results {
		if r != nil {
			attempted++
			if r.Failure != "" {
				lines = append(lines, r.Failure)
			}
		}
	}
	failed := len(lines)
	if failed == 0 {
		return nil
	}
	if failed > shown {
		lines = append(lines[:shown], fmt.Sprintf("and %d more", failed-shown))
	}
	return fmt.Errorf("%d of %d points failed:\n%s", failed, attempted, strings.Join(lines, "\n"))
}

func field(name string, c table.Cell) table.Field { return table.Field{Name: name, Cell: c} }
