package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/balance"
	"simrun/internal/catalog"
	"simrun/internal/input"
	"simrun/internal/loadfile"
	"simrun/lb"
	"simrun/sim"
)

func balanceCommand(c *catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "balance LOADS...",
		Short: "Balance recorded loads, with no simulation",
		Long: `balance reads a JSON or CSV file of loads, or a vt set (its folder or its files),
balances each phase from where its objects were recorded, and prints the imbalance
before and after. --format json, and the assignment and figure that are written to
results/balance-NAME/, are of the last phase.`,
		Example: `  simrun balance loads.json --max-migrations 20%
  simrun balance tokens.csv --columns object=expert,gpu_load=tokens --where layer=0 --gpus 8
  simrun balance experts.csv --gpus 16 --slots 5 --strategy descent,eplb`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a JSON or CSV file of loads, or a vt set")
			}
			return nil
		},
	}
	b := &balance.Request{Reading: loadfile.Options{Unit: 1}}
	view := viewFlags(cmd)
	strategiesFlag(cmd, c, b)
	balanceFlags(cmd, b)
	chooseFolder, noFiles := folderFlags(cmd), cmd.Flags().Bool("no-files", false, "print the results and write nothing")
	cmd.MarkFlagsMutuallyExclusive("no-files", "out")
	cmd.MarkFlagsMutuallyExclusive("no-files", "force")
	cmd.Flags().Lookup("out").Usage = "keep the results in `DIR` (default results/balance-NAME)"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		b.Paths = args
		if b.Strategies == nil {
			b.Strategies = []lb.Strategy{c.Strategy(lb.Descent.String())}
		}
		result, err := b.Run(cmd.Context())
		if err != nil {
			return err
		}
		printNotes(cmd, result.Notes())
		if !*noFiles {
			f, folderErr := chooseFolder(b.Name())
			if folderErr != nil {
				return folderErr
			}
			err = result.Store(cmd.Context(), f)
		}
		return errors.Join(result.Print(cmd.OutOrStdout(), *view), err)
	}
	return cmd
}

func strategiesFlag(cmd *cobra.Command, c *catalog.Catalog, b *balance.Request) {
	names := c.Strategies()
	cmd.Flags().Func("strategy", "how to balance, as `NAME`,...: "+strings.Join(names, ", ")+" (default descent)", func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			i, err := input.Choose(strings.TrimSpace(name), names)
			if err != nil {
				return err
			}
			if s := c.Strategy(names[i]); !slices.Contains(b.Strategies, s) {
				b.Strategies = append(b.Strategies, s)
			}
		}
		return nil
	})
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("strategy", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
}

func balanceFlags(cmd *cobra.Command, b *balance.Request) {
	flags := cmd.Flags()
	flags.Func("max-migrations", "move at most `N` objects, or a share such as 20% (default: the file's percent_moves)", func(text string) (err error) {
		b.LimitText = text
		b.Limit, err = catalog.ParseMigrationLimit(text)
		return err
	})
	flags.Func("time-unit", "the `TIME` that a load of 1 stands for (default 1s)", func(text string) error {
		unit, err := sim.ParseTime(text)
		b.Reading.Unit = unit.Seconds()
		if err == nil && unit == 0 {
			return errors.New("write a time above zero, such as 1us")
		}
		return err
	})
	flags.Func("phase", "balance only the phase `NAME`", func(name string) error {
		b.Phase = &name
		return nil
	})
	flags.Var((*count)(&b.GPUs), "gpus", "the GPUs of a CSV's machine (default: as many as its PEs take)")
	flags.Var((*count)(&b.PEsPerGPU), "pes-per-gpu", "how many PEs of a CSV share a GPU (default 1)")
	flags.Var((*count)(&b.Slots), "slots", "how many objects each GPU holds; descent and eplb fill spare slots with replicas")
	flags.Var((*count)(&b.Nodes), "nodes", "how many nodes the GPUs are on (default 1, or the file's)")
	flags.Var((*count)(&b.Groups), "groups", "how many groups of experts eplb deals to the nodes (default 1: its global policy)")
	flags.StringVar(&b.Reading.Columns, "columns", "", "what a CSV calls its columns, as `COLUMN=HEADING`,...")
	flags.StringVar(&b.Reading.Where, "where", "", "keep the rows of a CSV with `HEADING=VALUE`,...")
}
