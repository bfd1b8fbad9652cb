package report

import (
	"math"
	"testing"
)

func TestTheForecastBeginsAsTheEstimateAndFollowsTheMeasuredRate(t *testing.T) {
	const estimated = 100
	if got := forecast(estimated, 0, 0); math.Abs(got-estimated) > 1e-9 {
		t.Errorf("at the start %v s are left", got)
	}
	for _, truth := range []float64{60, estimated, 2000} {
		elapsed := truth / 4
		if got, want := forecast(estimated, elapsed, 0.25), truth-elapsed; math.Abs(got/want-1) > 0.05 {
			t.Errorf("a quarter into %v s, %v are left", truth, got)
		}
	}
}
