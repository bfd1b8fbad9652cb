package calibrate

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"simrun/internal/config"
	"simrun/internal/table"
)

// File returns the text of the fitted cluster, which is to be saved at a path.
func (c Cluster) File(fit *Fit, verdict Verdict, sources []string, path string) string {
	nodes := make([]int, len(fit.Predictions))
	for i, p := range fit.Predictions {
		nodes[i] = p.Nodes
	}
	settings := []Setting{{"nccl.generation", fit.Generation.String()}, {"nccl.fitted_nnodes", fmt.Sprint(slices.Max(nodes))}}
	if fit.Version != 0 {
		settings = append(settings, Setting{"nccl.version", fit.Version.String()})
	}
	if fit.CollNet {
		settings = append(settings, Setting{"nccl.collnet", "true"})
	}
	return c.file(fmt.Sprintf("%d rows, with nodes from %d to %d,", len(nodes), slices.Min(nodes), slices.Max(nodes)), sources,
		fmt.Sprintf("Absolute error on those rows: %v.\n%v", Summarize(fit.Predictions), verdict), fit.Unfitted, append(settings, fit.Fitted...), path)
}

// plain matches the values that TOML writes without quotes. A version has two points, and so needs them.
var plain = regexp.MustCompile(`^(\d+(\.\d+)?|true|false)$`)

func (c Cluster) file(rows string, sources []string, remarks string, unfitted, settings []Setting, path string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Fitted by simrun calibrate to %s of\n", rows)
	for _, source := range sources {
		fmt.Fprintf(&b, "#   %s\n", table.Printable(strings.ToValidUTF8(filepath.Base(source), "?")))
	}
	for line := range strings.Lines(remarks) {
		b.WriteString("# " + line)
	}
	if unfitted != nil {
		b.WriteString("#\n# Left unfitted, since the rows do not bind them. They keep the base's values:\n")
	}
	for _, s := range unfitted {
		fmt.Fprintf(&b, "#   %s, %s\n", s.Key, s.Value)
	}
	key, base := "extends", config.Relative(filepath.Dir(path), c.Name)
	if c.isPreset() {
		key, base = "cluster.preset", c.Name
	}
	fmt.Fprintf(&b, "\n%s = %s\n", key, config.Quote(base))
	section := ""
	for _, s := range settings {
		dot := strings.LastIndexByte(s.Key, '.')
		if s.Key[:dot] != section {
			section = s.Key[:dot]
			fmt.Fprintf(&b, "\n[%s]\n", section)
		}
		if !plain.MatchString(s.Value) {
			s.Value = config.Quote(s.Value)
		}
		fmt.Fprintf(&b, "%s = %s\n", s.Key[dot+1:], s.Value)
	}
	return b.String()
}
