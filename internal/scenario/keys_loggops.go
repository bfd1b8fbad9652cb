package scenario

import "simrun/topology/network/loggops"

const whenLogGOPS = `with model = "loggops"`

var (
	latencyKey         = newKey("network.latency", times, "(the sum of the route's latencies)", "L.").only(whenLogGOPS)
	overheadKey        = newKey("network.overhead", times, "(the `overhead` of `cluster.intra` or `cluster.nic`)", "o, paid at each end.").only(whenLogGOPS)
	gapKey             = newKey("network.gap", times, `"0s"`, "g.").only(whenLogGOPS)
	gapPerByteKey      = newKey("network.gap_per_byte", perByteTimes, "(from the route's slowest link)", "G.").only(whenLogGOPS)
	overheadPerByteKey = newKey("network.overhead_per_byte", perByteTimes, `"0ps"`, "O.").only(whenLogGOPS)
	eagerLimitKey      = newKey("network.eager_limit", sizes, "65535", "S: the send of a longer message is done only when it is matched.").only(whenLogGOPS)
)

func init() {
	models.add("loggops", func(r *reader, _ *Point) Network {
		return Network{Name: "loggops", Queued: true, SecondsEach: 150e-9, BytesEach: 420, Spec: loggops.Params{
			Latency: latencyKey.optional(r), Overhead: overheadKey.optional(r), Gap: gapKey.get(r),
			GapPerByte: gapPerByteKey.optional(r), OverheadPerByte: overheadPerByteKey.get(r), EagerLimit: eagerLimitKey.get(r),
		}}
	})
}
