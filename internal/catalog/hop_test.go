package catalog_test

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
)

func TestSSTReferenceMachine(t *testing.T) {
	file, err := os.Open("testdata/sst-mesh.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comment = '#'
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	s, err := catalog.Default().Load("sst-mesh", nil)
	if err != nil {
		t.Fatal(err)
	}
	if rows = rows[1:]; len(rows) != 88 || len(s.Points) != len(rows) {
		t.Fatalf("%d points for %d rows, want 88", len(s.Points), len(rows))
	}
	for i, p := range s.Points {
		sample, err := p.Sample(t.Context(), 0, experiment.Watchers{})
		if err != nil {
			t.Fatal(err)
		}
		want, _ := strconv.ParseFloat(rows[i][2], 64)
		if got := sample.Seconds * 1e9; strconv.Itoa(p.Ranks) != rows[i][0] || math.Abs(got/want-1) > 0.001 {
			t.Errorf("%d ranks took %.0f ns, want the row %v", p.Ranks, got, rows[i])
		}
	}
}
