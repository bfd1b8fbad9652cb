package table_test

import (
	"strings"
	"testing"

	"simrun/internal/table"
)

func TestCellsForPeople(t *testing.T) {
	for cell, want := range map[table.Cell]string{
		table.Seconds.Of(1.23456e-5): "12.35 us",
		table.Seconds.Of(-2):         "-2.000 s",
		table.Seconds.Of(3e9):        "3000000000 s",
		table.Bytes.Of(1e9):          "1 GB",
		table.Bytes.Of(512 << 20):    "512 MiB",
		table.Bytes.Of(128 << 10):    "128 KiB",
		table.Bytes.Of(1_000_003):    "976.6 KiB",
		table.Rate.Of(12.5e9):        "12.5 GB/s",
		table.Share.Of(0.07):         "7%",
		table.Number.Of(2097150):     "2097150",
	} {
		if got := cell.String(); got != want {
			t.Errorf("%+v: got %q, want %q", cell.Number, got, want)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	var rows table.Table
	rows.Add(table.Field{Name: "case", Cell: table.Label("=1+1,\"a\"\x1b")})
	rows.Add(table.Field{Name: "time_s", Cell: table.Seconds.Of(-0.5)})
	var csv, json strings.Builder
	if rows.WriteCSV(&csv) != nil || rows.WriteJSON(&json) != nil {
		t.Fatal("a write failed")
	}
	if want := "case,time_s\n\"'=1+1,\"\"a\"\"\x1b\",\n,-0.5\n"; csv.String() != want {
		t.Errorf("got %q, want %q", &csv, want)
	}
	if want := `{"case": "=1+1,\"a\"\u001b", "time_s": null}`; !strings.Contains(json.String(), want) {
		t.Errorf("%s lacks %s", &json, want)
	}
}

func TestLargeCountsAreShort(t *testing.T) {
	for count, want := range map[float64]string{70553706496: "70.55G", 2386290: "2386290", 999_990_000: "1G", 124e6: "124M"} {
		if got := (table.Field{Name: "parameters", Cell: table.Number.Of(count)}).Readable().String(); got != want {
			t.Errorf("%v: got %q, want %q", count, got, want)
		}
	}
}

func TestColumnsAreFoundByTheirShortNames(t *testing.T) {
	columns := strings.Fields("pattern.size objects.size pattern.algorithm training.ep ep mean_s busbw_GBps memory_bytes")
	for name, want := range map[string]string{
		"algorithm": "pattern.algorithm", "ep": "ep", "time": "mean_s", "mean": "mean_s", "BusBW": "busbw_GBps", "memory": "memory_bytes", "size": "", "sd": "",
	} {
		if got, err := table.Find(name, columns); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, want)
		}
	}
}
