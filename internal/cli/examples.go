package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"simrun/internal/config"

	"github.com/spf13/cobra"
)

func examplesCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "examples [NAME]",
		Short:             "List the built-in scenarios and clusters, or print one",
		Example:           "  simrun examples\n  simrun examples allreduce > mine.toml",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(slices.Concat(config.Examples(), config.Presets()), cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listExamples(cmd.OutOrStdout())
			}
			text, err := config.BuiltIn(args[0])
			if err != nil {
				return err
			}
			_, err = io.WriteString(cmd.OutOrStdout(), text)
			return err
		},
	}
}

// listExamples describes each file by the comment on its first line.
func listExamples(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, section := range []struct {
		heading string
		names   []string
	}{
		{"Scenarios (run one with `simrun NAME`):", config.Examples()},
		{"\nClusters (pick one with cluster.preset):", config.Presets()},
	} {
		fmt.Fprintln(out, section.heading)
		for _, name := range section.names {
			text, err := config.BuiltIn(name)
			if err != nil {
				return err
			}
			first, _, _ := strings.Cut(text, "\n")
			fmt.Fprintf(out, "  %s\t%s\n", name, strings.Trim(first, "# \r"))
		}
	}
	return out.Flush()
}
