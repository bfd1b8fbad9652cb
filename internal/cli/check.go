package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/catalog"
	"simrun/internal/sweep"
)

func checkCommand(c *catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check SCENARIO",
		Short: "Print a scenario with every default filled in, its points and their estimated cost",
		Long: `check simulates nothing. What it prints is itself a scenario, with the points in a
comment; any other --format prints the points alone.`,
		Example: "  simrun check allreduce --set sweep.end_nnodes=1024",
	}
	takesScenario(cmd)
	overrides, view := setFlag(cmd, c), viewFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := loadScenario(cmd, c, args[0], *overrides)
		if err != nil {
			return err
		}
		caption, points := sweep.Estimates(s.Points)
		if view.Format != "table" {
			return view.Print(cmd.OutOrStdout(), caption, points)
		}
		var text strings.Builder
		view.Width -= len("# ")
		if err := view.Print(&text, caption, points); err != nil {
			return err
		}
		comment := strings.ReplaceAll(strings.TrimSuffix(text.String(), "\n"), "\n", "\n# ")
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n# %s\n", s.Resolved("."), comment)
		return err
	}
	return cmd
}
