package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"simrun/internal/input"
	"simrun/internal/loadfile"
	"simrun/internal/report"
	"simrun/internal/scenario"
	"simrun/lb"
	"simrun/patterns/phases"
	"simrun/sim"
)

func init() { subcommands = append(subcommands, balanceCommand) }

// A balancing is what `simrun balance` was asked to do.
type balancing struct {
	strategy         lb.Strategy
	limit            lb.Limit
	limitText, phase string
	gpus, pesPerGPU  int
	reading          loadfile.Options
}

func balanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "balance LOADS...",
		Short: "Balance recorded loads, with no simulation",
		Long: `balance reads a JSON or CSV file of loads, or a vt set (its folder or its files),
balances each phase from where its objects were recorded, and prints the imbalance
before and after. --format json, and the assignment and figure that are written to
results/balance-NAME/, are of the last phase.`,
		Example: `  simrun balance loads.json --max-migrations 20%
  simrun balance tokens.csv --columns object=expert,gpu_load=tokens --where layer=0 --gpus 8`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a JSON or CSV file of loads, or a vt set")
			}
			return nil
		},
	}
	b := &balancing{pesPerGPU: 1, reading: loadfile.Options{Unit: 1}}
	var strategies []string
	for _, s := range lb.Strategies {
		strategies = append(strategies, s.String())
	}
	strategy, format := choiceFlag(cmd, "strategy", "how to balance", strategies...), formatFlag(cmd, report.Formats...)
	b.addFlags(cmd)
	chooseFolder, noFiles := folderFlags(cmd), cmd.Flags().Bool("no-files", false, "print the results and write nothing")
	cmd.MarkFlagsMutuallyExclusive("no-files", "out")
	cmd.MarkFlagsMutuallyExclusive("no-files", "force")
	cmd.Flags().Lookup("out").Usage = "keep the results in `DIR` (default results/balance-NAME)"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		b.strategy = lb.Strategies[slices.Index(strategies, *strategy)]
		rec, checksums, err := scenario.ReadLoads(args, b.reading)
		if err == nil {
			err = b.fit(cmd, rec, args[0])
		}
		if err != nil {
			return input.Bad(err)
		}
		result, err := b.run(cmd.Context(), rec)
		if err != nil {
			return err
		}
		for _, note := range append(rec.Notes, result.notes()...) {
			cmd.PrintErrln("simrun: note:", note)
		}
		if !*noFiles {
			f, folderErr := chooseFolder(&scenario.Scenario{Name: balanceName(args[0])})
			if folderErr != nil {
				return folderErr
			}
			err = result.store(cmd.Context(), f, rec, args[0], checksums)
		}
		return errors.Join(result.print(cmd.OutOrStdout(), *format), err)
	}
	return cmd
}

func (b *balancing) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("max-migrations", "move at most `N` objects, or a share such as 20% (default: the file's percent_moves)", func(text string) (err error) {
		b.limitText = text
		b.limit, err = scenario.ParseMigrationLimit(text)
		return err
	})
	flags.Func("time-unit", "the `TIME` that a load of 1 stands for (default 1s)", func(text string) error {
		unit, err := sim.ParseTime(text)
		if b.reading.Unit = unit.Seconds(); err == nil && unit == 0 {
			return errors.New("write a time above zero, such as 1us")
		}
		return err
	})
	flags.StringVar(&b.phase, "phase", "", "balance only the phase `NAME`")
	flags.Var((*count)(&b.gpus), "gpus", "the GPUs of a CSV's machine (default: as many as its PEs take)")
	flags.Var((*count)(&b.pesPerGPU), "pes-per-gpu", "how many PEs of a CSV share a GPU")
	flags.StringVar(&b.reading.Columns, "columns", "", "what a CSV calls its columns, as `COLUMN=HEADING`,...")
	flags.StringVar(&b.reading.Where, "where", "", "keep the rows of a CSV with `HEADING=VALUE`,...")
}

// fit settles the machine, the limit and the phases, and refuses flags that would have no effect.
func (b *balancing) fit(cmd *cobra.Command, rec *loadfile.Recording, path string) error {
	switch changed := cmd.Flags().Changed; {
	case changed("max-migrations") && !b.strategy.Limited():
		return fmt.Errorf("--max-migrations has no effect on %v; leave it out, or choose another --strategy", b.strategy)
	case rec.Machine != nil && (changed("gpus") || changed("pes-per-gpu")):
		return fmt.Errorf("%s describes its own machine; leave out --gpus and --pes-per-gpu", path)
	case rec.PEs == 0 && b.gpus == 0:
		return fmt.Errorf("%s has no column pe; add --gpus N to start its objects in blocks on so many GPUs", path)
	case float64(max(b.gpus, 1))*float64(b.pesPerGPU) > loadfile.MaxPEs:
		return fmt.Errorf("--gpus times --pes-per-gpu passes the limit of %d PEs; write fewer", loadfile.MaxPEs)
	}
	b.gpus, b.limit = cmp.Or(b.gpus, rec.GPUs(b.pesPerGPU)), cmp.Or(b.limit, rec.MaxMigrations)
	if err := rec.Fits(b.gpus, b.pesPerGPU); err != nil {
		return fmt.Errorf("in %s: %w", path, err)
	}
	if cmd.Flags().Changed("phase") {
		i := slices.IndexFunc(rec.Phases, func(p loadfile.Phase) bool { return p.Name == b.phase })
		if i < 0 {
			return fmt.Errorf("%s has no phase %.60q; write one of its %d, which run from %.60q to %.60q",
				path, b.phase, len(rec.Phases), rec.Phases[0].Name, rec.Phases[len(rec.Phases)-1].Name)
		}
		rec.Phases = rec.Phases[i : i+1]
	}
	return nil
}

func (b *balancing) run(ctx context.Context, rec *loadfile.Recording) (*balanced, error) {
	result := &balanced{balancing: b, names: rec.Names}
	for i, phase := range rec.Phases {
		p := rec.Problem(i, b.gpus, b.pesPerGPU)
		if rec.PEs == 0 {
			p = phases.Block.PlaceOn(b.gpus, b.pesPerGPU, p.Objects)
		}
		assignment, err := b.strategy.Balance(ctx, p, lb.Options{MaxMigrations: b.limit})
		if err = cmp.Or(ctx.Err(), input.Bad(err)); err != nil {
			return nil, err
		}
		result.add(phase.Name, p, assignment)
	}
	return result, nil
}
