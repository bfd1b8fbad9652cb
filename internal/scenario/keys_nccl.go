package scenario

import (
	"fmt"

	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/nccl"
	"simrun/sim"
)

const (
	ncclName      = "nccl"
	whenNCCL      = `with algorithm = "nccl"`
	whenNCCLCosts = whenNCCL + ` or network.stack = "nccl"`
	// ncclReach is how many times the fitted nodes a prediction was tested on.
	ncclReach = 4
)

var (
	ncclAlgorithmKey = newKey("pattern.nccl_algorithm", enum(0, nccl.Ring, nccl.Tree, nccl.NVLS), `"auto"`,
		"Forces NCCL's algorithm, as `NCCL_ALGO` does. Between nodes, `nvls` is its NVLS tree.").
		only(whenNCCL + ", and not to alltoall, sendrecv, gather or scatter")
	ncclProtocolKey = newKey("pattern.protocol", enum(0, nccl.LL, nccl.LL128, nccl.Simple), `"auto"`,
		"Forces NCCL's protocol, as `NCCL_PROTO` does.").only(whenNCCLCosts)
	ncclExcludeKey = newKey("pattern.nccl_exclude", listsOf(names("ring", "tree", "nvls", "ll", "ll128", "simple")), "(none)",
		"Algorithms and protocols that NCCL may not choose, as with `NCCL_ALGO=^NVLS`.").only(whenNCCL + ", and not to alltoall, sendrecv, gather or scatter")
	stackKey = newKey("network.stack", names(ncclName, "none"), "(`\"nccl\"` on a GPU preset under `flow`, else `\"none\"`)",
		"`nccl`: every collective algorithm pays the costs of `[nccl]` for its call, its protocol and its hops. `none`: only the algorithm `nccl` does.").
		only("to patterns with collectives")
	ncclGenerationKey = newKey("nccl.generation", enum(nccl.Volta, nccl.Ampere, nccl.Hopper, nccl.Blackwell), `"volta"`,
		"The GPUs' family, by whose constants NCCL chooses. Each GPU preset states its own.").only(whenNCCLCosts)
	ncclFittedKey = newKey("nccl.fitted_nnodes", integers(1, patterns.MaxRanks), "(none)",
		"The most nodes that `simrun calibrate` saw. It gives any cluster the defaults of a GPU preset, and a run far beyond it says so.").only("to collectives")
)

func init() {
	for _, o := range []nccl.Operation{nccl.Allreduce, nccl.Broadcast, nccl.Reduce, nccl.Allgather, nccl.ReduceScatter, nccl.Alltoall} {
		kind := collective.Kind(o)
		addAlgorithm(kind, ncclName, func(r *reader, p *Point) collectiveChoice { return readNCCL(r, p, o) })
	}
	for _, o := range []nccl.Operation{nccl.SendRecv, nccl.Gather, nccl.Scatter} {
		addOperation(o.String(), func(r *reader, p *Point, s patterns.Shape) Workload {
			pick(r, algorithmKey, ncclName)
			size, choice := readPayload(r, 8), readNCCL(r, p, o)
			traffic, columns, bandwidths := choice.Traffic(size, s), choice.Inspect(size, s), bandwidthColumns(float64(size), o.BusFactor(s.Ranks))
			return Workload{
				Name: o.String() + " (nccl)", Repeatable: true, Size: size, Messages: traffic.Messages, InFlight: traffic.InFlight,
				Start:  func(sim.Seed) (Instance, error) { return Instance{Machine: choice.New(size)}, nil },
				Derive: func(seconds float64) []table.Field { return append(bandwidths(seconds), columns...) },
			}
		})
	}
}

// hasRealGPUs reports whether the cluster describes a machine that runs NCCL: its
// preset states the GPUs' generation, or it was fitted to measurements.
func hasRealGPUs(r *reader) bool {
	_, fitted := ncclFittedKey.lookup(r)
	return fitted || r.preset.entries[ncclGenerationKey.name] != nil
}

// runsNCCL reports whether NCCL and its costs are the point's default.
func runsNCCL(r *reader, p *Point) bool { return hasRealGPUs(r) && p.Network.SharesLinks }

const ncclNeedsFlow = `NCCL's costs rest on channels that share links, which only network.model = "flow" has; write that, or `

// readStack reports whether the point's collectives pay NCCL's costs.
func readStack(r *reader, p *Point) bool {
	usual := "none"
	if runsNCCL(r, p) {
		usual = ncclName
	}
	stacked := stackKey.getOr(r, usual) == ncclName
	if stacked && !p.Network.SharesLinks {
		stackKey.refuse(r, ncclNeedsFlow+`"none"`)
	}
	return stacked
}

// readNCCLConfig reads what holds for any algorithm that pays NCCL's costs.
func readNCCLConfig(r *reader, p *Point) nccl.Config {
	config := nccl.Config{Generation: ncclGenerationKey.get(r), Protocol: ncclProtocolKey.get(r), Exact: p.Network.Exact}
	for _, cost := range NCCLCosts {
		cost.read(r, &config.Costs)
	}
	if fitted, ok := ncclFittedKey.lookup(r); ok {
		noteExtrapolation(p, fitted)
	}
	if !ncclGenerationKey.isSet(r) && generationFor(p.Cluster.Intra.Bandwidth) != config.Generation {
		p.notes = append(p.notes, "nccl.generation is not set, so NCCL chooses as on Volta, whose links are slower than these; set it to the GPUs' family")
	}
	return config
}

func readNCCL(r *reader, p *Point, o nccl.Operation) collectiveChoice {
	if !p.Network.SharesLinks {
		models.refuse(r, ncclNeedsFlow+`another pattern.algorithm or kind`)
	}
	if !readStack(r, p) && stackKey.isSet(r) {
		p.notes = append(p.notes, `the algorithm "nccl" pays its own costs even with network.stack = "none"`)
	}
	config, choice, forcing := readNCCLConfig(r, p), collectiveChoice{Name: ncclName}, ncclAlgorithmKey.keyInfo
	if !o.PointToPoint() {
		config.Algorithm, choice.chunk = ncclAlgorithmKey.get(r), chunkKey.get(r)
		config.Force(channelsKey.get(r), choice.chunk)
		if excluded, ok := ncclExcludeKey.lookup(r); ok {
			config.Excluded, forcing = nccl.Exclude(excluded...), ncclExcludeKey.keyInfo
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
func (c *collectiveChoice) payNCCL(r *reader, p *Point, forcing *keyInfo, call func(size sim.Bytes) *nccl.Call) {
	c.New = func(size sim.Bytes) patterns.Machine { return call(size) }
	c.Traffic = func(size sim.Bytes, s patterns.Shape) collective.Traffic {
		plan, err := call(size).Plan(p.Topology, s)
		if err != nil {
			r.refuse(r.scoped(forcing.name), err.Error())
			return collective.Traffic{}
		}
		return plan.Traffic()
	}
}

// generationFor returns the first generation whose NVLink is so fast.
func generationFor(intra sim.Rate) nccl.Generation {
	for g, most := range []sim.Rate{150, 300, 450} {
		if intra <= most*sim.GBps {
			return nccl.Generation(g)
		}
	}
	return nccl.Blackwell
}

// migrateFit gives a cluster that release 0.1.0 fitted the generation that its fit
// assumed, which followed from the bandwidth inside a node.
func (l *loader) migrateFit(layers []*layer) {
	for i, file := range layers {
		if file.entries[ncclFittedKey.name] == nil {
			continue
		}
		known := merge(layers[:i+1]).entries
		if links := known[intraBandwidthKey.name]; known[ncclGenerationKey.name] == nil && links != nil && !links.isAxis {
			generation := generationFor(links.choices.(*typedChoices[sim.Rate]).values[0])
			l.addValue(file, ncclGenerationKey.name, textValue(generation.String()))
			file.entries[ncclGenerationKey.name].used = true
		}
	}
}

func noteExtrapolation(p *Point, fitted int) {
	switch {
	case fitted == 1 && p.Nodes > 1:
		p.notes = append(p.notes, "the cluster was fitted on one node only, so its costs between nodes are not measured; calibrate with runs on two nodes or more")
	case p.Nodes > ncclReach*fitted:
		p.notes = append(p.notes, fmt.Sprintf(
			"the cluster was fitted on at most %d nodes, and rows beyond %d nodes extrapolate far; calibrate with a larger run to trust them", fitted, ncclReach*fitted))
	}
}
