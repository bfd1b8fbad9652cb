package calibrate

import (
	"fmt"
	"slices"

	"simrun/internal/calibrate/measured"
	"simrun/internal/table"
)

// Comparable tabulates the measurements that agree with a run in what it does not
// vary. The figure matches the rest against the run's axes.
func Comparable(rows []measured.Row, fixed map[string]table.Cell, summary *table.Table) (*table.Table, error) {
	const kind, size, doubles, gpus, algorithm = "pattern.kind", "pattern.size", "pattern.num_doubles", "cluster.gpus_per_node", "pattern.algorithm"
	known := func(key string) bool { return fixed[key].Unit != table.Empty || summary.Index(key) >= 0 }
	if !known(kind) || !known(size) && !known(doubles) {
		return nil, fmt.Errorf("--measured needs a run of collectives whose %s and %s do not differ from case to case; run one case with --set case=NAME", kind, size)
	}
	// A forced algorithm picks its curve, if the run has one for each that was measured.
	byAlgorithm := summary.Index(algorithm) >= 0 && !slices.ContainsFunc(rows, func(r measured.Row) bool {
		return !slices.ContainsFunc(summary.Rows, func(row []table.Cell) bool { return row[summary.Index(algorithm)].Text == r.Algorithm })
	})
	t := &table.Table{}
	for _, r := range rows {
		keys := []table.Field{
			{Name: kind, Cell: table.Label(r.Collective.Operation().String())}, {Name: gpus, Cell: table.Count(r.GPUsPerNode)},
			{Name: size, Cell: table.Bytes.Of(float64(r.Bytes))}, {Name: doubles, Cell: table.Number.Of(float64(r.Bytes) / 8)},
		}
		if slices.ContainsFunc(keys, func(f table.Field) bool { c, isFixed := fixed[f.Name]; return isFixed && c != f.Cell }) {
			continue
		}
		if byAlgorithm {
			keys = append(keys, table.Field{Name: algorithm, Cell: table.Label(r.Algorithm)})
		}
		t.Add(append(keys, measuredFields(r)...)...)
	}
	if len(t.Rows) == 0 {
		return nil, fmt.Errorf("no measurement has the run's %s, %s and %s; simulate what was measured", kind, size, gpus)
	}
	return t, nil
}

func measuredFields(r measured.Row) []table.Field {
	rate, factor := float64(r.Bytes)/r.Time.Seconds()/1e9, r.Collective.Operation().BusFactor(r.Ranks())
	return []table.Field{
		{Name: "nodes", Cell: table.Count(r.Nodes)}, {Name: "ranks", Cell: table.Count(r.Ranks())},
		{Name: "mean_s", Cell: table.Seconds.Of(r.Time.Seconds())},
		{Name: "algbw_GBps", Cell: table.Number.Of(rate)}, {Name: "busbw_GBps", Cell: table.Number.Of(rate * factor)},
	}
}
