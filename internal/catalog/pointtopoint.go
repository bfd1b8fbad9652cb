package catalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/patterns"
	"simrun/patterns/pointtopoint"
)

const haloMaxDims = 6

var (
	pingPongPeerKey = newKey("pattern.peer", config.Integers(1, patterns.MaxRanks-1), "(half the ranks)", "The rank that answers rank 0.").
			Only(`with kind = "pingpong"`)
	exchangeOffsetKey = newKey("pattern.offset", config.Integers(-patterns.MaxRanks, patterns.MaxRanks).
				Where(func(n int) bool { return n != 0 }, "a rank would send to itself; write 1 for the next rank or -1 for the one before"),
		"1", "In an `exchange`, each rank sends to the one this far ahead in its group. A `send` goes to the group this far ahead, and a `receive` comes from the one this far behind.").
		Only(`with kind = "exchange", and to a step that is a "send" or a "receive"`)
	haloDimsKey = newKey("pattern.dims", config.ListsOf(config.Integers(0, patterns.MaxRanks)).
			Where(func(d []int) bool { return len(d) > 0 && len(d) <= haloMaxDims }, fmt.Sprintf("write 1 to %d extents", haloMaxDims)),
		"[0, 0, 0]", "The grid of ranks; the first dimension varies fastest. Extents of 0 are chosen to fit, as equal as can be.").
		Only(`with kind = "halo"`)
	periodicKey = newKey("pattern.periodic", config.Flags, "true", "Whether the ends are neighbours.").Only(`with kind = "halo" or "exchange"`)
)

func readPingPong(r *Reader, _ *experiment.Point, s patterns.Shape) experiment.Workload {
	m := pointtopoint.PingPong{Peer: pingPongPeerKey.GetOr(r, max(s.Ranks/2, 1)), Size: readPayload(r, 8)}
	w := experiment.Workload{
		Name: "pingpong (round trip)", Repeatable: true, Size: m.Size, Messages: 2, InFlight: 2,
		Derive: bandwidthColumns(2*float64(m.Size), 1),
	}
	switch {
	case s.Ranks == 1:
		m.Peer, w.Messages = 0, 0
	case m.Peer >= s.Ranks:
		pingPongPeerKey.Refuse(r, tooFewParts(s.Ranks, "ranks", s.Ranks-1))
	}
	w.Start = Stateless(m)
	return w
}

func readExchange(r *Reader, _ *experiment.Point, s patterns.Shape) experiment.Workload {
	m := pointtopoint.Exchange{Offset: exchangeOffsetKey.Get(r), Periodic: periodicKey.Get(r), Size: readPayload(r, 8)}
	messages := float64(m.Messages(s.Ranks))
	return experiment.Workload{
		Name: "exchange", Repeatable: true, Size: m.Size, Messages: messages, InFlight: messages,
		Start: Stateless(m), Derive: bandwidthColumns(float64(m.Size), 1),
	}
}

func readHalo(r *Reader, _ *experiment.Point, s patterns.Shape) experiment.Workload {
	given := haloDimsKey.Get(r)
	dims, ok := pointtopoint.Grid(given, s.Ranks)
	if !ok {
		advice := "write extents that multiply to that, or 0 for one that is to be chosen"
		if slices.Contains(given, 0) {
			advice = "write extents whose product divides that, or sweep over other counts"
		}
		haloDimsKey.Refuse(r, fmt.Sprintf("a grid of %s does not fit %d ranks; %s", haloGridName(given), s.Ranks, advice))
	}
	m := &pointtopoint.Halo{Dims: dims, Periodic: periodicKey.Get(r), Face: readPayload(r, 8)}
	messages := float64(m.Messages(s.Ranks))
	return experiment.Workload{
		Name: fmt.Sprintf("halo (%d-D)", len(given)), Repeatable: true, Size: m.Face,
		Messages: messages, InFlight: messages, Start: Stateless(m),
	}
}

func haloGridName(dims []int) string {
	extents := make([]string, len(dims))
	for i, extent := range dims {
		extents[i] = strconv.Itoa(extent)
	}
	return strings.Join(extents, " x ")
}
