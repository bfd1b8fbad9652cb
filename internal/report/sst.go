package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"simrun/internal/table"
	"simrun/sim"
)

// A Series is the consecutive rows of a summary that differ only in their ranks,
// with what the columns do not say about them.
type Series struct {
	Rows     int    `json:"rows"`
	Machine  string `json:"machine"`
	Model    string `json:"model"`
	Workload string `json:"workload"`
	// Size is that of a collective, and nil for other patterns.
	Size *sim.Bytes `json:"size,omitempty"`
}

// PrintSST writes a summary as SST's allreduce pattern does, with a banner for
// each series.
func PrintSST(w io.Writer, series []Series, summary *table.Table) error {
	var out bytes.Buffer
	row := 0
	for _, s := range series {
		if s.Rows < 1 || s.Rows > len(summary.Rows)-row {
			return fmt.Errorf("the run's series do not fit its %d rows", len(summary.Rows))
		}
		for _, line := range s.banner(summary, row) {
			fmt.Fprintf(&out, "#  |||  %s\n", table.Printable(line))
		}
		for end := row + s.Rows; row < end; row++ {
			fmt.Fprintf(&out, "%6s", summary.Cell(row, "ranks").Exact())
			for _, column := range []string{"min_s", "mean_s", "median_s", "max_s", "sd_s"} {
				fmt.Fprintf(&out, " %12.9f", summary.Cell(row, column).Number)
			}
			out.WriteByte('\n')
		}
	}
	_, err := out.WriteTo(w)
	return err
}

func (s Series) banner(summary *table.Table, first int) []string {
	last := first + s.Rows - 1
	count := func(row int, column string) int { return max(int(summary.Cell(row, column).Number), 1) }
	lines := []string{fmt.Sprintf("Machine is %s, %s model", s.Machine, s.Model)}
	for _, axis := range summary.Fields(first)[:summary.Axes] {
		if axis.Unit != table.Empty {
			lines = append(lines, axis.Name+" = "+axis.String())
		}
	}
	kind, algorithm, _ := strings.Cut(strings.TrimSuffix(s.Workload, ")"), " (")
	initial := min(len(kind), 1)
	ops := fmt.Sprint(count(first, "num_ops"))
	if other := count(last, "num_ops"); other != count(first, "num_ops") {
		ops += fmt.Sprintf(" or %d (> 16 ranks)", other)
	}
	lines = append(lines,
		strings.ToUpper(kind[:initial])+kind[initial:]+" Pattern test",
		fmt.Sprintf("Number of sets %d, with %s operations per set.", count(first, "samples"), ops),
		fmt.Sprintf("Test range %d through %d ranks", count(first, "ranks"), count(last, "ranks")))
	if s.Size != nil {
		lines = append(lines, fmt.Sprintf("Message length is %s doubles = %d bytes.", table.Number.Of(float64(*s.Size)/8).Exact(), *s.Size))
	}
	if tree, ok := strings.CutSuffix(algorithm, " tree"); ok {
		lines = append(lines, "Tree type is "+tree)
	} else if algorithm != "" {
		lines = append(lines, "Algorithm is "+algorithm)
	}
	return append(lines, "nodes, min, mean, median, max, sd")
}
