package sweep

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"simrun/internal/input"
	"simrun/internal/report"
	"simrun/internal/table"
	"simrun/sim"
)

// The file is what users have on their disks: never change it. A new version of
// the format gets a folder of its own.
func version(t testing.TB, n int) []byte {
	data, err := os.ReadFile(fmt.Sprintf("testdata/version%d/%s", n, StoredName))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func encode(s *Stored) []byte { return s.Encode(EncodeTables(s.Run)) }

func TestEveryVersionOpensWhole(t *testing.T) {
	want := &Stored{
		&table.Run{
			Name: "old", Caption: "phases on ideal, flow model",
			Summary: &table.Table{Axes: 2, Columns: []string{"case", "limit", "sd_s", "bytes_sent"}, Rows: [][]table.Cell{
				{table.Label("=\"12\"\n"), table.Count(4), {}, table.Bytes.Of(1024)},
				{table.Label("12"), table.Share.Of(0.2), table.Seconds.Of(0.1), table.Bytes.Of(0)},
			}},
			Samples: &table.Table{Axes: 1, Columns: []string{"limit", "time_s"}, Rows: [][]table.Cell{{table.Count(4), table.Seconds.Of(1.25e-6)}}},
			Details: map[string]*table.Table{"phases": {Columns: []string{"phase", "rate"}, Rows: [][]table.Cell{{table.Count(1), table.Rate.Of(50e9)}}}},
		},
		Manifest{
			Fingerprint: "0123", Files: map[string]string{"summary.csv": "4567"},
			Series: []report.Series{{Rows: 2, Machine: "ideal", Model: "flow", Kind: "phases", Size: new(sim.Bytes(8))}},
		},
	}
	for n := 1; n <= storedVersion; n++ {
		got, err := OpenStored(fmt.Sprint("testdata/version", n))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("version %d: %v\n%s", n, err, diff)
		}
	}
	if diff := cmp.Diff(string(version(t, storedVersion)), string(encode(want))); diff != "" {
		t.Errorf("the format has changed, and its version has not:\n%s", diff)
	}
}

func TestWhatCannotBeOpenedIsExplained(t *testing.T) {
	edited := func(from, to string) []byte { return bytes.Replace(version(t, 1), []byte(from), []byte(to), 1) }
	for want, data := range map[string][]byte{
		"format 3, and this simrun reads up to 2": []byte(`{"tables": [], "version": 3}`),
		"no version":                     []byte(`{}`),
		"unexpected EOF":                 version(t, 1)[:400],
		"3 values for 4 columns":         edited("null,", ""),
		`"parsecs" is unknown`:           edited("bytes/s", "parsecs"),
		"not a file in the run's folder": edited("summary.csv", "../thesis.tex"),
		"lacks the summary":              edited(`"summary":`, `"other":`),
		"units and axes disagree":        edited(`"axes": 2`, `"axes": 9`),
	} {
		if _, err := decode(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, dir := range []string{"testdata", "testdata/version1/run.json", "nowhere"} {
		if _, err := Open(dir); !input.IsBad(err) {
			t.Errorf("%s: got %v", dir, err)
		}
	}
}

// Whatever opens can be stored again without loss.
func FuzzDecode(f *testing.F) {
	f.Add(version(f, 1))
	f.Add(append([]byte("\ufeff"), bytes.ReplaceAll(version(f, 1), []byte("\n"), []byte("\r\n"))...))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := decode(data)
		if err != nil {
			return
		}
		again, err := decode(encode(s))
		if err != nil || !bytes.Equal(encode(again), encode(s)) {
			t.Errorf("it does not survive a second storing: %v", err)
		}
	})
}
