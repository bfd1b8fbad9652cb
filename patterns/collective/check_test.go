package collective_test

import (
	"fmt"
	"testing"

	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology"
)

// nodesOf returns the ideal cluster with larger nodes, in which combining takes time.
func nodesOf(gpus, nics int) topology.Cluster {
	c := topology.Ideal()
	c.GPUsPerNode, c.NIC.PerNode, c.GPU.Combine = gpus, nics, sim.PerBytes(1, 1)
	return c
}

func lay(t testing.TB, c topology.Cluster, ranks int) *topology.Topology {
	t.Helper()
	machine, err := topology.New(c, ranks)
	if err != nil {
		t.Fatal(err)
	}
	return machine
}

func everyAlgorithm(t *testing.T, test func(*testing.T, *collective.Algorithm)) {
	for _, kind := range collective.Kinds() {
		for _, a := range collective.Algorithms(kind) {
			t.Run(kind.String()+"/"+a.Name, func(t *testing.T) { test(t, a) })
		}
	}
}

func check(t *testing.T, a *collective.Algorithm, o collective.Options, c topology.Cluster, ranks int, seed sim.Seed) {
	t.Helper()
	if err := collective.Check(t.Context(), lay(t, c, ranks), seed, a.Kind, o.Size, a.New(o)); err != nil {
		t.Fatalf("%s: %v", fmt.Sprintf("%d ranks, %d a node, seed %d, %+v", ranks, c.GPUsPerNode, seed, o), err)
	}
}

func TestEveryAlgorithmComputesItsCollective(t *testing.T) {
	everyAlgorithm(t, func(t *testing.T, a *collective.Algorithm) {
		for ranks := 1; ranks <= 33; ranks++ {
			seed := sim.Seed(3 * ranks)
			check(t, a, collective.Options{Size: 1003, Queued: true}, topology.Ideal(), ranks, seed)
			check(t, a, collective.Options{Size: 7, Tree: collective.Binary}, nodesOf(8, 8), ranks, seed+1)
			chunk := sim.Bytes(100)
			if a.Name == "ring" && a.Kind != collective.Broadcast && a.Kind != collective.Reduce {
				chunk = sim.Bytes(150 / ranks)
			}
			check(t, a, collective.Options{Size: 1003, Channels: 3, Chunk: chunk, Window: 2}, nodesOf(4, 2), ranks, seed+2)
		}
		check(t, a, collective.Options{Size: 1_000_003}, nodesOf(8, 8), 127, 1)
	})
}

func TestOneNodeSwitchComputesEachHalf(t *testing.T) {
	for _, kind := range []collective.Kind{collective.Allgather, collective.ReduceScatter} {
		for ranks := 1; ranks <= 8; ranks++ {
			check(t, collective.InOneNode(kind), collective.Options{Size: 1003, Channels: 2, Chunk: 30}, nodesOf(8, 8), ranks, sim.Seed(ranks))
		}
	}
}

func TestHierarchicalComposesAnyStages(t *testing.T) {
	inside, between := collective.Stages()
	for _, intra := range inside {
		for _, inter := range between {
			for _, ranks := range []int{2, 5, 6, 7, 13, 15, 23} {
				o := collective.Options{Size: 1003, Chunk: 90, Intra: intra, Inter: inter}
				check(t, collective.Find(collective.Allreduce, "hierarchical"), o, nodesOf(5, 5), ranks, sim.Seed(ranks))
			}
		}
	}
}
