package calibrate

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"simrun/internal/calibrate/measured"
	"simrun/internal/catalog"
	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/sim"
)

// simulated returns rows whose times a cluster gave.
func simulated(t *testing.T, c Cluster, nodes ...int) (rows []measured.Row) {
	t.Helper()
	for _, n := range nodes {
		for size := sim.KiB; size <= sim.GiB; size *= 4 {
			rows = append(rows, measured.Row{Collective: measured.Allreduce, Nodes: n, GPUsPerNode: 4, Bytes: size})
		}
	}
	for i, p := range predict(t, c, rows) {
		rows[i].Time = sim.Seconds(p.Seconds)
	}
	return rows
}

var (
	base  = Cluster{Catalog: catalog.Default(), Name: "dgx-a100"}
	truth = Cluster{catalog.Default(), "dgx-a100", []string{"nccl.network_latency=9us", "nccl.network_efficiency=60%", "nccl.call_latency=15us", "nccl.ll128.network_latency=6us"}}
)

func TestFitFindsAKnownClusterDespiteOutliers(t *testing.T) {
	rows := simulated(t, truth, 1, 2, 4)
	rows[12].Time, rows[20].Time, rows[23].Time, rows[31].Time = 20*rows[12].Time, 3*rows[20].Time, 10*rows[23].Time, rows[31].Time/2
	f, larger := fit(t, base, rows), simulated(t, truth, 12)
	if before, after := Summarize(predict(t, base, larger)), Summarize(predict(t, base.With(f), larger)); before.Median < 0.25 || after.Median > 0.02 || after.Worst > 0.08 {
		t.Errorf("on three times the nodes the base has %v, and the fit %v", before, after)
	}
	if again, err := base.Fit(t.Context(), rows, 1); err != nil || !cmp.Equal(f, again) {
		t.Errorf("a second fit differs (%v): %s", err, cmp.Diff(f, again))
	}
}

func TestFitKeepsWhatTheRowsDoNotShow(t *testing.T) {
	f := fit(t, truth, simulated(t, base, 1))
	for _, want := range []Setting{{"nccl.network_latency", "9 us"}, {"nccl.network_efficiency", "60%"}, {"nccl.ll128.network_latency", "6 us"}} {
		if !slices.Contains(f.Unfitted, want) {
			t.Errorf("%v is not among the unfitted %v", want, f.Unfitted)
		}
	}
	if e := Summarize(f.Predictions); e.Median > 0.01 {
		t.Errorf("the fit has %v", e)
	}
}

func TestFitSaysWhenTheLinksAreTooSlowForTheRows(t *testing.T) {
	f := fit(t, Cluster{catalog.Default(), "dgx-a100", []string{"cluster.nic.bandwidth=100Gb/s"}}, simulated(t, base, 4))
	if !strings.Contains(strings.Join(f.Notes, "\n"), "cluster.nic.bandwidth") {
		t.Errorf("got the notes %q", f.Notes)
	}
}

func TestSummarize(t *testing.T) {
	var all []Prediction
	for _, seconds := range []float64{1.4, 0.9, 1.2, 0} {
		all = append(all, Prediction{Row: measured.Row{Time: sim.Second}, Seconds: seconds})
	}
	if e := Summarize(all); e.Rows != 4 || math.Abs(e.Median-0.3)+math.Abs(e.P90-0.82)+math.Abs(e.Worst-1) > 1e-12 {
		t.Errorf("got %+v", e)
	}
}

func TestPredictionIsWhatAScenarioGives(t *testing.T) {
	rows := simulated(t, truth, 2)
	f, path := fit(t, base, rows), filepath.Join(t.TempDir(), "fitted.toml")
	text := base.File(f, Verdict{}, []string{"odd\nname.log"}, path)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	s, err := catalog.Default().Parse("s.toml", "extends = "+config.Quote(path)+`
		sweep.nnodes = 2
		cluster.gpus_per_node = 4
		pattern.size = { from = "1KiB", to = "1GiB", step = "x4" }`, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, p := range predict(t, Cluster{Catalog: catalog.Default(), Name: path}, rows) {
		if sample, err := s.Points[i].Sample(t.Context(), 0, experiment.Watchers{}); err != nil || sample.Seconds != p.Seconds || p != f.Predictions[i] {
			t.Errorf("%v: the scenario gives %v s (%v), the file %v and the fit %v", p.Bytes, sample.Seconds, err, p.Seconds, f.Predictions[i].Seconds)
		}
	}
}
