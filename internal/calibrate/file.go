package calibrate

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"simrun/internal/config"
	"simrun/internal/table"
)

// File returns the text of the fitted cluster, which is to be saved at a path.
func (c Cluster) File(fit *Fit, verdict Verdict, sources []string, path string) (string, error) {
	base, err := c.pathFrom(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	nodes := make([]int, len(fit.Predictions))
	for i, p := range fit.Predictions {
		nodes[i] = p.Nodes
	}
	var b strings.Builder
	fmt.Fprintf(&b, "# Fitted by simrun calibrate to %d rows, with nodes from %d to %d, of\n", len(nodes), slices.Min(nodes), slices.Max(nodes))
	for _, source := range sources {
		fmt.Fprintf(&b, "#   %s\n", table.Printable(strings.ToValidUTF8(filepath.Base(source), "?")))
	}
	fmt.Fprintf(&b, "# Absolute error on those rows: %v.\n", Summarize(fit.Predictions))
	for line := range strings.Lines(verdict.String()) {
		b.WriteString("# " + line)
	}
	if fit.Unfitted != nil {
		b.WriteString("#\n# Left unfitted, since the rows do not bind them. They keep the base's values:\n")
	}
	for _, s := range fit.Unfitted {
		fmt.Fprintf(&b, "#   %s, %s\n", s.Key, s.Value)
	}
	key := "extends"
	if c.isPreset() {
		key = "cluster.preset"
	}
	fmt.Fprintf(&b, "\n%s = %s\n\n[nccl]\ngeneration = %q\nfitted_nnodes = %d\n", key, config.Quote(filepath.ToSlash(base)), fit.Generation, slices.Max(nodes))
	if fit.Version != 0 {
		fmt.Fprintf(&b, "version = %q\n", fit.Version)
	}
	if fit.CollNet {
		b.WriteString("collnet = true\n")
	}
	section := "nccl"
	for _, s := range fit.Fitted {
		dot := strings.LastIndexByte(s.Key, '.')
		if s.Key[:dot] != section {
			section = s.Key[:dot]
			fmt.Fprintf(&b, "\n[%s]\n", section)
		}
		fmt.Fprintf(&b, "%s = %s\n", s.Key[dot+1:], config.Quote(s.Value))
	}
	return b.String(), nil
}

// pathFrom returns the way from a folder to the cluster's file. An absolute path stays so.
func (c Cluster) pathFrom(dir string) (string, error) {
	if filepath.IsAbs(c.Name) || c.isPreset() {
		return c.Name, nil
	}
	from, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	to, err := filepath.Abs(c.Name)
	if err != nil {
		return "", err
	}
	return filepath.Rel(from, to)
}
