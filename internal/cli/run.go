package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"simrun/internal/report"
	"simrun/internal/sweep"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simrun SCENARIO",
		Short: "Simulate collectives and load balancing on GPU clusters",
		Long: `simrun runs the sweep that a scenario describes, prints a row for each point,
and writes the tables and figures to results/NAME/.`,
		Example: `  simrun allreduce
  simrun my.toml --set pattern.algorithm=ring --set pattern.size=64MiB`,
	}
	takesScenario(cmd)
	overrides, workers := setFlag(cmd), workersFlag(cmd)
	format := formatFlag(cmd, append(slices.Clone(report.Formats), "sst")...)
	cmd.Flags().Bool("no-files", false, "print the results and write nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := loadScenario(cmd, args[0], *overrides)
		if err != nil {
			return err
		}
		samples, err := sweep.Run(cmd.Context(), s.Points, *workers)
		if err != nil {
			return err
		}
		run := sweep.Tabulate(s, samples)
		if *format == "sst" {
			return report.PrintSST(cmd.OutOrStdout(), nil, run.Summary)
		}
		return report.Print(cmd.OutOrStdout(), *format, run.Caption, run.Summary)
	}
	return cmd
}
