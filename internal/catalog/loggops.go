package catalog

import (
	"simrun/internal/config"
	"simrun/topology/network"
	"simrun/topology/network/loggops"
)

const whenLogGOPS = `with model = "loggops"`

var (
	latencyKey         = newKey("network.latency", config.Times, "(the sum of the route's latencies)", "L.").Only(whenLogGOPS)
	overheadKey        = newKey("network.overhead", config.Times, "(the `overhead` of `cluster.intra` or `cluster.nic`)", "o, paid at each end.").Only(whenLogGOPS)
	gapKey             = newKey("network.gap", config.Times, `"0s"`, "g.").Only(whenLogGOPS)
	gapPerByteKey      = newKey("network.gap_per_byte", config.PerByteTimes, "(from the route's slowest link)", "G.").Only(whenLogGOPS)
	overheadPerByteKey = newKey("network.overhead_per_byte", config.PerByteTimes, `"0ps"`, "O.").Only(whenLogGOPS)
	eagerLimitKey      = newKey("network.eager_limit", config.Sizes, "65535", "S: the send of a longer message is done only when it is matched.").Only(whenLogGOPS)
)

func readLogGOPS(r *Reader) network.Described {
	return loggops.Params{
		Latency: latencyKey.Optional(r), Overhead: overheadKey.Optional(r), Gap: gapKey.Get(r),
		GapPerByte: gapPerByteKey.Optional(r), OverheadPerByte: overheadPerByteKey.Get(r), EagerLimit: eagerLimitKey.Get(r),
	}
}
