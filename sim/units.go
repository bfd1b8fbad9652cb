// Package sim holds what every simulation stands on: time and the other units,
// the event queue, and seeded random streams.
//
// Everything here is integer arithmetic, or floating point in a fixed order of
// operations, so that a result has the same bits on every machine.
package sim

import (
	"errors"
	"math"
	"math/bits"
)

// Time is an instant or a duration in picoseconds.
type Time int64

// Units of time.
const (
	Picosecond  Time = 1
	Nanosecond       = 1000 * Picosecond
	Microsecond      = 1000 * Nanosecond
	Millisecond      = 1000 * Microsecond
	Second           = 1000 * Millisecond
)

const (
	// EndOfTime is the last instant that a simulation may reach.
	EndOfTime = 100 * 24 * 3600 * Second
	// Forever is where arithmetic on times saturates. It lies past EndOfTime,
	// so an overflow surfaces as ErrEndOfTime and never wraps.
	Forever Time = math.MaxInt64
)

// ErrEndOfTime reports a simulation that passed EndOfTime.
var ErrEndOfTime = errors.New("simulated time passed its limit of 100 days")

// Add returns t+d for times that are not negative, saturating at Forever.
func (t Time) Add(d Time) Time {
	return Time(min(uint64(t)+uint64(d), uint64(Forever)))
}

// Scale returns t times a factor that is not negative, saturating at Forever.
func (t Time) Scale(factor float64) Time {
	if factor == 1 {
		return t
	}
	return Picoseconds(float64(float64(t) * factor))
}

// Seconds returns t in seconds.
func (t Time) Seconds() float64 { return float64(t) / float64(Second) }

// Seconds converts seconds to the nearest Time, saturating at Forever.
func Seconds(s float64) Time { return Picoseconds(float64(s * float64(Second))) }

// Picoseconds rounds ps to the nearest Time, saturating at Forever.
func Picoseconds(ps float64) Time {
	if ps < float64(Forever) {
		return Time(ps + 0.5)
	}
	return Forever
}

// Bytes is a size.
type Bytes int64

// Units of size.
const (
	KiB Bytes = 1 << 10
	MiB Bytes = 1 << 20
	GiB Bytes = 1 << 30
	MB  Bytes = 1e6
	GB  Bytes = 1e9
)

// Rate is a bandwidth in bytes a second. Zero stands for no limit.
type Rate int64

// GBps is 10^9 bytes a second.
const GBps Rate = 1e9

// PerByte returns the time that one byte takes at r.
func (r Rate) PerByte() PerByte {
	if r <= 0 {
		return PerByte{}
	}
	return PerBytes(Second, Bytes(r))
}

// Time returns how long size takes at r.
func (r Rate) Time(size Bytes) Time { return r.PerByte().Time(size) }

// LeastTime is Time for a bound, which must round down.
func (r Rate) LeastTime(bytes float64) Time {
	if r == 0 {
		return 0
	}
	return Picoseconds(math.Floor(bytes * float64(Second) / float64(r)))
}

// Flops is a rate of floating-point operations a second.
type Flops float64

// PerByte is a cost for each byte. It keeps 64 bits of a picosecond's
// fraction, so the cost of any size is right to the picosecond.
type PerByte struct{ whole, fraction uint64 }

// PerBytes returns the cost at which size bytes take t.
func PerBytes(t Time, size Bytes) PerByte {
	fraction, _ := bits.Div64(uint64(t)%uint64(size), 0, uint64(size))
	return PerByte{uint64(t) / uint64(size), fraction}
}

// Time returns the cost of size bytes to the nearest picosecond, saturating at
// Forever.
func (p PerByte) Time(size Bytes) Time {
	overflow, whole := bits.Mul64(uint64(size), p.whole)
	if overflow != 0 || int64(whole) < 0 {
		return Forever
	}
	part, rest := bits.Mul64(uint64(size), p.fraction)
	return Time(whole).Add(Time(part + rest>>63))
}

// Seconds returns the cost of one byte in seconds.
func (p PerByte) Seconds() float64 {
	return (float64(p.whole) + float64(p.fraction)/(1<<64)) / float64(Second)
}

// CeilDiv returns a over b, rounded up, for an a of zero or more.
func CeilDiv[T ~int | ~int64](a, b T) T { return a/b + min(a%b, 1) }
