package sweep

import (
	"fmt"
	"math"

	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/table"
)

// Fit returns how much of the available memory is left for simulating, once the
// results have theirs. It refuses a point that needs more than that.
func Fit(s *experiment.Scenario, places []int, available int64) (int64, error) {
	// A sample is held as such, as a row of cells, and as the text of two files.
	const bytesForSample, bytesForAxis = 600, 100
	size := func(bytes float64) table.Cell { return table.Bytes.Of(math.Round(bytes)) }
	var samples float64
	for _, i := range places {
		samples += float64(s.Points[i].Sets)
	}
	results := samples * float64(bytesForSample+bytesForAxis*len(s.Axes))
	left := float64(available) - results
	if left <= 0 {
		return 0, input.Bad(fmt.Errorf("%s: sweep.num_sets: %.0f samples need about %v of memory, and %v is available; lower it, or sweep fewer points",
			s.Name, samples, size(results), size(float64(available))))
	}
	for _, i := range places {
		if p := s.Points[i]; p.Cost().Bytes > left {
			return 0, input.Bad(fmt.Errorf("%s: %s: %s at %s needs about %v of memory, and %v is available; this key is the main cause, so change it, or use a larger machine (`simrun check` lists each point's memory)",
				s.Name, p.Blame(func(c experiment.Cost) float64 { return c.Bytes }), p.Workload.Name, p.Label(), size(p.Cost().Bytes), size(left)))
		}
	}
	return int64(left), nil
}

// Estimates tabulates what each point would cost.
func Estimates(points []*experiment.Point) (caption string, t *table.Table) {
	t = &table.Table{Axes: len(points[0].Axes)}
	var seconds, memory float64
	for _, p := range points {
		cost := p.Cost()
		seconds, memory = seconds+cost.Seconds, max(memory, cost.Bytes)
		t.Add(append(p.Identity(),
			table.Field{Name: "messages", Cell: table.Number.Of(math.Round(cost.Messages))},
			table.Field{Name: "cpu_s", Cell: table.Seconds.Of(cost.Seconds)},
			table.Field{Name: "memory", Cell: table.Bytes.Of(math.Round(cost.Bytes))})...)
	}
	return fmt.Sprintf("Points: %d. Estimated: %v of CPU time in all, and %v of memory for the largest.",
		len(points), table.Seconds.Of(seconds), table.Bytes.Of(math.Round(memory))), t
}
