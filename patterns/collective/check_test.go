package collective_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/patterntest"
	"simrun/patterns/sequence"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/shuffle"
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
		t.Fatalf("%d ranks, %d a node, seed %d, %+v: %v", ranks, c.GPUsPerNode, seed, o, err)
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
		check(t, a, collective.Options{Size: 100, Channels: 2, Chunk: 20}, nodesOf(6, 3), 127, 2)
	})
}

func TestSwitchesComputeWithEveryFeed(t *testing.T) {
	o := collective.Options{Size: 1003, Channels: 2, Chunk: 30}
	for _, feed := range []collective.Feed{collective.BySwitch, collective.Directly, collective.ByChain} {
		for ranks := 1; ranks <= 17; ranks++ {
			check(t, collective.InSwitches(collective.Allreduce, feed), o, nodesOf(5, 3), ranks, sim.Seed(ranks))
			if feed != collective.ByChain && (ranks < 4 || ranks%4 == 0) {
				check(t, collective.InSwitches(collective.Allgather, feed), o, nodesOf(4, 4), ranks, sim.Seed(ranks))
				check(t, collective.InSwitches(collective.ReduceScatter, feed), o, nodesOf(4, 4), ranks, sim.Seed(ranks))
			}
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

// A faulty ring reduces and spreads like the real one, but for its fault.
type faulty struct {
	fault string
	size  sim.Bytes
}

func (f faulty) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Done {
		return
	}
	step, me, n := int(c.State().Step), c.Member(), c.Size()
	steps, reducing, tag := 2*(n-1), n-1, step
	piece := patterns.Span{Size: f.size}.Piece((me-step+2*n)%n, n)
	switch f.fault {
	case "a step short":
		steps--
	case "adds the result":
		reducing++
	case "drops the last byte":
		piece.Size = min(piece.Size, f.size-1-piece.Offset)
	case "waits for a stray tag":
		tag += me
	}
	if step == steps {
		return
	}
	c.State().Step++
	effect := patterns.Replace
	if step < reducing {
		effect = patterns.Combine
	}
	c.Send((me+1)%n, step, piece.Size).Carry(piece, effect).Detach()
	if recv := c.Recv((me+n-1)%n, tag); f.fault == "sends before it has received" {
		recv.Notify(0)
		c.PauseUntil(c.Now() + 10*sim.Nanosecond)
	}
}

func TestCheckFindsFaults(t *testing.T) {
	const size = 1000
	another := func(kind collective.Kind, name string) patterns.Machine {
		return collective.Find(kind, name).New(collective.Options{Size: size})
	}
	for _, test := range []struct {
		kind    collective.Kind
		machine patterns.Machine
		want    string
	}{
		{collective.Allreduce, faulty{"none", size}, "<nil>"},
		{collective.Allreduce, faulty{"a step short", size}, "0 times, not once"},
		{collective.Allreduce, faulty{"adds the result", size}, "2 times, not once"},
		{collective.Allreduce, faulty{"drops the last byte", size}, "bytes 999 to 999"},
		{collective.Allreduce, faulty{"sends before it has received", size}, "wrong allreduce"},
		{collective.Allreduce, faulty{"waits for a stray tag", size}, "stalled"},
		{collective.Allreduce, another(collective.Reduce, "tree"), "0 times, not once"},
		{collective.Barrier, another(collective.Broadcast, "tree"), "may leave the barrier before member"},
		{collective.Barrier, another(collective.Reduce, "ring"), "may leave the barrier before member"},
		{collective.Broadcast, another(collective.Allreduce, "ring"), "once, not 0 times"},
		{collective.Reduce, another(collective.ReduceScatter, "ring"), "0 times, not once"},
		{collective.Allgather, another(collective.Broadcast, "ring"), "0 times, not once"},
		{collective.ReduceScatter, another(collective.Reduce, "tree"), "0 times, not once"},
		{collective.Alltoall, another(collective.Allgather, "bruck"), "wrong alltoall"},
	} {
		err := collective.Check(t.Context(), lay(t, topology.Ideal(), 5), 1, test.kind, size, test.machine)
		if !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%v by %v: got %v, want %q", test.kind, test.machine, err, test.want)
		}
	}
}

// byPiece hands each message to one of two audits: large pieces to the first.
type byPiece struct {
	audits [2]*collective.GroupAudit
	ends   map[network.OpID][2]int
	owners map[network.OpID]*collective.GroupAudit
}

const largePiece = 1000

func (b *byPiece) Sent(id network.OpID, src, dst int) { b.ends[id] = [2]int{src, dst} }

func (b *byPiece) Carried(id network.OpID, piece patterns.Span, effect patterns.Effect) {
	if piece.Size == 0 {
		return
	}
	if b.owners[id] == nil {
		if b.owners[id] = b.audits[1]; piece.Size >= largePiece {
			b.owners[id] = b.audits[0]
		}
		b.owners[id].Sent(id, b.ends[id][0], b.ends[id][1])
	}
	b.owners[id].Carried(id, piece, effect)
}

func (b *byPiece) Received(id network.OpID) {
	if audit := b.owners[id]; audit != nil {
		audit.Received(id)
		delete(b.owners, id)
	}
}

func TestTwoAllreducesOverlapOnOverlappingGroups(t *testing.T) {
	sizes := [2]sim.Bytes{sim.GiB, largePiece - 1}
	all := collective.Algorithms(collective.Allreduce)
	for _, groups := range [][2]patterns.Group{
		{patterns.Range(0, 1, 9), patterns.List(11, 3, 8, 2, 7, 4, 10)},
		{patterns.Range(1, 2, 6), patterns.Range(1, 2, 6)},
	} {
		for seed := range len(all) * len(all) {
			auditor := &byPiece{ends: map[network.OpID][2]int{}, owners: map[network.OpID]*collective.GroupAudit{}}
			var steps []sequence.Step
			pair := [2]*collective.Algorithm{all[seed/len(all)], all[seed%len(all)]}
			for i, a := range pair {
				auditor.audits[i] = collective.NewAudit(collective.Allreduce, sizes[i], groups[i])
				m := auditor.audits[i].Watch(a.New(collective.Options{Size: sizes[i], Channels: 1 + i, Chunk: sizes[i] / 9}))
				steps = append(steps, sequence.Step{Machine: func(int) patterns.Machine { return m }, Groups: sequence.Only(groups[i]), Background: true})
			}
			c := patterntest.Config(t, nodesOf(4, 2), 12, shuffle.Spec{})
			c.Seed, c.Auditor = sim.Seed(seed), auditor
			_, err := patterns.Run(t.Context(), c, sequence.New(steps, 1))
			if err = errors.Join(err, auditor.audits[0].Err(), auditor.audits[1].Err()); err != nil {
				t.Errorf("%v: %v", pair, err)
			}
		}
	}
}

func TestAnyGroupInAnyOrder(t *testing.T) {
	group := patterns.List(9, 2, 14, 3, 8, 0, 13, 5, 10)
	everyAlgorithm(t, func(t *testing.T, a *collective.Algorithm) {
		for seed := range sim.Seed(4) {
			audit := collective.NewAudit(a.Kind, 1003, group)
			m := audit.Watch(a.New(collective.Options{Size: 1003, Channels: int(seed), Chunk: 40 * sim.Bytes(seed)}))
			c := patterntest.Config(t, nodesOf(4, 4), 16, shuffle.Spec{})
			c.Seed, c.Auditor = seed, audit
			step := sequence.Step{Machine: func(int) patterns.Machine { return m }, Groups: sequence.Only(group)}
			_, err := patterns.Run(t.Context(), c, sequence.New([]sequence.Step{step}, 1))
			if err = errors.Join(err, audit.Err()); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestPipelinesPassTheirWindow(t *testing.T) {
	everyAlgorithm(t, func(t *testing.T, a *collective.Algorithm) {
		if a.Has(collective.TakesChunk) {
			check(t, a, collective.Options{Size: 1300, Chunk: 1}, nodesOf(2, 1), 3, 1)
		}
	})
}
