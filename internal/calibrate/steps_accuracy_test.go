package calibrate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"simrun/internal/calibrate/measured"
	"simrun/internal/catalog"
	"simrun/internal/testdir"
	"simrun/patterns/training"
)

// A source is a table of training steps, most of which ran on the GPU of a preset.
type source struct {
	file, preset string
	// limit, if set, bounds the median error of the larger runs after a fit on the smaller ones.
	limit float64
}

var sources = []source{
	{"vtrain-single", "dgx-a100", 0}, {"vtrain-multi", "dgx-a100", 0.07}, {"llm-foundry", "dgx-a100", 0.04}, {"megatron-2021", "dgx-a100", 0.05},
	{"megatron-h100", "dgx-h100", 0.06}, {"torchtitan", "dgx-h100", 0}, {"nanotron", "dgx-h100", 0}, {"llama3-paper", "dgx-h100", 0},
	{"simumax-b200", "dgx-b200", 0}, {"dlperf-v100", "dgx-a100", 0}, {"megatron-bridge", "gb200-nvl72", 0}, {"moe-model-zoo", "dgx-h100", 0},
}

func (s source) steps(t *testing.T) []measured.Step {
	t.Helper()
	set, err := measured.Load([]string{filepath.Join(testdir.Shared(t, "data/training"), s.file+".csv")}, measured.Hints{})
	if err != nil {
		t.Fatal(err)
	}
	return set.Steps
}

func keep[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !wanted(one) })
}

func isDense(s measured.Step) bool { return s.Settings["experts"] == "" }

func predictSteps(t *testing.T, c Cluster, steps []measured.Step) []StepPrediction {
	t.Helper()
	predictions, notes, err := c.PredictSteps(t.Context(), steps, runtime.GOMAXPROCS(0))
	if err != nil || slices.ContainsFunc(predictions, func(p StepPrediction) bool { return p.Outcome.Step == nil }) {
		t.Fatal(err, notes)
	}
	return predictions
}

func fitSteps(t *testing.T, c Cluster, steps []measured.Step) *StepFit {
	t.Helper()
	fit, err := c.FitSteps(t.Context(), steps, runtime.GOMAXPROCS(0))
	if err != nil {
		t.Fatal(err)
	}
	return fit
}

// predictLarger fits the runs with up to a quarter of the most GPUs, and predicts the others.
func predictLarger(t *testing.T, c Cluster, steps []measured.Step) (fitted int, predictions []StepPrediction) {
	t.Helper()
	most := slices.MaxFunc(steps, func(a, b measured.Step) int { return a.GPUs - b.GPUs }).GPUs
	small := keep(steps, func(s measured.Step) bool { return 4*s.GPUs <= most })
	if len(small) == 0 {
		return 0, nil
	}
	return len(small), Timed(predictSteps(t, c.WithSettings(fitSteps(t, c, small).Fitted), keep(steps, func(s measured.Step) bool { return 4*s.GPUs > most })))
}

func TestStepsArePredicted(t *testing.T) {
	for _, s := range sources {
		c := Cluster{Catalog: catalog.Default(), Name: s.preset}
		if s.limit > 0 {
			if _, predictions := predictLarger(t, c, s.steps(t)); Summarize(predictions).Median > s.limit {
				t.Errorf("%s: %v, past the limit of %g%%", s.file, Summarize(predictions), 100*s.limit)
			}
		}
		if s.file == "simumax-b200" {
			if e := Summarize(memoryPredictions(predictSteps(t, c, s.steps(t)))); e.Median > 0.03 {
				t.Errorf("peak memory: %v, past the limit of 3%%", e)
			}
		}
	}
}

// ownFits fits the keys' defaults to each source's dense runs on a preset's GPU.
func ownFits(t *testing.T, preset, gpu string) map[string]*training.Job {
	c, fits := Cluster{Catalog: catalog.Default(), Name: preset}.WithSettings(medianFit(nil, "")), map[string]*training.Job{}
	for _, s := range sources {
		steps := keep(s.steps(t), func(s measured.Step) bool { return isDense(s) && strings.HasPrefix(s.GPU, gpu) })
		// The ZeRO-2 that Llama 3's paper states did not reduce every micro-batch, so its rows would mislead.
		if len(steps) > 0 && s.file != "llama3-paper" {
			fits[s.file] = fitSteps(t, c, spread(steps, 40)).Predictions[0].Outcome.Step.Job
		}
	}
	return fits
}

// medianFit returns the median of the fits but one, or the defaults if there is no other.
func medianFit(fits map[string]*training.Job, without string) (settings []Setting) {
	for _, cost := range catalog.FrameworkCosts {
		var values []float64
		for _, s := range sources {
			if job := fits[s.file]; job != nil && s.file != without {
				values = append(values, cost.Get(job))
			}
		}
		// What a network gives in training says more of that cluster than of the GPU.
		if values == nil || cost.Key == "framework.network_share" {
			values = []float64{cost.Usual}
		}
		slices.Sort(values)
		settings = append(settings, settingOf(cost.Key, cost.Unit, math.Sqrt(values[(len(values)-1)/2]*values[len(values)/2]), 2))
	}
	return settings
}

// regret returns by how much the layout that is predicted to be best was slower than the best
// that ran, as the mean over the sweeps.
func regret(predictions []StepPrediction) (sweeps int, mean float64) {
	groups := map[string][]StepPrediction{}
	for _, p := range predictions {
		key := fmt.Sprint(p.Model, p.GPUs, p.Settings["global_batch"])
		groups[key] = append(groups[key], p)
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		if group := groups[key]; len(group) > 1 {
			chosen := slices.MinFunc(group, func(a, b StepPrediction) int { return cmp.Compare(a.Outcome.Time, b.Outcome.Time) })
			best := slices.MinFunc(group, func(a, b StepPrediction) int { return cmp.Compare(a.Seconds, b.Seconds) })
			sweeps, mean = sweeps+1, mean+chosen.Seconds/best.Seconds-1
		}
	}
	return sweeps, mean / float64(sweeps)
}

func brief[P interface{ Error() float64 }](predictions []P) string {
	if len(predictions) == 0 {
		return "-"
	}
	e := Summarize(predictions)
	return fmt.Sprintf("%.1f%%, %.0f%%", 100*e.Median, 100*e.P90)
}

// TestStepAccuracy starts each source from a preset that has not seen it.
func TestStepAccuracy(t *testing.T) {
	if !*update {
		t.Skip("it only rewrites the documentation, with -update")
	}
	fits := map[string]map[string]*training.Job{}
	for preset, gpu := range map[string]string{"dgx-a100": "A100", "dgx-h100": "H100", "dgx-b200": "B200", "gb200-nvl72": "GB200"} {
		fits[preset] = ownFits(t, preset, gpu)
		t.Log("the preset", preset, "should have", medianFit(fits[preset], ""))
	}
	var rows, layouts []string
	for _, s := range sources {
		steps, shipped := s.steps(t), Cluster{Catalog: catalog.Default(), Name: s.preset}
		c := shipped.WithSettings(medianFit(fits[s.preset], s.file))
		// A sample will do for the unfitted errors of a long table.
		blind, asShipped := Timed(predictSteps(t, c, spread(steps, 200))), predictSteps(t, shipped, spread(steps, 200))
		dense := func(p StepPrediction) bool { return isDense(p.Step) }
		fitted, larger := predictLarger(t, c, steps)
		rows = append(rows, fmt.Sprintf("`%s` | %d, %d | %s | %s | %s | %s | %s | %d of %d", s.file, fitted, len(larger), brief(larger),
			brief(keep(blind, dense)), brief(keep(blind, func(p StepPrediction) bool { return !dense(p) })), brief(Timed(asShipped)),
			brief(memoryPredictions(asShipped)), len(keep(asShipped, func(p StepPrediction) bool { return p.Outcome.Step.Fits() })), len(asShipped)))
		if strings.HasPrefix(s.file, "vtrain") {
			sweeps, mean := regret(larger)
			layouts = append(layouts, fmt.Sprintf("`%s` | %d | %.1f%%", s.file, sweeps, 100*mean))
		}
	}
	checkTable(t, "steps", rows...)
	checkTable(t, "layouts", layouts...)
}
