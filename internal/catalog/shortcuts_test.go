package catalog_test

import (
	"cmp"
	"flag"
	"fmt"
	"strings"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/sim"
)

var shortcutTrials = flag.Int("shortcuts", 14, "the number of trials in TestShortcutsAreNearTheLongWay")

// A longer search: go test ./internal/catalog -run Shortcuts -shortcuts 300 -v
func TestShortcutsAreNearTheLongWay(t *testing.T) {
	works := []string{
		"pattern={kind=allgather,size=SIZE} sweep.nnodes=29",
		"pattern={kind=allreduce,nccl_algorithm=ring,size=SIZE} sweep.nnodes=21",
		"pattern={kind=allreduce,nccl_algorithm=tree,protocol=simple,size=700MiB} sweep.nnodes=7",
		"pattern={kind=allreduce,nccl_algorithm=tree,protocol=ll128,size=37MiB} sweep.nnodes=5",
		"pattern={kind=allreduce,nccl_algorithm=nvls,size=900MiB} sweep.nnodes=6",
		"pattern={kind=broadcast,protocol=simple,size=2GiB} sweep.nnodes=3",
		"pattern={kind=alltoall,algorithm=direct,size=97MiB} sweep.nnodes=13 cluster.fabric.routing=ecmp",
	}
	const neighbour = `{kind=alltoall,algorithm=pairwise,size=300MiB,group={stride=24},background=true}`
	troubles := []string{
		"", "noise.message_jitter=100ns", "noise.message_jitter=1us", "noise.slow_nics=9 noise.slowdown=3",
		"noise.slow_nics=17 noise.slow_from=200us", "noise.late_by=300us", "noise.failed_links=nic10-leaf2",
		"cluster.fabric={kind=fat-tree,nodes_per_leaf=2,oversubscription=2}", "placement.policy=random cluster.nnodes=100", neighbour,
	}
	for trial := range *shortcutTrials {
		dice := sim.NewSeed(1, trial).Stream(0)
		work, trouble := works[trial%len(works)], troubles[dice.IntN(len(troubles))]
		keys := strings.Fields(strings.Replace(work, "SIZE", fmt.Sprint(1000003<<dice.IntN(12)), 1) + " sweep.timing=single")
		if trouble == neighbour {
			keys[0] = "pattern={kind=sequence,step=[" + neighbour + "," + strings.TrimPrefix(keys[0], "pattern=") + "]}"
		} else {
			keys = append(keys, strings.Fields(trouble)...)
		}
		s, err := catalog.Default().Parse("s.toml", "", append(keys, "network.exact=[false,true]"))
		if err != nil {
			t.Fatal(err)
		}
		short, shortErr := s.Points[0].Sample(t.Context(), trial, experiment.Watchers{})
		long, longErr := s.Points[1].Sample(t.Context(), trial, experiment.Watchers{})
		bound := 0.02
		if trouble == "" {
			bound = 0.01
		}
		t.Logf("%+.2f%% by %v: %v", 100*(short.Seconds/long.Seconds-1), short.Shortcuts, keys)
		if err := cmp.Or(shortErr, longErr); err != nil || short.Shortcuts == 0 && !strings.HasSuffix(trouble, "=1us") || long.Shortcuts != 0 || !within(short.Seconds, long.Seconds, bound) || !within(short.Bytes, long.Bytes, 1e-4) {
			t.Errorf("%v: %+v, and the long way %+v (%v)", keys, short, long, err)
		}
	}
}

func TestDetoursCostTheSameByDefaultAsWithEveryMessage(t *testing.T) {
	times := seconds(t, "sweep.nnodes=4", "pattern={kind=broadcast,size=4GiB}", "noise={os_period=1ms,os_duration=100us}", "sweep.timing=single", "network.exact=[false,true]")
	if times[0] != times[1] {
		t.Errorf("took %v", times)
	}
}
