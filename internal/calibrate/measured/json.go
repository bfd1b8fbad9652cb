package measured

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"simrun/sim"
)

// A report is what nccl-tests writes as JSON.
type report struct {
	Args, Env []string
	Config    struct {
		Devices []struct {
			Rank     int
			Hostname string
		}
	}
	Results []struct {
		Size, Count int64
		Type, Redop string
		Root        json.RawMessage // a number, or one in a string
		OutOfPlace  *result         `json:"out_of_place"`
		InPlace     *result         `json:"in_place"`
	}
	OutOfBounds json.RawMessage `json:"out_of_bounds"`
}

type result struct {
	Time    float64
	CPUTime float64  `json:"cpu_time"`
	AlgBW   float64  `json:"alg_bw"`
	BusBW   float64  `json:"bus_bw"`
	Wrong   *float64 `json:"nwrong"`
}

// check returns the count of wrong values as a table prints it.
func (r *result) check() string {
	if r == nil {
		return ""
	}
	if r.Wrong == nil {
		return "N/A"
	}
	return strconv.FormatFloat(*r.Wrong, 'f', -1, 64)
}

func isJSON(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) }

func (c *collector) readJSON(r io.Reader) error {
	for decoder := json.NewDecoder(r); ; {
		var doc report
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("this is not the JSON of a finished nccl-tests run: %w", err)
		}
		if run := doc.run(); run.timings != nil {
			if err := c.addRun(run); err != nil {
				return err
			}
		}
	}
}

func (doc *report) run() *run {
	r := &run{failed: doc.outOfBounds()}
	if m := programName.FindStringSubmatch(strings.Join(doc.Args, " ")); m != nil {
		r.program = m[1]
	}
	// The rest of the environment may hold secrets, and is never kept or shown.
	for _, variable := range doc.Env {
		if name, value, _ := strings.Cut(variable, "="); name == "NCCL_ALGO" || name == "NCCL_PROTO" {
			r.force(strings.TrimPrefix(name, "NCCL_"), value)
		}
	}
	if doc.Config.Devices != nil {
		r.hosts = map[int]string{}
	}
	for _, device := range doc.Config.Devices {
		r.hosts[device.Rank] = device.Hostname
	}
	for _, row := range doc.Results {
		if timed := cmp.Or(row.OutOfPlace, row.InPlace); timed != nil {
			r.timings = append(r.timings, timing{
				size: sim.Bytes(row.Size), count: row.Count, element: cmp.Or(elementSizes[row.Type], 1),
				op: row.Redop, root: rootCell.FindString(strings.Trim(string(row.Root), `" `)),
				check: timed.check(), inPlaceCheck: row.InPlace.check(),
				microseconds: cmp.Or(timed.Time, timed.CPUTime), algorithmRate: timed.AlgBW, busRate: timed.BusBW,
			})
		}
	}
	return r
}

// outOfBounds reads the verdict, which is a count or an object that holds one.
func (doc *report) outOfBounds() bool {
	var verdict struct{ Count float64 }
	if json.Unmarshal(doc.OutOfBounds, &verdict) != nil && json.Unmarshal(doc.OutOfBounds, &verdict.Count) != nil {
		return false
	}
	return verdict.Count > 0
}
