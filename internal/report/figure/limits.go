package figure

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"simrun/internal/report/figure/chart"
	"simrun/internal/table"
)

// limit ends the axes where the spec says. Panels of another sort than the first, such as the
// shares under a scaling figure, keep theirs.
func limit(c *chart.Chart, spec Spec) error {
	first := c.Panels[0]
	for _, p := range c.Panels {
		if p.Y != first.Y {
			continue
		}
		if err := limitAxis(p.X, "x", spec.XMin, spec.XMax); err != nil {
			return err
		}
		if err := limitAxis(p.Y, "y", spec.YMin, spec.YMax); err != nil {
			return err
		}
	}
	return nil
}

func limitAxis(a *chart.Axis, name string, least, most table.Cell) (err error) {
	if a.Min, err = end(a, name+"_min", least); err != nil {
		return err
	}
	if a.Max, err = end(a, name+"_max", most); err != nil {
		return err
	}
	const finest = 1e-6 // of a range that ticks can divide
	switch {
	case a.Min != nil && *a.Min <= 0 && a.Scale == chart.Log:
		return &SpecError{Key: name + "_min", Advice: fmt.Sprintf(`a logarithmic axis starts above 0; write more, or %s_scale = "linear"`, name)}
	case a.Max != nil && *a.Max-*cmp.Or(a.Min, new(0.0)) <= finest*math.Abs(*a.Max):
		return &SpecError{Key: name + "_max", Advice: "write more than " + name + "_min, or than 0 if that is not set"}
	}
	return nil
}

var examples = map[table.Unit]string{table.Seconds: "50us", table.Bytes: "1MiB", table.Rate: "50GB/s", table.Share: "50%", table.Number: "50"}

func end(a *chart.Axis, key string, value table.Cell) (*float64, error) {
	switch {
	case value.Unit == table.Empty:
		return nil, nil
	case a.Names != nil:
		return nil, &SpecError{Key: key, Advice: "this axis has categories, not a range; choose among them with plot.where"}
	case value.Unit == table.Rate && a.Unit == table.Number && strings.HasSuffix(a.Label, "(GB/s)"):
		return new(value.Number / 1e9), nil
	case !value.Suits(a.Unit):
		return nil, &SpecError{Key: key, Advice: fmt.Sprintf("%v is not in the unit of this axis; write a value like %q", value, examples[a.Unit])}
	}
	return &value.Number, nil
}
