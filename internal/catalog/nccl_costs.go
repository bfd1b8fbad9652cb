package catalog

import (
	"simrun/internal/config"
	"simrun/internal/table"
	"simrun/patterns/nccl"
	"simrun/sim"
)

// An NCCLCost is a key that calibration fits to collectives.
type NCCLCost = Cost[nccl.Costs]

func newNCCLCost[T ~int64 | ~float64](name string, t config.Type[T], fallback, doc string, field func(*nccl.Costs) *T) NCCLCost {
	return costOf("nccl."+name, whenNCCLCosts, t, fallback, doc, field)
}

var (
	ncclEfficiencies = config.Shares.Where(func(f float64) bool { return f >= 0.001 && f <= 1 }, `write a share from "0.1%" to "100%"`)
	ncclSpreads      = config.Shares.Where(func(f float64) bool { return f <= 1 }, `write a share from "0%" to "100%"`)
)

// NCCLCosts are all such keys, in the order in which a fitted file has them.
var NCCLCosts = []NCCLCost{
	newNCCLCost("call_latency", config.Times, `"6.6us"`, "Starting and ending a call, under every protocol.",
		func(c *nccl.Costs) *sim.Time { return &c.Call }),
	newNCCLCost("channel_latency", config.Times, `"20ns"`, "Added to a collective for each channel after its first.",
		func(c *nccl.Costs) *sim.Time { return &c.Channel }),
	newNCCLCost("intra_latency", config.Times, `"100ns"`, "Added to each hop inside a node, under every protocol.",
		func(c *nccl.Costs) *sim.Time { return &c.Intra }),
	newNCCLCost("network_latency", config.Times, `"2.2us"`, "Added to each hop between nodes, under every protocol.",
		func(c *nccl.Costs) *sim.Time { return &c.Network }),
	newNCCLCost("chunk_gap", config.Times, `"2us"`, "Holds a tree's connection between nodes before each chunk.",
		func(c *nccl.Costs) *sim.Time { return &c.ChunkGap }),
	newNCCLCost("intra_efficiency", ncclEfficiencies, `"78%"`, "The share of the bandwidth inside a node that data gets.",
		func(c *nccl.Costs) *float64 { return &c.IntraEfficiency }),
	newNCCLCost("network_efficiency", ncclEfficiencies, `"98%"`, "The share of the bandwidth between nodes that data gets.",
		func(c *nccl.Costs) *float64 { return &c.NetworkEfficiency }),
	newNCCLCost("tree_efficiency", ncclEfficiencies, `"95%"`, "The share of that which a tree on three nodes or more gets.",
		func(c *nccl.Costs) *float64 { return &c.TreeEfficiency }),
	newNCCLCost("nvls_efficiency", ncclEfficiencies, `"65%"`, "Stands for `intra_efficiency` under NVLS.",
		func(c *nccl.Costs) *float64 { return &c.NVLSEfficiency }),
	newNCCLCost("network_spread", ncclSpreads, `"0.5%"`, "The standard deviation among the nodes' network rates. A collective goes at the slowest.",
		func(c *nccl.Costs) *float64 { return &c.NetworkSpread }),
	newNCCLCost("channel_idle", sharesUpTo(0.99), `"20%"`, "The share of the time in which a ring's channel has nothing to send. A NIC is idle while all of its channels are.",
		func(c *nccl.Costs) *float64 { return &c.ChannelIdle }),
	newNCCLCost("point_to_point_latency", config.Times, `"1.5us"`, "Added to a call of alltoall, sendrecv, gather or scatter.",
		func(c *nccl.Costs) *sim.Time { return &c.PointToPoint }),
	newNCCLCost("point_to_point_gap", config.Times, `"2.5us"`, "Holds a NIC for each message of an alltoall.",
		func(c *nccl.Costs) *sim.Time { return &c.PointToPointGap }),
	newNCCLCost("point_to_point_rate", config.Bandwidths, `"14 GB/s"`, "Of one channel of a send between nodes.",
		func(c *nccl.Costs) *sim.Rate { return &c.PointToPointRate }),
	newNCCLCost("launch_interval", config.Times, `"0s"`, "On one node, the least time of a call for each GPU. It shows where one process drives them all.",
		func(c *nccl.Costs) *sim.Time { return &c.Launch }),

	newNCCLCost("ll.intra_rate", config.Bandwidths, `"9 GB/s"`, "Of one channel inside a node.",
		func(c *nccl.Costs) *sim.Rate { return &c.LLIntraRate }),
	newNCCLCost("ll.network_rate", config.Bandwidths, `"3 GB/s"`, "At which the host checks a chunk of one channel before it goes to another node.",
		func(c *nccl.Costs) *sim.Rate { return &c.LLNetworkRate }),

	newNCCLCost("ll128.call_latency", config.Times, `"7.4us"`, "What LL128 adds to `nccl.call_latency`.",
		func(c *nccl.Costs) *sim.Time { return &c.LL128.Call }),
	newNCCLCost("ll128.intra_latency", config.Times, `"650ns"`, "What LL128 adds to `nccl.intra_latency`.",
		func(c *nccl.Costs) *sim.Time { return &c.LL128.Intra }),
	newNCCLCost("ll128.network_latency", config.Times, `"3.5us"`, "What LL128 adds to `nccl.network_latency`.",
		func(c *nccl.Costs) *sim.Time { return &c.LL128.Network }),
	newNCCLCost("ll128.rate", config.Bandwidths, `"12 GB/s"`, "Of one channel.",
		func(c *nccl.Costs) *sim.Rate { return &c.LL128Rate }),

	newNCCLCost("simple.call_latency", config.Times, `"9us"`, "What Simple adds to `nccl.call_latency`.",
		func(c *nccl.Costs) *sim.Time { return &c.Simple.Call }),
	newNCCLCost("simple.intra_latency", config.Times, `"2.5us"`, "What Simple adds to `nccl.intra_latency`.",
		func(c *nccl.Costs) *sim.Time { return &c.Simple.Intra }),
	newNCCLCost("simple.network_latency", config.Times, `"9us"`, "What Simple adds to `nccl.network_latency`.",
		func(c *nccl.Costs) *sim.Time { return &c.Simple.Network }),
	newNCCLCost("simple.rate", config.Bandwidths, `"40 GB/s"`, "Of one channel.",
		func(c *nccl.Costs) *sim.Rate { return &c.SimpleRate }),

	{
		Key: hostBandwidthKey.Name, Unit: table.Rate, Usual: 1,
		Get: func(c *nccl.Costs) float64 { return float64(c.HostBandwidth) }, Set: func(c *nccl.Costs, v float64) { c.HostBandwidth = sim.Rate(v) },
		read: func(*Reader, *nccl.Costs) {},
	},
}
