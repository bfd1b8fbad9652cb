package flow_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
)

func pick[T any](r *sim.Stream, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomCluster(r *sim.Stream) topology.Cluster {
	link := func() topology.Link {
		return topology.Link{Bandwidth: sim.Rate(10+r.IntN(90)) * sim.GBps, Latency: sim.Time(r.IntN(1000)) * sim.Nanosecond}
	}
	c := cluster(0, pick(r, 0, us/4))
	c.GPUsPerNode, c.NIC.PerNode = pick(r, 1, 2, 4), pick(r, 1, 2, 4)
	c.Intra.Link, c.NIC.Link, c.FabricLink = link(), link(), link()
	c.Intra.Kind = pick(r, topology.IntraSwitch, topology.FullMesh, topology.PCIe)
	leaves := topology.Leaves{
		NodesPerLeaf: 1 + r.IntN(3), Spines: 1 + r.IntN(3), Routing: pick(r, topology.Destination, topology.ECMP, topology.Spray),
	}
	c.Fabric = pick[topology.Fabric](r,
		nil, topology.FatTree{Leaves: leaves}, topology.FatTree{Leaves: leaves, LeavesPerPod: 2},
		topology.Rails{Leaves: leaves}, topology.Rails{Leaves: leaves, Only: true},
		topology.Dragonfly{NodesPerRouter: 1, RoutersPerGroup: 3}, topology.Grid{}, topology.Grid{Dims: []int{0, 0}, Wrap: true},
	)
	return c
}

// A passage is a message that was on a link at some time between two.
type passage struct {
	size     sim.Bytes
	from, to sim.Time
}

// A ledger checks each message against its own bounds, and notes it on its links.
type ledger struct {
	t        *testing.T
	machine  *topology.Topology
	passages [][]passage
}

func (*ledger) Activity(network.Activity) {}

func (l *ledger) Message(f topology.Flow, size sim.Bytes, issued, arrived sim.Time) {
	path := l.machine.Path(f)
	if f.Via != topology.FromSwitch {
		issued += l.machine.Overhead(f.Src, f.Dst)
	}
	drained := arrived - path.Latency
	if least := path.Bandwidth.Time(size); drained-issued < least {
		l.t.Errorf("%+v drains %d bytes in %v, but takes %v alone", f, size, drained-issued, least)
	}
	for _, link := range l.machine.Route(nil, f) {
		l.passages[link] = append(l.passages[link], passage{size, issued, drained})
	}
}

// audit checks that no link carried more in any stretch of time than it can. Each
// message's end is rounded to a picosecond.
func (l *ledger) audit() {
	for link, passages := range l.passages {
		perByte := l.machine.Link(topology.LinkID(link)).Bandwidth.PerByte()
		slices.SortFunc(passages, func(a, b passage) int { return cmp.Compare(a.to, b.to) })
		for _, first := range passages {
			var bytes sim.Bytes
			var rounding sim.Time
			for _, p := range passages {
				if p.from < first.from {
					continue
				}
				if bytes, rounding = bytes+p.size, rounding+1; perByte.Time(bytes) > p.to-first.from+rounding {
					l.t.Fatalf("%s carries %d bytes from %v to %v", l.machine.LinkName(topology.LinkID(link)), bytes, first.from, p.to)
				}
			}
		}
	}
}

// leastTime bounds a collective from below, whatever its algorithm. Some rank
// takes in the whole buffer, or all but its own block, through its own links; and
// if there are two nodes, something crosses from one to the other.
func leastTime(machine *topology.Topology, kind collective.Kind, size sim.Bytes) sim.Time {
	c, ranks := machine.Cluster, machine.Ranks()
	switch kind {
	case collective.Barrier:
		size = 0
	case collective.Allgather, collective.ReduceScatter, collective.Alltoall:
		size -= size/sim.Bytes(ranks) + sim.Bytes(ranks)
	}
	intake := c.Intra.Bandwidth + c.NIC.Bandwidth*sim.Rate(max(1, c.NIC.PerNode/c.GPUsPerNode))
	least := intake.Time(max(size, 0))
	if ranks > c.GPUsPerNode {
		least = max(least, 2*c.NIC.Latency)
	}
	return least
}

func TestNoResultBeatsItsBounds(t *testing.T) {
	for _, kind := range collective.Kinds() {
		for _, algorithm := range collective.Algorithms(kind) {
			for trial := range 24 {
				t.Run(fmt.Sprint(kind, "/", algorithm.Name, "/", trial), func(t *testing.T) {
					seed := sim.NewSeed(1, trial).For(t.Name())
					checkBounds(t, algorithm, seed)
				})
			}
		}
	}
}

// randomConfig draws a machine that has the switches which an algorithm needs.
func randomConfig(t *testing.T, r *sim.Stream, algorithm *collective.Algorithm) patterns.Config {
	for {
		c := randomCluster(r)
		if algorithm.Has(collective.NeedsNodeSwitch) {
			c.Intra.Kind = topology.IntraSwitch
		}
		config := patterntest.Config(t, c, 2+r.IntN(19), flow.Spec{})
		if !algorithm.Has(collective.NeedsFabricSwitch) || config.Topology.FabricReduces() {
			return config
		}
	}
}

func checkBounds(t *testing.T, algorithm *collective.Algorithm, seed sim.Seed) {
	r := new(seed.Stream(0))
	config := randomConfig(t, r, algorithm)
	config.Seed, config.Noise.MessageJitter = seed, pick(r, 0, us/10)
	config.Noise.Slow = network.Slow{Factor: 3, From: pick(r, 0, 5*us), NICs: network.Selection{Count: r.IntN(2)}}
	options := collective.Options{Size: sim.Bytes(r.IntN(1 << r.IntN(24)))}
	if algorithm.Has(collective.TakesChannels) {
		options.Channels = 1 + r.IntN(3)
	}
	if algorithm.Has(collective.TakesChunk) {
		options.Chunk = pick(r, 0, options.Size/5)
	}
	result := patterntest.Run(t, config, func() patterns.Machine { return algorithm.New(options) })
	if least := leastTime(config.Topology, algorithm.Kind, options.Size); result.Time < least {
		t.Errorf("%+v on %+v takes %v, under the bound of %v", options, config.Topology.Cluster, result.Time, least)
	}
	l := &ledger{t, config.Topology, make([][]passage, config.Topology.Links())}
	config.Observer = l
	if _, err := patterns.Run(t.Context(), config, algorithm.New(options)); err != nil {
		t.Fatal(err)
	}
	l.audit()
}
