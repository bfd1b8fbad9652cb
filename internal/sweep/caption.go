package sweep

import (
	"fmt"
	"slices"
	"strings"

	"simrun/internal/experiment"
)

// caption names the machine, the model and the algorithm of a run.
func caption(points []*experiment.Point) string {
	text := fmt.Sprintf("%s on %s, %s model",
		workloads(points),
		distinct(points, func(p *experiment.Point) string { return p.Machine }),
		distinct(points, func(p *experiment.Point) string { return p.Network.Name }))
	switch {
	case !slices.ContainsFunc(points, (*experiment.Point).Random):
		text += "; no noise, so no spread"
	case !slices.ContainsFunc(points, func(p *experiment.Point) bool { return p.Sets > 1 }):
		text += "; one sample, so no spread to estimate"
	}
	return text
}

// workloads names a pattern once if the points differ only in how they run it, which the rows tell.
func workloads(points []*experiment.Point) string {
	first := points[0].Workload
	if slices.ContainsFunc(points, func(p *experiment.Point) bool { return p.Workload.Name != first.Name }) &&
		!slices.ContainsFunc(points, func(p *experiment.Point) bool { return p.Workload.Kind != first.Kind }) {
		return first.Kind
	}
	return distinct(points, func(p *experiment.Point) string { return p.Workload.Name })
}

func distinct(points []*experiment.Point, name func(*experiment.Point) string) string {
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
