package calibrate

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"simrun/internal/calibrate/measured"
	"simrun/internal/output"
	"simrun/internal/report/figure"
	"simrun/internal/table"
	"simrun/sim"
)

// Table has the columns of the measurements' CSV, then the prediction and its error, and last any forced protocol.
func Table(predictions []Prediction) *table.Table {
	t := &table.Table{Columns: append(slices.Clone(measured.Columns), "predicted_us", "error")}
	for _, p := range predictions {
		t.Rows = append(t.Rows, []table.Cell{
			table.Label(string(p.Collective)), table.Count(p.Nodes), table.Count(p.GPUsPerNode), table.Bytes.Of(float64(p.Bytes)),
			table.Number.Of(float64(p.Time) / float64(sim.Microsecond)), table.Label(p.Algorithm),
			table.Number.Of(p.Seconds * 1e6), table.Number.Of(p.Error()),
		})
	}
	if slices.ContainsFunc(predictions, func(p Prediction) bool { return p.Protocol != "" }) {
		t.Columns = append(t.Columns, "protocol")
		for i, p := range predictions {
			t.Rows[i] = append(t.Rows[i], table.Label(p.Protocol))
		}
	}
	return t
}

// ReadableTable is for people: it has units, and says what NCCL chose.
func ReadableTable(predictions []Prediction) *table.Table {
	t := &table.Table{Columns: []string{"collective", "nodes", "gpus_per_node", "size", "runs_as", "measured", "predicted", "error"}, Axes: 4}
	for _, p := range predictions {
		t.Rows = append(t.Rows, []table.Cell{
			table.Label(string(p.Collective)), table.Count(p.Nodes), table.Count(p.GPUsPerNode), table.Bytes.Of(float64(p.Bytes)), table.Label(p.Choice),
			table.Seconds.Of(p.Time.Seconds()), table.Seconds.Of(p.Seconds), table.Share.Of(math.Round(1000*p.Error())/1000 + 0),
		})
	}
	return t
}

// Draw lays the measured points over the predicted curves, in a panel for each
// collective and forced choice.
func Draw(predictions []Prediction, formats []string) ([]output.File, error) {
	const collective, gpus, size = "collective", "cluster.gpus_per_node", "pattern.size"
	predictions = slices.Clone(predictions)
	slices.SortStableFunc(predictions, func(a, b Prediction) int {
		return cmp.Or(cmp.Compare(a.Nodes, b.Nodes), cmp.Compare(a.GPUsPerNode, b.GPUsPerNode), cmp.Compare(a.Bytes, b.Bytes))
	})
	curves, points := &table.Table{Axes: 3}, &table.Table{Axes: 3}
	drawn, manySizes := map[measured.Row]bool{}, false
	for _, p := range predictions {
		row := func(seconds float64) []table.Field {
			return []table.Field{
				{Name: collective, Cell: table.Label(strings.Join(strings.Fields(p.Collective.Operation().String()+" "+p.Algorithm+" "+p.Protocol), " "))},
				{Name: gpus, Cell: table.Count(p.GPUsPerNode)}, {Name: size, Cell: table.Bytes.Of(float64(p.Bytes))},
				{Name: "nodes", Cell: table.Count(p.Nodes)}, {Name: "ranks", Cell: table.Count(p.Ranks())},
				{Name: "mean_s", Cell: table.Seconds.Of(seconds)},
			}
		}
		points.Add(row(p.Time.Seconds())...)
		p.Time, p.Warm = 0, 0
		if !drawn[p.Row] {
			drawn[p.Row], manySizes = true, manySizes || p.Bytes != predictions[0].Bytes
			curves.Add(row(p.Seconds)...)
		}
	}
	spec := figure.Spec{X: "nodes", Panels: []string{collective}, Formats: formats}
	if manySizes {
		spec.X = size
	}
	return figure.Overlay(spec, points, &table.Run{Summary: curves})
}
