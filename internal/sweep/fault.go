package sweep

import (
	"fmt"
	"math"
	"path"
	"runtime"
	"slices"
	"strings"

	"simrun/internal/table"
)

// panicSite names the line that panicked. A deferred function calls it.
func panicSite() string {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s (%s:%d)", frame.Function, path.Base(frame.File), frame.Line)
		}
	}
}

// undefined names a column that holds NaN or an infinity, if there is one. Any
// such sample spoils its mean, so the summary speaks for the samples.
func (r *Result) undefined() string {
	wrong := func(c table.Cell) bool { return math.IsNaN(c.Number) || math.IsInf(c.Number, 0) }
	for _, f := range r.Summary {
		if wrong(f.Cell) {
			return f.Name
		}
	}
	for _, details := range r.Samples[0].Details {
		for _, row := range details.Rows {
			if i := slices.IndexFunc(row, wrong); i >= 0 {
				return details.Columns[i]
			}
		}
	}
	return ""
}
