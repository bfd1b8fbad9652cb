package chart

import (
	"gonum.org/v1/plot/vg"
)

// An Entry is one line of the legend.
type Entry struct {
	Name  string
	Style Style
	Form  Form
}

const (
	swatchWidth vg.Length = 19
	entryGap    vg.Length = 9
)

// A legend is entries in columns, row by row.
type legend struct {
	entries []Entry
	names   [][]string
	widths  []vg.Length // of the columns
	heights []vg.Length // of the rows
}

// newLegend uses the fewest rows that fit the width.
func newLegend(entries []Entry, width vg.Length) legend {
	l := legend{entries: entries}
	for _, e := range entries {
		l.names = append(l.names, small.paragraph(e.Name, width-swatchWidth-gap-entryGap))
	}
	for rows := 1; rows <= len(entries); rows++ {
		columns := (len(entries) + rows - 1) / rows
		l.widths, l.heights = make([]vg.Length, columns), make([]vg.Length, rows)
		for i, name := range l.names {
			l.widths[i%columns] = max(l.widths[i%columns], swatchWidth+gap+small.widest(name)+entryGap)
			l.heights[i/columns] = max(l.heights[i/columns], small.height(name)+1)
		}
		if sum(l.widths)-entryGap <= width {
			break
		}
	}
	return l
}

func sum(lengths []vg.Length) (total vg.Length) {
	for _, l := range lengths {
		total += l
	}
	return total
}

// draw hangs the legend from the middle of its top.
func (l legend) draw(s surface, top vg.Point) {
	for i, e := range l.entries {
		row, column := i/len(l.widths), i%len(l.widths)
		corner := top.Add(vg.Point{X: sum(l.widths[:column]) - (sum(l.widths)-entryGap)/2, Y: -sum(l.heights[:row])})
		left := corner.Add(vg.Point{Y: -small.leading() / 2})
		right := left.Add(vg.Point{X: swatchWidth})
		if e.Form == Area {
			e.Style.drawAreas(s, true, vg.Rectangle{Min: left.Add(vg.Point{X: 5, Y: -3.5}), Max: right.Add(vg.Point{Y: 3.5})})
		} else {
			sample := Curve{Style: e.Style, Form: e.Form}
			sample.drawLine(s, []vg.Point{left, right})
			sample.drawMarkers(s, []vg.Point{left.Add(right).Scale(0.5)}, false)
		}
		small.write(s, l.names[i], corner.Add(vg.Point{X: swatchWidth + gap}), anchor{}, false)
	}
}
