package loadfile_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"simrun/internal/loadfile"
	"simrun/internal/testdir"
	"simrun/lb"
)

func readText(t *testing.T, name, text string) (*loadfile.Recording, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return loadfile.Read([]string{path}, seconds, fromDisk)
}

const vtSample = `{"metadata": {"phases": {"identical_to_previous": {"list": [4], "range": [[1, 2]]}}}, "phases": [
{"id": 0, "tasks": [{"entity": {"id": 7}, "time": 1, "user_defined": {"task_serialized_bytes": 5e6}}, {"entity": {"id": 8}, "time": 2}],
 "communications": [{"from": {"id": 8}, "to": {"id": 7}, "bytes": 64}, {"from": {"id": 7, "type": "node"}, "to": {"id": 8}, "bytes": 1}]},
{"id": 3, "tasks": [{"entity": {"id": 7}, "time": 3}]}]}`

func TestVTRepeatsSizesAndCommunications(t *testing.T) {
	rec, err := readText(t, "d.0.json", vtSample)
	if err != nil {
		t.Fatal(err)
	}
	var loads []float64
	for _, p := range rec.Phases {
		loads = append(loads, p.Objects[0].CPULoad)
		if p.Objects[0].Size != 5e6 {
			t.Errorf("phase %s has the size %d", p.Name, p.Objects[0].Size)
		}
	}
	if !slices.Equal(loads, []float64{1, 1, 1, 3, 3}) || !slices.Equal(rec.Phases[2].Edges, []lb.Edge{{From: 1, To: 0, Bytes: 64}}) || len(rec.Notes) != 1 {
		t.Errorf("got the loads %v, the edges %v and the notes %q", loads, rec.Phases[2].Edges, rec.Notes)
	}
	for want, change := range map[string][2]string{
		"ascending ranges":            {"[1, 2]", "[1, 99999999999]"},
		"none comes before":           {`"id": 0`, `"id": 2`},
		"its bytes is -1":             {"64", "-1"},
		"task_serialized_bytes is -5": {"5e6", "-5"},
	} {
		if _, err := readText(t, "d.0.json", strings.Replace(vtSample, change[0], change[1], 1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestASampleStandsForThePhasesUpToTheNext(t *testing.T) {
	rec, err := readText(t, "loads.csv", "object,phase,gpu_load\na,10,1\na,13.0,1\na,15,1\n")
	if err != nil {
		t.Fatal(err)
	}
	for fill, want := range map[bool][]int{true: {0, 0, 0, 1, 1, 2, 2, 0}, false: {0, 1, 2, 0}} {
		var got []int
		for timeline := rec.Timeline(fill); len(got) <= timeline.Phases; {
			got = append(got, timeline.At(len(got)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

// LBAF's acceptance test gives a rank the work of its load and 1e-8 s for each byte that it
// sends to other ranks, or receives if that is more.
func TestRecordedCommunications(t *testing.T) {
	rec, err := loadfile.Read([]string{testdir.Shared(t, "data/loads/vt-first-phases")}, seconds, fromDisk)
	if err != nil {
		t.Fatal(err)
	}
	for phase, want := range map[int]float64{1: 0.642948, 2: 0.526383, 9: 0.547612} {
		p := rec.Problem(phase, 0, 0)
		sent, received := make([]float64, len(p.PEs)), make([]float64, len(p.PEs))
		for _, e := range rec.Phases[phase].Edges {
			if from, to := p.Objects[e.From].PE, p.Objects[e.To].PE; from != to {
				sent[from] += e.Bytes
				received[to] += e.Bytes
			}
		}
		var work float64
		for pe, load := range p.Loads(p.Assignment()).PE {
			work += load + 1e-8*max(sent[pe], received[pe])
		}
		if math.Abs(work-want) > 1e-6 {
			t.Errorf("phase %d has the work %v, want %v", phase, work, want)
		}
	}
}
