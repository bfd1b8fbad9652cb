package catalog_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/testdir"
)

// The reference is what NCCL's own search and tuner gave for each call.
func TestChoicesEqualNCCLs(t *testing.T) {
	var machines map[string]struct{ Keys map[string]json.RawMessage }
	data, err := os.ReadFile(testdir.Shared(t, "reference/nccl-choices/machines.json"))
	if err = cmp.Or(err, json.Unmarshal(data, &machines)); err != nil {
		t.Fatal(err)
	}
	data, err = os.ReadFile(testdir.Shared(t, "reference/nccl-choices/choices.csv"))
	rows, csvErr := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err = cmp.Or(err, csvErr); err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		overrides := []string{"sweep.nnodes=" + row[1], "pattern.kind=" + row[3], "pattern.size=" + row[4]}
		for key, value := range machines[row[0]].Keys {
			overrides = append(overrides, key+"="+string(value))
		}
		s, err := catalog.Default().Parse("choice.toml", "", overrides)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, field := range s.Points[0].Workload.Derive(1) {
			if strings.HasPrefix(field.Name, "nccl_") {
				got = append(got, field.String())
			}
		}
		if !slices.Equal(got, row[5:8]) {
			t.Errorf("%v: chose %v", row, got)
		}
	}
}
