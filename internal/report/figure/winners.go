package figure

import (
	"fmt"
	"slices"

	"simrun/internal/report/figure/chart"
)

// winners maps which series is fastest over two axes.
func (d data) winners() (*chart.Chart, error) {
	x, y, err := d.mapAxes()
	if err != nil {
		return nil, err
	}
	g, err := d.deal(x, y)
	if err != nil {
		return nil, err
	}
	if len(g.series) == 1 {
		return nil, &SpecError{Key: "kind", Advice: "a map of winners needs something to compare; make a third key a list, such as pattern.algorithm"}
	}
	if g.crowded() {
		return nil, &SpecError{Key: "kind", Advice: fmt.Sprintf("a map can tell %d series apart, and this has %d; name an axis in plot.panels", mostNamed, len(g.series))}
	}
	across, columns := d.categories(x)
	up, rows := d.categories(y)
	d.styleAxes(across, up)
	c := g.draw(across, up, chart.Area, func(int, []int) []chart.Mark { return nil })
	c.Legend = append(c.Legend, chart.Entry{Name: "tie", Style: chart.Guide, Form: chart.Area})
	tie, won := len(g.series), make([]bool, len(c.Legend))
	for i, p := range g.panels {
		cells := make([][]chart.Box, len(c.Legend))
		for _, rivals := range d.Split(slices.Concat(p.rows...), x, y) {
			winner, row := tie, d.fastest(rivals)
			if row >= 0 {
				winner = slices.IndexFunc(p.rows, func(own []int) bool { _, has := slices.BinarySearch(own, row); return has })
			}
			left, bottom := float64(columns[rivals[0]])-0.5, float64(rows[rivals[0]])-0.5
			cells[winner], won[winner] = append(cells[winner], chart.Box{X0: left, Y0: bottom, X1: left + 1, Y1: bottom + 1}), true
		}
		for winner, boxes := range cells {
			c.Panels[i].Marks = append(c.Panels[i].Marks, chart.Boxes{Style: c.Legend[winner].Style, Boxes: boxes})
		}
	}
	for i := range tie {
		if !won[i] {
			c.Legend[i].Name += " (never)"
		}
	}
	annotate(c, "Each cell shows the fastest")
	if !won[tie] {
		c.Legend = c.Legend[:tie]
	}
	return c, nil
}

// mapAxes puts the size of the machine upwards by default, and the other number across.
func (d data) mapAxes() (x, y string, err error) {
	if d.spec.X != "" {
		x, err = d.resolve("x", d.spec.X, d.identity())
		if err != nil {
			return "", "", err
		}
	}
	if d.spec.Y != "" {
		y, err = d.resolve("y", d.spec.Y, slices.DeleteFunc(d.identity(), func(c string) bool { return c == x }))
	} else {
		y, err = d.pickColumn("y", "", x)
	}
	if x == "" && err == nil {
		x, err = d.pickColumn("x", "", y)
	}
	if err == nil && x == y {
		err = &SpecError{Key: "kind", Advice: "a map needs two axes; make another key a list, such as pattern.size"}
	}
	return x, y, err
}

// fastest returns the row with the least mean time, or -1 if two share it.
func (d data) fastest(rows []int) int {
	best, tied := rows[0], false
	for _, row := range rows[1:] {
		if own, least := d.Cell(row, meanTime).Number, d.Cell(best, meanTime).Number; own <= least {
			best, tied = row, own == least
		}
	}
	if tied {
		return -1
	}
	return best
}
