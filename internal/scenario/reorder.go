package scenario

import "slices"

// Reorder arranges the sweep as if its file named the axes in this order. It
// does nothing unless they are the scenario's own.
func (s *Scenario) Reorder(axes []string) {
	if !slices.Equal(slices.Sorted(slices.Values(axes)), slices.Sorted(slices.Values(s.Axes))) {
		return
	}
	for _, p := range s.Points {
		fields, order := slices.Clone(p.Axes), slices.Clone(p.order)
		for i, name := range axes {
			from := slices.Index(s.Axes, name)
			p.Axes[i], p.order[i] = fields[from], order[from]
		}
	}
	s.Axes = axes
	slices.SortStableFunc(s.Points, func(a, b *Point) int { return slices.Compare(a.order, b.order) })
}
