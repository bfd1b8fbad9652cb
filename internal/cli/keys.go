package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/catalog"
	"simrun/internal/input"
)

func keysCommand(c *catalog.Catalog) *cobra.Command {
	return &cobra.Command{
		Use:               "keys [WORD...]",
		Short:             "Print the scenario keys with their units, defaults and meanings",
		Long:              "keys prints every key of a scenario, or those whose name or description has all the words.",
		Example:           "  simrun keys\n  simrun keys jitter\n  simrun keys cluster.fabric",
		ValidArgsFunction: cobra.FixedCompletions(c.Keys(), cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			text := c.Reference(args...)
			if text == "" {
				return input.Bad(fmt.Errorf("no key has %.60q in its name or description; `simrun keys` lists them all", strings.Join(args, " ")))
			}
			_, err := io.WriteString(cmd.OutOrStdout(), text)
			return err
		},
	}
}
