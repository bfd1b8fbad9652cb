package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"simrun/internal/scenario"
	"simrun/internal/table"
)

// PrintSST writes a summary as SST's allreduce pattern does, with a banner for
// each series. The points are those of the summary's rows.
func PrintSST(w io.Writer, points []*scenario.Point, summary *table.Table) error {
	var out bytes.Buffer
	for first, end := 0, 0; first < len(points); first = end {
		for end < len(points) && slices.Equal(points[end].Axes, points[first].Axes) {
			end++
		}
		for _, line := range banner(points[first:end]) {
			fmt.Fprintf(&out, "#  |||  %s\n", table.Printable(line))
		}
		for row := first; row < end; row++ {
			fmt.Fprintf(&out, "%6d", points[row].Ranks)
			for _, column := range []string{"min_s", "mean_s", "median_s", "max_s", "sd_s"} {
				fmt.Fprintf(&out, " %12.9f", summary.Cell(row, column).Number)
			}
			out.WriteByte('\n')
		}
	}
	_, err := out.WriteTo(w)
	return err
}

func banner(series []*scenario.Point) []string {
	first, last := series[0], series[len(series)-1]
	lines := []string{fmt.Sprintf("Machine is %s, %s model", first.Machine, first.Network.Name)}
	for _, axis := range first.Axes {
		if axis.Unit != table.Empty {
			lines = append(lines, axis.Name+" = "+axis.Cell.String())
		}
	}
	kind, algorithm, _ := strings.Cut(strings.TrimSuffix(first.Workload.Name, ")"), " (")
	ops := fmt.Sprint(max(first.Ops, 1))
	if first.Ops != last.Ops {
		ops = fmt.Sprintf("%d or %d (> 16 ranks)", first.Ops, last.Ops)
	}
	lines = append(lines,
		strings.ToUpper(kind[:1])+kind[1:]+" Pattern test",
		fmt.Sprintf("Number of sets %d, with %s operations per set.", first.Sets, ops),
		fmt.Sprintf("Test range %d through %d ranks", first.Ranks, last.Ranks))
	if size := first.Workload.Size; first.Workload.Repeatable {
		lines = append(lines, fmt.Sprintf("Message length is %s doubles = %d bytes.", table.Number.Of(float64(size)/8).Exact(), size))
	}
	if tree, ok := strings.CutSuffix(algorithm, " tree"); ok {
		lines = append(lines, "Tree type is "+tree)
	} else if algorithm != "" {
		lines = append(lines, "Algorithm is "+algorithm)
	}
	return append(lines, "nodes, min, mean, median, max, sd")
}
