package catalog_test

import (
	"fmt"
	"math"
	"reflect"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/internal/sweep"
	"simrun/patterns/collective"
)

// These scenarios are made after faults that users reported of other simulators.

func reportedPoints(t *testing.T, pattern string, settings ...string) []*experiment.Point {
	t.Helper()
	s, err := catalog.Default().Parse("report.toml", "cluster.preset = 'ideal'\nsweep.timing = 'single'\n"+pattern, settings)
	if err != nil {
		t.Fatal(err)
	}
	return s.Points
}

func reportedSample(t *testing.T, p *experiment.Point) experiment.Sample {
	t.Helper()
	sample, err := p.Sample(t.Context(), 0, experiment.Watchers{})
	if err != nil {
		t.Fatalf("%s: %v", p.Label(), err)
	}
	return sample
}

func reportedTimes(t *testing.T, want []float64, pattern string, settings ...string) {
	t.Helper()
	points := reportedPoints(t, pattern, settings...)
	if len(points) != len(want) {
		t.Fatalf("%d points, want %d", len(points), len(want))
	}
	for i, p := range points {
		if got := reportedSample(t, p).Seconds; math.Abs(got-want[i]) > 1e-7*want[i] {
			t.Errorf("%s %s took %.12g s, want %.12g", p.Workload.Name, p.Label(), got, want[i])
		}
	}
}

const reportedMessage = "[pattern]\nkind = 'exchange'\nperiodic = false"

func TestReportedHugeMessages(t *testing.T) {
	const ring = 6 * (8 << 30) / 4 / 25e9
	reportedTimes(t, []float64{ring / 8, ring / 4, ring / 2, ring, 2 * ring, 4 * ring}, "pattern.algorithm = 'ring'",
		"sweep.ranks=4", "cluster.nic.bandwidth=25GB/s", "pattern.size={from=1GiB, to=32GiB, step=x2}")
	reportedTimes(t, []float64{4}, reportedMessage, "sweep.ranks=2", "cluster.nic.bandwidth=25GB/s", "pattern.size=100GB")
}

func TestReportedIndivisibleMessages(t *testing.T) {
	for _, size := range []int{1, 7, 1_000_003} {
		for _, cut := range []string{"pattern.channels=4", fmt.Sprint("pattern.chunk_size=", (size+31)/32)} {
			p := reportedPoints(t, "pattern.algorithm = 'ring'", "sweep.ranks=8", fmt.Sprint("pattern.size=", size), cut)[0]
			if got := reportedSample(t, p).Bytes; got != float64(14*size) {
				t.Errorf("%d bytes with %s moved %v, want %d", size, cut, got, 14*size)
			}
		}
	}
}

func TestReportedZeroBytes(t *testing.T) {
	reportedTimes(t, []float64{2e-3, 2e-3 + 6*2e-6}, `
		cluster.nic.latency = ["0s", "1us"]
		pattern.kind = "sequence"
		pattern.step = [{ time = "1ms" }, { kind = "allreduce", algorithm = "ring", size = 0 }, { time = "1ms" }]`, "sweep.ranks=4")
}

func reportedAlgorithms(test func(a *collective.Algorithm, pattern string)) {
	for _, kind := range collective.Kinds() {
		for _, a := range collective.Algorithms(kind) {
			test(a, fmt.Sprintf("[pattern]\nkind = '%v'\nalgorithm = '%v'\n", kind, a))
		}
	}
}

func TestReportedSizeThresholds(t *testing.T) {
	reportedAlgorithms(func(a *collective.Algorithm, pattern string) {
		if a.Has(collective.TakesChunk) {
			pattern += "chunk_size = 960"
		}
		// Around the eager limit and the chunk, for the buffer and for a block.
		for _, p := range reportedPoints(t, pattern, "sweep.ranks=6", "cluster.gpus_per_node=2", "network.model=[flow, loggops]",
			"network.eager_limit=960", "pattern.size=[959, 960, 961, 5759, 5760, 5761]") {
			if s := reportedSample(t, p); s.Seconds <= 0 || s.Seconds > 1e-5 {
				t.Errorf("%s %s took %v s", p.Workload.Name, p.Label(), s.Seconds)
			}
		}
	})
}

// What the algorithms compute on each count is checked in their own package.
func TestReportedOddRankCounts(t *testing.T) {
	reportedAlgorithms(func(_ *collective.Algorithm, pattern string) {
		for _, p := range reportedPoints(t, pattern, "sweep.ranks=[1, 3, 7, 33]", "cluster.preset=dgx-h100", "sweep.timing=loop", "sweep.num_ops=1") {
			if s := reportedSample(t, p); (s.Messages == 0) != (p.Ranks == 1) {
				t.Errorf("%s on %d ranks sent %v messages", p.Workload.Name, p.Ranks, s.Messages)
			}
		}
	})
}

func TestReportedOverlappingGroups(t *testing.T) {
	p := reportedPoints(t, `
		cluster.nic.latency = "1us"
		pattern.kind = "sequence"
		pattern.step = [
			{ kind = "allreduce", algorithm = "ring", size = "1KiB", group = [4, 5, 6, 7] },
			{ kind = "allgather", size = "1KiB" },
		]`, "sweep.ranks=8")[0]
	sample, result, err := p.Single(t.Context(), 0, experiment.Watchers{})
	if err != nil || sample.Messages != 4*6+8*7 {
		t.Fatalf("sent %v messages (%v)", sample.Messages, err)
	}
	for rank, finish := range result.Finish {
		if subgroup := 6 * (2e-6 + 256/50e9); finish.Seconds() <= subgroup {
			t.Errorf("rank %d ended at %v, before the subgroup", rank, finish)
		}
	}
}

func TestReportedWrongAlgorithm(t *testing.T) {
	reportedTimes(t, []float64{150e-6, 40e-6}, "pattern.algorithm = ['ring', 'tree']", "sweep.ranks=16", "cluster.nic.latency=2.5us", "pattern.size=0")
	if _, err := catalog.Default().Parse("report.toml", "[pattern]\nkind = 'alltoall'\nalgorithm = 'tree'", nil); err == nil {
		t.Error("an all-to-all on a tree was not refused")
	}
}

func TestReportedSuspiciouslyFast(t *testing.T) {
	reportedTimes(t, []float64{3.5e-3}, "pattern.algorithm = 'ring'", "sweep.ranks=8", "pattern.size=100MB")
	// A direct allreduce has the traffic of two all-to-alls.
	reportedTimes(t, []float64{3.5e-3}, "pattern.kind = 'sequence'\npattern.step = [{ kind = 'alltoall', size = '100MB', repeat = 2 }]", "sweep.ranks=8")
	for _, a := range collective.Algorithms(collective.Allreduce) {
		bound, settings := 3.5e-3, []string{"sweep.ranks=8", "pattern.size=100MB", "pattern.algorithm=" + a.Name}
		if a.Has(collective.TakesChunk) {
			settings = append(settings, "pattern.chunk_size=[1MB, 100MB]")
		}
		if a.Name == "in-network" {
			bound = 2e-3
		}
		for _, p := range reportedPoints(t, "", settings...) {
			if got := reportedSample(t, p).Seconds; got < bound*(1-1e-9) {
				t.Errorf("%s took %v s, less than its links need", p.Workload.Name, got)
			}
		}
	}
}

func TestReportedUnits(t *testing.T) {
	for rate, want := range map[string]float64{"400 Gb/s": 20e-3, "50 GB/s": 20e-3, "50 GiB/s": 1e9 / (50 << 30)} {
		reportedTimes(t, []float64{want}, reportedMessage, "sweep.ranks=2", "pattern.size=1GB", "cluster.nic.bandwidth="+rate)
	}
	if _, err := catalog.Default().Parse("report.toml", "cluster.nic.bandwidth = 400", nil); err == nil {
		t.Error("a rate without a unit was not refused")
	}
}

func TestReportedDifferentAnswers(t *testing.T) {
	run := func(workers int, settings ...string) [][]experiment.Sample {
		settings = append(settings, "cluster.preset=dgx-h100", "noise.message_jitter=1us", "sweep.num_sets=3")
		samples, err := sweep.Run(t.Context(), reportedPoints(t, "pattern.algorithm = 'double-binary-tree'", settings...), workers)
		if err != nil {
			t.Fatal(err)
		}
		return samples
	}
	want := run(1, "sweep.nnodes=[2, 5, 64]")
	if want[2][0].Seconds == want[2][1].Seconds {
		t.Fatal("the sets have no noise")
	}
	for _, workers := range []int{2, 8} {
		if got := run(workers, "sweep.nnodes=[2, 5, 64]"); !reflect.DeepEqual(got, want) {
			t.Errorf("%d workers gave %v, and one %v", workers, got, want)
		}
	}
	if alone := run(1, "sweep.nnodes=64"); !reflect.DeepEqual(alone[0], want[2]) {
		t.Errorf("a point alone gave %v, and in a sweep %v", alone[0], want[2])
	}
}

func TestReportedGroupOverTwoNodes(t *testing.T) {
	// Each of two groups of 16 has one NIC's ring, which 30 blocks of 10 MB cross.
	reportedTimes(t, []float64{30 * 10e6 / 50e9}, `
		cluster.gpus_per_node = 8
		cluster.nic.per_node = 8
		cluster.intra.bandwidth = "450 GB/s"
		pattern.kind = "sequence"
		pattern.step = [{ kind = "allreduce", algorithm = "ring", size = "160MB", group = { size = 16 } }]`, "sweep.nnodes=4")
}
