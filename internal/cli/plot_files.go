package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/output"
	"simrun/internal/report/figure"
	"simrun/internal/table"
)

// figureFormat returns the format that a file's ending stands for, or "".
func figureFormat(path string) string {
	if format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")); slices.Contains(figure.Formats, format) {
		return format
	}
	return ""
}

// namedAs gives a figure and its caption the name that the user chose.
func namedAs(path string, picture, caption output.File) []output.File {
	picture.Name, caption.Name = filepath.Base(path), fileStem(path)+figure.CaptionEnding
	return []output.File{picture, caption}
}

// outputFlag adds --force. The function returns a folder to write to, for a command
// that has read some inputs.
func outputFlag(cmd *cobra.Command) func(dir string, inputs ...string) output.Dir {
	force := cmd.Flags().Bool("force", false, "move aside a file that is in the way and that simrun did not write")
	return func(dir string, inputs ...string) output.Dir {
		d := output.Dir{Path: dir, Inputs: inputs}
		if *force {
			return d.Forced(func(text string) { cmd.PrintErrln("simrun:", table.Printable(text)) })
		}
		return d
	}
}
