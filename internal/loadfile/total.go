package loadfile

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// totalName matches what spreadsheets and people call a row that sums the others up.
var totalName = regexp.MustCompile(`(?i)^((grand|sub)?[ _-]?totals?|totale|sum|summe|somme|suma|gesamt(ergebnis|summe)?|average|mean|avg|Σ|合計|合计|总计|итого)\s*:?$`)

// refuseTotal keeps a row of totals from being balanced as the largest object. It is
// known by its name or, among numbered objects, by being the sum of the others.
func (s *sheet) refuseTotal() error {
	suspect, unnumbered := -1, 0
	for i, name := range s.objects.names {
		if strings.ContainsAny(name, "0123456789") {
			continue
		}
		if totalName.MatchString(name) {
			return s.totalError(i)
		}
		suspect, unnumbered = i, unnumbered+1
	}
	if unnumbered != 1 || len(s.objects.names) < 3 {
		return nil
	}
	var own, others float64
	for _, r := range s.rows {
		if int(r.object) == suspect {
			own += r.GPULoad + r.CPULoad
		} else {
			others += r.GPULoad + r.CPULoad
		}
	}
	const rounding = 1e-4
	if own > 0 && math.Abs(own-others) <= rounding*own {
		return s.totalError(suspect)
	}
	return nil
}

func (s *sheet) totalError(object int) error {
	first := s.rows[slices.IndexFunc(s.rows, func(r row) bool { return int(r.object) == object })]
	return fmt.Errorf("line %d: %.60q seems to sum up the other rows; delete it, or if it is an object, put a number in its name",
		first.line, s.objects.names[object])
}
