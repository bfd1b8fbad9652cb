package collective

import (
	"math/bits"
	"slices"

	"simrun/patterns"
	"simrun/sim"
)

const pipelined = TakesChannels | TakesChunk

// Other algorithms are made of these.
var (
	ringAllreduce     = &Algorithm{Allreduce, "ring", pipelined | splits | linear, planRing, ringTraffic}
	ringReduceScatter = &Algorithm{ReduceScatter, "ring", pipelined | linear, planRing, ringTraffic}
	// Bruck's takes few rounds and moves the least data on any number of nodes.
	bruckAllreduce = &Algorithm{Allreduce, "bruck", splits, planBruck, logTraffic}
)

// algorithms are the built-in ones. The first of each kind is its default.
var algorithms = []*Algorithm{
	{Allreduce, "tree", TakesTree | pipelined, planTree, treeTraffic},
	ringAllreduce,
	{Allreduce, "recursive-doubling", 0, planDoubling, doublingTraffic},
	{Allreduce, "halving-doubling", splits, planHalving, halvingTraffic},
	bruckAllreduce,
	{Allreduce, "double-binary-tree", pipelined, planDoubleTree, doubleTreeTraffic},
	{Allreduce, "hierarchical", TakesStages | TakesChunk, planHierarchical, hierarchicalTraffic},
	{Allreduce, "in-network", TakesChunk | NeedsNodeSwitch | NeedsFabricSwitch, planInNetwork, inNetworkTraffic},
	{Allreduce, "nvls-tree", pipelined | NeedsNodeSwitch | onEveryRail, planNVLSTree, nvlsTreeTraffic},
	{Allreduce, "straggler-aware", TakesLateRank | TakesChannels | linear, planStraggler, stragglerTraffic},
	{Barrier, "tree", 0, planTreeBarrier, treeTraffic},
	{Barrier, "dissemination", 0, planDissemination, disseminationTraffic},
	{Broadcast, "tree", TakesTree | pipelined, planTree, treeTraffic},
	{Broadcast, "ring", pipelined | linear, planChain, chainTraffic},
	{Reduce, "tree", TakesTree | pipelined, planTree, treeTraffic},
	{Reduce, "ring", pipelined | linear, planChain, chainTraffic},
	{Allgather, "ring", pipelined | linear, planRing, ringTraffic},
	{Allgather, "recursive-doubling", 0, planHalving, halvingTraffic},
	{Allgather, "bruck", 0, planBruck, logTraffic},
	{Allgather, "pat", TakesChannels | onEveryRail, planPAT, patTraffic},
	ringReduceScatter,
	{ReduceScatter, "recursive-halving", 0, planHalving, halvingTraffic},
	{ReduceScatter, "bruck", 0, planBruck, logTraffic},
	{ReduceScatter, "pat", TakesChannels | onEveryRail, planPAT, patTraffic},
	{Alltoall, "direct", 0, planDirect, directTraffic},
	{Alltoall, "pairwise", 0, planPairwise, pairwiseTraffic},
	{Alltoall, "bruck", 0, planBruckAlltoall, logTraffic},
}

// An Algorithm is one way to compute a collective.
type Algorithm struct {
	Kind     Kind
	Name     string
	features Feature
	plan     func(job) patterns.Machine
	traffic  func(Kind, Options, patterns.Shape) Traffic
}

// Define returns an algorithm whose machine is made for each size and group. The machine
// must say what its messages hold, with Send.Carry.
func Define(kind Kind, name string, machine func(size sim.Bytes, group patterns.Layout) patterns.Machine) *Algorithm {
	plan := func(j job) patterns.Machine { return machine(j.Size, *j.layout()) }
	return &Algorithm{kind, name, Unproven, plan, logTraffic}
}

// A Feature is something that not every algorithm has.
type Feature uint16

// Most are Options that an algorithm may take. Window goes with the Chunk of a ring.
const (
	TakesTree Feature = 1 << iota
	TakesChannels
	TakesChunk
	// TakesStages stands for Intra and Inter, to which Tree and Chunk pass on.
	TakesStages
	// TakesLateRank stands for LateRank and Slices.
	TakesLateRank
	// Unproven marks an algorithm from Define, which no test of this package has checked.
	Unproven
	// NeedsNodeSwitch says that members who share a node must share a switch too.
	NeedsNodeSwitch
	// NeedsFabricSwitch says that members of different nodes need a fabric that reduces.
	NeedsFabricSwitch
	// splits marks an allreduce that also runs as a reduce-scatter or an allgather.
	splits
	// onEveryRail marks one whose every member crosses between nodes, in each channel.
	onEveryRail
	// linear marks a ring or a chain, whose pipeline is as long as the group.
	linear
)

// Has reports whether the algorithm has a feature.
func (a *Algorithm) Has(f Feature) bool { return a.features&f != 0 }

func (a *Algorithm) String() string { return a.Name }

// Algorithms returns the algorithms of a kind. The first is the usual one.
func Algorithms(k Kind) []*Algorithm {
	return slices.DeleteFunc(slices.Clone(algorithms), func(a *Algorithm) bool { return a.Kind != k })
}

// Find returns the algorithm of a kind with a name, or nil.
func Find(k Kind, name string) *Algorithm {
	for _, a := range algorithms {
		if a.Kind == k && a.Name == name {
			return a
		}
	}
	return nil
}

// New returns a machine that runs the algorithm on any group. It keeps what it
// works out about each group, so it serves one simulation at a time.
func (a *Algorithm) New(o Options) patterns.Machine {
	o = a.taken(o)
	if m := unplanned(a, o); m != nil {
		return m
	}
	return &planner{algorithm: a, options: o}
}

// taken clears the options that the algorithm does not take.
func (a *Algorithm) taken(o Options) Options {
	if !a.Has(TakesChannels|TakesStages) || a.Has(TakesStages) && o.Channels != Auto {
		o.Channels = 1
	}
	if !a.Has(TakesChunk) {
		o.Chunk = 0
	}
	if a.Kind == Allreduce && a.Has(TakesTree) {
		o.Channels, o.Chunk = max(o.Channels, 1), max(o.Chunk, 0)
	}
	return o
}

// For returns the options with which the algorithm runs on a group of some shape.
func (a *Algorithm) For(o Options, s patterns.Shape) Options {
	o = a.taken(o)
	if o.Channels == Auto && a.Has(TakesChannels) {
		const leastShare = 4 * sim.KiB // as in NCCL
		o.Channels, o.AllLinks = int(max(1, min(sim.Bytes(a.autoChannels(s)), o.Size/leastShare))), true
	}
	if o.Chunk == Auto {
		o.Chunk = a.autoChunk(o.Size/sim.Bytes(o.channels()), s)
	}
	return o
}

func (a *Algorithm) autoChannels(s patterns.Shape) int {
	switch {
	case a.Has(onEveryRail):
		return 1
	case s.Domains > 1:
		return s.Rails
	case s.Mesh && a.Has(linear):
		return MeshRings(s.Ranks)
	case s.Mesh:
		return s.Ranks
	}
	return 1
}

// autoChunk cuts a channel's data into enough chunks that filling the pipeline takes
// a small part of the time, unless a message's overhead would then count.
func (a *Algorithm) autoChunk(size sim.Bytes, s patterns.Shape) sim.Bytes {
	least, chunks := 128*sim.KiB, 256
	switch {
	case a.Has(TakesStages): // each slice pays the latency of the slowest stage
		least, chunks = 8*sim.MiB, 8*s.PerDomain
	case a.Has(NeedsNodeSwitch):
		least, chunks = 32*sim.KiB, 128*s.PerDomain
	case a.Has(linear):
		chunks = 8 * s.Ranks
	}
	return max(least, sim.CeilDiv(size, sim.Bytes(chunks)))
}

// Traffic estimates what one operation costs to simulate.
type Traffic struct {
	// Messages is how many are sent, and InFlight how many are live at once.
	Messages, InFlight float64
	// Backlog is how many may be left unreceived when their senders have ended.
	Backlog float64
	// Bytes and Seconds are the memory and the CPU time that it takes beside them.
	Bytes, Seconds float64
	// InSwitches says that switches may reduce and multicast some of it.
	InSwitches bool
}

// A rank that has many connections open at once misses the cache at each message.
const secondsForStreamed = 300e-9

// Traffic estimates the algorithm's traffic. For a built-in one the count of messages is
// exact if all nodes have as many members.
func (a *Algorithm) Traffic(o Options, s patterns.Shape) Traffic {
	t := a.traffic(a.Kind, a.For(o, s), s)
	t.InSwitches = t.InSwitches || a.Has(NeedsNodeSwitch)
	return t
}

// log2 is the base-2 logarithm, rounded up.
func log2(n int) int { return bits.Len(uint(n - 1)) }
