package loadfile_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/google/go-cmp/cmp"

	"simrun/internal/loadfile"
	"simrun/internal/testdir"
	"simrun/lb"
)

var seconds = loadfile.Options{Unit: 1}

func fromDisk(path string, read func(io.Reader) error) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return read(bytes.NewReader(text))
}

func parse(text string, o loadfile.Options) (*loadfile.Recording, error) {
	return loadfile.Read([]string{"loads"}, o, func(_ string, read func(io.Reader) error) error { return read(strings.NewReader(text)) })
}

const (
	sheet = "object,phase,gpu_load,cpu_load,pe,size\n0,0,1.5,2,1,1024\n1,0,3,0,0,0\n0,1,4,0,0,1024\n1,1,5,0,0,0\n"
	pes   = `{"pes": {"gpu": [0, 7], "available": [true, true]}, `
	task  = `{"entity": {"id": %d, "migratable": true}, "resource": "cpu", "time": %v}`
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	want := []loadfile.Phase{
		{Name: "0", Objects: []lb.Object{{GPULoad: 1.5, CPULoad: 2, PE: 1, Size: 1024}, {GPULoad: 3}}},
		{Name: "1", Objects: []lb.Object{{GPULoad: 4, Size: 1024}, {GPULoad: 5}}},
	}
	lines := strings.Split(strings.TrimSpace(sheet), "\n")
	slices.Reverse(lines[1:])
	for name, text := range map[string]string{
		"plain":      sheet,
		"CRLF":       strings.ReplaceAll(sheet, "\n", "\r\n"),
		"CR":         strings.ReplaceAll(sheet, "\n", "\r"),
		"semicolons": "sep=;\n" + strings.ReplaceAll(sheet, ",", ";"),
		"tabs":       strings.ReplaceAll(sheet, ",", "\t"),
		"spaces":     strings.ReplaceAll(sheet, ",", " , "),
		"title":      "Loads of \"run\" 7\n\n" + sheet + ",,,,,\n",
		"headings":   strings.Replace(sheet, "gpu_load", `"GPU Load"`, 1),
		"units":      strings.ReplaceAll(sheet, "1024", "1KiB"),
		"reversed":   strings.Join(lines, "\n"),
	} {
		rec, err := parse(text, seconds)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, rec.Phases); diff != "" || rec.PEs != 2 {
			t.Errorf("%s: %d PEs\n%s", name, rec.PEs, diff)
		}
	}
}

func TestColumnsAndRowsAreChosen(t *testing.T) {
	o := loadfile.Options{Unit: 0.5, Columns: "object=expert, gpu_load=tokens,phase=domain", Where: "layer=7"}
	rec, err := parse("domain,layer,expert,tokens\nwiki,0,0,9\nwiki,7,0,2\ncode,7,0,4\n", o)
	if err != nil {
		t.Fatal(err)
	}
	want := []loadfile.Phase{{Name: "wiki", Objects: []lb.Object{{GPULoad: 1}}}, {Name: "code", Objects: []lb.Object{{GPULoad: 2}}}}
	if diff := cmp.Diff(want, rec.Phases); diff != "" {
		t.Error(diff)
	}
}

var mistakes = [][2]string{
	{"", "it is empty"},
	{"expert,tokens\n0,1\n", `but this has "expert, tokens"`},
	{"object,gpu_load\n", "no row under its header"},
	{"object,gpu_load,gpu_load\n0,1,2\n", "two columns are named"},
	{"object,gpu_load\na,1\nb,-1\n", `line 3: object "b": its GPU load is -1`},
	{"object,gpu_load\na,nan\n", `line 2: object "a": its GPU load is NaN`},
	{"object,gpu_load\na,1e999\n", "its GPU load is +Inf"},
	{"object,gpu_load\na,\n", `its gpu_load is ""`},
	{"object;gpu_load\na;1,5\n", "decimal point"},
	{"object,gpu_load\na,1,5\n", "line 2: it has 3 fields"},
	{"object,gpu_load,pe\na,1,-1\n", `line 2: object "a": its pe is "-1"`},
	{"object,gpu_load,layer\na,1,0\na,1,1\n", `line 3: object "a" has a row for phase "0" on line 2 already; keep one, or pick rows by "layer"`},
	{"object,phase,gpu_load\na,0,1\nb,0,1\na,1,1\n", `object "b" has no row for phase "1"`},
	{"// loads\n{}", "other text before it"},
	{"{}", "it needs the arrays"},
	{"[]", "the file cannot be a JSON array"},
	{"{\n\"pes\": {,", "line 2: this is not valid JSON"},
	{pes + `"objects": {"pe": [0, 1], "gpu_load": [1, -2]}}`, "object 1: its GPU load is -2"},
	{pes + `"objects": {"pe": [0, 1], "gpu_load": [1, null]}}`, "object 1: its GPU load is NaN"},
	{pes + `"objects": {"pe": [0, 1], "cpu_load": [NaN, Infinity]}}`, "object 0: its CPU load is NaN"},
	{pes + `"objects": {"pe": [0, 2], "gpu_load": [1, 1]}}`, "object 1: objects.pe[1] is 2; write a whole number from 0 to 1"},
	{pes + `"objects": {"pe": [0, 1], "gpu_load": [1]}}`, "objects.gpu_load has 1 values for 2 objects"},
	{pes + `"objects": {"pe": [0], "gpu_load": [1], "migratable": [null]}}`, "write true or false"},
	{pes + `"objects": {"pe": [], "gpu_load": []}, "percent_moves": 101}`, "percent_moves is 101"},
	{`{"pes": {"gpu": [0], "available": [false]}, "objects": {"pe": [0], "gpu_load": [1]}}`, "object 0: no PE is available"},
	{`{"phases": [{"id": 4, "tasks": [` + fmt.Sprintf(task, 1, -1) + `]}]}`, "phase 4, task 0: its CPU load is -1"},
	{`{"phases": [{"id": 4, "tasks": [{"entity": {"id": 1}}]}]}`, "it has no time"},
	{`{"phases": []}`, "at least one"},
}

func TestMistakesAreNamed(t *testing.T) {
	for _, m := range mistakes {
		if _, err := parse(m[0], seconds); err == nil || !strings.Contains(err.Error(), m[1]) {
			t.Errorf("%q: got %v, want %q", m[0], err, m[1])
		}
	}
}

func TestVTSet(t *testing.T) {
	const wide = 1<<53 + 1 // and its neighbour, which a float would take for the same
	phases := func(first, second string) []byte {
		return fmt.Appendf(nil, `{"phases": [{"id": 10, "tasks": [%s]}, {"id": 2, "tasks": [%s]}]}`, second, first)
	}
	var packed bytes.Buffer
	w := brotli.NewWriter(&packed)
	if _, err := w.Write(phases(fmt.Sprintf(task, wide-1, 3), fmt.Sprintf(task, wide, 2))); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	write := func(name string, text []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o666); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	first, second := write("data.0.json", phases(fmt.Sprintf(task, wide, 1), "")), write("data.1.json", packed.Bytes())
	want := []loadfile.Phase{
		{Name: "2", Objects: []lb.Object{{CPULoad: 1}, {CPULoad: 3, PE: 1}}},
		{Name: "10", Objects: []lb.Object{{CPULoad: 2, PE: 1}, {PE: 1}}},
	}
	for _, paths := range [][]string{{dir}, {second}, {second, first}} {
		rec, err := loadfile.Read(paths, seconds, fromDisk)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, rec.Phases); diff != "" {
			t.Error(diff)
		}
	}
	refused := func(want string) {
		if _, err := loadfile.Read([]string{dir}, seconds, fromDisk); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	write("data.1.json", packed.Bytes()[:packed.Len()-3])
	refused("cannot be unpacked")
	write("data.1.json", []byte(`{"phases": [{"id": 2}]}`))
	refused("the same phases")
	write("data.3.json", nil)
	refused("no file for rank 2")
}

// The figures are those recorded with LBAF's data (DARMA-tasking/LB-analysis-framework).
func TestRecordedImbalances(t *testing.T) {
	for name, want := range map[string]struct{ least, most, within float64 }{
		"vt-first-phases":     {0.04, 4.95, 0.005},
		"vt-every-50-phases":  {0.22, 1.72, 0.005},
		"vt-phase-252-plain":  {1.72275, 1.72275, 5e-6},
		"vt-synthetic-blocks": {1, 1, 0},
	} {
		rec, err := loadfile.Read([]string{testdir.Shared(t, "data/loads/"+name)}, seconds, fromDisk)
		if err != nil {
			t.Fatal(err)
		}
		var all []float64
		for i := range rec.Phases {
			p := rec.Problem(i, 0, 0)
			all = append(all, p.Imbalance(p.Loads(p.Assignment())))
		}
		if math.Abs(slices.Min(all)-want.least) > want.within || math.Abs(slices.Max(all)-want.most) > want.within {
			t.Errorf("%s: imbalances %v, want %v to %v", name, all, want.least, want.most)
		}
	}
}

// Whatever is read can be balanced.
func FuzzRead(f *testing.F) {
	f.Add(sheet)
	f.Add(pes + `"objects": {"pe": [0, 0], "gpu_load": [1, 2], "size": [1, 2]}, "gpus": {"speed": [1, 2]}}`)
	for _, m := range mistakes {
		f.Add(m[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		rec, err := parse(text, seconds)
		if err != nil || rec.PEs > 64 {
			return
		}
		p := rec.Problem(0, max(rec.GPUs(1), 1), 1)
		for _, s := range lb.Strategies {
			assignment, err := s.Balance(t.Context(), p, lb.Options{})
			if err == nil && !(p.Imbalance(p.Loads(assignment)) < math.Inf(1)) {
				t.Fatalf("%v gives no finite imbalance", s)
			}
		}
	})
}
