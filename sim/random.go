package sim

import "math"

// A Stream is a seeded source of random numbers (SplitMix64). It is one word,
// so a million ranks can each have their own.
type Stream struct{ state uint64 }

// Seed names the randomness of one sample. Streams derive from it, a purpose
// and a rank alone, so two variants of a scenario meet the same noise.
type Seed uint64

// NewSeed returns the seed of one set of a run.
func NewSeed(seed int64, set int) Seed { return Seed(Hash(Hash(0, uint64(seed)), uint64(set))) }

// For narrows s to one purpose, such as "message jitter".
func (s Seed) For(purpose string) Seed {
	for i := range len(purpose) {
		s = Seed(Hash(uint64(s), uint64(purpose[i])))
	}
	return s
}

// Stream returns the stream of one rank, or of any other numbered thing.
func (s Seed) Stream(rank int) Stream { return Stream{Hash(uint64(s), uint64(rank))} }

const golden = 0x9e3779b97f4a7c15

// Hash mixes v into h.
func Hash(h, v uint64) uint64 { return scramble(h + golden*(v+1)) }

func scramble(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Uint64 returns 64 random bits. It makes *Stream a source for math/rand/v2.
func (s *Stream) Uint64() uint64 {
	s.state += golden
	return scramble(s.state)
}

// Uniform returns a number between 0 and 1, both excluded.
func (s *Stream) Uniform() float64 { return (float64(s.Uint64()>>12) + 0.5) / (1 << 52) }

// IntN returns a whole number from 0 to n-1.
func (s *Stream) IntN(n int) int { return int(s.Uint64() % uint64(n)) }

// Exponential returns an exponentially distributed number with mean 1. It is minus the
// logarithm of Uniform, from a table and a short series, since jitter draws one for each message.
func (s *Stream) Exponential() float64 {
	const below = 52 - logTableBits
	u := math.Float64bits(s.Uniform())
	entry := &logTable[u>>below%(1<<logTableBits)]
	r := float64(float64(int64(u%(1<<below))) * entry.step)
	r2 := float64(r * r)
	series := r + float64(r2*(float64(r*(1.0/3))-0.5+float64(r2*(float64(r*0.2)-0.25))))
	return float64(float64(1022-int64(u>>52))*math.Ln2) - entry.log - series
}

const logTableBits = 8

// logTable has, for evenly spaced numbers from a half to 1, the logarithm and the relative size of the last bit.
var logTable = func() (table [1 << logTableBits]struct{ log, step float64 }) {
	for i := range table {
		x := 0.5 + float64(i)/(2<<logTableBits)
		table[i].log, table[i].step = Log(x), 0x1p-53/x
	}
	return table
}()

// Normal returns a normally distributed number with mean 0 and sd 1.
func (s *Stream) Normal() float64 {
	for {
		x, y := float64(2*s.Uniform())-1, float64(2*s.Uniform())-1
		if r := float64(x*x) + float64(y*y); r < 1 {
			return x * math.Sqrt(-2*Log(r)/r)
		}
	}
}

// Log is the natural logarithm of a positive normal number, right to about 1e-14.
// Package math gives different bits on different processors; here every
// product is rounded by a conversion, which forbids fusing it with a sum.
func Log(x float64) float64 {
	const halfSqrt2 = 0x3fe6a09e667f3bcd
	exponent := int64(math.Float64bits(x)-halfSqrt2) >> 52
	m := math.Float64frombits(math.Float64bits(x) - uint64(exponent)<<52)
	z := (m - 1) / (m + 1)
	z2 := float64(z * z)
	z4 := float64(z2 * z2)
	low := 1 + float64(z2*(1.0/3)) + float64(z4*(1.0/5+float64(z2*(1.0/7))))
	high := 1.0/9 + float64(z2*(1.0/11)) + float64(z4*(1.0/13+float64(z2*(1.0/15))))
	series := low + float64(float64(z4*z4)*high)
	return float64(2*z*series) + float64(float64(exponent)*math.Ln2)
}

// Exp is e to the power x, with the same bits on every processor.
func Exp(x float64) float64 {
	x = max(-750, min(x, 750))
	k := math.Round(x / math.Ln2)
	r := x - float64(k*math.Ln2)
	sum := 1.0
	for i := 12.0; i > 0; i-- {
		sum = 1 + float64(sum*(r/i))
	}
	return math.Ldexp(sum, int(k))
}
