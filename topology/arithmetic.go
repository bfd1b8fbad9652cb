package topology

import (
	"math"
	"math/bits"
)

// A divisor divides numbers below 2^31 with one multiplication, which is several
// times faster than a division.
type divisor struct {
	inverse uint64
	n       int32
}

func newDivisor(n int) divisor { return divisor{1<<63/uint64(n) + 1, int32(n)} }

func (d divisor) div(x int32) int32 {
	q, _ := bits.Mul64(d.inverse, uint64(x)<<1)
	return int32(q)
}

func (d divisor) split(x int32) (quotient, remainder int32) {
	q := d.div(x)
	return q, x - q*d.n
}

func (d divisor) mod(x int32) int32 { return x - d.div(x)*d.n }

// product multiplies counts. It saturates just past MaxLinks, where New refuses.
func product(counts ...int) int {
	p := 1
	for _, n := range counts {
		p = min(p*min(n, MaxLinks+1), MaxLinks+1)
	}
	return p
}

// pairs counts the cables that join each of n things to every other.
func pairs(n int) int { return min(n*(n-1)/2, MaxLinks+1) }

// pairOf returns which of those cables joins i to j, and which way it is crossed.
func pairOf(i, j int32) (cable int32, way LinkID) {
	if i < j {
		return j*(j-1)/2 + i, forward
	}
	return i*(i-1)/2 + j, backward
}

// endsOfPair is the inverse of pairOf, with i < j.
func endsOfPair(cable int32) (i, j int32) {
	j = int32((1 + math.Sqrt(float64(1+8*int64(cable)))) / 2)
	return cable - j*(j-1)/2, j
}
