package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/calibrate"
	"simrun/internal/calibrate/measured"
	"simrun/internal/input"
)

func init() { subcommands = append(subcommands, calibrateCommand) }

func calibrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate MEASUREMENTS... --cluster BASE.toml -o FITTED.toml",
		Short: "Fit a cluster to nccl-tests logs, OSU tables or CSV",
		Long: `calibrate fits the costs of NCCL on the base cluster, whose file describes the GPUs
and the links. It writes a cluster file that extends the base, or prints it without -o.
A scenario that extends that file runs algorithm = "nccl" unless it says otherwise.`,
		Example: "  simrun calibrate logs/*.log --cluster dgx-h100 -o ours.toml",
	}
	cluster, load := takesMeasurements(cmd, "the base cluster")
	workers := workersFlag(cmd)
	out := cmd.Flags().StringP("out", "o", "", "write the fitted cluster to `FILE`")
	force := cmd.Flags().Bool("force", false, "let -o replace a file that calibrate did not write")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		rows, err := load(paths)
		if err != nil {
			return err
		}
		if err := mayHoldFit(*out, append(slices.Clone(paths), cluster.Files()...), *force); err != nil {
			return input.Bad(err)
		}
		fit, err := cluster.Fit(cmd.Context(), rows, *workers)
		if err != nil {
			return err
		}
		text, err := cluster.File(fit, paths, *out)
		if err != nil {
			return err
		}
		printCautions(cmd, fit.Notes)
		if *out != "" {
			if err := saveFile(*out, []byte(text)); err != nil {
				return err
			}
			text = fmt.Sprintf("Fitted %d of %d parameters to %d rows, and wrote %s.\nAbsolute error on those rows: %v.\n",
				len(fit.Fitted), len(fit.Fitted)+len(fit.Unfitted), len(rows), *out, calibrate.Summarize(fit.Predictions))
		}
		_, err = io.WriteString(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}

// takesMeasurements makes a command take files of measurements and --cluster.
func takesMeasurements(cmd *cobra.Command, role string) (*calibrate.Cluster, func(paths []string) ([]measured.Row, error)) {
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("name the measurements: nccl-tests logs, OSU tables or CSV files")
		}
		return nil
	}
	cluster, hints := &calibrate.Cluster{}, hintFlags(cmd)
	cmd.Flags().StringVar(&cluster.Name, "cluster", "", role+": a `FILE`, or the name of a preset")
	cobra.CheckErr(cmd.MarkFlagRequired("cluster"))
	return cluster, func(paths []string) ([]measured.Row, error) {
		set, err := measured.Load(paths, *hints)
		if err == nil {
			printCautions(cmd, set.Notes)
			err = cluster.Check()
		}
		return set.Rows, err
	}
}

func printCautions(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		cmd.PrintErrln("simrun: note:", note)
	}
}

// mayHoldFit refuses to replace an input, or unasked a file that a person wrote.
func mayHoldFit(path string, inputs []string, force bool) error {
	info, err := os.Stat(path)
	switch {
	case err != nil || !info.Mode().IsRegular() && !info.IsDir():
		return nil //nolint:nilerr // there is nothing to lose, and writing will say what else is wrong
	case info.IsDir():
		return fmt.Errorf("-o: %s is a folder; name a file, such as fitted.toml", path)
	case slices.ContainsFunc(inputs, func(other string) bool { return sameFolder(path, other) }):
		return fmt.Errorf("-o: %s is an input of this fit; name another file", path)
	}
	text, err := os.ReadFile(path)
	if err == nil && !force && len(text) > 0 && !strings.HasPrefix(string(text), calibrate.FileMark) {
		return fmt.Errorf("-o: %s exists and is not a fitted cluster; name another file, or add --force", path)
	}
	return err
}
