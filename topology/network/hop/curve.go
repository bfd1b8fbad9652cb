package hop

import (
	"errors"
	"fmt"
	"sort"

	"simrun/sim"
)

// A Point is the measured cost of a message of one size.
type Point struct {
	Size sim.Bytes
	Time sim.Time
}

// A Curve is a cost that is linear between its points. Its last segment goes on
// for ever, and one that falls counts as flat.
type Curve []Point

// Check reports what keeps c from being a curve.
func (c Curve) Check() error {
	if len(c) < 2 || c[0].Size != 0 {
		return errors.New("a curve needs two or more points, the first at 0 bytes")
	}
	for i := 1; i < len(c); i++ {
		if c[i].Size <= c[i-1].Size {
			return fmt.Errorf("the point at %v follows that at %v; list them by growing size", c[i].Size, c[i-1].Size)
		}
	}
	return nil
}

// At returns the cost of a message.
func (c Curve) At(size sim.Bytes) sim.Time {
	i := sort.Search(len(c)-2, func(i int) bool { return c[i+1].Size > size })
	left, right := c[i], c[i+1]
	if right.Time <= left.Time {
		return left.Time
	}
	return left.Time.Add((right.Time - left.Time).Scale(float64(size-left.Size) / float64(right.Size-left.Size)))
}
