package cli

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/calibrate"
	"simrun/internal/catalog"
	"simrun/internal/output"
	"simrun/internal/report"
	"simrun/internal/report/figure"
	"simrun/internal/sweep/folder"
	"simrun/internal/table"
)

const validationName = "validation.csv"

var validationFormats = []string{"pdf", "png"}

func validateCommand(c *catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate MEASUREMENTS... --cluster FITTED.toml",
		Short: "Predict measurements and report the error",
		Long: `validate simulates each measured row on the cluster with algorithm = "nccl", and prints
its error, which is predicted / measured - 1. It writes the rows, and a figure of the
measured points over the predicted curves, to results/validate-CLUSTER-FILE/.

Given a CSV of training steps, it predicts each row's time and memory.`,
		Example: "  simrun validate logs/64-nodes.log --cluster ours.toml",
	}
	cluster, load := takesMeasurements(cmd, c, "the cluster")
	overrides, workers, view := setFlag(cmd, c), workersFlag(cmd), viewFlags(cmd)
	out := cmd.Flags().String("out", "", "write the rows and the figure to `DIR`")
	folderAt := outputFlag(cmd)
	noFiles := cmd.Flags().Bool("no-files", false, "print the results and write nothing")
	cmd.MarkFlagsMutuallyExclusive("out", "no-files")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		cluster.Overrides = *overrides
		set, err := load(paths)
		if err != nil {
			return err
		}
		if *out == "" {
			*out = folder.Usual("validate-" + fileStem(cluster.Name) + "-" + fileStem(paths[0]))
		}
		to := folderAt(*out, append(slices.Clone(paths), cluster.Files()...)...)
		if err := to.Check(append(figure.Names(figure.Spec{Formats: validationFormats}), validationName)...); err != nil && !*noFiles {
			return err
		}
		v, err := cluster.Validate(cmd.Context(), set, *workers)
		if err != nil {
			return err
		}
		printNotes(cmd, v.Notes)
		if !*noFiles { // first, since printing to a closed pipe ends the process
			err = saveValidation(cmd, to, v)
		}
		return errors.Join(printValidation(cmd, *view, v), err)
	}
	return cmd
}

func fileStem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func printValidation(cmd *cobra.Command, view report.View, v *calibrate.Validation) error {
	rows, summaries := v.Rows, cmd.ErrOrStderr()
	// --select may name a column of either table.
	if view.ForPeople() && view.Check(v.Readable.Columns) == nil {
		rows = v.Readable
	}
	if view.Format == "table" {
		summaries = cmd.OutOrStdout()
	}
	if err := view.Print(cmd.OutOrStdout(), v.Caption, rows); err != nil {
		return err
	}
	_, err := fmt.Fprint(summaries, "\n", v.Summary)
	return err
}

func saveValidation(cmd *cobra.Command, to output.Dir, v *calibrate.Validation) error {
	var rows bytes.Buffer
	if err := v.Rows.WriteCSV(&rows); err != nil {
		return err
	}
	files, drawErr := v.Draw(validationFormats)
	if err := to.Write(append(files, output.File{Name: validationName, Data: rows.Bytes()})...); err != nil {
		return err
	}
	if drawErr != nil {
		return fmt.Errorf("the rows are in %s, but there is no figure: %w", to.Path, drawErr)
	}
	cmd.PrintErrln("simrun: wrote", table.Printable(to.Path))
	return nil
}
