package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"simrun/internal/report"
	"simrun/internal/sweep/folder"
)

func mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge DIR",
		Short: "Join the shards in a folder into a finished run",
		Long: `merge writes the same files and prints the same rows as one run of the whole
sweep. It names the shards that are missing, unfinished or from another run.`,
		Example: `  simrun allreduce --shard 1/2 --out parts
  simrun allreduce --shard 2/2 --out parts
  simrun merge parts`,
		Args: cobra.ExactArgs(1),
	}
	view := viewFlags(cmd, "sst")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return mergeAndPrint(cmd, newFolder(cmd, args[0], false), *view)
	}
	return cmd
}

func mergeAndPrint(cmd *cobra.Command, f *folder.Folder, view report.View) error {
	run, err := f.Merge(cmd.Context())
	return errors.Join(printRun(cmd, view, run), err)
}
