package table

import (
	"fmt"
	"math"
	"strconv"

	"simrun/sim"
)

// Parse reads a number, a share, a time, a size or a rate, whichever the text is.
func Parse(text string) (Cell, error) {
	if v, err := strconv.ParseFloat(text, 64); err == nil && (v == 0 || math.Abs(v) > 1e-30 && math.Abs(v) < 1e30) {
		return Number.Of(v), nil
	}
	if t, err := sim.ParseTime(text); err == nil {
		return Seconds.Of(t.Seconds()), nil
	}
	if b, err := sim.ParseBytes(text); err == nil {
		return Bytes.Of(float64(b)), nil
	}
	if r, err := sim.ParseRate(text); err == nil {
		return Rate.Of(float64(r)), nil
	}
	if share, err := sim.ParseShare(text); err == nil {
		return Share.Of(share), nil
	}
	return Cell{}, fmt.Errorf(`%.60q is not a number or a quantity; write one like 8, "50us", "1MiB" or "40%%"`, text)
}

// Suits reports whether what Parse gave can be compared with values of a unit. A bare number
// counts bytes too, but is no time, rate or share unless it is 0.
func (c Cell) Suits(unit Unit) bool {
	return c.Unit == unit || c.Unit == Number && (unit == Bytes || c.Number == 0 && unit >= Number) || c.Unit == Share && unit == Number
}
