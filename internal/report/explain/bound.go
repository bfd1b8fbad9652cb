package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"simrun/internal/experiment"
	"simrun/sim"
)

// A Bound is a time that the run cannot beat, however its work is ordered and
// without any noise.
type Bound struct {
	Name string
	Time sim.Time
	// Why is the reason, for people.
	Why string
}

func (t *tally) bounds(p *experiment.Point, links []LinkUse) []Bound {
	lane, rank, work := t.lanes.busiest()
	least := p.LeastTime(t.inSwitches, float64(t.messages))
	all := []Bound{
		{"any algorithm", least.Time, fmt.Sprintf("%v through %s, and one latency", bytesCell(math.Floor(least.Bytes)), least.Through)},
		{"busiest processor", work, fmt.Sprintf("the work of rank %d's %s", rank, t.survey.LaneName(uint8(lane)))},
		{"longest message", t.longest, "its latency and transfer, alone on its route"},
	}
	if t.physics.SharesLinks && len(links) > 0 {
		all = append(all, Bound{"busiest link", links[0].Busy, "the bytes on " + links[0].Name})
	}
	_, rank, receiving := t.ports.busiest()
	all = append(all, Bound{"busiest receiver", receiving, fmt.Sprintf("the bytes for rank %d", rank)})
	all = slices.DeleteFunc(all, func(b Bound) bool { return b.Time == 0 })
	slices.SortStableFunc(all, func(a, b Bound) int { return cmp.Compare(b.Time, a.Time) })
	return all
}
