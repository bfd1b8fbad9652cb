package measured

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"simrun/patterns"
	"simrun/sim"
)

// A report is what nccl-tests writes as JSON.
type report struct {
	Args, Env []string
	Release   json.RawMessage `json:"nccl_version"`
	Config    struct {
		// Devices has the first GPU of each process, or all of them.
		NThreads, NGPUs int
		Devices         []struct {
			Rank, Group int
			Hostname    string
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

// An rcclLine is one row as rccl-tests writes it. Without MPI it has GPUs alone.
type rcclLine struct {
	Name                            string
	GPUs, Nodes, Ranks, GPUsPerRank int
	InPlace                         int
	Size                            sim.Bytes
	Time, AlgBW, BusBW              float64
	Wrong                           string `json:"#wrong"`
}

func isJSON(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) }

func (c *collector) readJSON(r io.Reader) error {
	var lines []rcclLine
	for decoder := json.NewDecoder(r); decoder.More(); {
		var doc struct {
			report
			rcclLine
		}
		if err := decoder.Decode(&doc); err != nil {
			return fmt.Errorf("this is not the JSON of a finished nccl-tests run: %w", err)
		}
		if doc.Name != "" && doc.Time > 0 {
			lines = append(lines, doc.rcclLine)
		} else if run := doc.run(); run.timings != nil {
			if err := c.addRun(run); err != nil {
				return err
			}
		}
	}
	return c.addRCCL(lines)
}

func (doc *report) run() *run {
	r := &run{failed: doc.outOfBounds()}
	if m := programName.FindStringSubmatch(strings.Join(doc.Args, " ")); m != nil {
		r.program = m[1]
	}
	// The rest of the environment may hold secrets, and is never kept or shown.
	for _, variable := range doc.Env {
		if m := forcing.FindStringSubmatch(variable); m != nil && strings.HasPrefix(variable, m[0]) {
			r.settings = r.settings.with(m[2], m[3])
		}
	}
	if digits := strings.Trim(string(doc.Release), `"`); len(digits) == len("22105") {
		r.settings = r.settings.with("VERSION", digits[:1]+"."+digits[1:3]+"."+digits[3:])
	}
	doc.listRanks(r)
	for _, row := range doc.Results {
		if timed := cmp.Or(row.OutOfPlace, row.InPlace); timed != nil {
			r.hostTimes = r.hostTimes || timed.Time == 0 && timed.CPUTime > 0
			r.timings = append(r.timings, timing{
				size: sim.Bytes(row.Size), count: row.Count, element: cmp.Or(elementSizes[row.Type], 1),
				op: row.Redop, root: rootCell.FindString(strings.Trim(string(row.Root), `" `)),
				check: timed.check(), inPlaceCheck: row.InPlace.check(),
				inPlace: cmp.Or(row.InPlace, timed).Time, microseconds: timed.Time, algorithmRate: timed.AlgBW, busRate: timed.BusBW,
			})
		}
	}
	return r
}

func (doc *report) listRanks(r *run) {
	const mostForProcess = 1 << 10
	config := &doc.Config
	if config.Devices != nil {
		r.hosts = map[int]string{}
	}
	each := min(max(config.NThreads, 1), mostForProcess) * min(max(config.NGPUs, 1), mostForProcess)
	for _, device := range config.Devices {
		r.split = r.split || device.Group != 0
		r.hosts[device.Rank] = device.Hostname
		for i := 1; device.Rank%each == 0 && i < each && len(r.hosts) <= patterns.MaxRanks; i++ {
			r.hosts[device.Rank+i] = device.Hostname
		}
	}
}

// outOfBounds reads the verdict, which is a count or an object that holds one.
func (doc *report) outOfBounds() bool {
	var verdict struct{ Count float64 }
	if json.Unmarshal(doc.OutOfBounds, &verdict) != nil && json.Unmarshal(doc.OutOfBounds, &verdict.Count) != nil {
		return false
	}
	return verdict.Count > 0
}

// addRCCL takes the lines out of place, or those in place where a test has no others.
func (c *collector) addRCCL(lines []rcclLine) error {
	outOfPlace, failed := map[string]bool{}, map[string]bool{}
	for _, l := range lines {
		outOfPlace[l.Name] = outOfPlace[l.Name] || l.InPlace == 0
		failed[l.Name] = failed[l.Name] || l.InPlace == 0 && wrong(l.Wrong)
	}
	for _, l := range lines {
		collective, unknown := parseCollective(l.Name)
		nodes, ranks := max(l.Nodes, 1), cmp.Or(l.GPUs, l.Ranks*max(l.GPUsPerRank, 1))
		switch {
		case l.InPlace != 0 && outOfPlace[l.Name]:
		case unknown != nil:
			c.notef("left out %.60q, which is not modelled", l.Name)
		case failed[l.Name]:
			c.notef("left out %s, which failed its own check", collective)
		case ranks%nodes != 0 || ranks < 1 || !(timing{algorithmRate: l.AlgBW, busRate: l.BusBW}).fits(collective, ranks):
			return fmt.Errorf("the bus bandwidth of %v is not that of %s on %d ranks in %d equal nodes; give the run's log", l.Size, collective, ranks, nodes)
		default:
			if err := c.add(Row{Collective: collective, Nodes: nodes, GPUsPerNode: ranks / nodes, Bytes: l.Size}, l.Time, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
