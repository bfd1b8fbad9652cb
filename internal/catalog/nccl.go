package catalog

import (
	"cmp"
	"fmt"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/nccl"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

const (
	ncclName      = "nccl"
	whenNCCL      = `with algorithm = "nccl"`
	whenNCCLCosts = whenNCCL + ` or network.stack = "nccl"`
	// ncclReach is how many times the fitted nodes a prediction was tested on.
	ncclReach = 4
)

var (
	ncclAlgorithmKey = newKey("pattern.nccl_algorithm", config.Enum(append([]nccl.Algorithm{0}, nccl.Algorithms...)...), `"auto"`,
		"Forces NCCL's algorithm, as `NCCL_ALGO` does. Between nodes, `nvls` is its NVLS tree.").
		Only(whenNCCL + ", and not to alltoall, sendrecv, gather or scatter")
	ncclProtocolKey = newKey("pattern.protocol", config.Enum(0, nccl.LL, nccl.LL128, nccl.Simple), `"auto"`,
		"Forces NCCL's protocol, as `NCCL_PROTO` does.").Only(whenNCCLCosts)
	ncclExcludeKey = newKey("pattern.nccl_exclude", config.ListsOf(config.Names("ring", "tree", "nvls", "pat", "collnet-chain", "collnet-direct", "collnet-nvls", "ll", "ll128", "simple")), "(none)",
		"Algorithms and protocols that NCCL may not choose, as with `NCCL_ALGO=^NVLS`.").Only(whenNCCL + ", and not to alltoall, sendrecv, gather or scatter")
	stackKey = newKey("network.stack", config.Names(ncclName, "none"), "(`\"nccl\"` on a GPU preset under `flow`, else `\"none\"`)",
		"`nccl`: every collective algorithm pays the costs of `[nccl]` for its call, its protocol and its hops. `none`: only the algorithm `nccl` does.").
		Only("to patterns with collectives")
	ncclGenerationKey = newKey("nccl.generation", config.Enum(nccl.Volta, nccl.Ampere, nccl.Hopper, nccl.Blackwell), `"volta"`,
		"The GPUs' family, by whose constants NCCL chooses. Each GPU preset states its own.").Only(whenNCCLCosts)
	ncclHostKey    = newKey("nccl.host", config.Enum(nccl.Intel, nccl.AMD, nccl.Grace), `"intel"`, "The kind of CPU, which NCCL's choices between nodes heed.").Only(whenNCCLCosts)
	ncclVersionKey = newKey("nccl.version", ncclVersions, config.Quote(nccl.Newest.String()),
		"The release whose choices are made, from 2.18 on. `simrun calibrate` takes it from a log that states it.").Only(whenNCCLCosts)
	ncclCollNetKey = newKey("nccl.collnet", config.Flags, "false",
		"Whether NCCL may have the fabric's switches reduce (SHARP), as with `NCCL_COLLNET_ENABLE=1`.").Only(whenNCCLCosts)
	ncclNICsKey = newKey("nccl.nics_per_gpu", config.Integers(1, 4096), "(the NICs for each GPU in the file or preset that gives `cluster.nic.per_node`)",
		"The most NICs that one GPU uses. By default, lowering `cluster.gpus_per_node` leaves the other GPUs' NICs idle, as on the real node.").
		Only(whenNCCLCosts + ", on nodes with more NICs than GPUs")
	ncclCoarseKey = newKey("nccl.coarse", config.Flags, "false",
		"Leaves out effects that the costs of a cluster fitted by release 0.1.0 already include. Such a cluster has it set.").Only(whenNCCLCosts)
	ncclFittedKey = newKey("nccl.fitted_nnodes", config.Integers(1, patterns.MaxRanks), "(none)",
		"The most nodes that `simrun calibrate` saw. It gives any cluster the defaults of a GPU preset, and a run far beyond it says so.").Only("to collectives")
)

var ncclVersions = config.Type[nccl.Version]{
	Name: "version",
	Parse: func(v config.Value) (nccl.Version, error) {
		text, err := config.Texts.Parse(v)
		if v.Form != config.TextForm && len(text) == len("2.3") { // TOML takes 2.30 for a number
			text += "0"
		}
		version, mistake := nccl.ParseVersion(text)
		if err = cmp.Or(err, mistake); err == nil && version < nccl.Oldest {
			err = fmt.Errorf(`the choices of NCCL %v are not known; write "2.18", the oldest, or a later one`, version)
		}
		return version, err
	},
	Cell: func(v nccl.Version) table.Cell { return table.Label(v.String()) },
}

// hasRealGPUs reports whether the cluster describes a machine that runs NCCL: its
// preset states the GPUs' generation, or it was fitted to measurements.
func hasRealGPUs(r *Reader) bool {
	_, fitted := ncclFittedKey.Lookup(r)
	return fitted || ncclGenerationKey.InPreset(r)
}

// runsNCCL reports whether NCCL and its costs are the point's default.
func runsNCCL(r *Reader, p *experiment.Point) bool { return hasRealGPUs(r) && p.Network.SharesLinks }

const ncclNeedsFlow = `NCCL's costs rest on channels that share links, which only network.model = "flow" has; write that, or `

// readStack reports whether the point's collectives pay NCCL's costs.
func readStack(r *Reader, p *experiment.Point) bool {
	usual := "none"
	if runsNCCL(r, p) {
		usual = ncclName
	}
	stacked := stackKey.GetOr(r, usual) == ncclName
	if stacked && !p.Network.SharesLinks {
		stackKey.Refuse(r, ncclNeedsFlow+`"none"`)
	}
	return stacked
}

// mayBulk tells the estimate of a run's cost what the run will find. The point has no noise
// yet, so this reads as much of it as the network heeds.
func mayBulk(r *Reader, p *experiment.Point) bool {
	c := network.Config{Topology: p.Topology, Exact: p.Network.Exact, Noise: network.Noise{Detours: readDetours(r)}}
	return c.Allows(network.BulkTransfers) && !hasOutage(r)
}

// readNCCLConfig reads what holds for any algorithm that pays NCCL's costs.
func readNCCLConfig(r *Reader, p *experiment.Point) nccl.Config {
	config := nccl.Config{
		Protocol: ncclProtocolKey.Get(r), Jitter: messageJitterKey.Get(r), Exact: !mayBulk(r, p),
		Generation: ncclGenerationKey.Get(r), Host: ncclHostKey.Get(r), Version: ncclVersionKey.Get(r), CollNet: ncclCollNetKey.Get(r),
	}
	if config.Version/100 > nccl.Newest/100 {
		r.Note("NCCL %v is newer than any that simrun knows, so it chooses as %v does", config.Version, nccl.Newest)
	}
	config.Coarse = ncclCoarseKey.Get(r)
	for _, cost := range NCCLCosts {
		cost.read(r, &config.Costs)
	}
	if intra := &p.Cluster.Intra; intra.Kind == topology.PCIe {
		config.HostBandwidth = cmp.Or(intra.HostBandwidth, intra.Bandwidth*sim.Rate(intra.GPUsPerCPU))
	}
	if nics := p.Cluster.NIC.PerNode; nics > p.Cluster.GPUsPerNode {
		config.NICsPerGPU = ncclNICsKey.GetOr(r, sim.CeilDiv(nics, gpusPerNodeKey.Beside(r, nicsKey.KeyInfo)))
	}
	if fitted, ok := ncclFittedKey.Lookup(r); ok {
		noteExtrapolation(r, p, fitted)
	}
	if !ncclGenerationKey.IsSet(r) && generationFor(p.Cluster.Intra.Bandwidth) != config.Generation {
		r.Note("nccl.generation is not set, so NCCL chooses as on Volta, whose links are slower than these; set it to the GPUs' family")
	}
	return config
}

func readNCCL(r *Reader, p *experiment.Point, o nccl.Operation) collectiveChoice {
	if !p.Network.SharesLinks {
		modelKey.Refuse(r, ncclNeedsFlow+`another pattern.algorithm or kind`)
	}
	if !readStack(r, p) && stackKey.IsSet(r) {
		r.Note(`the algorithm "nccl" pays its own costs even with network.stack = "none"`)
	}
	config, choice, forcing := readNCCLConfig(r, p), collectiveChoice{Name: ncclName}, ncclAlgorithmKey.KeyInfo
	if !o.PointToPoint() {
		config.Algorithm, choice.chunk = ncclAlgorithmKey.Get(r), chunkKey.Get(r)
		config.Force(channelsKey.Get(r), choice.chunk)
		if excluded, ok := ncclExcludeKey.Lookup(r); ok {
			config.Excluded, forcing = nccl.Exclude(excluded...), ncclExcludeKey.KeyInfo
		}
	}
	call := func(size sim.Bytes) *nccl.Call { return &nccl.Call{Config: config, Operation: o, Size: size} }
	choice.payNCCL(r, p, forcing, call)
	choice.Inspect = func(size sim.Bytes, s patterns.Shape) []table.Field {
		fields := []table.Field{{Name: "nccl_algorithm"}, {Name: "nccl_protocol"}, {Name: "nccl_channels"}}
		if plan, err := call(size).Plan(p.Topology, s); err == nil && s.Ranks > 1 {
			fields[0].Cell, fields[1].Cell = table.Label(plan.Algorithm.String()), table.Label(plan.Protocol.String())
			if !o.PointToPoint() {
				fields[2].Cell = table.Count(plan.Channels)
			}
		}
		return fields
	}
	return choice
}

// payNCCL has the choice run as a call of NCCL. A call that cannot be planned is the
// fault of the forcing key.
func (c *collectiveChoice) payNCCL(r *Reader, p *experiment.Point, forcing *config.KeyInfo, call func(size sim.Bytes) *nccl.Call) {
	c.New = func(size sim.Bytes) patterns.Machine { return call(size) }
	c.Traffic = func(size sim.Bytes, s patterns.Shape) collective.Traffic {
		plan, err := call(size).Plan(p.Topology, s)
		if err != nil {
			forcing.Refuse(r, err.Error())
			return collective.Traffic{}
		}
		return plan.Traffic()
	}
}

// generationFor returns the first generation whose NVLink is at least that fast.
func generationFor(intra sim.Rate) nccl.Generation {
	for g, most := range []sim.Rate{150, 300, 450} {
		if intra <= most*sim.GBps {
			return nccl.Generation(g)
		}
	}
	return nccl.Blackwell
}

// migrateFit gives a cluster that release 0.1.0 fitted the generation that its fit
// assumed, which followed from the bandwidth inside a node, and the defaults and the model that it rested on.
func migrateFit(r *config.Reader) []config.Setting {
	if ncclGenerationKey.IsSet(r) || !intraBandwidthKey.IsSet(r) {
		return nil
	}
	defaults := map[string]string{
		"nccl.network_latency": "2.5us", "nccl.chunk_gap": "1us", "nccl.network_efficiency": "95%", "nccl.tree_efficiency": "90%",
		"nccl.network_spread": "3%", "nccl.channel_idle": "0%", "nccl.ll.intra_rate": "5 GB/s", "nccl.ll.network_rate": "1.5 GB/s", "nccl.ll128.rate": "18 GB/s",
	}
	settings := []config.Setting{ncclGenerationKey.To(generationFor(intraBandwidthKey.Get(r)).String()), ncclCoarseKey.To("true")}
	for _, cost := range NCCLCosts {
		if value, changed := defaults[cost.Key]; changed && !cost.info.IsSet(r) {
			settings = append(settings, cost.info.To(value))
		}
	}
	return settings
}

// A Call is one of NCCL, as nccl-tests times it.
type Call struct {
	Operation          nccl.Operation
	Nodes, GPUsPerNode int
	Size               sim.Bytes
	// Algorithm and Protocol are forced unless they are empty.
	Algorithm, Protocol string
	Excluded            []string
	// These stand in for the cluster's unless they are zero.
	Version nccl.Version
	CollNet bool
}

// OnCluster returns the scenario of a call on a cluster: a preset, or else a file.
func (c *Catalog) OnCluster(cluster string, isPreset bool, call Call, overrides []string) (*experiment.Scenario, error) {
	settings := []config.Setting{
		nodesKey.To(fmt.Sprint(call.Nodes)), gpusPerNodeKey.To(fmt.Sprint(call.GPUsPerNode)),
		kindKey.To(call.Operation.String()), algorithmKey.To(ncclName), sizeKey.To(call.Size.String()),
	}
	addIf := func(given bool, s config.Setting) {
		if given {
			settings = append(settings, s)
		}
	}
	addIf(call.Algorithm != "", ncclAlgorithmKey.To(call.Algorithm))
	addIf(call.Protocol != "", ncclProtocolKey.To(call.Protocol))
	addIf(len(call.Excluded) > 0, ncclExcludeKey.To(call.Excluded...))
	addIf(call.Version != 0, ncclVersionKey.To(call.Version.String()))
	addIf(call.CollNet, ncclCollNetKey.To("true"))
	addIf(!call.Operation.Synchronizes(), timingKey.To("throughput"))
	extends, preset := onCluster(cluster, isPreset)
	return c.read(c.Compose(fmt.Sprintf("%v on %d x %d GPUs", call.Operation, call.Nodes, call.GPUsPerNode), extends, append(settings, preset...), overrides))
}

func noteExtrapolation(r *Reader, p *experiment.Point, fitted int) {
	switch {
	case fitted == 1 && p.Nodes > 1:
		r.Note("the cluster was fitted on one node only, so its costs between nodes are not measured; calibrate with runs on two nodes or more")
	case p.Nodes > ncclReach*fitted:
		r.Note(
			"the cluster was fitted on at most %d nodes, and rows beyond %d nodes extrapolate far; calibrate with a larger run to trust them", fitted, ncclReach*fitted)
	}
}
