package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/input"
	"simrun/internal/report/figure"
	"simrun/internal/scenario"
	"simrun/internal/sweep"
	"simrun/internal/table"
)

func init() { subcommands = append(subcommands, plotCommand) }

func plotCommand() *cobra.Command {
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
	overrides, overlay := setFlag(cmd), overlayFlags(cmd)
	out := cmd.Flags().String("out", "", "write the figures to `DIR`, or the main one to a file such as fig.pdf")
	force := cmd.Flags().Bool("force", false, "let --out be the folder of another run, whose figures are replaced")
	cmd.RunE = func(cmd *cobra.Command, dirs []string) error {
		runs, err := openRuns(dirs)
		if err != nil {
			return err
		}
		if *out == "" {
			*out = usualPlotFolder(dirs, runs)
		} else if !*force && holdsOtherRun(*out, dirs) {
			return input.Bad(fmt.Errorf("%s holds another run, whose figures would be replaced; name another folder, or add --force", *out))
		}
		stored, err := scenario.LoadStored(filepath.Join(dirs[0], "scenario.toml"), *overrides, runs...)
		if err != nil {
			return err
		}
		for _, note := range stored.Notes {
			cmd.PrintErrln("simrun: note:", note)
		}
		measured, err := overlay(stored, runs[0].Summary)
		if err != nil {
			return err
		}
		single := figureFormat(*out)
		if single != "" {
			stored.Plot.Formats = []string{single}
		} else if len(stored.Plot.Formats) == 0 {
			return input.Bad(errors.New("plot.formats is empty; add such as --set plot.formats=pdf"))
		}
		files, err := figure.Overlay(stored.Plot, measured, runs...)
		if err != nil {
			return input.Bad(err)
		}
		dir := *out
		if single != "" {
			dir, files = filepath.Dir(*out), []figure.File{{Name: filepath.Base(*out), Data: files[0].Data}}
		}
		return saveFigures(cmd, dir, files)
	}
	return cmd
}

func saveFigures(cmd *cobra.Command, dir string, files []figure.File) error {
	var names strings.Builder
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if err := saveFile(path, file.Data); err != nil {
			return err
		}
		fmt.Fprintln(&names, table.Printable(path))
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), names.String())
	return err
}

// openRuns names each run after its folder, or its path if two folders are alike.
func openRuns(dirs []string) ([]*table.Run, error) {
	runs, names := make([]*table.Run, len(dirs)), make([]string, len(dirs))
	for i, dir := range dirs {
		var err error
		if runs[i], err = sweep.Open(dir); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(dirs[:i], func(earlier string) bool { return sameFolder(earlier, dir) }) {
			return nil, input.Bad(fmt.Errorf("%s is named twice; leave one out", dir))
		}
		whole, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		names[i] = filepath.Base(whole)
	}
	distinct := len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
	for i, run := range runs {
		if run.Name = names[i]; !distinct {
			run.Name = filepath.ToSlash(filepath.Clean(dirs[i]))
		}
	}
	return runs, nil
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

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func holdsOtherRun(out string, dirs []string) bool {
	_, err := os.Stat(filepath.Join(out, sweep.StoredName))
	return err == nil && !slices.ContainsFunc(dirs, func(dir string) bool { return sameFolder(dir, out) })
}
