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
	ncclName = "nccl"
	whenNCCL = `with algorithm = "nccl"`
	// ncclReach is how many times the fitted nodes a prediction was tested on.
	ncclReach = 4
)

var (
	ncclAlgorithmKey = newKey("pattern.nccl_algorithm", enum(0, nccl.Ring, nccl.Tree, nccl.NVLS), `"auto"`,
		"Forces NCCL's algorithm, as `NCCL_ALGO` does. Between nodes, `nvls` is its NVLS tree.").
		only(whenNCCL + ", and not to alltoall, sendrecv, gather or scatter")
	ncclProtocolKey = newKey("pattern.protocol", enum(0, nccl.LL, nccl.LL128, nccl.Simple), `"auto"`,
		"Forces NCCL's protocol, as `NCCL_PROTO` does.").only(whenNCCL)
	ncclGenerationKey = newKey("nccl.generation", enum(nccl.Volta, nccl.Ampere, nccl.Hopper, nccl.Blackwell), "(from `cluster.intra.bandwidth`)",
		"The GPUs' family, by whose constants NCCL chooses.").only(whenNCCL)
	ncclFittedKey = newKey("nccl.fitted_nnodes", integers(1, patterns.MaxRanks), "(none)",
		"The most nodes that `simrun calibrate` saw. It makes `nccl` the default algorithm, and a run far beyond it says so.").only("to collectives")
)

func init() {
	for _, o := range []nccl.Operation{nccl.Allreduce, nccl.Broadcast, nccl.Reduce, nccl.Allgather, nccl.ReduceScatter, nccl.Alltoall} {
		kind := collective.Kind(o)
		addAlgorithm(kind, ncclName, func(r *reader, p *Point) collectiveChoice { return readNCCL(r, p, o) })
		algorithmMenus[kind].usual = func(r *reader, _ *Point) string {
			if _, fitted := ncclFittedKey.lookup(r); fitted {
				return ncclName
			}
			return ""
		}
	}
	for _, o := range []nccl.Operation{nccl.SendRecv, nccl.Gather, nccl.Scatter} {
		addOperation(o.String(), func(r *reader, p *Point, s collective.Shape) Workload {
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

func readNCCL(r *reader, p *Point, o nccl.Operation) collectiveChoice {
	config := nccl.Config{
		Generation: ncclGenerationKey.getOr(r, nccl.GenerationOf(p.Cluster.Intra.Bandwidth)), Protocol: ncclProtocolKey.get(r),
	}
	for _, cost := range NCCLCosts {
		cost.read(r, &config.Costs)
	}
	if !o.PointToPoint() {
		config.Algorithm = ncclAlgorithmKey.get(r)
		if channels, forced := channelsKey.lookup(r); forced {
			config.Channels = channels
		}
		config.Chunk, _ = chunkKey.lookup(r)
	}
	if fitted, ok := ncclFittedKey.lookup(r); ok {
		noteExtrapolation(p, fitted)
	}
	call := func(size sim.Bytes) *nccl.Call { return &nccl.Call{Config: config, Operation: o, Size: size} }
	forcing := r.scoped(ncclAlgorithmKey.name)
	return collectiveChoice{
		Name: ncclName, chunk: config.Chunk,
		New: func(size sim.Bytes) patterns.Machine { return call(size) },
		Traffic: func(size sim.Bytes, s collective.Shape) collective.Traffic {
			plan, err := call(size).Plan(p.Topology, s)
			if err != nil {
				r.refuse(forcing, err.Error())
				return collective.Traffic{}
			}
			return plan.Traffic()
		},
		Inspect: func(size sim.Bytes, s collective.Shape) []table.Field {
			fields := []table.Field{{Name: "nccl_algorithm"}, {Name: "nccl_protocol"}, {Name: "nccl_channels"}}
			if plan, err := call(size).Plan(p.Topology, s); err == nil && s.Ranks > 1 {
				fields[0].Cell, fields[1].Cell = table.Label(plan.Algorithm.String()), table.Label(plan.Protocol.String())
				if !o.PointToPoint() {
					fields[2].Cell = table.Count(plan.Channels)
				}
			}
			return fields
		},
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
