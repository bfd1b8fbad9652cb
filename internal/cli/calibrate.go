package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"simrun/internal/calibrate"
	"simrun/internal/calibrate/measured"
	"simrun/internal/catalog"
	"simrun/internal/output"
)

func calibrateCommand(c *catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate MEASUREMENTS... --cluster BASE.toml -o FITTED.toml",
		Short: "Fit a cluster to timings of collectives, or of training steps",
		Long: `calibrate fits the costs of NCCL on the base cluster, whose file describes the GPUs
and the links. It writes a cluster file that extends the base, or prints it without -o.
A scenario that extends that file runs algorithm = "nccl" unless it says otherwise.

Given a CSV of training steps, it fits the keys of [framework] instead.`,
		Example: "  simrun calibrate logs/*.log --cluster dgx-h100 -o ours.toml\n  simrun calibrate steps.csv --cluster ours.toml -o ours-megatron.toml",
	}
	cluster, load := takesMeasurements(cmd, c, "the base cluster")
	workers := workersFlag(cmd)
	out := cmd.Flags().StringP("out", "o", "", "write the fitted cluster to `FILE`")
	folderAt := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		set, err := load(paths)
		if err != nil {
			return err
		}
		to := folderAt(filepath.Dir(*out), append(slices.Clone(paths), cluster.Files()...)...)
		if err := to.Check(filepath.Base(*out)); err != nil && *out != "" {
			return fmt.Errorf("-o: %w", err)
		}
		fitted, err := cluster.Calibrate(cmd.Context(), set, paths, *out, *workers)
		if err != nil {
			return err
		}
		printNotes(cmd, fitted.Notes)
		text := fitted.File
		if *out != "" {
			if err := to.Write(output.File{Name: filepath.Base(*out), Data: []byte(text)}); err != nil {
				return err
			}
			text = fitted.Summary
		}
		_, err = io.WriteString(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}

// takesMeasurements makes a command take files of measurements and --cluster.
func takesMeasurements(cmd *cobra.Command, c *catalog.Catalog, role string) (*calibrate.Cluster, func(paths []string) (measured.Set, error)) {
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("name the measurements: nccl-tests logs, OSU tables or CSV files")
		}
		return nil
	}
	cluster, hints := &calibrate.Cluster{Catalog: c}, hintFlags(cmd)
	cmd.Flags().StringVar(&cluster.Name, "cluster", "", role+": a `FILE`, or the name of a preset")
	cobra.CheckErr(cmd.MarkFlagRequired("cluster"))
	return cluster, func(paths []string) (measured.Set, error) {
		set, err := measured.Load(paths, *hints)
		if err == nil {
			printNotes(cmd, set.Notes)
			err = cluster.Check()
		}
		return set, err
	}
}
