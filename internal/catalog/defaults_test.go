package catalog_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/patterns/collective"
	"simrun/sim"
)

// seconds returns the first sample of each point of a scenario on dgx-h100.
func seconds(t *testing.T, overrides ...string) (times []float64) {
	t.Helper()
	s, err := catalog.Default().Load("dgx-h100", overrides)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range s.Points {
		sample, err := p.Sample(t.Context(), 0, experiment.Watchers{})
		if err != nil {
			t.Fatal(err)
		}
		times = append(times, sample.Seconds)
	}
	return times
}

func within(got, want, share float64) bool { return math.Abs(got/want-1) <= share }

// The bus bandwidths are about what eight such nodes measure.
func TestTheDefaultIsWhatTheMachineDoes(t *testing.T) {
	for kind, busGBps := range map[collective.Kind]float64{collective.Allreduce: 320, collective.Allgather: 325, collective.Broadcast: 265} {
		took := seconds(t, "sweep.nnodes=8", "pattern.size=1GiB", "pattern.kind="+kind.String())[0]
		if got := float64(sim.GiB) / took / 1e9 * kind.BusFactor(64); !within(got, busGBps, 0.05) {
			t.Errorf("%v reaches %.0f GB/s, want about %.0f", kind, got, busGBps)
		}
	}
}

// MIT ORCD measured about these times on two B200 nodes.
func TestAScatterLeavesByAllNICsAndAGatherEntersByOne(t *testing.T) {
	for kind, want := range map[string]float64{"scatter": 13.5e-3, "gather": 43.5e-3} {
		if got := seconds(t, "cluster.preset=dgx-b200", "sweep.nnodes=2", "pattern.size=4GiB", "pattern.kind="+kind)[0]; !within(got, want, 0.25) {
			t.Errorf("a %s takes %v s, want about %v", kind, got, want)
		}
	}
}

func TestAShortLoopPaysTheLatencyBetweenNodes(t *testing.T) {
	const keys = `cluster={preset=tesla-c2070,gpus_per_node=2,intra.kind=full-mesh,nic={per_node=3,latency=1us}} network.model=hop
		sweep={ranks=3,num_ops=1} pattern={kind=allgather,algorithm=recursive-doubling,size=1001}`
	if got := seconds(t, strings.Fields(keys)...)[0]; got < 2e-6 {
		t.Errorf("took %v s, but the links of two NICs take 2 us", got)
	}
}

func TestPointsThatShouldAgree(t *testing.T) {
	for name, c := range map[string]struct {
		share float64
		keys  string
	}{
		"a ring and NCCL's ring": {0, `sweep.nnodes=4 pattern.size=1MiB pattern.algorithm=[ring,nccl] pattern.nccl_algorithm=ring`},
		"the same, large":        {0, `sweep.nnodes=4 pattern.size=256MiB pattern.algorithm=[ring,nccl] pattern.nccl_algorithm=ring`},
		"a dragonfly and a tree": {0.05, `sweep.nnodes=4 pattern.size=256MiB cluster.fabric.kind=[fat-tree,dragonfly,torus]`},
		"a borrowed NIC":         {0.01, `sweep.nnodes=8 pattern.size=1GiB pattern.kind=gather noise.failed_links=[[],[nic0-leaf0]]`},
		"a slightly faster link": {0.01, `sweep.nnodes=12 pattern.size=64MiB cluster.preset=dgx-a100 cluster.intra.bandwidth=[300GB/s,301GB/s]`},
		"neighbouring sizes":     {0.15, `sweep.nnodes=16 pattern.kind=broadcast pattern.size=[4KiB,8KiB]`},
		"a loop and one reduce":  {1e-9, `sweep.nnodes=2 cluster.nic.per_node=1 pattern.kind=reduce pattern.size=1GiB sweep.timing=[loop,single]`},
		"groups kept in racks": {0.05, `sweep.ranks=144 cluster.preset=gb200-nvl72 pattern.kind=sequence ` +
			`pattern.step=[{kind="alltoall",size="72GiB",group=[{size=64,within="domain"},{size=72},{within="domain"}]}]`},
	} {
		times := seconds(t, strings.Fields(c.keys)...)
		if len(times) < 2 || !within(slices.Max(times), slices.Min(times), c.share) {
			t.Errorf("%s took %v", name, times)
		}
	}
}

func TestNamedAlgorithmsUseEveryNICAndPayForTheirCalls(t *testing.T) {
	const algorithms = "pattern.algorithm=[nccl, halving-doubling, ring, double-binary-tree, hierarchical]"
	for size, most := range map[string]float64{"1MiB": 1.5, "256MiB": 1.1} {
		if times := seconds(t, "sweep.nnodes=4", algorithms, "pattern.size="+size); times[0] > most*slices.Min(times) {
			t.Errorf("at %s, something beats NCCL by far: %v", size, times)
		}
	}
	oneNIC := 2 * float64(256*sim.MiB) * 3 / 4 / 50e9
	if times := seconds(t, "sweep.nnodes=4", algorithms, "pattern.size=256MiB", "network.stack=[nccl, none]"); slices.Max(times) > oneNIC/3 {
		t.Errorf("one NIC would take %v s, and these take %v", oneNIC, times)
	}
}

func TestRingsUseEveryLinkOfAFullMesh(t *testing.T) {
	for _, ranks := range []float64{3, 4, 5, 8} {
		took := seconds(t, fmt.Sprint("sweep.ranks=", ranks), fmt.Sprint("cluster.gpus_per_node=", ranks), "cluster.intra.kind=full-mesh",
			"pattern.algorithm=ring", "pattern.size=4GB", "network.stack=none", "cluster.gpu.combine_per_byte=0ps")[0]
		if want := 2 * (ranks - 1) / ranks * 4e9 / 450e9; !within(took, want, 0.02) {
			t.Errorf("%v GPUs took %v s, want %v", ranks, took, want)
		}
	}
}

func TestASequenceMayHaveManyDifferentCalls(t *testing.T) {
	var steps []string
	for size := range 200 {
		steps = append(steps, fmt.Sprintf(`{kind = "allgather", size = %d}`, 4096*(size+1)))
	}
	const callLatency = 5e-6
	if took := seconds(t, "sweep.nnodes=2", "pattern.kind=sequence", "pattern.step=["+strings.Join(steps, ",")+"]")[0]; took < 200*callLatency {
		t.Errorf("200 calls took %v s", took)
	}
}

func TestNCCLIsRefusedWhereLinksAreNotShared(t *testing.T) {
	for _, keys := range [][]string{{"network.model=hop", "pattern.algorithm=nccl"}, {"network.model=loggops", "network.stack=nccl"}} {
		if _, err := catalog.Default().Load("dgx-h100", keys); err == nil || !strings.Contains(err.Error(), `network.model = "flow"`) {
			t.Errorf("%v: got %v", keys, err)
		}
	}
}

func TestAResolvedScenarioKeepsDefaultsThatDifferByPoint(t *testing.T) {
	names := func(s *experiment.Scenario, err error) (all []string) {
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range s.Points {
			all = append(all, p.Workload.Name)
		}
		return all
	}
	s, err := catalog.Default().Load("dgx-h100", []string{"network.model=[flow, loggops]", "sweep.nnodes=2"})
	first, want := names(s, err), []string{"allreduce (nccl)", "allreduce (deep tree)"}
	if again := names(catalog.Default().Parse("again.toml", s.Resolved("."), nil)); !slices.Equal(first, want) || !slices.Equal(again, want) {
		t.Errorf("got %v and then %v, want %v", first, again, want)
	}
}

// The times come from a second model of SST's specification, which gives its published rows too.
func TestSSTsBinaryTreeBreaksTiesAsSSTDoes(t *testing.T) {
	times := seconds(t, "extends=sst-mesh", "cluster.preset=ideal", "pattern.tree_type=binary", "sweep.ranks=[15, 100, 256]")
	for i, want := range []float64{449.5e-6, 2328.1e-6, 2606.3e-6} {
		if !within(times[i], want, 2e-4) {
			t.Errorf("got %v s, want %v", times[i], want)
		}
	}
}
