package catalog_test

import (
	"bufio"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"simrun/patterns/trace/tracetest"
)

func ringSchedule(ranks, channels int, protocol string) string {
	return tracetest.Text(func(w *bufio.Writer) { tracetest.Ring(w, ranks, channels, protocol) })
}

func ringFile(t *testing.T, ranks, channels int, protocol string) string {
	return "pattern.file=" + filepath.Join(writeFiles(t, map[string]string{"ring.xml": ringSchedule(ranks, channels, protocol)}), "ring.xml")
}

// A ring of 4 sends 1.5 times its size, in 6 steps for each slice of 2 MiB.
func TestAScheduleTakesTheTimeOfItsAlgorithm(t *testing.T) {
	ring := []string{"cluster.preset=ideal", "pattern.algorithm=msccl", "cluster.nic.latency=1us", "sweep.timing=single", ringFile(t, 4, 1, "Simple")}
	for size, want := range map[string]float64{"0": 12e-6, "4MB": 12e-6 + 120e-6, "40MB": 5*12e-6 + 1200e-6} {
		if got := seconds(t, append(ring, "pattern.size="+size)...)[0]; !within(got, want, 1e-9) {
			t.Errorf("%s took %g s, want %g", size, got, want)
		}
	}
	// Under a rendezvous, ranks that all send first must not wait for each other.
	if got := seconds(t, append(ring, "pattern.size=4MB", "network.model=loggops", "network.eager_limit=1kB")...)[0]; !within(got, 132e-6, 0.2) {
		t.Errorf("took %g s under loggops", got)
	}
}

func TestASchedulePaysNCCLsCosts(t *testing.T) {
	for _, c := range []struct {
		channels       int
		protocol, size string
	}{{1, "LL", "8KiB"}, {4, "LL128", "4MiB"}, {1, "Simple", "16MiB"}, {16, "Simple", "256MiB"}} {
		own := seconds(t, "pattern.algorithm=msccl", "pattern.size="+c.size, ringFile(t, 8, c.channels, c.protocol))[0]
		nccl := seconds(t, "sweep.nnodes=1", "pattern.nccl_algorithm=ring", "pattern.size="+c.size, "pattern.protocol="+c.protocol, fmt.Sprint("pattern.channels=", c.channels))[0]
		if !within(own, nccl, 0.07) {
			t.Errorf("%+v: the schedule takes %g s, and NCCL's ring %g", c, own, nccl)
		}
	}
}

func TestAListOfFilesIsOneCurve(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"2.xml": ringSchedule(2, 1, "LL"), "4.xml.gz": gzipped(ringSchedule(4, 1, "LL")), "wide.xml": ringSchedule(4, 2, "LL"),
		"2.goal": "num_ranks 2\nrank 0 {\n}\nrank 1 {\n}\n", "3.goal": "num_ranks 3\nrank 0 {\n}\nrank 1 {\n}\nrank 2 {\n}\n",
	})
	files := func(a, b string) string {
		return fmt.Sprintf("pattern.file=[%q, %q]", filepath.Join(dir, a), filepath.Join(dir, b))
	}
	for _, c := range []struct {
		keys, axes []string
		ranks      []int
	}{
		{[]string{"pattern.kind=goal", files("2.goal", "3.goal")}, nil, []int{2, 3}},
		{[]string{"pattern.algorithm=[nccl, msccl]", files("2.xml", "4.xml.gz")}, []string{"pattern.algorithm"}, []int{2, 4, 2, 4}},
		{[]string{"pattern.algorithm=[nccl, msccl]", files("wide.xml", "4.xml.gz")}, []string{"pattern.algorithm", "pattern.file"}, []int{4, 4, 4}},
		{[]string{"pattern.algorithm=[nccl, msccl]", files("2.xml", "4.xml.gz"), "sweep.ranks=[4, 8]"}, []string{"pattern.algorithm"}, []int{4, 8, 4}},
	} {
		s := parsed(t, "", c.keys...)
		var ranks []int
		for _, p := range s.Points {
			ranks = append(ranks, p.Ranks)
		}
		if !slices.Equal(s.Axes, c.axes) || !slices.Equal(ranks, c.ranks) {
			t.Errorf("%q: the axes are %q and the ranks %v", c.keys, s.Axes, ranks)
		}
	}
}

func TestAScheduleRunsOnTheGroupsOfASequence(t *testing.T) {
	step := fmt.Sprintf(`pattern.step=[{kind="allreduce", algorithm="msccl", size="4MB", repeat=2, group={size=4, stride=2}, file=%q}]`, ringFile(t, 4, 2, "Simple")[len("pattern.file="):])
	keys := []string{"cluster.preset=ideal", "pattern.kind=sequence", step}
	if got := seconds(t, append(keys, "sweep.ranks=8")...)[0]; !within(got, 2*120e-6, 1e-9) {
		t.Errorf("took %g s", got)
	}
	refused(t, "", append(keys, "sweep.ranks=6"), "is for 4 ranks, and the group has 3")
	refused(t, "", []string{"pattern.algorithm=msccl", "pattern.kind=allgather", ringFile(t, 4, 1, "LL")}, `write kind = "allreduce"`)
	refused(t, "", []string{"pattern.algorithm=msccl"}, "needs a schedule")
}
