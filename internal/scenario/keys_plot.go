package scenario

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"

	"simrun/internal/input"
	"simrun/internal/report/figure"
	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

// Plot says how a run's figures are drawn.
type Plot = figure.Spec

var (
	plotScales  = enum(chart.Auto, chart.Linear, chart.Log)
	plotLengths = valueType[vg.Length]{
		name: "length", parse: scalar(parsePlotLength),
		cell: func(l vg.Length) table.Cell { return table.Number.Of(l.Points()) },
	}

	plotKindKey = newKey("plot.kind", names(figure.Lines, figure.Bars, figure.Winner, figure.Distribution, figure.CDF, figure.Scaling, figure.Phases, figure.Loads),
		`"lines"`, "What the main figure shows; see [figures](figures.md).")
	plotXKey = newKey("plot.x", texts, "(the nodes if they vary, else the longest axis)", "The axis or column drawn across.").
			only(`to a plot.kind other than "cdf", "phases" and "loads"`)
	plotYKey = newKey("plot.y", texts, "(`\"time\"`, or `\"speedup\"` with a baseline)",
		"`time`, `busbw`, `algbw`, `speedup` or any column; on a map of winners, the axis drawn upwards.").
		only(`to a plot.kind other than "scaling" and "loads"`)
	plotSeriesKey = newKey("plot.series", listsOf(texts), "(the axes that are left)", "The axes that tell the curves of a panel apart.").only(plotWithSeries)
	plotPanelsKey = newKey("plot.panels", listsOf(texts), "(the axes that would give too many series)", "The axes that get a panel for each value.").only(plotWithSeries)
	plotLabelsKey = newKey("plot.series_labels", listsOf(texts), "(the series' values)", "The legend's name for each series, in order.").only(plotWithSeries)
	plotBaseKey   = newKey("plot.baseline", texts, "(the first series)", "The series that a speed-up is taken over: its name in the legend, or one of its values.").
			only(`to lines and bars with y = "speedup"`)
	plotSpreadKey = newKey("plot.spread", names("auto", "band", "bars", "none"), `"auto"`,
		"How the range of the samples is drawn; `auto` is a band for up to 7 series, then bars up to 30.").only("to lines, bars and scaling")

	plotTitleKey   = newKey("plot.title", texts, "(none)", "A line above the figure.")
	plotXLabelKey  = newKey("plot.x_label", texts, "(from x)", "The title of the horizontal axis; its unit is added.")
	plotYLabelKey  = newKey("plot.y_label", texts, "(from y)", "The title of the vertical axis; its unit is added.")
	plotXScaleKey  = newKey("plot.x_scale", plotScales, `"auto"`, "`auto` is logarithmic for values that grow by factors.")
	plotYScaleKey  = newKey("plot.y_scale", plotScales, `"auto"`, "`auto` is logarithmic for values that differ by more than 30 times and are mostly small.")
	plotWidthKey   = newKey("plot.width", plotLengths, "(one column for one panel, else two)", "`\"one-column\"` (3.33 in), `\"two-column\"` (7 in), or a length in `in`, `cm`, `mm` or `pt`.")
	plotHeightKey  = newKey("plot.height", plotLengths, "(from the panels)", "A length; it grows if the panels need more.")
	plotFormatsKey = newKey("plot.formats", listsOf(names(figure.Formats...)), `["pdf", "png"]`, "The files to write; `[]` draws nothing.")
)

const plotWithSeries = `to a plot.kind other than "loads"`

func parsePlotLength(text string) (vg.Length, error) {
	switch strings.TrimSuffix(input.Fold(text), "s") {
	case "onecolumn":
		return chart.OneColumn, nil
	case "twocolumn":
		return chart.TwoColumns, nil
	}
	number := strings.TrimRight(text, "incmpt")
	if _, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err != nil || number == text {
		return 0, fmt.Errorf(`%.60q is no length; write "one-column", "two-column" or such as "8.5cm"`, text)
	}
	length, err := vg.ParseLength(strings.ReplaceAll(text, " ", ""))
	if inRange := length >= vg.Inch && length <= 20*vg.Inch; err != nil || !inRange {
		return 0, errors.New(`write a length from "1in" to "20in", in in, cm, mm or pt`)
	}
	return length, nil
}

func readPlot(r *reader) Plot {
	p := Plot{
		Kind: plotKindKey.get(r), Formats: plotFormatsKey.get(r),
		Title: plotTitleKey.get(r), XLabel: plotXLabelKey.get(r), YLabel: plotYLabelKey.get(r),
		XScale: plotXScaleKey.get(r), YScale: plotYScaleKey.get(r), Width: plotWidthKey.get(r), Height: plotHeightKey.get(r),
	}
	if p.Kind == figure.Loads {
		return p
	}
	p.Series, p.Panels, p.SeriesLabels = plotSeriesKey.get(r), plotPanelsKey.get(r), plotLabelsKey.get(r)
	if p.Kind != figure.CDF && p.Kind != figure.Phases {
		p.X = plotXKey.get(r)
	}
	if p.Kind != figure.Scaling {
		p.Y = plotYKey.get(r)
	}
	curves := p.Kind == figure.Lines || p.Kind == figure.Bars
	if curves && (p.Y == "" || input.Fold(p.Y) == figure.Speedup) {
		p.Baseline = plotBaseKey.get(r)
	}
	if curves || p.Kind == figure.Scaling {
		p.Spread = plotSpreadKey.get(r)
	}
	return p
}
