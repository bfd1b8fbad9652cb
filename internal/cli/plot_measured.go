package cli

import (
	"github.com/spf13/cobra"

	"simrun/internal/calibrate"
	"simrun/internal/calibrate/measured"
	"simrun/internal/catalog"
	"simrun/internal/input"
	"simrun/internal/table"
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
func overlayFlags(cmd *cobra.Command) func(catalog.Stored, *table.Table) (*table.Table, error) {
	paths := cmd.Flags().StringArray("measured", nil, "lay the nccl-tests log or CSV in `FILE` over the curves; may be repeated")
	hints := hintFlags(cmd)
	return func(stored catalog.Stored, summary *table.Table) (*table.Table, error) {
		if len(*paths) == 0 {
			return nil, nil
		}
		set, err := measured.Load(*paths, *hints)
		if err != nil {
			return nil, input.Bad(err)
		}
		printNotes(cmd, set.Notes)
		t, err := calibrate.Comparable(set.Rows, stored.Fixed, summary)
		return t, input.Bad(err)
	}
}
