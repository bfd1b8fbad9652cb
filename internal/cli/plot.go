package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/catalog"
	"simrun/internal/input"
	"simrun/internal/output"
	"simrun/internal/report/figure"
	"simrun/internal/sweep"
	"simrun/internal/table"
)

func plotCommand(c *catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plot DIR...",
		Short: "Draw figures again from stored runs, several in one figure",
		Long: `plot simulates nothing. It draws the runs with the first one's [plot] keys, which
--set overrides, and prints the names of the files. One run's figures replace those
in its folder; those of runs A and B go to a folder A+B beside A.`,
		Example: `  simrun plot results/allreduce --set plot.y=busbw --set plot.formats=svg
  simrun plot results/allreduce results/allreduce.1 --out paper/trees.pdf`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the folder of a run, such as results/allreduce")
			}
			return nil
		},
	}
	overrides, overlay := setFlag(cmd, c), overlayFlags(cmd)
	out := cmd.Flags().String("out", "", "write the figures to `DIR`, or the main one to a file such as fig.pdf")
	folderAt := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, dirs []string) error {
		runs, manifest, err := sweep.OpenAll(dirs)
		if err != nil {
			return err
		}
		if *out == "" {
			*out = usualPlotFolder(dirs, runs)
		}
		stored, err := c.LoadStored(filepath.Join(dirs[0], "scenario.toml"), *overrides, runs...)
		if err != nil {
			return err
		}
		printNotes(cmd, stored.Notes)
		measured, err := overlay(stored, runs[0].Summary)
		if err != nil {
			return err
		}
		single := figureFormat(*out)
		if single != "" {
			stored.Plot.Formats = []string{single}
		} else if len(stored.Plot.Formats) == 0 {
			return input.Bad(errors.New("plot.formats is empty; name a format, as in --set plot.formats=pdf"))
		}
		stored.Plot.Note = func(text string) { cmd.PrintErrln("simrun:", text) }
		files, err := figure.Overlay(stored.Plot, measured, runs...)
		if err != nil {
			return input.Bad(err)
		}
		dir := *out
		if single != "" {
			dir, files = filepath.Dir(*out), namedAs(*out, files[0], files[1])
		}
		logs, _ := cmd.Flags().GetStringArray("measured") // the flag exists
		to := folderAt(dir, logs...)
		if output.Same(dir, dirs[0]) {
			to.Manifest = manifest
		} else if other, err := sweep.OpenStored(dir); err == nil && other.Files[files[0].Name] != "" && to.MakeRoom == nil {
			return input.Bad(fmt.Errorf("%s belongs to another run; name another folder, or add --force to move it aside", filepath.Join(dir, files[0].Name)))
		}
		if err := to.Write(files...); err != nil {
			return err
		}
		var names strings.Builder
		for _, file := range files {
			fmt.Fprintln(&names, table.Printable(filepath.Join(dir, file.Name)))
		}
		_, err = io.WriteString(cmd.OutOrStdout(), names.String())
		return err
	}
	return cmd
}

func usualPlotFolder(dirs []string, runs []*table.Run) string {
	if len(dirs) == 1 {
		return dirs[0] + string(filepath.Separator) // so that a run named a.pdf is no file
	}
	names := make([]string, len(runs))
	for i, run := range runs {
		names[i] = filepath.Base(run.Name)
	}
	return filepath.Join(dirs[0], "..", fmt.Sprintf("%.60s", strings.Join(names, "+"))) + string(filepath.Separator)
}
