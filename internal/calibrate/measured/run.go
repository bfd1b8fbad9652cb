package measured

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"simrun/sim"
)

// rounding bounds the error of a printed bandwidth, in GB/s.
const rounding = 0.0051

// A run is one execution of an nccl-tests program.
type run struct {
	forced
	program       string
	hosts         map[int]string // by rank
	header        header
	failed, split bool
	timings       []timing
}

type forced struct{ algorithm, protocol string }

// force takes a value of NCCL_ALGO or NCCL_PROTO. A list leaves NCCL a choice.
func (f *forced) force(variable, value string) {
	if strings.ContainsAny(value, ",^:;") {
		value = ""
	}
	if variable == "ALGO" {
		f.algorithm = value
	} else {
		f.protocol = value
	}
}

// A timing is one row of a run's table. Its text is empty where the table has no
// such column.
type timing struct {
	line                                 int
	size                                 sim.Bytes
	count, element                       int64
	op, root, check, inPlaceCheck        string
	microseconds, algorithmRate, busRate float64
}

// wrong reports whether a check counted wrong values. Older versions print the
// largest difference there, and leave the verdict to the last lines.
func wrong(check string) bool {
	x, err := strconv.ParseFloat(check, 64)
	return err == nil && x > 0 && (!strings.Contains(check, "e") || strings.Contains(check, "."))
}

func (c *collector) addRun(r *run) error {
	where := fmt.Sprintf("the run at line %d", r.timings[0].line)
	if r.timings[0].line == 0 {
		where = "the run"
	}
	top := slices.MaxFunc(r.timings, func(a, b timing) int {
		return cmp.Or(cmp.Compare(a.algorithmRate, b.algorithmRate), cmp.Compare(a.size, b.size))
	})
	switch {
	case r.failed || slices.ContainsFunc(r.timings, func(t timing) bool { return wrong(t.check) }):
		c.notef("left out %s, which failed its own check", where)
	case len(r.hosts) == 1 && r.hosts[0] != "" || top.busRate == 0 && top.algorithmRate > 4*rounding:
		c.notef("left out runs on a single rank; if they were meant as one job, build nccl-tests with MPI=1 and check the launcher")
	case r.split:
		c.notef("left out %s, whose ranks were split into groups", where)
	case r.program != "" && !slices.Contains(collectives, r.program):
		c.notef("left out %s, since %s is not modelled", where, r.program)
	case top.size > 0:
		if err := c.addTimings(r, top, where); err != nil {
			return fmt.Errorf("%s: %w", where, err)
		}
	}
	return nil
}

func (c *collector) addTimings(r *run, top timing, where string) error {
	row := Row{Algorithm: r.algorithm, Protocol: r.protocol}
	var err error
	if row.Collective, err = c.identify(r, top); err != nil {
		return err
	}
	// Alltoall is not defined in place.
	if row.Collective != Alltoall && slices.ContainsFunc(r.timings, func(t timing) bool { return wrong(t.inPlaceCheck) }) {
		c.notef("left out %s, which failed its own check", where)
		return nil
	}
	if row.Nodes, row.GPUsPerNode, err = c.layout(r, top, row.Collective); err != nil {
		return err
	}
	if !top.fits(row.Collective, row.Ranks()) {
		return fmt.Errorf("its bus bandwidth is not that of %s on %d ranks; check the list of ranks, or --collective, --nodes and --gpus-per-node", row.Collective, row.Ranks())
	}
	for _, t := range r.timings {
		row.Bytes = t.size
		if err := c.add(row, t.microseconds); err != nil {
			return err
		}
	}
	return nil
}

// pieces returns how many times the count goes into the size.
func (t timing) pieces() int {
	return int(math.Round(min(float64(t.size)/float64(max(t.count, 1))/float64(t.element), math.MaxInt32)))
}

// fits reports whether the two bandwidths have the ratio of c on n ranks.
func (t timing) fits(c Collective, n int) bool {
	factor := float64(n-1) / float64(n)
	switch c {
	case Allreduce:
		factor *= 2
	case Broadcast, Reduce, SendRecv:
		factor = 1
	}
	return math.Abs(t.busRate-factor*t.algorithmRate) <= (1+factor)*rounding+t.busRate/1e4
}

// identify names the collective, from its columns if the log does not.
func (c *collector) identify(r *run, t timing) (Collective, error) {
	if r.program != "" {
		return Collective(r.program), nil
	}
	rooted, reduces, pieces := t.root != "" && t.root != "-1", t.op != "" && t.op != "none", t.pieces() > 1
	ranks := cmp.Or(len(r.hosts), c.Nodes*c.GPUsPerNode)
	var could []Collective
	switch {
	case rooted && pieces:
		could = []Collective{Gather, Scatter}
	case rooted && reduces:
		could = []Collective{Reduce}
	case rooted:
		could = []Collective{Broadcast}
	case pieces && reduces:
		could = []Collective{ReduceScatter}
	case pieces && t.check != "N/A" && t.inPlaceCheck != "" && t.check != t.inPlaceCheck:
		could = []Collective{Alltoall}
	case pieces && t.check != "N/A" && t.inPlaceCheck != "":
		could = []Collective{Allgather}
	case pieces && t.root == "" && r.header == noOperationColumn:
		could = []Collective{Allgather}
	case pieces && t.op == "" && r.header == operationColumn:
		could = []Collective{Alltoall}
	case pieces:
		could = []Collective{Allgather, Alltoall}
	case !t.fits(SendRecv, 2):
		could = []Collective{Allreduce}
	case !reduces || ranks > 2 && !t.fits(Allreduce, ranks) || t.check != "N/A" && t.inPlaceCheck == "N/A":
		could = []Collective{SendRecv}
	case t.root == "" || t.check != "N/A":
		could = []Collective{Allreduce}
	default:
		could = []Collective{Allreduce, SendRecv}
	}
	switch {
	case slices.Contains(could, c.hinted):
		return c.hinted, nil
	case len(could) > 1:
		return "", fmt.Errorf("the log does not say whether it is of %s or %s; give --collective", could[0], could[1])
	}
	return could[0], nil
}

// layout returns the nodes and the GPUs of each.
func (c *collector) layout(r *run, t timing, collective Collective) (nodes, each int, err error) {
	ranks := t.pieces()
	if ranks <= 1 {
		ranks = 0
	}
	if r.hosts == nil {
		// The ratio of the bandwidths gives the ranks, if no neighbour fits too.
		if n := int(min(math.Round(2/max(2-t.busRate/t.algorithmRate, 0)), math.MaxInt32)); collective == Allreduce && n > 1 &&
			t.fits(Allreduce, n) && !t.fits(Allreduce, n-1) && !t.fits(Allreduce, n+1) {
			ranks = n
		}
		return c.shape(ranks)
	}
	counts := map[string]int{}
	for rank := range len(r.hosts) {
		if r.hosts[rank] == "" {
			return c.shape(ranks) // lines were cut from the list
		}
		counts[r.hosts[rank]]++
	}
	each = len(r.hosts) / len(counts)
	for _, count := range counts {
		if count != each {
			return 0, 0, errors.New("its nodes have different numbers of GPUs, which a cluster file cannot describe; leave it out")
		}
	}
	return len(counts), each, nil
}

// A header says whether a table has the column "redop". In older versions only
// that tells an allgather from an alltoall.
type header uint8

const (
	noOperationColumn header = iota + 1
	operationColumn
)
