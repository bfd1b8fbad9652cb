package scenario

import (
	"fmt"
	"slices"
	"strings"

	"simrun/internal/input"
	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/nccl"
	"simrun/sim"
	"simrun/topology"
)

var (
	algorithmKey = newKey("pattern.algorithm", texts, "(`\"nccl\"` on a GPU preset under `flow`, unless `tree_type` is given; else the kind's first)",
		"The algorithm of a collective; [patterns.md](patterns.md) lists them.").
		only("to collectives")
	treeTypeKey = newKey("pattern.tree_type", enum(collective.Deep, collective.Binary), `"deep"`, "The shape of the tree; `deep` is binomial.").
			only(whenAlgorithmHas(collective.TakesTree) + ", and not to a barrier").chooses(algorithmKey.name)
	channelsKey = newKey("pattern.channels", integers(1, collective.MaxChannels).or("auto", collective.Auto), `"auto"`,
		"Rings or trees that share the data, each crossing between nodes at another GPU. `auto` uses all NICs on a GPU preset, and is 1 on `ideal` and for the `tree` allreduce.").
		only(whenAlgorithmHas(collective.TakesChannels))
	chunkSizes = sizes.where(func(b sim.Bytes) bool { return b > 0 }, `write a size above zero, such as "512KiB"`).or("auto", collective.Auto).or("none", 0)
	chunkKey   = newKey("pattern.chunk_size", chunkSizes, `"auto"`,
		"The data is pipelined in chunks of at most this size. `auto` fills the pipeline on a GPU preset, and is `none` on `ideal` and for the `tree` allreduce.").
		only(whenAlgorithmHas(collective.TakesChunk))
	intraAlgorithmKey = newKey("pattern.intra_algorithm", enum(intraStages...), fmt.Sprintf("%q", intraStages[0]),
		"The allreduce whose halves run inside each node.").only(whenAlgorithmHas(collective.TakesStages))
	interAlgorithmKey = newKey("pattern.inter_algorithm", enum(interStages...), fmt.Sprintf("%q", interStages[0]),
		"The allreduce between the nodes.").only(whenAlgorithmHas(collective.TakesStages))
	sizeKey    = newKey("pattern.size", sizes, "(8 B; 0 for a barrier)", "The size of the operation, as nccl-tests counts it.").displaces("pattern.num_doubles")
	doublesKey = newKey("pattern.num_doubles", integers(0, int(sim.MaxBytes/8)), "(none)", "The size in doubles of 8 bytes.").displaces("pattern.size")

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
	if f == collective.TakesChannels {
		names = append(names, stragglerName)
	}
	return "with algorithm = " + input.Either(names)
}

// A collectiveChoice is an algorithm with all its settings but the size.
type collectiveChoice struct {
	// Name is such as "deep tree".
	Name string
	// New returns a machine for any group, and for one simulation at a time.
	New     func(size sim.Bytes) patterns.Machine
	Traffic func(size sim.Bytes, s patterns.Shape) collective.Traffic
	// Inspect, if set, gives further columns, which say what the algorithm chose.
	Inspect         func(size sim.Bytes, s patterns.Shape) []table.Field
	chunk           sim.Bytes // as the scenario gave it, if it did
	needsNodeSwitch bool
	// needsFabricSwitch, if set, refuses the key that chose to reduce in the fabric.
	needsFabricSwitch func(r *reader, why string)
}

// An algorithmMenu is the algorithms of one kind, the default first.
type algorithmMenu struct {
	names   []string
	readers map[string]func(r *reader, p *Point) collectiveChoice
}

var algorithmMenus = builtInAlgorithms()

func builtInAlgorithms() map[collective.Kind]*algorithmMenu {
	menus := map[collective.Kind]*algorithmMenu{}
	for _, kind := range collective.Kinds() {
		menus[kind] = &algorithmMenu{readers: map[string]func(*reader, *Point) collectiveChoice{}}
		for _, a := range collective.Algorithms(kind) {
			menus[kind].add(a.Name, func(r *reader, p *Point) collectiveChoice { return readBuiltInAlgorithm(r, p, a) })
		}
	}
	return menus
}

func (m *algorithmMenu) add(name string, read func(r *reader, p *Point) collectiveChoice) {
	m.names, m.readers[name] = append(m.names, name), read
}

// addAlgorithm is called from init, for an algorithm with keys of its own.
func addAlgorithm(kind collective.Kind, name string, read func(r *reader, p *Point) collectiveChoice) {
	algorithmMenus[kind].add(name, read)
}

func init() {
	for _, kind := range collective.Kinds() {
		addOperation(kind.String(), func(r *reader, p *Point, s patterns.Shape) Workload { return readCollective(r, p, kind, s) })
	}
}

// readAlgorithm reads pattern.algorithm and the keys of the one that it names.
func readAlgorithm(r *reader, p *Point, kind collective.Kind) collectiveChoice {
	menu := algorithmMenus[kind]
	names := menu.names
	asksForTree := collective.Algorithms(kind)[0].Has(collective.TakesTree) && treeTypeKey.isSet(r)
	if i := slices.Index(names, ncclName); i > 0 && runsNCCL(r, p) && !asksForTree {
		names = slices.Concat(names[i:i+1], names[:i], names[i+1:])
	}
	return menu.readers[pick(r, algorithmKey, names...)](r, p)
}

func readBuiltInAlgorithm(r *reader, p *Point, a *collective.Algorithm) collectiveChoice {
	o := collective.Options{Queued: p.Network.Queued}
	name, inter, refuseInter := a.Name, a, algorithmKey.refuse
	if a.Has(collective.TakesStages) {
		o.Intra, o.Inter = intraAlgorithmKey.get(r), interAlgorithmKey.get(r)
		inter, refuseInter = o.Inter, interAlgorithmKey.refuse
		name = fmt.Sprintf("%s, %v inside and %v between nodes", name, o.Intra, o.Inter)
	}
	if inter.Has(collective.TakesTree) {
		o.Tree = treeTypeKey.get(r)
		name = strings.Replace(name, "tree", o.Tree.String()+" tree", 1)
	}
	o.Channels, o.Chunk = collective.Auto, collective.Auto
	if a.Has(collective.TakesChannels) {
		o.Channels = channelsKey.get(r)
	}
	if a.Has(collective.TakesChunk) {
		o.Chunk = chunkKey.get(r)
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
	if stacked {
		config := readNCCLConfig(r, p)
		choice.payNCCL(r, p, ncclProtocolKey.keyInfo, func(size sim.Bytes) *nccl.Call { return config.Stack(a, sized(size)) })
	}
	if inter.Has(collective.NeedsFabricSwitch) {
		choice.needsFabricSwitch = refuseInter
	}
	return choice
}

func readPayload(r *reader, usual sim.Bytes) sim.Bytes {
	if doublesKey.isSet(r) {
		return 8 * sim.Bytes(doublesKey.get(r))
	}
	return sizeKey.getOr(r, usual)
}

func readCollective(r *reader, p *Point, kind collective.Kind, s patterns.Shape) Workload {
	usual := sim.Bytes(8)
	if kind == collective.Barrier {
		usual = 0
	}
	size, choice := readPayload(r, usual), readAlgorithm(r, p, kind)
	if least := sim.CeilDiv(size, collective.MaxChunks); choice.chunk > 0 && choice.chunk < least {
		chunkKey.refuse(r, fmt.Sprintf("this cuts %v into more than %d chunks; write at least %v", size, collective.MaxChunks, least))
	}
	if choice.needsNodeSwitch && s.PerDomain > 1 && p.Cluster.Intra.Kind != topology.IntraSwitch {
		algorithmKey.refuse(r, choice.Name+` reduces in a switch inside each node, and this cluster has none; `+
			`write algorithm = "hierarchical" with inter_algorithm = "in-network", or set cluster.intra.kind = "switch"`)
	}
	if choice.needsFabricSwitch != nil && s.Ranks > s.PerDomain && !p.Topology.FabricReduces() {
		choice.needsFabricSwitch(r, `in-network reduces in a tree of switches between the nodes, and a torus, mesh or dragonfly has none; `+
			`write another, such as "nvls-tree" or "bruck", or set cluster.fabric.kind = "switch", "fat-tree", "rail" or "rail-only"`)
	}
	var chosen []table.Field
	if choice.Inspect != nil {
		chosen = choice.Inspect(size, s)
	}
	traffic := choice.Traffic(size, s)
	w := Workload{
		Name: fmt.Sprintf("%v (%s)", kind, choice.Name), Repeatable: true, Size: size,
		Messages: traffic.Messages, InFlight: traffic.InFlight, Backlog: traffic.Backlog, Bytes: traffic.Bytes, Seconds: traffic.Seconds,
		Start: func(sim.Seed) (Instance, error) { return Instance{Machine: choice.New(size)}, nil },
	}
	if kind != collective.Barrier {
		rates := bandwidthColumns(float64(size), kind.BusFactor(s.Ranks))
		w.Derive = func(seconds float64) []table.Field { return append(rates(seconds), chosen...) }
	}
	return w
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

// An operationReader reads a kind of pattern that runs on any group of a shape,
// and so can be a step of a sequence too.
type operationReader func(r *reader, p *Point, s patterns.Shape) Workload

var operationReaders = map[string]operationReader{}

// addOperation is called from init.
func addOperation(kind string, read operationReader) {
	operationReaders[kind] = read
	kinds.add(kind, func(r *reader, p *Point) Workload {
		readSize(r, p)
		return read(r, p, patterns.ShapeOf(p.Topology, patterns.Range(0, 1, p.Ranks)))
	})
}
