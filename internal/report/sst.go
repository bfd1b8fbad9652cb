package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"simrun/internal/table"
	"simrun/sim"
)

// A Series is the consecutive rows of a summary that differ only in their ranks,
// with what the columns do not say about them.
type Series struct {
	Rows    int    `json:"rows"`
	Machine string `json:"machine"`
	Model   string `json:"model"`
	// Kind is the pattern. Algorithm and Tree are empty where it has none.
	Kind      string `json:"kind"`
	Algorithm string `json:"algorithm,omitempty"`
	Tree      string `json:"tree,omitempty"`
	// Size is that of a collective, and nil for other patterns.
	Size *sim.Bytes `json:"size,omitempty"`
}

// UnmarshalJSON migrates a series of format 1, which had one name for its workload.
func (s *Series) UnmarshalJSON(data []byte) error {
	type fields Series
	either := struct {
		*fields
		Workload string `json:"workload"`
	}{fields: (*fields)(s)}
	err := json.Unmarshal(data, &either)
	if either.Workload != "" {
		s.Kind, s.Algorithm, _ = strings.Cut(strings.TrimSuffix(either.Workload, ")"), " (")
		if tree, ok := strings.CutSuffix(s.Algorithm, " tree"); ok {
			s.Tree = tree
		}
	}
	return err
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
	initial := min(len(s.Kind), 1)
	ops := fmt.Sprint(count(first, "num_ops"))
	if other := count(last, "num_ops"); other != count(first, "num_ops") {
		ops += fmt.Sprintf(" or %d (> 16 ranks)", other)
	}
	lines = append(lines,
		strings.ToUpper(s.Kind[:initial])+s.Kind[initial:]+" Pattern test",
		fmt.Sprintf("Number of sets %d, with %s operations per set.", count(first, "samples"), ops),
		fmt.Sprintf("Test range %d through %d ranks", count(first, "ranks"), count(last, "ranks")))
	if s.Size != nil {
		lines = append(lines, fmt.Sprintf("Message length is %s doubles = %d bytes.", table.Number.Of(float64(*s.Size)/8).Exact(), *s.Size))
	}
	if s.Tree != "" {
		lines = append(lines, "Tree type is "+s.Tree)
	} else if s.Algorithm != "" {
		lines = append(lines, "Algorithm is "+s.Algorithm)
	}
	return append(lines, "nodes, min, mean, median, max, sd")
}
