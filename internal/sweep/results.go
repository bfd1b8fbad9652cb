package sweep

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/stat"

	"simrun/internal/scenario"
	"simrun/internal/table"
)

// Tabulate turns each point's samples into the run's tables. A point without
// samples gives no row.
func Tabulate(s *scenario.Scenario, samples [][]scenario.Sample) *table.Run {
	axes := len(s.Axes)
	run := &table.Run{
		Name: s.Name, Caption: caption(s.Points),
		Summary: &table.Table{Axes: axes}, Samples: &table.Table{Axes: axes}, Details: map[string]*table.Table{},
	}
	looped := slices.ContainsFunc(s.Points, func(p *scenario.Point) bool { return p.Ops > 0 })
	for i, p := range s.Points {
		if samples[i] == nil {
			continue
		}
		identity := slices.Clip(p.Identity())
		run.Summary.Add(append(identity, summarize(p, samples[i], looped)...)...)
		var row []table.Field
		for set, sample := range samples[i] {
			row = append(append(row[:0], identity...), field("sample", table.Count(set+1)), field("time_s", table.Seconds.Of(sample.Seconds)))
			run.Samples.Add(append(row, sample.Metrics...)...)
		}
		details := samples[i][0].Details
		for _, name := range slices.Sorted(maps.Keys(details)) {
			if run.Details[name] == nil {
				run.Details[name] = &table.Table{Axes: axes}
			}
			for row := range details[name].Rows {
				run.Details[name].Add(append(identity, details[name].Fields(row)...)...)
			}
		}
	}
	return run
}

func field(name string, c table.Cell) table.Field { return table.Field{Name: name, Cell: c} }

func summarize(p *scenario.Point, samples []scenario.Sample, looped bool) []table.Field {
	over := func(value func(*scenario.Sample) float64) []float64 {
		values := make([]float64, len(samples))
		for i := range samples {
			values[i] = value(&samples[i])
		}
		slices.Sort(values)
		return values
	}
	fields := []table.Field{field("samples", table.Count(len(samples)))}
	if p.Ops > 0 {
		fields = append(fields, field("num_ops", table.Count(p.Ops)))
	} else if looped {
		fields = append(fields, table.Field{Name: "num_ops"})
	}
	times, n := over(func(s *scenario.Sample) float64 { return s.Seconds }), len(samples)
	fields = append(fields,
		field("min_s", table.Seconds.Of(times[0])),
		field("mean_s", table.Seconds.Of(mean(times))),
		field("median_s", table.Seconds.Of((times[(n-1)/2]+times[n/2])/2)),
		field("max_s", table.Seconds.Of(times[n-1])),
		field("sd_s", deviation(times)),
		field("messages", table.Number.Of(mean(over(func(s *scenario.Sample) float64 { return s.Messages })))),
		field("bytes_sent", table.Bytes.Of(mean(over(func(s *scenario.Sample) float64 { return s.Bytes })))),
	)
	for i, metric := range samples[0].Metrics {
		if metric.Numeric() {
			metric.Number = mean(over(func(s *scenario.Sample) float64 { return s.Metrics[i].Number }))
		}
		fields = append(fields, metric)
	}
	if p.Workload.Derive != nil {
		fields = append(fields, p.Workload.Derive(mean(times))...)
	}
	return fields
}

// mean is exact for equal values, which a sum and a division are not.
func mean(sorted []float64) float64 {
	if sorted[0] == sorted[len(sorted)-1] {
		return sorted[0]
	}
	return stat.Mean(sorted, nil)
}

func deviation(sorted []float64) table.Cell {
	switch {
	case len(sorted) == 1:
		return table.Cell{}
	case sorted[0] == sorted[len(sorted)-1]:
		return table.Seconds.Of(0)
	}
	return table.Seconds.Of(stat.StdDev(sorted, nil))
}
