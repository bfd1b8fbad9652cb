package figure

import (
	"cmp"
	"slices"

	"simrun/internal/output"
	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

// Agreement draws predicted times over measured ones, with the line on which they are equal.
func Agreement(measured, predicted []float64, formats []string) ([]output.File, error) {
	points := chart.Curve{Style: chart.Series(0), Form: chart.Markers}
	for i := range measured {
		points.Points = append(points.Points, chart.At(measured[i], predicted[i]))
	}
	slices.SortFunc(points.Points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
	least, most := min(slices.Min(measured), slices.Min(predicted)), max(slices.Max(measured), slices.Max(predicted))
	equal := chart.Curve{Style: chart.Guide, Form: chart.Line, Points: []chart.Point{chart.At(least, least), chart.At(most, most)}}
	axis := func(label string) *chart.Axis {
		return &chart.Axis{Label: label, Unit: table.Seconds, Scale: chart.Log}
	}
	c := &chart.Chart{Panels: []chart.Panel{{X: axis("Measured step time"), Y: axis("Predicted step time"), Marks: []chart.Mark{equal, points}}}}
	annotate(c, "Each marker is one training run. On the dashed line, the prediction equals the measurement")
	return encode(c, mainName, Spec{Formats: formats})
}
