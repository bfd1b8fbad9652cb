package lb

import (
	"math"
	"math/bits"
)

// A tournament knows the least of a fixed number of keys, and gives ties to the
// lowest index. The leaves are the second half of the slice, and the root is at 1.
type tournament []entrant

// An entrant holds a key that is not negative as its bits, which have the same
// order and can be compared without a branch.
type entrant struct {
	key   uint64
	index int32
}

// newTournament starts every key at infinity.
func newTournament(n int) tournament {
	leaves := 1 << bits.Len(uint(max(n, 1)-1))
	t := make(tournament, 2*leaves)
	for i := range leaves {
		t[leaves+i] = entrant{math.Float64bits(math.Inf(1)), int32(i)}
	}
	for i := leaves - 1; i > 0; i-- {
		t[i] = t[2*i]
	}
	return t
}

func (t tournament) least() int32 { return t[1].index }

func (t tournament) key(i int32) float64 { return math.Float64frombits(t[len(t)/2+int(i)].key) }

// set takes a key that rounding has left below zero for zero.
func (t tournament) set(i int32, key float64) {
	t.climb(i, uint64(max(int64(math.Float64bits(key)), 0)))
}

func (t tournament) climb(i int32, key uint64) {
	for node := len(t)/2 + int(i); ; node /= 2 {
		t[node].key, t[node].index = key, i
		if node == 1 {
			return
		}
		rival := t[node^1]
		if rival.key < key+uint64(node&1) { // the left one wins a tie
			key, i = rival.key, rival.index
		}
	}
}

// A peak knows the largest of a fixed number of keys, which start at zero.
type peak struct{ t tournament }

var infinity = math.Float64bits(math.Inf(1))

func newPeak(n int) peak { return peak{newTournament(n)} }

func (p peak) set(i int32, key float64) {
	p.t.climb(i, infinity-uint64(max(int64(math.Float64bits(key)), 0)))
}

func (p peak) largest() (int32, float64) {
	return p.t[1].index, math.Float64frombits(infinity - p.t[1].key)
}
