package catalog_test

import (
	"runtime"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
)

// All that a set allocates, garbage included, is an upper bound of what it holds.
func TestTheMemoryEstimateFollowsWhatASetAllocates(t *testing.T) {
	for name, sets := range map[string][]string{
		"a small job on a large machine": {"sweep.ranks=16", "cluster.nnodes=10000"},
		"all messages at once":           {"sweep.ranks=128", "pattern.kind=alltoall", "pattern.algorithm=direct"},
		"leaves that run ahead":          {"sweep.ranks=64", "pattern.kind=reduce", "sweep.timing=throughput", "sweep.num_ops=300", "network.stack=none"},
	} {
		s, err := catalog.Default().Load("allreduce", append(sets, "network.model=[flow,hop,loggops]"))
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range s.Points {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if _, err := p.Sample(t.Context(), 0, experiment.Watchers{}); err != nil {
				t.Fatal(err)
			}
			runtime.ReadMemStats(&after)
			const fixed, factor = 1 << 20, 3
			if got, want := float64(after.TotalAlloc-before.TotalAlloc), p.Cost().Bytes; got > factor*want+fixed || want > factor*got+fixed {
				t.Errorf("%s under %s allocated %.0f bytes, and %.0f were estimated", name, p.Network.Name, got, want)
			}
		}
	}
}
