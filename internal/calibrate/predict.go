// Package calibrate fits the costs of NCCL on a cluster to measurements, and says
// how well a cluster predicts others. Every prediction is a point of a scenario
// that extends the cluster's file, simulated as any other is.
package calibrate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"simrun/internal/calibrate/measured"
	"simrun/internal/input"
	"simrun/internal/scenario"
	"simrun/internal/sweep"
	"simrun/internal/table"
)

// A Cluster is a file or a preset, under KEY=VALUE overrides.
type Cluster struct {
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

// quote writes text as a TOML string.
func quote(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r < ' ' || r == '"' || r == '\\' || r == 0x7f {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}

// isPreset reports whether the name is a preset's and no file's.
func (c Cluster) isPreset() bool {
	info, err := os.Stat(c.Name)
	_, unknown := input.Choose(c.Name, scenario.Presets())
	return unknown == nil && (err != nil || info.IsDir())
}

// Check says what to write instead, if there is no such file or preset.
func (c Cluster) Check() error {
	if _, err := os.Stat(c.Name); err != nil && !c.isPreset() {
		return input.Bad(fmt.Errorf("--cluster: there is no file %s; name one, or the preset %s", c.Name, input.Either(scenario.Presets())))
	}
	return nil
}

// Files returns the cluster's file and those that it extends.
func (c Cluster) Files() (paths []string) {
	const longestChain = 100 // a circle is for the scenario's reader to report
	for path := c.Name; !c.isPreset() && len(paths) < longestChain; {
		paths = append(paths, path)
		var file struct{ Extends string }
		if _, err := toml.DecodeFile(path, &file); err != nil || file.Extends == "" {
			break
		}
		if dir := filepath.Dir(path); filepath.IsAbs(file.Extends) {
			path = file.Extends
		} else {
			path = filepath.Join(dir, file.Extends)
		}
	}
	return paths
}

// reference returns the line by which a file builds on the cluster, which is at a path from there.
func (c Cluster) reference(path string) string {
	if c.isPreset() {
		return "cluster.preset = " + quote(c.Name)
	}
	return "extends = " + quote(filepath.ToSlash(path))
}

// scenario returns the scenario of one row.
func (c Cluster) scenario(r measured.Row) (*scenario.Scenario, error) {
	text := fmt.Sprintf("%s\nsweep.nnodes = %d\ncluster.gpus_per_node = %d\n[pattern]\nkind = %q\nalgorithm = \"nccl\"\nsize = %d\n",
		c.reference(c.Name), r.Nodes, r.GPUsPerNode, r.Collective.Kind(), int64(r.Bytes))
	if r.Algorithm != "" {
		text += "nccl_algorithm = " + quote(r.Algorithm) + "\n"
	}
	if r.Protocol != "" {
		text += "protocol = " + quote(r.Protocol) + "\n"
	}
	if r.Excluded != "" {
		text += "nccl_exclude = [\"" + strings.ReplaceAll(r.Excluded, " ", `", "`) + "\"]\n"
	}
	if !slices.Contains([]measured.Collective{measured.Allreduce, measured.Allgather, measured.ReduceScatter, measured.Alltoall}, r.Collective) {
		text = "sweep.timing = \"throughput\"\n" + text
	}
	s, err := scenario.Parse(fmt.Sprintf("%s on %d x %d GPUs", r.Collective, r.Nodes, r.GPUsPerNode), text, c.Overrides)
	if err == nil && len(s.Points) != 1 {
		err = input.Bad(fmt.Errorf("%s describes %d machines, since it varies %s; give each key one value", c.Name, len(s.Points), strings.Join(s.Axes, " and ")))
	}
	return s, err
}

// A trial holds the points that some rows need. Rows that differ only in their
// time share one.
type trial struct {
	rows   []measured.Row
	places []int // of each row's point
	points []*scenario.Point
	notes  []string
}

func (c Cluster) trial(rows []measured.Row) (*trial, error) {
	t := &trial{rows: rows}
	known := map[measured.Row]int{}
	for _, r := range rows {
		r.Time = 0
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
	summary := sweep.Tabulate(&scenario.Scenario{Points: t.points}, samples).Summary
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
