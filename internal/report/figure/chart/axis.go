package chart

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"simrun/internal/table"
)

// A Scale says how an axis spaces its values.
type Scale uint8

// Auto is logarithmic where the values span a wide range and crowd at its low end.
const (
	Auto Scale = iota
	Linear
	Log
)

func (s Scale) String() string { return [...]string{"auto", "linear", "log"}[s] }

// An Axis describes a direction of a panel. Its range follows from the marks.
type Axis struct {
	// Label gets the unit added, unless the ticks carry it.
	Label string
	Unit  table.Unit
	Scale Scale
	// Names makes an axis of categories, which lie at 0, 1, 2 and so on.
	Names []string
	// Ordered says that the names are numbers, so that a reader can do without some.
	Ordered bool
	// Swept says that the values were chosen rather than measured, so that ticks
	// belong on them.
	Swept bool
	// FromZero is for bars, whose length must mean something.
	FromZero bool
	// Tight leaves no margin around the values.
	Tight bool
	// Closeup lets small differences fill the axis. Other measured values are drawn from zero,
	// or over a factor of two, so that a small change looks small.
	Closeup bool
	// Min and Max, if set, are where the axis ends. What lies beyond is cut off.
	Min, Max *float64
}

func (a *Axis) admits(v float64) bool {
	return (a.Min == nil || v >= *a.Min) && (a.Max == nil || v <= *a.Max)
}

// A ruler is an axis fitted to its values.
type ruler struct {
	*Axis
	values []float64 // distinct and sorted, after sort
	log    bool
	// broken is set where a logarithmic axis has a place for zero.
	broken bool
	// These are logarithms on a logarithmic axis.
	low, high, zero, firstAboveZero float64
}

func (r *ruler) sort() {
	for i, v := range r.values {
		if r.Min != nil {
			v = max(v, *r.Min)
		}
		if r.Max != nil {
			v = min(v, *r.Max)
		}
		r.values[i] = v
	}
	slices.Sort(r.values)
	r.values = slices.Compact(r.values)
	if len(r.values) == 0 {
		r.values = []float64{*cmp.Or(r.Max, r.Min, new(0.0))}
	}
}

// fit sets the range, on a logarithmic scale if that is wanted and can be had.
func (r *ruler) fit(log bool) {
	switch {
	case r.Names != nil:
		r.low, r.high = -0.5, float64(len(r.Names))-0.5
	case log && r.allowsLog():
		r.log = true
		r.fitLog()
	default:
		r.fitLinear()
	}
	if r.Min != nil {
		r.low = r.place(*r.Min)
	}
	if r.Max != nil {
		r.high = r.place(*r.Max)
	}
}

func (r *ruler) allowsLog() bool {
	return r.values[0] >= 0 && len(r.positive()) > 0 && (r.Min == nil || *r.Min > 0)
}

func (r *ruler) positive() []float64 {
	if r.values[0] == 0 {
		return r.values[1:]
	}
	return r.values
}

func (r *ruler) suitsLog() bool {
	if !r.allowsLog() {
		return false
	}
	v := r.positive()
	least, most := v[0], v[len(v)-1]
	switch {
	case r.Scale != Auto:
		return r.Scale == Log
	case r.Swept:
		return most >= 8*least && v[(len(v)-1)/2] < (least+most)/3
	}
	return !r.FromZero && most > 30*least && v[(len(v)-1)/2] < most/5
}

func (r *ruler) margin(span float64) float64 {
	if r.Tight {
		return 0
	}
	return span / 20
}

func (r *ruler) fitLog() {
	v := r.positive()
	r.low, r.high = math.Log2(v[0]), math.Log2(v[len(v)-1])
	if r.high-r.low < 0.01 {
		r.low, r.high = r.low-1, r.high+1
	}
	if short := 1 - (r.high - r.low); short > 0 && !r.Swept && !r.Closeup {
		r.low, r.high = r.low-short/2, r.high+short/2
	}
	r.broken = r.values[0] == 0
	if r.broken {
		r.firstAboveZero = r.low - r.margin(r.high-r.low)/2
		r.zero = r.low - (r.high-r.low)/6
		r.low = r.zero
	}
	margin := r.margin(r.high - r.low)
	r.low, r.high = r.low-margin, r.high+margin
}

func (r *ruler) fitLinear() {
	least, most := r.values[0], r.values[len(r.values)-1]
	flat := most-least <= 1e-4*math.Abs(most)
	// Even a close-up starts at zero if it would magnify nothing, or gain little room.
	if r.Min != nil {
		least, flat = *r.Min, flat && least == *r.Min
	} else if least > 0 && (r.FromZero || !r.Swept && (!r.Closeup || flat || least < most/2)) {
		least, flat = 0, false
	}
	margin := r.margin(most - least)
	if flat {
		margin = max(math.Abs(most)/2, most-least)
	}
	r.low, r.high = least-margin, most+margin
	switch {
	case least == 0 && most == 0 && r.Unit == table.Seconds:
		r.low, r.high = -5e-8, 1e-6
	case least == 0 && most == 0:
		r.low, r.high = -0.05, 1
	case least == 0 && (r.FromZero || !r.Swept && r.values[0] > margin):
		r.low = 0
	}
}

// share returns how far along the axis a value lies, from 0 to 1.
func (r *ruler) share(v float64) vg.Length {
	const farOff = 1e6 // keeps the arithmetic of clipping finite
	return vg.Length(min(max((r.place(v)-r.low)/(r.high-r.low), -farOff), farOff))
}

func (r *ruler) place(v float64) float64 {
	switch {
	case r.log && v > 0:
		return math.Log2(v)
	case r.broken:
		return r.zero
	case r.log:
		return r.low
	}
	return v
}

func (r *ruler) breakShare() vg.Length {
	return vg.Length(((r.zero+r.firstAboveZero)/2 - r.low) / (r.high - r.low))
}

// bounds returns the range in which ticks may lie.
func (r *ruler) bounds() (low, high float64) {
	switch {
	case r.broken:
		return math.Exp2(r.firstAboveZero), math.Exp2(r.high)
	case r.log:
		return math.Exp2(r.low), math.Exp2(r.high)
	case r.values[0] >= 0 && r.Min == nil:
		return max(r.low, 0), r.high
	}
	return r.low, r.high
}

func (r *ruler) all(is func(float64) bool) bool {
	return !slices.ContainsFunc(r.values, func(v float64) bool { return !is(v) })
}

func isWhole(v float64) bool { return v == math.Trunc(v) }

func isPowerOfTwo(v float64) bool {
	fraction, _ := math.Frexp(v)
	return fraction == 0.5
}
