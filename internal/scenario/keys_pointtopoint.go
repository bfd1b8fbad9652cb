package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"simrun/patterns"
	"simrun/patterns/pointtopoint"
)

const haloMaxDims = 6

var (
	pingPongPeerKey = newKey("pattern.peer", integers(1, patterns.MaxRanks-1), "(half the ranks)", "The rank that answers rank 0.").
			only(`with kind = "pingpong"`)
	exchangeOffsetKey = newKey("pattern.offset", integers(-patterns.MaxRanks, patterns.MaxRanks).
				where(func(n int) bool { return n != 0 }, "a rank would send to itself; write 1 for the next rank or -1 for the one before"),
		"1", "Each rank sends to the one so far ahead in its group.").only(`with kind = "exchange"`)
	haloDimsKey = newKey("pattern.dims", listsOf(integers(0, patterns.MaxRanks)).
			where(func(d []int) bool { return len(d) > 0 && len(d) <= haloMaxDims }, fmt.Sprintf("write 1 to %d extents", haloMaxDims)),
		"[0, 0, 0]", "The grid of ranks; the first dimension varies fastest. Extents of 0 are chosen to fit, as equal as can be.").
		only(`with kind = "halo"`)
	periodicKey = newKey("pattern.periodic", flags, "true", "Whether the ends are neighbours.").only(`with kind = "halo" or "exchange"`)
)

func init() {
	addOperation("pingpong", readPingPong)
	addOperation("exchange", readExchange)
	addOperation("halo", readHalo)
}

func readPingPong(r *reader, _ *Point, s patterns.Shape) Workload {
	m := pointtopoint.PingPong{Peer: pingPongPeerKey.getOr(r, max(s.Ranks/2, 1)), Size: readPayload(r, 8)}
	w := Workload{
		Name: "pingpong (round trip)", Repeatable: true, Size: m.Size, Messages: 2, InFlight: 2,
		Derive: bandwidthColumns(2*float64(m.Size), 1),
	}
	switch {
	case s.Ranks == 1:
		m.Peer, w.Messages = 0, 0
	case m.Peer >= s.Ranks:
		pingPongPeerKey.refuse(r, fmt.Sprintf("a point has only %d ranks; write at most %d, or start the sweep higher", s.Ranks, s.Ranks-1))
	}
	w.Start = stateless(m)
	return w
}

func readExchange(r *reader, _ *Point, s patterns.Shape) Workload {
	m := pointtopoint.Exchange{Offset: exchangeOffsetKey.get(r), Periodic: periodicKey.get(r), Size: readPayload(r, 8)}
	messages := float64(m.Messages(s.Ranks))
	return Workload{
		Name: "exchange", Repeatable: true, Size: m.Size, Messages: messages, InFlight: messages,
		Start: stateless(m), Derive: bandwidthColumns(float64(m.Size), 1),
	}
}

func readHalo(r *reader, _ *Point, s patterns.Shape) Workload {
	given := haloDimsKey.get(r)
	dims, ok := pointtopoint.Grid(given, s.Ranks)
	if !ok {
		advice := "write extents that multiply to that, or 0 for one that is to be chosen"
		if slices.Contains(given, 0) {
			advice = "write extents whose product divides that, or sweep over other counts"
		}
		haloDimsKey.refuse(r, fmt.Sprintf("a grid of %s does not fit %d ranks; %s", haloGridName(given), s.Ranks, advice))
	}
	m := &pointtopoint.Halo{Dims: dims, Periodic: periodicKey.get(r), Face: readPayload(r, 8)}
	messages := float64(m.Messages(s.Ranks))
	return Workload{
		Name: fmt.Sprintf("halo (%d-D)", len(given)), Repeatable: true, Size: m.Face,
		Messages: messages, InFlight: messages, Start: stateless(m),
	}
}

func haloGridName(dims []int) string {
	extents := make([]string, len(dims))
	for i, extent := range dims {
		extents[i] = strconv.Itoa(extent)
	}
	return strings.Join(extents, " x ")
}
