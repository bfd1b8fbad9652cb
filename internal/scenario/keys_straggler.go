package scenario

import (
	"simrun/patterns/collective"
)

const stragglerName = "straggler-aware"

var stragglerSlicesKey = newKey("pattern.slices", integers(1, 1024), "8",
	"The parts in which the data of `noise.late_rank` is pipelined. More cost less bandwidth and more latency.").
	only(`with algorithm = "straggler-aware"`)

func init() {
	addAlgorithm(collective.Allreduce, stragglerName, func(r *reader, p *Point) collectiveChoice {
		late := 0
		if lateByKey.isSet(r) {
			late = lateRankKey.get(r)
		}
		return readBuiltInAlgorithm(r, p, collective.StragglerAware(late, stragglerSlicesKey.get(r)))
	})
}
