package timeline

import (
	"slices"
	"strconv"

	"gonum.org/v1/plot/vg"

	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
	"simrun/sim"
	"simrun/topology/network"
)

// GanttLimit is about what can be told apart on a page.
var GanttLimit = Limit{Ranks: 64, Events: 6000, Columns: 1000}

// Gantt draws a row for each rank, the first on top, with its messages as lines.
func (t *Timeline) Gantt() *chart.Chart {
	if t.graph != nil {
		return t.graphGantt()
	}
	rows := &chart.Axis{Label: "Rank", Ordered: true}
	for _, rank := range slices.Backward(t.ranks) {
		rows.Names = append(rows.Names, strconv.Itoa(rank))
	}
	c := &chart.Chart{Width: chart.TwoColumns, Height: 60 + max(60, min(14*vg.Length(len(t.ranks)), 360))}
	c.Panels = []chart.Panel{{X: timeAxis(), Y: rows}}
	for _, kind := range []struct {
		name, work string
		onGPU      bool
		style      chart.Style
	}{
		{"GPU compute", "compute", true, chart.Series(0)},
		{"host compute", "compute", false, chart.Series(2)},
		{"overhead", "overhead", false, chart.Part(0)},
		{"noise", "noise", false, chart.Series(3)},
	} {
		boxes := t.boxes(func(a network.Activity) bool {
			return workName(a) == kind.work && (a.Part != network.Compute || kind.onGPU == (a.Lane == network.DeviceLane))
		})
		addBoxes(c, kind.name, kind.style, boxes)
	}
	addLines(c, "message", chart.Faint, t.lines(false))
	addLines(c, "migration", chart.Neutral, t.lines(true))
	addLines(c, "critical path", chart.Emphasis, t.criticalLines())
	return c
}

func timeAxis() *chart.Axis { return &chart.Axis{Label: "Time", Unit: table.Seconds, FromZero: true} }

func addBoxes(c *chart.Chart, name string, style chart.Style, boxes []chart.Box) {
	if len(boxes) > 0 {
		c.Panels[0].Marks = append(c.Panels[0].Marks, chart.Boxes{Style: style, Boxes: boxes})
		c.Legend = append(c.Legend, chart.Entry{Name: name, Style: style, Form: chart.Area})
	}
}

func addLines(c *chart.Chart, name string, style chart.Style, lines []chart.Box) {
	if len(lines) > 0 {
		c.Panels[0].Marks = append(c.Panels[0].Marks, chart.Segments{Style: style, Segments: lines})
		c.Legend = append(c.Legend, chart.Entry{Name: name, Style: style, Form: chart.Line})
	}
}

func (t *Timeline) height(rank int32) float64 {
	row, _ := t.row(rank)
	return float64(len(t.ranks) - 1 - row)
}

// boxes puts the host above its rank's line and the GPU below, if any GPU works.
func (t *Timeline) boxes(wanted func(network.Activity) bool) (boxes []chart.Box) {
	const half = 0.36
	split := slices.ContainsFunc(t.work, func(a network.Activity) bool { return a.Lane == network.DeviceLane })
	for _, a := range t.work {
		y := t.height(a.Rank)
		b := chart.Box{X0: a.Start.Seconds(), X1: a.End.Seconds(), Y0: y - half, Y1: y + half}
		if split && a.Lane == network.DeviceLane {
			b.Y1 = y
		} else if split {
			b.Y0 = y
		}
		if wanted(a) {
			boxes = append(boxes, b)
		}
	}
	return boxes
}

// line appends a line between two ranks, if both have a row.
func (t *Timeline) line(lines []chart.Box, from, to int32, start, end sim.Time) []chart.Box {
	if !t.has(from) || !t.has(to) {
		return lines
	}
	return append(lines, chart.Box{X0: start.Seconds(), Y0: t.height(from), X1: end.Seconds(), Y1: t.height(to)})
}

func (t *Timeline) lines(migrations bool) (lines []chart.Box) {
	for _, m := range t.messages {
		if m.isMigration() == migrations {
			lines = t.line(lines, m.Src, m.Dst, m.departed, m.arrived)
		}
	}
	return lines
}

// criticalLines joins the stretches of each message's way into one line, which
// ends on the rank where the path goes on.
func (t *Timeline) criticalLines() (lines []chart.Box) {
	for path := t.critical; len(path) > 0; {
		n := 1
		for n < len(path) && continues(path[n-1], path[n]) {
			n++
		}
		first, to := path[0], path[0].Rank
		switch {
		case onProcessor(first):
		case n < len(path):
			to = path[n].Rank
		default:
			to = first.Flow.Dst
		}
		lines, path = t.line(lines, first.Rank, to, first.Start, path[n-1].End), path[n:]
	}
	return lines
}
