package explain_test

import (
	"fmt"
	"strings"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/internal/report/explain"
	"simrun/sim"
	"simrun/topology/network"
)

func explainAll(t *testing.T, text string, overrides ...string) (all []*explain.Explanation) {
	t.Helper()
	s, err := catalog.Default().Parse("test.toml", text, overrides)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range s.Points {
		e, err := explain.Run(t.Context(), p, 0, nil)
		if err != nil {
			t.Fatal(p.Label(), err)
		}
		all = append(all, e)
	}
	return all
}

// On 4 nodes, a ring of 200 kB takes 6 steps, each of two latencies and 50 kB at 50 GB/s.
func TestRingByHand(t *testing.T) {
	e := explainAll(t, "", "cluster.preset=ideal", "cluster.nic.latency=2us", "sweep.nnodes=4", "pattern.algorithm=ring", "pattern.size=200kB")[0]
	if want := (network.Split{network.Latency: 24 * sim.Microsecond, network.Transfer: 6 * sim.Microsecond}); e.Critical.Path != want {
		t.Errorf("the path is %v, want %v", e.Critical.Path, want)
	}
	if want := (explain.LinkUse{Name: "nic0-switch0", Bytes: 300e3, Messages: 6, Busy: 6 * sim.Microsecond}); e.Links[0] != want || e.AsBusy != 8 {
		t.Errorf("the busiest link is %v, one of %d; want %v, one of 8", e.Links[0], e.AsBusy, want)
	}
	if b := e.LowerBound(); b.Name != "any algorithm" || b.Time != (6+4)*sim.Microsecond {
		t.Errorf("the bound is %v, want the bytes of 6 steps and the latency of one", b)
	}
}

// Each NIC of a direct all-to-all sends 3 pieces at once, at a third of its rate.
func TestSharingIsContentionAndMeetsTheBound(t *testing.T) {
	e := explainAll(t, "", "cluster.preset=ideal", "sweep.nnodes=4", "pattern.kind=alltoall", "pattern.algorithm=direct", "pattern.size=200kB")[0]
	if want := (network.Split{network.Transfer: sim.Microsecond, network.Contention: 2 * sim.Microsecond}); e.Critical.Path != want {
		t.Errorf("the path is %v, want %v", e.Critical.Path, want)
	}
	if e.LowerBound().Time != e.Time {
		t.Errorf("the bound is %v, want all of %v", e.LowerBound(), e.Time)
	}
}

func TestPartsAddUpAndBoundsHold(t *testing.T) {
	const machines = `
sweep.ranks = [2, 5, 19]
network.model = ["flow", "loggops", "hop"]
[[case]]
cluster.preset = "ideal"
[[case]]
cluster = { preset = "ideal", gpus_per_node = 4, nic = { per_node = 1, latency = "1us" }, intra.kind = "full-mesh" }
[[case]]
cluster = { preset = "ideal", gpus_per_node = 2, nic.per_node = 4, intra.latency = "3us" }
[[case]]
cluster.preset = "dgx-h100"
noise = { message_jitter = "200ns", os_period = "10us", os_duration = "1us", late_rank = 1, late_by = "2us" }
`
	const size = " pattern.size=[0,3,1MB]"
	for _, pattern := range []string{
		"allreduce pattern.algorithm=[tree,ring,recursive-doubling,halving-doubling,double-binary-tree,hierarchical]" + size,
		"allreduce pattern.algorithm=in-network cluster.intra.kind=switch" + size,
		"allgather pattern.algorithm=[ring,bruck]" + size, "reduce-scatter pattern.algorithm=[ring,recursive-halving]" + size,
		"alltoall pattern.algorithm=[direct,pairwise,bruck]" + size, "broadcast pattern.algorithm=[tree,ring]" + size,
		"reduce pattern.algorithm=[tree,ring]" + size, "barrier pattern.algorithm=[tree,dissemination]", "halo" + size,
		"reduction pattern.systems=40 pattern.phases=3 balancer.strategy=descent balancer.period=1", "qr pattern.rows=2048 pattern.cols=256",
	} {
		for _, e := range explainAll(t, machines, strings.Fields("pattern.kind="+pattern)...) {
			var sum sim.Time
			for _, d := range e.Critical.Path {
				sum += d
			}
			where := fmt.Sprint(e.Point.Workload.Name, ", ", e.Point.Label())
			if sum != e.Time {
				t.Errorf("%s: the parts add up to %v of %v", where, sum, e.Time)
			}
			if b := e.LowerBound(); b.Time > e.Time {
				t.Errorf("%s: took %v, below the bound %v", where, e.Time, b)
			}
			if _, plain, _ := e.Point.Single(t.Context(), 0, experiment.Watchers{}); plain.Time != e.Time {
				t.Errorf("%s: took %v, but %v unobserved", where, e.Time, plain.Time)
			}
		}
	}
}
