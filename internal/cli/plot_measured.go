package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"simrun/internal/calibrate/measured"
	"simrun/internal/input"
	"simrun/internal/scenario"
	"simrun/internal/table"
	"simrun/patterns/collective"
)

// hintFlags adds the flags that say what a file of measurements leaves unsaid.
func hintFlags(cmd *cobra.Command) *measured.Hints {
	h := &measured.Hints{}
	cmd.Flags().StringVar(&h.Collective, "collective", "", "the measured collective's `NAME`, for files that do not give it")
	cmd.Flags().StringVar(&h.Algorithm, "algorithm", "", "the `NAME` of the algorithm that was forced, for files that do not give it")
	cmd.Flags().Var((*count)(&h.Nodes), "nodes", "how many nodes were measured, for files that do not say")
	cmd.Flags().Var((*count)(&h.GPUsPerNode), "gpus-per-node", "how many GPUs each had, for files that do not say")
	return h
}

// overlayFlags adds --measured. The function returns the measurements of what a
// run simulated, or nil without the flag.
func overlayFlags(cmd *cobra.Command) func(scenario.Stored, *table.Table) (*table.Table, error) {
	paths := cmd.Flags().StringArray("measured", nil, "lay the nccl-tests log or CSV in `FILE` over the curves; may be repeated")
	hints := hintFlags(cmd)
	return func(stored scenario.Stored, summary *table.Table) (*table.Table, error) {
		if len(*paths) == 0 {
			return nil, nil
		}
		set, err := measured.Load(*paths, *hints)
		if err != nil {
			return nil, input.Bad(err)
		}
		for _, note := range set.Notes {
			cmd.PrintErrln("simrun: note:", note)
		}
		t, err := comparableRows(set.Rows, stored.Fixed, summary)
		return t, input.Bad(err)
	}
}

// comparableRows tabulates the measurements that agree with a run in what it does not
// vary. The figure matches the rest against the run's axes.
func comparableRows(rows []measured.Row, fixed map[string]table.Cell, summary *table.Table) (*table.Table, error) {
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
			{Name: kind, Cell: table.Label(r.Collective.Kind())}, {Name: gpus, Cell: table.Count(r.GPUsPerNode)},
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
	rate, factor := float64(r.Bytes)/r.Time.Seconds()/1e9, 1.0
	for _, k := range collective.Kinds() {
		if k.String() == r.Collective.Kind() {
			factor = k.BusFactor(r.Ranks())
		}
	}
	return []table.Field{
		{Name: "nodes", Cell: table.Count(r.Nodes)}, {Name: "ranks", Cell: table.Count(r.Ranks())},
		{Name: "mean_s", Cell: table.Seconds.Of(r.Time.Seconds())},
		{Name: "algbw_GBps", Cell: table.Number.Of(rate)}, {Name: "busbw_GBps", Cell: table.Number.Of(rate * factor)},
	}
}
