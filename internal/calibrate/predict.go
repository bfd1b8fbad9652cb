// Package calibrate fits the costs of NCCL on a cluster to measurements, and says
// how well a cluster predicts others. Every prediction is a point of a scenario
// that extends the cluster's file, simulated as any other is.
package calibrate

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"simrun/internal/calibrate/measured"
	"simrun/internal/catalog"
	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/sweep"
	"simrun/internal/table"
)

// A Cluster is a file or a preset, under KEY=VALUE overrides.
type Cluster struct {
	Catalog   *catalog.Catalog
	Name      string
	Overrides []string
}

// A Prediction is a measurement beside its simulation.
type Prediction struct {
	measured.Row
	Seconds float64
	// Choice names NCCL's algorithm and protocol.
	Choice string
}

// Error is predicted over measured, less 1.
func (p Prediction) Error() float64 { return p.Seconds/p.Time.Seconds() - 1 }

// isPreset reports whether the name is a preset's and no file's.
func (c Cluster) isPreset() bool {
	info, err := os.Stat(c.Name)
	_, unknown := input.Choose(c.Name, config.Presets())
	return unknown == nil && (err != nil || info.IsDir())
}

// Check says what to write instead, if there is no such file or preset.
func (c Cluster) Check() error {
	if _, err := os.Stat(c.Name); err != nil && !c.isPreset() {
		return input.Bad(fmt.Errorf("--cluster: there is no file %s; name one, or the preset %s", c.Name, input.Either(config.Presets())))
	}
	return nil
}

// Files returns those that describe the cluster.
func (c Cluster) Files() []string {
	return append(c.Catalog.OpenCluster(c.Name, c.isPreset(), c.Overrides).Inputs(), c.Name)
}

// scenario returns the scenario of one row.
func (c Cluster) scenario(r measured.Row) (*experiment.Scenario, error) {
	s, err := c.Catalog.OnCluster(c.Name, c.isPreset(), catalog.Call{
		Operation: r.Collective.Operation(), Nodes: r.Nodes, GPUsPerNode: r.GPUsPerNode, Size: r.Bytes,
		Algorithm: r.Algorithm, Protocol: r.Protocol, Excluded: strings.Fields(r.Excluded), Version: r.Version, CollNet: r.CollNet,
	}, c.Overrides)
	if err == nil && len(s.Points) != 1 {
		err = c.varies(s)
	}
	return s, err
}

func (c Cluster) varies(s *experiment.Scenario) error {
	return input.Bad(fmt.Errorf("%s describes %d machines, since it varies %s; give each key one value", c.Name, len(s.Points), strings.Join(s.Axes, " and ")))
}

// A trial holds the points that some rows need. Rows that differ only in their
// time share one.
type trial struct {
	rows   []measured.Row
	places []int // of each row's point
	points []*experiment.Point
	notes  []string
}

func (c Cluster) trial(rows []measured.Row) (*trial, error) {
	t := &trial{rows: rows}
	known := map[measured.Row]int{}
	for _, r := range rows {
		r.Time, r.Warm = 0, 0
		if _, ok := known[r]; !ok {
			s, err := c.scenario(r)
			if err != nil {
				return nil, err
			}
			known[r], t.points = len(t.points), append(t.points, s.Points[0])
			for _, note := range s.Notes {
				if !slices.Contains(t.notes, note) {
					t.notes = append(t.notes, note)
				}
			}
		}
		t.places = append(t.places, known[r])
	}
	return t, nil
}

func (t *trial) simulate(ctx context.Context, workers int) ([]Prediction, error) {
	samples, err := sweep.Run(ctx, t.points, workers)
	if err != nil {
		return nil, err
	}
	summary := sweep.Tabulate(&experiment.Scenario{Document: &config.Document{}, Points: t.points}, samples).Summary
	predictions := make([]Prediction, len(t.rows))
	for i, place := range t.places {
		cell := func(column string) table.Cell { return summary.Cell(place, column) }
		predictions[i] = Prediction{t.rows[i], cell("mean_s").Number, cell("nccl_algorithm").Text + " " + cell("nccl_protocol").Text}
	}
	return predictions, nil
}

// Predict simulates each row. The notes are the scenarios' cautions.
func (c Cluster) Predict(ctx context.Context, rows []measured.Row, workers int) (predictions []Prediction, notes []string, err error) {
	t, err := c.trial(rows)
	if err != nil {
		return nil, nil, err
	}
	predictions, err = t.simulate(ctx, workers)
	return predictions, t.notes, err
}
