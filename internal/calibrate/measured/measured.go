// Package measured reads timings of collectives from nccl-tests logs and JSON,
// OSU tables and CSV, and those of training steps from CSV.
//
// It never guesses: a fact that a file lacks is an error that
// names the flag which supplies it.
package measured

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"simrun/internal/input"
	"simrun/patterns"
	"simrun/patterns/nccl"
	"simrun/sim"
)

// maxFileSize leaves room for a log with NCCL's debugging output.
const maxFileSize = 256 << 20

// A Row is one measured time.
type Row struct {
	Collective         Collective
	Nodes, GPUsPerNode int
	// Bytes is the size as nccl-tests counts it.
	Bytes sim.Bytes
	Time  sim.Time
	// Algorithm and Protocol are in lower case, and empty unless they were forced.
	Algorithm, Protocol string
	// Excluded names what NCCL was not allowed to choose, with spaces between.
	Excluded string
	// Version is zero unless the file states it. CollNet is set if it was enabled.
	Version nccl.Version
	CollNet bool
	// Warm, if set, is the time in place of a row that was still warming up out of place.
	Warm sim.Time
}

// Ranks returns the number of GPUs that took part.
func (r Row) Ranks() int { return r.Nodes * r.GPUsPerNode }

// A Collective is named as in the CSV.
type Collective string

// The collectives that nccl-tests times.
const (
	Allreduce     Collective = "all_reduce"
	Allgather     Collective = "all_gather"
	ReduceScatter Collective = "reduce_scatter"
	Alltoall      Collective = "alltoall"
	Broadcast     Collective = "broadcast"
	Reduce        Collective = "reduce"
	SendRecv      Collective = "sendrecv"
	Gather        Collective = "gather"
	Scatter       Collective = "scatter"
)

var collectives = []string{
	string(Allreduce), string(Allgather), string(ReduceScatter), string(Alltoall), string(Broadcast), string(Reduce),
	string(SendRecv), string(Gather), string(Scatter),
}

// Operation returns the call of NCCL that the collective is.
func (c Collective) Operation() nccl.Operation {
	return nccl.Operations[slices.IndexFunc(nccl.Operations, func(o nccl.Operation) bool { return input.Fold(o.String()) == input.Fold(string(c)) })]
}

func parseCollective(name string) (Collective, error) {
	i, err := input.Choose(name, collectives)
	return Collective(collectives[i]), err
}

// Hints supply the facts that a file does not state. What it states stands.
type Hints struct {
	Collective, Algorithm string
	Nodes, GPUsPerNode    int
}

// A Set is what some files held.
type Set struct {
	// Rows are of collectives, and Steps of training. Only one of them is set.
	Rows  []Row
	Steps []Step
	// Notes say what was left out, and why.
	Notes []string
}

// Load reads files in any of the formats. It fails unless they hold a measurement.
func Load(paths []string, hints Hints) (Set, error) {
	var all Set
	var failures []error
	for _, path := range paths {
		set, err := load(path, hints)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", path, err))
		}
		all.Rows = append(all.Rows, set.Rows...)
		for _, step := range set.Steps {
			step.Label = path + ": " + step.Label
			all.Steps = append(all.Steps, step)
		}
		for _, note := range set.Notes {
			all.Notes = append(all.Notes, path+": "+note)
		}
	}
	if all.Rows != nil && all.Steps != nil {
		failures = append(failures, errors.New("the files have both collectives and training steps; calibrate on the collectives first, and then on the steps with that result as the cluster"))
	}
	if failures == nil && all.Rows == nil && all.Steps == nil {
		failures = append(failures, errors.New(strings.Join(append(all.Notes, "no measurement is left; give a run that passed its check, on two GPUs or more and with an algorithm that the model has"), "\n")))
	}
	return all, input.Bad(errors.Join(failures...))
}

func load(path string, hints Hints) (Set, error) {
	f, err := os.Open(path)
	if err != nil {
		return Set{}, errors.Unwrap(err)
	}
	defer f.Close()
	return read(f, hints)
}

func read(r io.Reader, hints Hints) (Set, error) {
	text, err := io.ReadAll(io.LimitReader(input.Text(r), maxFileSize+1))
	if err != nil {
		return Set{}, err
	}
	if len(text) > maxFileSize {
		return Set{}, errors.New("the file passes the limit of 256 MiB; take out the lines with NCCL INFO")
	}
	c := &collector{Hints: hints}
	if hints.Collective != "" {
		c.hinted, err = parseCollective(hints.Collective)
		if err != nil {
			return Set{}, fmt.Errorf("--collective: %w", err)
		}
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
	if isJSON(text) {
		err = c.readJSON(bytes.NewReader(text))
	} else if header, comma := findCSVHeader(lines, stepMarks); header >= 0 {
		err = readCSV(lines, header, comma, stepTime, c.addStep)
	} else if header, comma := findCSVHeader(lines, Columns); header >= 0 {
		err = readCSV(lines, header, comma, "time_us", c.addRecord)
	} else {
		err = c.readLog(lines)
	}
	if err == nil && c.Rows == nil && c.Steps == nil && c.Notes == nil {
		err = errors.New("found no table of times; give a log of nccl-tests or OSU, or a CSV with the columns " + strings.Join(Columns, ","))
	}
	return c.Set, err
}

// A collector gathers the rows of one file.
type collector struct {
	Hints
	Set
	hinted Collective
}

func (c *collector) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}

// add keeps a row, unless it moved no data or NCCL cannot have run it as forced.
func (c *collector) add(r Row, microseconds float64, s settings) error {
	switch {
	case r.Nodes < 1 || r.GPUsPerNode < 1 || float64(r.Nodes)*float64(r.GPUsPerNode) > patterns.MaxRanks:
		return fmt.Errorf("%d nodes of %d GPUs are not from 1 to %d ranks", r.Nodes, r.GPUsPerNode, patterns.MaxRanks)
	case r.Bytes < 0 || r.Bytes > sim.MaxBytes:
		return fmt.Errorf("the size is not from 0 to %v", sim.MaxBytes)
	case r.Bytes == 0:
		return nil
	case !(microseconds >= 1e-3 && microseconds <= 1e11):
		return fmt.Errorf("a time of %v us is not from 1 ns to a day", microseconds)
	case r.Ranks() == 1:
		c.notef("left out the times of a single GPU")
		return nil
	}
	r.Time = sim.Picoseconds(float64(microseconds * float64(sim.Microsecond)))
	if s["ALGO"] == "" {
		s = s.with("ALGO", anyNVLS(c.Algorithm, r))
	}
	r.Version, _ = nccl.ParseVersion(s["VERSION"]) // zero if there is none
	if r.Version != 0 && r.Version < nccl.Oldest {
		c.notef("a run had NCCL %v, which is taken for 2.18, the oldest whose choices are known", r.Version)
		r.Version = nccl.Oldest
	}
	lacking, err := s.apply(&r)
	switch {
	case err != nil:
		return fmt.Errorf("the forced choice: %w", err)
	case lacking != "":
		c.notef("left out %s on %d x %d GPUs with %.60s, which leaves NCCL no algorithm for it", r.Collective, r.Nodes, r.GPUsPerNode, lacking)
		return nil
	}
	if names := s.unheeded(); names != nil {
		c.notef("a run had %s, which the model does not know; a fit to it holds only under that setting", strings.Join(names, " and "))
	}
	c.Rows = append(c.Rows, r)
	return nil
}

// anyNVLS reads "nvls" and "nvls-tree" as a scenario does: as the one that suits the row.
func anyNVLS(algorithm string, r Row) string {
	if input.Fold(algorithm) == "collnetnvls" {
		return "nvls"
	}
	if !strings.HasPrefix(input.Fold(algorithm), "nvls") {
		return algorithm
	}
	if r.Nodes > 1 {
		return "nvlstree"
	}
	return "nvls"
}

// shape divides ranks, which is 0 if unknown, among nodes by the hints.
func (c *collector) shape(ranks int) (nodes, each int, err error) {
	nodes, each = c.Nodes, c.GPUsPerNode
	switch {
	case ranks == 0 && (nodes == 0 || each == 0):
		return 0, 0, errors.New("the table does not say how many nodes and GPUs took part; give --nodes and --gpus-per-node")
	case ranks == 0:
		return nodes, each, nil
	case nodes == 0 && each == 0:
		return 0, 0, fmt.Errorf("the table is of %d ranks but does not say on how many nodes; give --gpus-per-node or --nodes", ranks)
	case nodes == 0:
		nodes = ranks / each
	case each == 0:
		each = ranks / nodes
	}
	if nodes*each != ranks {
		return 0, 0, fmt.Errorf("the table is of %d ranks, which --nodes and --gpus-per-node do not make; correct them", ranks)
	}
	return nodes, each, nil
}
