package scenario

import (
	"fmt"

	"simrun/patterns"
)

var (
	messageJitterKey = newKey("noise.message_jitter", times, `"0s"`, "The mean of an exponential delay on each message's arrival.")
	lateByKey        = newKey("noise.late_by", times, "(none)", "How late one rank starts. It makes the timing `single`.")
	lateRankKey      = newKey("noise.late_rank", integers(0, patterns.MaxRanks-1), "0", "The rank that starts late.").only("with noise.late_by")
)

func readNoise(r *reader, p *Point) {
	z := &p.Noise
	z.MessageJitter = messageJitterKey.get(r)
	var late bool
	if z.LateBy, late = lateByKey.lookup(r); late {
		if z.LateRank = lateRankKey.get(r); z.LateRank >= p.Ranks {
			lateRankKey.refuse(r, fmt.Sprintf("a point has only %d ranks; write at most %d, or start the sweep higher", p.Ranks, p.Ranks-1))
		}
	}
}
