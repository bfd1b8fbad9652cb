package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/nccl"
	"simrun/sim"
	"simrun/topology"
)

var (
	algorithmKey = newKey("pattern.algorithm", config.Texts, "(`\"nccl\"` on a GPU preset under `flow`, unless `tree_type` is given; else the kind's first)",
		"The algorithm of a collective; [patterns.md](patterns.md) lists them. `msccl` runs the schedule of `pattern.file`.").
		Only("to collectives, and to traces whose collectives are simulated")
	treeTypeKey = newKey("pattern.tree_type", config.Enum(collective.Deep, collective.Binary), `"deep"`, "The shape of the tree; `deep` is binomial.").
			Only(whenAlgorithmHas(collective.TakesTree) + ", and not to a barrier").Chooses(algorithmKey.Name)
	channelsKey = newKey("pattern.channels", config.Integers(1, collective.MaxChannels).Or("auto", collective.Auto), `"auto"`,
		"Rings or trees that share the data, each crossing between nodes at another GPU. `auto` uses all NICs on a GPU preset, and is 1 on `ideal` and for the `tree` allreduce.").
		Only(whenAlgorithmHas(collective.TakesChannels))
	chunkSizes = config.Sizes.Where(func(b sim.Bytes) bool { return b > 0 }, `write a size above zero, such as "512KiB"`).Or("auto", collective.Auto).Or("none", 0)
	chunkKey   = newKey("pattern.chunk_size", chunkSizes, `"auto"`,
		"The data is pipelined in chunks of at most this size. `auto` fills the pipeline on a GPU preset, and is `none` on `ideal` and for the `tree` allreduce.").
		Only(whenAlgorithmHas(collective.TakesChunk))
	intraAlgorithmKey = newKey("pattern.intra_algorithm", config.Enum(intraStages...), fmt.Sprintf("%q", intraStages[0]),
		"The allreduce whose halves run inside each node.").Only(whenAlgorithmHas(collective.TakesStages))
	interAlgorithmKey = newKey("pattern.inter_algorithm", config.Enum(interStages...), fmt.Sprintf("%q", interStages[0]),
		"The allreduce between the nodes.").Only(whenAlgorithmHas(collective.TakesStages))
	slicesKey = newKey("pattern.slices", config.Integers(1, 1024), "8",
		"The parts in which the data of `noise.late_rank` is pipelined. More cost less bandwidth and more latency.").Only(whenAlgorithmHas(collective.TakesLateRank))

	sizeKey    = newKey("pattern.size", config.Sizes, "(8 B; 0 for a barrier)", "The size of the operation, as nccl-tests counts it.").Displaces("pattern.num_doubles")
	doublesKey = newKey("pattern.num_doubles", config.Integers(0, int(sim.MaxBytes/8)), "(none)", "The size in doubles of 8 bytes.").Displaces("pattern.size")

	intraStages, interStages = collective.Stages()
)

func whenAlgorithmHas(f collective.Feature) string {
	var names []string
	for _, kind := range collective.Kinds() {
		for _, a := range collective.Algorithms(kind) {
			if a.Has(f) && !slices.Contains(names, a.Name) {
				names = append(names, a.Name)
			}
		}
	}
	if f&(collective.TakesChannels|collective.TakesChunk) != 0 {
		names = append(names, ncclName)
	}
	return "with algorithm = " + input.Either(names)
}

// A collectiveChoice is an algorithm with all its settings but the size.
type collectiveChoice struct {
	// Name is such as "deep tree". Tree is the shape of an algorithm that is only a tree.
	Name, Tree string
	// New returns a machine for any group, and for one simulation at a time.
	New     func(size sim.Bytes) patterns.Machine
	Traffic func(size sim.Bytes, s patterns.Shape) collective.Traffic
	// Inspect, if set, gives further columns, which say what the algorithm chose.
	Inspect         func(size sim.Bytes, s patterns.Shape) []table.Field
	chunk           sim.Bytes // as the scenario gave it, if it did
	needsNodeSwitch bool
	// needsFabricSwitch, if set, refuses the key that chose to reduce in the fabric.
	needsFabricSwitch func(r config.Scope, why string)
}

// readAlgorithm reads pattern.algorithm and the keys of the one that it names.
func readAlgorithm(r *Reader, p *experiment.Point, kind collective.Kind, s patterns.Shape) collectiveChoice {
	name := config.Pick(r, algorithmKey, algorithmsOf(r, p, kind)...)
	if name == mscclName {
		return readMSCCL(r, p, &kind, s)
	}
	return readNamed(r, p, kind, name)
}

// algorithmsOf names those of a kind. The point's default comes first.
func algorithmsOf(r *Reader, p *experiment.Point, kind collective.Kind) []string {
	names := r.catalog.algorithms[kind]
	asksForTree := r.catalog.algorithm(kind, names[0]).Has(collective.TakesTree) && treeTypeKey.IsSet(r)
	if i := slices.Index(names, ncclName); i > 0 && runsNCCL(r, p) && !asksForTree {
		return slices.Concat(names[i:i+1], names[:i], names[i+1:])
	}
	return names
}

func (c *Catalog) algorithm(kind collective.Kind, name string) *collective.Algorithm {
	return c.Algorithms[slices.IndexFunc(c.Algorithms, func(a *collective.Algorithm) bool { return a.Kind == kind && a.Name == name })]
}

func readNamed(r *Reader, p *experiment.Point, kind collective.Kind, name string) collectiveChoice {
	if name == ncclName {
		return readNCCL(r, p, nccl.Operation(kind))
	}
	return readOptions(r, p, r.catalog.algorithm(kind, name))
}

func readOptions(r *Reader, p *experiment.Point, a *collective.Algorithm) collectiveChoice {
	o := collective.Options{Queued: p.Network.Queued}
	name, inter, refuseInter := a.Name, a, algorithmKey.Refuse
	if a.Has(collective.TakesStages) {
		o.Intra, o.Inter = intraAlgorithmKey.Get(r), interAlgorithmKey.Get(r)
		inter, refuseInter = o.Inter, interAlgorithmKey.Refuse
		name = fmt.Sprintf("%s, %v inside and %v between nodes", name, o.Intra, o.Inter)
	}
	if inter.Has(collective.TakesTree) {
		o.Tree = treeTypeKey.Get(r)
		name = strings.Replace(name, "tree", o.Tree.String()+" tree", 1)
	}
	if a.Has(collective.TakesLateRank) {
		o.Slices = slicesKey.Get(r)
		if lateByKey.IsSet(r) {
			o.LateRank = lateRankKey.Get(r)
		}
	}
	o.Channels, o.Chunk = collective.Auto, collective.Auto
	if a.Has(collective.TakesChannels) {
		o.Channels = channelsKey.Get(r)
	}
	if a.Has(collective.TakesChunk) {
		o.Chunk = chunkKey.Get(r)
	}
	stacked := readStack(r, p)
	if !stacked && !hasRealGPUs(r) {
		o.Channels, o.Chunk = max(o.Channels, 1), max(o.Chunk, 0)
	}
	sized := func(size sim.Bytes) collective.Options {
		o := o
		o.Size = size
		return o
	}
	choice := collectiveChoice{
		Name: name, chunk: o.Chunk, needsNodeSwitch: a.Has(collective.NeedsNodeSwitch),
		New:     func(size sim.Bytes) patterns.Machine { return a.New(sized(size)) },
		Traffic: func(size sim.Bytes, s patterns.Shape) collective.Traffic { return a.Traffic(sized(size), s) },
	}
	if a.Has(collective.TakesTree) {
		choice.Tree = o.Tree.String()
	}
	if stacked {
		config := readNCCLConfig(r, p)
		choice.payNCCL(r, p, ncclProtocolKey.KeyInfo, func(size sim.Bytes) *nccl.Call { return config.Stack(a, sized(size)) })
	}
	if a.Has(collective.Unproven) {
		choice.prove(r, p, a)
	}
	if inter.Has(collective.NeedsFabricSwitch) {
		choice.needsFabricSwitch = refuseInter
	}
	return choice
}

func readPayload(r *Reader, usual sim.Bytes) sim.Bytes {
	if doublesKey.IsSet(r) {
		return 8 * sim.Bytes(doublesKey.Get(r))
	}
	return sizeKey.GetOr(r, usual)
}

func readCollective(r *Reader, p *experiment.Point, kind collective.Kind, s patterns.Shape) experiment.Workload {
	usual := sim.Bytes(8)
	if kind == collective.Barrier {
		usual = 0
	}
	size, choice := readPayload(r, usual), readAlgorithm(r, p, kind, s)
	choice.check(r, p, size, s)
	w := operationOf(nccl.Operation(kind), size, choice, s)
	w.Collective = &kind
	if kind == collective.Barrier {
		w.Derive = nil
	}
	return w
}

// check refuses a choice that cannot run at a size, on groups of a shape.
func (c collectiveChoice) check(r *Reader, p *experiment.Point, size sim.Bytes, s patterns.Shape) {
	if least := sim.CeilDiv(size, collective.MaxChunks); c.chunk > 0 && c.chunk < least {
		chunkKey.Refuse(r, fmt.Sprintf("this cuts %v into more than %d chunks; write at least %v", size, collective.MaxChunks, least))
	}
	if c.needsNodeSwitch && s.PerDomain > 1 && p.Cluster.Intra.Kind != topology.IntraSwitch {
		algorithmKey.Refuse(r, c.Name+` reduces in a switch inside each node, and this cluster has none; `+
			`write algorithm = "hierarchical" with inter_algorithm = "in-network", or set cluster.intra.kind = "switch"`)
	}
	if c.needsFabricSwitch != nil && s.Ranks > s.PerDomain && !p.Topology.FabricReduces() {
		c.needsFabricSwitch(r, `in-network reduces in a tree of switches between the nodes, and a torus, mesh or dragonfly has none; `+
			`write another, such as "nvls-tree" or "bruck", or set cluster.fabric.kind = "switch", "fat-tree", "rail" or "rail-only"`)
	}
}

func operationOf(o nccl.Operation, size sim.Bytes, choice collectiveChoice, s patterns.Shape) experiment.Workload {
	var chosen []table.Field
	if choice.Inspect != nil {
		chosen = choice.Inspect(size, s)
	}
	traffic, rates := choice.Traffic(size, s), bandwidthColumns(float64(size), o.BusFactor(s.Ranks))
	return experiment.Workload{
		Name: fmt.Sprintf("%v (%s)", o, choice.Name), Algorithm: choice.Name, Tree: choice.Tree, Repeatable: true, Size: size, InSwitches: traffic.InSwitches,
		Messages: traffic.Messages, InFlight: traffic.InFlight, Backlog: traffic.Backlog, Bytes: traffic.Bytes, Seconds: traffic.Seconds,
		Start: func(context.Context, sim.Seed) (experiment.Instance, error) {
			return experiment.Instance{Machine: choice.New(size)}, nil
		},
		Derive: func(seconds float64) []table.Field { return append(rates(seconds), chosen...) },
	}
}

func bandwidthColumns(bytes, busFactor float64) func(seconds float64) []table.Field {
	return func(seconds float64) []table.Field {
		fields := []table.Field{{Name: "algbw_GBps"}, {Name: "busbw_GBps"}}
		if seconds > 0 {
			rate := bytes / seconds / 1e9
			fields[0].Cell, fields[1].Cell = table.Number.Of(rate), table.Number.Of(rate*busFactor)
		}
		return fields
	}
}
