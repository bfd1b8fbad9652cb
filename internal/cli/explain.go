package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"simrun/internal/catalog"
	"simrun/internal/input"
	"simrun/internal/report/explain"
	"simrun/internal/sweep"
	"simrun/internal/sweep/memory"
)

func explainCommand(c *catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain SCENARIO",
		Short: "Say where the time of one point goes",
		Long: `explain simulates one point once, and prints its critical path in parts that add up
to the time, its busiest links, its latest rank and a lower bound. Of several points
it takes the largest; --set narrows an axis, and --set case=NAME picks a case.`,
		Example: `  simrun explain allreduce --set sweep.nnodes=4 --set pattern.tree_type=binary
  simrun explain allreduce --set sweep.nnodes=2 --trace trace.json --gantt gantt.pdf`,
	}
	takesScenario(cmd)
	overrides, view, timelines := setFlag(cmd, c), viewFlags(cmd), timelineFlags(cmd)
	sample := count(1)
	cmd.Flags().Var(&sample, "sample", "which of the point's samples to explain")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, place, err := loadPoint(cmd, c, args[0], *overrides)
		if err != nil {
			return err
		}
		p, set := s.Points[place], int(sample)-1
		if set >= p.Sets {
			return input.Bad(fmt.Errorf("--sample: the point has %d samples; name one of them, or raise sweep.num_sets", p.Sets))
		}
		survey, err := timelines.prepare(p, s.Inputs())
		if err != nil {
			return err
		}
		if _, err := sweep.Fit(s, []int{place}, memory.Available()); err != nil {
			return err
		}
		sayWhichPoint(cmd, s, p)
		e, err := explain.Run(cmd.Context(), p, set, survey)
		if err != nil {
			return fmt.Errorf("%s: %w", p.Label(), err)
		}
		// The files come first, since printing to a closed pipe ends the process.
		if err := timelines.write(cmd, e, set); err != nil {
			return err
		}
		if view.Format == "table" && view.Select == nil {
			return e.Print(cmd.OutOrStdout())
		}
		return view.Print(cmd.OutOrStdout(), e.Caption(), e.Table())
	}
	return cmd
}
