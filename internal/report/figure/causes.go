package figure

import (
	"slices"

	"simrun/internal/input"
	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

// causeNames has the columns into which a training step's time is divided, from the bottom of a bar up.
var causeNames = [][2]string{
	{"compute_s", "compute"}, {"bubble_s", "pipeline bubble"},
	{"tp_comm_s", "TP comm."}, {"cp_comm_s", "CP comm."}, {"ep_comm_s", "EP comm."}, {"pp_comm_s", "PP comm."}, {"dp_comm_s", "DP comm."},
}

func hasCauses(summary *table.Table) bool {
	return summary != nil && summary.Index(causeNames[1][0]) >= 0
}

// causes draws a stacked bar for each point. It shows shares of the step where a panel's steps differ
// so much that the short ones' parts would not show.
func (d data) causes() (*chart.Chart, error) {
	d.Table = keep(d.Table, func(row int) bool { return d.Cell(row, causeNames[0][0]).Numeric() }) // not those of other patterns
	x, err := d.pickColumn("x", d.spec.X)
	if err != nil {
		return nil, err
	}
	along := d.along(x)
	d, note := d.largest(usualPanels*d.count(along...), along...)
	g, err := d.newGrid(nil, d.free(along...))
	if err != nil {
		return nil, err
	}
	asShares, err := d.asShares(g)
	if err != nil {
		return nil, err
	}
	across, places := d.categories(along...)
	up := &chart.Axis{Label: "Step time", Unit: table.Seconds, FromZero: true, Scale: chart.Linear}
	if asShares {
		up.Label, up.Unit, up.Tight = "Share of the step", table.Share, true
	}
	d.styleAxes(across, up)
	c, drawn := &chart.Chart{}, make([]bool, len(causeNames))
	annotate(c, note)
	for _, p := range g.panels {
		stacks := make([]chart.Boxes, len(causeNames))
		for _, row := range p.rows[0] {
			box := chart.Box{}
			box.X0, box.X1 = slot(places[row], 0, 1)
			for i, cause := range causeNames {
				height := d.Cell(row, cause[0]).Number
				if asShares {
					height /= d.Cell(row, meanTime).Number
				}
				if height > 0 {
					box.Y0, box.Y1, drawn[i] = box.Y1, box.Y1+height, true
					stacks[i].Boxes = append(stacks[i].Boxes, box)
				}
			}
		}
		panel := chart.Panel{Title: p.title, X: across, Y: up}
		for i, stack := range stacks {
			stack.Style = chart.Series(i)
			panel.Marks = append(panel.Marks, stack)
		}
		c.Panels = append(c.Panels, panel)
	}
	for i, cause := range causeNames {
		if drawn[i] {
			c.Legend = append(c.Legend, chart.Entry{Name: cause[1], Style: chart.Series(i), Form: chart.Area})
		}
	}
	annotate(c, "Communication counts only where computation does not hide it")
	return c, nil
}

func (d data) asShares(g *grid) (bool, error) {
	if d.spec.Y == "" {
		const wide = 4
		return slices.ContainsFunc(g.panels, func(p panel) bool {
			times := d.sorted(p.rows[0], meanTime)
			return times[len(times)-1] > wide*times[0]
		}), nil
	}
	i, err := input.Choose(d.spec.Y, []string{"time", "share"})
	if err != nil {
		return false, &SpecError{Key: "y", Advice: err.Error()}
	}
	return i == 1, nil
}
