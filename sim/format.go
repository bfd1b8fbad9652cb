package sim

import (
	"math"
	"strconv"
)

type unit struct {
	name string
	size int64
}

// Each list runs from the largest unit to the smallest.
var (
	timeUnits = []unit{{"s", 1e12}, {"ms", 1e9}, {"us", 1e6}, {"ns", 1e3}, {"ps", 1}}
	sizeUnits = []unit{
		{"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9},
		{"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"kB", 1e3}, {"B", 1},
	}
	rateUnits = []unit{{"TB/s", 1e12}, {"GB/s", 1e9}, {"MB/s", 1e6}, {"kB/s", 1e3}, {"B/s", 1}}
)

// String writes t exactly, in a form that ParseTime reads.
func (t Time) String() string { return decimal(int64(t), timeUnits) }

// String writes r exactly, in a form that ParseRate reads.
func (r Rate) String() string { return decimal(int64(r), rateUnits) }

// String writes b exactly, in the largest unit that divides it.
func (b Bytes) String() string {
	for _, u := range sizeUnits {
		if b != 0 && int64(b)%u.size == 0 {
			return strconv.FormatInt(int64(b)/u.size, 10) + " " + u.name
		}
	}
	return "0 B"
}

// String writes f in a form that ParseFlops reads.
func (f Flops) String() string {
	return strconv.FormatFloat(float64(f)/1e12, 'f', -1, 64) + " Tflop/s"
}

// Rounded writes t to four significant digits, for people to read.
func (t Time) Rounded() string {
	u := unitFor(int64(t), timeUnits)
	v := float64(t) / float64(u.size)
	decimals := 0
	if u.size > 1 && t != 0 {
		decimals = max(0, 3-int(math.Log10(math.Abs(v))))
	}
	return strconv.FormatFloat(v, 'f', decimals, 64) + " " + u.name
}

func unitFor(v int64, units []unit) unit {
	for _, u := range units {
		if v >= u.size || v <= -u.size || v == 0 {
			return u
		}
	}
	return units[len(units)-1]
}

func decimal(v int64, units []unit) string {
	u := unitFor(v, units)
	text := strconv.AppendInt(nil, v/u.size, 10)
	rest := max(v%u.size, -(v % u.size))
	if rest != 0 {
		text = append(text, '.')
	}
	for place := u.size / 10; rest != 0; place /= 10 {
		text = append(text, byte('0'+rest/place))
		rest %= place
	}
	return string(text) + " " + u.name
}
