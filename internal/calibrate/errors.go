package calibrate

import (
	"fmt"
	"math"
	"slices"
)

// Errors sums up the absolute errors of some predictions.
type Errors struct {
	Rows               int
	Median, P90, Worst float64
}

// Summarize needs at least one prediction.
func Summarize[P interface{ Error() float64 }](predictions []P) Errors {
	sorted := make([]float64, len(predictions))
	for i, p := range predictions {
		sorted[i] = math.Abs(p.Error())
	}
	slices.Sort(sorted)
	// gonum's quantiles do not give the usual median of an even count.
	quantile := func(q float64) float64 {
		whole, part := math.Modf(q * float64(len(sorted)-1))
		below, above := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
		return below + float64(part*(above-below))
	}
	return Errors{len(sorted), quantile(0.5), quantile(0.9), quantile(1)}
}

func (e Errors) String() string {
	return fmt.Sprintf("median %.1f%%, 90th percentile %.1f%%, worst %.1f%%", 100*e.Median, 100*e.P90, 100*e.Worst)
}

// ByCollective groups predictions, in the order in which the collectives first appear.
func ByCollective(predictions []Prediction) (groups [][]Prediction) {
	for _, p := range predictions {
		i := slices.IndexFunc(groups, func(group []Prediction) bool { return group[0].Collective == p.Collective })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], p)
	}
	return groups
}
