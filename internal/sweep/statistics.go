package sweep

import (
	"math"
	"slices"

	"simrun/internal/experiment"
	"simrun/internal/table"
	"simrun/topology/network"
)

// summarize returns the columns of a point's row that follow the sample count.
func summarize(p *experiment.Point, samples []experiment.Sample) []table.Field {
	over := func(value func(*experiment.Sample) float64) []float64 {
		values := make([]float64, len(samples))
		for i := range samples {
			values[i] = value(&samples[i])
		}
		slices.Sort(values)
		return values
	}
	var fields []table.Field
	if p.Ops > 0 {
		fields = append(fields, field("num_ops", table.Count(p.Ops)))
	}
	times, n := over(func(s *experiment.Sample) float64 { return s.Seconds }), len(samples)
	fields = append(fields,
		field("min_s", table.Seconds.Of(times[0])),
		field("mean_s", table.Seconds.Of(mean(times))),
		field("median_s", table.Seconds.Of((times[(n-1)/2]+times[n/2])/2)),
		field("max_s", table.Seconds.Of(times[n-1])),
		field("sd_s", deviation(times)),
		field("messages", table.Number.Of(mean(over(func(s *experiment.Sample) float64 { return s.Messages })))),
		field("bytes_sent", table.Bytes.Of(mean(over(func(s *experiment.Sample) float64 { return s.Bytes })))),
	)
	for i, metric := range samples[0].Metrics {
		if metric.Numeric() {
			metric.Number = mean(over(func(s *experiment.Sample) float64 { return s.Metrics[i].Number }))
		}
		fields = append(fields, metric)
	}
	if p.Workload.Derive != nil {
		fields = append(fields, p.Workload.Derive(mean(times))...)
	}
	var taken network.Shortcuts
	for _, s := range samples {
		taken |= s.Shortcuts
	}
	if taken != 0 {
		fields = append(fields, field("shortcuts", table.Label(taken.String())))
	}
	return fields
}

// mean sums the distances from the least value, so it is exact for equal ones.
// The sums here are not gonum's, whose order of addition depends on the processor.
func mean(sorted []float64) float64 {
	var above float64
	for _, v := range sorted {
		above += v - sorted[0]
	}
	return sorted[0] + above/float64(len(sorted))
}

func deviation(sorted []float64) table.Cell {
	if len(sorted) == 1 {
		return table.Cell{}
	}
	centre, squares := mean(sorted), 0.0
	for _, v := range sorted {
		squares += float64((v - centre) * (v - centre)) // never fused
	}
	return table.Seconds.Of(math.Sqrt(squares / float64(len(sorted)-1)))
}
