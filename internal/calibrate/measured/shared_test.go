package measured

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"simrun/internal/testdir"
)

// summary counts the rows of each collective and shape, in order.
func summary(rows []Row) string {
	var labels []string
	counts := map[string]int{}
	for _, r := range rows {
		label := strings.TrimSpace(fmt.Sprintf("%s %dx%d %s %s", r.Collective, r.Nodes, r.GPUsPerNode, r.Algorithm, r.Protocol))
		if r.Excluded != "" {
			label += " without " + r.Excluded
		}
		if counts[label]++; !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	for i, label := range labels {
		labels[i] = fmt.Sprintf("%s: %d", label, counts[label])
	}
	return strings.Join(labels, ", ")
}

func TestPublishedLogs(t *testing.T) {
	dir := testdir.Shared(t, "data/nccl-logs")
	for _, c := range []struct {
		file, flag, want string
		hints            Hints
	}{
		{file: "old-allreduce-2x8", want: "all_reduce 2x8: 24"},
		{file: "old-broadcast-2x4", want: "broadcast 2x4: 24"},
		{file: "old-allgather-1x8", want: "all_gather 1x8: 29"},
		{file: "old-alltoall-1x8", want: "alltoall 1x8: 29"},
		{file: "old-reduce-1x8", want: "reduce 1x8: 32"},
		{file: "old-reducescatter-1x8", want: "reduce_scatter 1x8: 29"},
		{file: "old-one-process-1x8", want: "all_reduce 1x8: 28"},
		{file: "mpirun-tagged-4x8", want: "all_reduce 4x8: 23"},
		{file: "mpirun-tag-inside-line-16x8", want: "all_reduce 16x8: 23"},
		{file: "new-truncated-2x1", want: "alltoall 2x1: 10"},
		{file: "new-five-collectives-10x4", want: "all_reduce 10x4: 10, all_gather 10x4: 10, reduce_scatter 10x4: 10, alltoall 10x4: 10, sendrecv 10x4: 10"},
		{"headerless-alltoall-64x8", "--gpus-per-node", "alltoall 64x8: 13", Hints{GPUsPerNode: 8}},
		{"srun-labelled-table-only-2x8", "--gpus-per-node", "all_reduce 2x8: 32", Hints{Nodes: 2}},
		{"osu-allreduce-host-4x8", "--nodes", "all_reduce 4x8: 24", Hints{Nodes: 4, GPUsPerNode: 8}},
		{"osu-allreduce-cuda-4x8", "--nodes", "all_reduce 4x8: 24", Hints{Nodes: 4, GPUsPerNode: 8}},
	} {
		paths := []string{filepath.Join(dir, c.file+".log")}
		if set, err := Load(paths, c.hints); err != nil || summary(set.Rows) != c.want {
			t.Errorf("%s: got %s (%v), want %s", c.file, summary(set.Rows), err, c.want)
		}
		if _, err := Load(paths, Hints{}); c.flag != "" && (err == nil || !strings.Contains(err.Error(), c.flag)) {
			t.Errorf("%s without hints: got %v, want it to ask for %s", c.file, err, c.flag)
		}
	}
}

// The CSV was made from the same logs by other means.
func TestLogAgreesWithCSV(t *testing.T) {
	dir := testdir.Shared(t, "data")
	table, err := Load([]string{dir + "/measured/azure-ndv4-a100.csv", dir + "/measured/h100-10node.csv"}, Hints{})
	if err != nil {
		t.Fatal(err)
	}
	logs, err := Load([]string{dir + "/nccl-logs/mpirun-tag-inside-line-16x8.log", dir + "/nccl-logs/new-five-collectives-10x4.log"}, Hints{})
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range logs.Rows {
		row.Version, row.Warm = 0, 0 // only a log has these
		if !slices.Contains(table.Rows, row) {
			t.Errorf("%+v is not in the CSV", row)
		}
	}
}
