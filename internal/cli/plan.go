package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"simrun/internal/catalog"
	"simrun/internal/input"
)

func planCommand(c *catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan SCENARIO",
		Short: "Rank the parallel layouts of a training step",
		Long: `plan lists the fastest layouts that fit in memory, for one point of a scenario with
pattern.kind = "training". It varies the layout keys that are "auto", as all are by
default, and leaves noise out. Of several points it takes the largest.`,
		Example: "  simrun plan training --set sweep.nnodes=128 --set training.cp=1",
	}
	takesScenario(cmd)
	overrides, view := setFlag(cmd, c), viewFlags(cmd)
	top := count(10)
	cmd.Flags().Var(&top, "top", "how many layouts to list")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, place, err := loadPoint(cmd, c, args[0], *overrides)
		if err != nil {
			return err
		}
		p := s.Points[place]
		if p.Workload.Training == nil {
			return input.Bad(fmt.Errorf(`%s has no layouts; plan needs pattern.kind = "training", as in the built-in scenario training`, p.Workload.Name))
		}
		sayWhichPoint(cmd, s, p)
		caption, layouts, err := p.Plan(cmd.Context(), int(top))
		if err != nil {
			return fmt.Errorf("%s: %w", p.Label(), err)
		}
		return view.Print(cmd.OutOrStdout(), caption, layouts)
	}
	return cmd
}
