package sweep

import (
	"fmt"
	"slices"
	"strings"

	"simrun/internal/scenario"
)

// caption names the machine, the model and the algorithm of a run.
func caption(points []*scenario.Point) string {
	text := fmt.Sprintf("%s on %s, %s model",
		distinct(points, func(p *scenario.Point) string { return p.Workload.Name }),
		distinct(points, func(p *scenario.Point) string { return p.Machine }),
		distinct(points, func(p *scenario.Point) string { return p.Network.Name }))
	switch {
	case !slices.ContainsFunc(points, (*scenario.Point).Random):
		text += "; no noise, so no spread"
	case !slices.ContainsFunc(points, func(p *scenario.Point) bool { return p.Sets > 1 }):
		text += "; one sample, so no spread to estimate"
	}
	return text
}

func distinct(points []*scenario.Point, name func(*scenario.Point) string) string {
	const shown = 4
	var names []string
	for _, p := range points {
		if slices.Contains(names, name(p)) {
			continue
		}
		if len(names) == shown {
			return strings.Join(names, ", ") + " and others"
		}
		names = append(names, name(p))
	}
	return strings.Join(names, ", ")
}
