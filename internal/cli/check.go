package cli

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/report"
	"simrun/internal/scenario"
	"simrun/internal/table"
)

func init() { subcommands = append(subcommands, checkCommand) }

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check SCENARIO",
		Short: "Print a scenario with every default filled in, its points and their estimated cost",
		Long: `check simulates nothing. What it prints is itself a scenario, with the points in a
comment; --format csv or json prints the points alone.`,
		Example: "  simrun check allreduce --set sweep.end_nnodes=1024",
	}
	takesScenario(cmd)
	overrides, format := setFlag(cmd), formatFlag(cmd, report.Formats...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := loadScenario(cmd, args[0], *overrides)
		if err != nil {
			return err
		}
		caption, points := estimates(s.Points)
		if *format != "table" {
			return report.Print(cmd.OutOrStdout(), *format, caption, points)
		}
		var text strings.Builder
		if err := report.Print(&text, *format, caption, points); err != nil {
			return err
		}
		comment := strings.ReplaceAll(strings.TrimSuffix(text.String(), "\n"), "\n", "\n# ")
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n# %s\n", s.Resolved("."), comment)
		return err
	}
	return cmd
}

func estimates(points []*scenario.Point) (caption string, t *table.Table) {
	t = &table.Table{Axes: len(points[0].Axes)}
	var seconds, memory float64
	for _, p := range points {
		cost := p.Cost()
		seconds, memory = seconds+cost.Seconds, max(memory, cost.Bytes)
		t.Add(append(p.Identity(),
			table.Field{Name: "messages", Cell: table.Number.Of(math.Round(cost.Messages))},
			table.Field{Name: "cpu_s", Cell: table.Seconds.Of(cost.Seconds)},
			table.Field{Name: "memory", Cell: table.Bytes.Of(math.Round(cost.Bytes))})...)
	}
	return fmt.Sprintf("Points: %d. Estimated: %v of CPU time in all, and %v of memory for the largest.",
		len(points), table.Seconds.Of(seconds), table.Bytes.Of(math.Round(memory))), t
}
