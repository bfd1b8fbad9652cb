package cli

import (
	"errors"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"simrun/internal/catalog"
	"simrun/internal/importer"
	"simrun/internal/output"
)

func importCommand(c *catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE... [--cluster BASE] -o OUT.toml",
		Short: "Write a cluster file from Slurm's, NCCL's or nvidia-smi's topology",
		Long: `import reads topology.conf, topology.yaml, NCCL's topology XML, and the output of
"scontrol show topology" and "nvidia-smi topo -m", in any mix. It writes a cluster file
for scenarios to extend, or prints it without -o. What they do not say comes from the base.`,
		Example: "  simrun import topology.conf topo.xml --cluster dgx-h100 -o ours.toml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the files: a Slurm topology, NCCL's topology XML or the output of nvidia-smi topo -m")
			}
			return nil
		},
	}
	var r importer.Request
	cmd.Flags().StringVar(&r.Base, "cluster", "", "the base cluster: a `FILE`, or the name of a preset (default: the preset nearest to the GPUs)")
	cmd.Flags().StringSliceVar(&r.Topologies, "topology", nil, "the `NAMES` to take from a topology.yaml: a tree, blocks, or one of each (default: its own default)")
	cmd.Flags().StringVarP(&r.Out, "out", "o", "", "write the cluster to `FILE`")
	folderAt := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		r.Paths = paths
		result, err := importer.Import(c, r)
		if err != nil {
			return err
		}
		if r.Out == "" {
			_, err = io.WriteString(cmd.OutOrStdout(), result.Text)
			return err
		}
		if err := folderAt(filepath.Dir(r.Out), result.Inputs...).Write(output.File{Name: filepath.Base(r.Out), Data: []byte(result.Text)}); err != nil {
			return err
		}
		printNotes(cmd, result.Notes)
		_, err = io.WriteString(cmd.OutOrStdout(), "Wrote "+r.Out+". Name it with extends at the top of a scenario.\n")
		return err
	}
	return cmd
}
