package catalog

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"

	"simrun/internal/config"
	"simrun/internal/input"
	"simrun/internal/report/figure"
	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

var (
	plotScales  = config.Enum(chart.Auto, chart.Linear, chart.Log)
	plotLengths = config.Type[vg.Length]{
		Name: "length", Parse: config.Scalar(parsePlotLength),
		Cell: func(l vg.Length) table.Cell { return table.Number.Of(l.Points()) },
	}
	plotLimits = config.Type[table.Cell]{
		Name: "number or quantity", Parse: config.Scalar(table.Parse), Cell: func(c table.Cell) table.Cell { return c },
	}
	plotFontSizes = config.Type[vg.Length]{Name: "points", Parse: config.Scalar(parseFontSize), Cell: plotLengths.Cell}

	plotKindKey = newKey("plot.kind", config.Names(figure.Lines, figure.Bars, figure.Winner, figure.Distribution, figure.CDF, figure.Scaling, figure.Phases, figure.Loads, figure.Causes),
		`"lines"`, "What the main figure shows; see [figures](figures.md).")
	plotXKey = newKey("plot.x", config.Texts, "(the nodes, or else the longest axis)", "The axis or column drawn across.").
			Only(`to a plot.kind other than "cdf", "phases" and "loads"`)
	plotYKey = newKey("plot.y", config.Texts, "(`\"time\"`, or `\"speedup\"` with a baseline)",
		"`time`, `busbw`, `algbw`, `speedup` or any column; on a map of winners, the axis drawn upwards; for `causes`, `time` or `share`.").
		Only(`to a plot.kind other than "scaling" and "loads"`)
	plotSeriesKey = newKey("plot.series", config.ListsOf(config.Texts), "(the axes that are left)", "The axes that tell the curves of a panel apart.").Only(plotWithSeries)
	plotPanelsKey = newKey("plot.panels", config.ListsOf(config.Texts), "(the axes that would give too many series)", "The axes that get a panel for each value.").Only(plotWithSeries)
	plotLabelsKey = newKey("plot.series_labels", config.ListsOf(config.Texts), "(the series' values)", "The legend's name for each series, in order.").Only(plotWithSeries)
	plotBaseKey   = newKey("plot.baseline", config.Texts, "(the first series)", "The series that a speed-up is taken over: its name in the legend, or one of its values.").
			Only(`to lines and bars with y = "speedup"`)
	plotSpreadKey = newKey("plot.spread", config.Names("auto", "band", "bars", "none"), `"auto"`,
		"How the range of the samples is drawn; `auto` is a band, or error bars where bands would hide one another.").Only("to lines, bars and scaling")
	plotWhereKey = newKey("plot.where", config.ListsOf(config.Texts), "(all points)",
		"Conditions on the axes that choose the points to draw, such as `[\"algorithm = ring, tree\", \"size >= 1MiB\"]`.")

	plotTitleKey  = newKey("plot.title", config.Texts, "(none)", "A line above the figure.")
	plotXLabelKey = newKey("plot.x_label", config.Texts, "(from x)", "The title of the horizontal axis; its unit is added.")
	plotYLabelKey = newKey("plot.y_label", config.Texts, "(from y)", "The title of the vertical axis; its unit is added.")
	plotXScaleKey = newKey("plot.x_scale", plotScales, `"auto"`, "`auto` is logarithmic for values that grow by factors.")
	plotYScaleKey = newKey("plot.y_scale", plotScales, `"auto"`, "`auto` is logarithmic for values that differ by more than 30 times and are mostly small.")
	plotXMinKey   = newKey("plot.x_min", plotLimits, "(from the values)", "Where the horizontal axis starts, with its unit, such as `\"1KiB\"`.")
	plotXMaxKey   = newKey("plot.x_max", plotLimits, "(from the values)", "Where the horizontal axis ends.")
	plotYMinKey   = newKey("plot.y_min", plotLimits, "(0 on a linear axis)", "Where the vertical axis starts, with its unit, such as `\"50us\"`.")
	plotYMaxKey   = newKey("plot.y_max", plotLimits, "(from the values)", "Where the vertical axis ends.")
	plotShareKey  = newKey("plot.share_axes", config.Enum(chart.SharedIfLegible, chart.Shared, chart.Separate), `"auto"`,
		"Whether all panels have the same ranges; `auto` shares them unless a linear axis would flatten some panels.")
	plotLettersKey = newKey("plot.letters", config.Flags, "false", "Whether the panels' titles begin with (a), (b) and so on.")
	plotFontKey    = newKey("plot.font_size", plotFontSizes, "7.5", "The size of the ticks and the legend, from 4 to 24 points. Titles, lines and markers grow with it.")
	plotWidthKey   = newKey("plot.width", plotLengths, "(one column for one panel, else two)", "`\"one-column\"` (3.33 in), `\"two-column\"` (7 in), or a length in `in`, `cm`, `mm` or `pt`.")
	plotHeightKey  = newKey("plot.height", plotLengths, "(from the panels)", "A length; it grows if the panels need more.")
	plotFormatsKey = newKey("plot.formats", config.ListsOf(config.Names(figure.Formats...)), `["pdf", "png"]`, "The files to write; `[]` draws nothing.")
)

const plotWithSeries = `to a plot.kind other than "loads" and "causes"`

func parsePlotLength(text string) (vg.Length, error) {
	switch strings.TrimSuffix(input.Fold(text), "s") {
	case "onecolumn":
		return chart.OneColumn, nil
	case "twocolumn":
		return chart.TwoColumns, nil
	}
	number := strings.TrimRight(text, "incmpt")
	if _, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err != nil || number == text {
		return 0, fmt.Errorf(`%.60q is not a length; write "one-column", "two-column" or a length like "8.5cm"`, text)
	}
	length, err := vg.ParseLength(strings.ReplaceAll(text, " ", ""))
	if inRange := length >= vg.Inch && length <= 20*vg.Inch; err != nil || !inRange {
		return 0, errors.New(`write a length from "1in" to "20in"; the units are in, cm, mm and pt`)
	}
	return length, nil
}

func parseFontSize(text string) (vg.Length, error) {
	points, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "pt")), 64)
	if inRange := points >= 4 && points <= 24; err != nil || !inRange {
		return 0, fmt.Errorf("%.60s is not allowed; write a size from 4 to 24 points", text)
	}
	return vg.Points(points), nil
}

func readPlot(r config.Scope) figure.Spec {
	p := figure.Spec{
		Kind: plotKindKey.Get(r), Formats: plotFormatsKey.Get(r),
		Title: plotTitleKey.Get(r), XLabel: plotXLabelKey.Get(r), YLabel: plotYLabelKey.Get(r),
		XScale: plotXScaleKey.Get(r), YScale: plotYScaleKey.Get(r), Width: plotWidthKey.Get(r), Height: plotHeightKey.Get(r),
		XMin: plotXMinKey.Get(r), XMax: plotXMaxKey.Get(r), YMin: plotYMinKey.Get(r), YMax: plotYMaxKey.Get(r),
		Where: plotWhereKey.Get(r), Sharing: plotShareKey.Get(r), Letters: plotLettersKey.Get(r), FontSize: plotFontKey.Get(r),
	}
	if p.Kind == figure.Loads {
		return p
	}
	if p.Kind != figure.Causes {
		p.Series, p.Panels, p.SeriesLabels = plotSeriesKey.Get(r), plotPanelsKey.Get(r), plotLabelsKey.Get(r)
	}
	if p.Kind != figure.CDF && p.Kind != figure.Phases {
		p.X = plotXKey.Get(r)
	}
	if p.Kind != figure.Scaling {
		p.Y = plotYKey.Get(r)
	}
	curves := p.Kind == figure.Lines || p.Kind == figure.Bars
	if curves && (p.Y == "" || input.Fold(p.Y) == figure.Speedup) {
		p.Baseline = plotBaseKey.Get(r)
	}
	if curves || p.Kind == figure.Scaling {
		p.Spread = plotSpreadKey.Get(r)
	}
	return p
}
