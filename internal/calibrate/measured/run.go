package measured

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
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
	settings      settings
	program       string
	hosts         map[int]string // by rank
	header        header
	failed, split bool
	// hostTimes says that the table has the time of each launch, not of the collective.
	hostTimes bool
	timings   []timing
	// unread holds the lines of rows whose time is missing or does not match their bandwidth.
	unread []int
}

// A timing is one row of a run's table. Its text is empty where the table has no
// such column.
type timing struct {
	line                                 int
	size                                 sim.Bytes
	count, element                       int64
	op, root, check, inPlaceCheck        string
	microseconds, algorithmRate, busRate float64
	// inPlace is the time of the calls that follow, or zero.
	inPlace float64
}

// wrong reports whether a check counted wrong values. Older versions print the
// largest difference there, and leave the verdict to the last lines.
func wrong(check string) bool {
	x, err := strconv.ParseFloat(check, 64)
	return err == nil && x > 0 && (!strings.Contains(check, "e") || strings.Contains(check, "."))
}

func (c *collector) addRun(r *run) error {
	where := r.place()
	switch {
	case r.failed || slices.ContainsFunc(r.timings, func(t timing) bool { return wrong(t.check) }):
		c.notef("left out %s, which failed its own check", where)
	case r.program != "" && !slices.Contains(collectives, r.program):
		c.notef("left out %s, since %s is not modelled", where, r.program)
	case r.hostTimes:
		c.notef("left out %s, which has the host's time to launch each call; run it without --report_cputime", where)
	case r.split:
		c.notef("left out %s, whose ranks were split into groups", where)
	default:
		const mostNotes = 10
		for _, line := range r.unread[:min(len(r.unread), max(0, mostNotes-len(c.Notes)))] {
			c.notef("left out line %d, whose time is missing or does not match its bandwidth", line)
		}
		for part := range r.parts() {
			if err := c.addPart(part); err != nil {
				return fmt.Errorf("%s: %w", part.place(), err)
			}
		}
	}
	return nil
}

// place names the run in a message.
func (r *run) place() string {
	lines := r.unread[:min(1, len(r.unread)):min(1, len(r.unread))]
	if len(r.timings) > 0 {
		lines = append(lines, r.timings[0].line)
	}
	if len(lines) == 0 || slices.Min(lines) == 0 {
		return "the run"
	}
	return fmt.Sprintf("the run at line %d", slices.Min(lines))
}

// parts yields the runs that a table holds. One with no list of ranks may be several
// whose other lines were filtered out: the next begins where the sizes start again,
// or where the ratio of the two bandwidths changes.
func (r *run) parts() iter.Seq[*run] {
	return func(yield func(*run) bool) {
		for rest := r.timings; len(rest) > 0; {
			part, n := *r, 1
			for n < len(rest) && (r.hosts != nil || rest[n].size > rest[n-1].size && rest[n].sameRatio(rest[n-1]) || rest[n-1].size == 0) {
				n++
			}
			part.timings, part.unread, rest = rest[:n], nil, rest[n:]
			if !yield(&part) {
				return
			}
		}
	}
}

func (t timing) sameRatio(u timing) bool {
	slack := rounding*(t.busRate+t.algorithmRate+u.busRate+u.algorithmRate+2*rounding) + t.busRate*u.algorithmRate/5e3
	return math.Abs(t.busRate*u.algorithmRate-u.busRate*t.algorithmRate) <= slack
}

func (c *collector) addPart(r *run) error {
	top := slices.MaxFunc(r.timings, func(a, b timing) int {
		return cmp.Or(cmp.Compare(a.algorithmRate, b.algorithmRate), cmp.Compare(a.size, b.size))
	})
	switch {
	case len(r.hosts) == 1 && top.busRate == 0 || top.busRate == 0 && top.algorithmRate > 4*rounding:
		c.notef("left out runs on a single rank; if they were meant as one job, build nccl-tests with MPI=1 and check the launcher")
	case top.size > 0:
		return c.addTimings(r, top)
	}
	return nil
}

func (c *collector) addTimings(r *run, top timing) error {
	row := Row{}
	var err error
	row.Collective, err = c.identify(r, top)
	if err != nil {
		return err
	}
	// Alltoall is not defined in place.
	if row.Collective != Alltoall && slices.ContainsFunc(r.timings, func(t timing) bool { return wrong(t.inPlaceCheck) }) {
		c.notef("left out %s, which failed its own check", r.place())
		return nil
	}
	row.Nodes, row.GPUsPerNode, err = c.layout(r, top, row.Collective)
	if err != nil {
		return err
	}
	if !top.fits(row.Collective, row.Ranks()) {
		return fmt.Errorf("its bus bandwidth is not that of %s on %d ranks; check the list of ranks, or --collective, --nodes and --gpus-per-node", row.Collective, row.Ranks())
	}
	// Each size is timed out of place first, so a run that is still warming up is faster in place.
	const warmUpRatio = 1.25
	warming := row.Collective != Alltoall && row.Collective != SendRecv
	for _, t := range r.timings {
		row.Bytes, row.Warm = t.size, 0
		warming = warming && (t.size == 0 || t.inPlace >= 1e-3 && t.microseconds > warmUpRatio*t.inPlace && t.microseconds <= 1e11)
		if warming && t.size > 0 {
			row.Warm = sim.Seconds(t.inPlace / 1e6)
			c.notef("the first rows of %s were still warming up, as their times in place show; a fit takes those", r.place())
		}
		if err := c.add(row, t.microseconds, r.settings); err != nil {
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
	factor := c.Operation().BusFactor(n)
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

// ranks returns the count of ranks that a row shows, or 0.
func (t timing) ranks(collective Collective) int {
	if t.pieces() > 1 {
		return t.pieces()
	}
	// The ratio of the bandwidths gives them, if no neighbour fits too.
	n := int(min(math.Round(2/max(2-t.busRate/t.algorithmRate, 0)), math.MaxInt32))
	if collective == Allreduce && n > 1 && t.fits(Allreduce, n) && !t.fits(Allreduce, n-1) && !t.fits(Allreduce, n+1) {
		return n
	}
	return 0
}

// layout returns the nodes and the GPUs of each.
func (c *collector) layout(r *run, t timing, collective Collective) (nodes, each int, err error) {
	ranks := t.ranks(collective)
	if r.hosts == nil {
		return c.shape(ranks)
	}
	counts, listed := map[string]int{}, 0
	for rank, host := range r.hosts {
		counts[host]++
		listed = max(listed, rank+1)
	}
	// Lines may have been cut from the list, within it or at its end.
	if ranks == 0 && t.fits(collective, listed) {
		ranks = listed
	}
	if ranks != len(r.hosts) {
		each = r.firstNode()
		if each > 0 && ranks > 0 && ranks%each == 0 {
			return ranks / each, each, nil
		}
		return c.shape(ranks)
	}
	each = ranks / len(counts)
	for _, count := range counts {
		if count != each {
			return 0, 0, errors.New("its nodes have different numbers of GPUs, which a cluster file cannot describe; leave it out")
		}
	}
	return len(counts), each, nil
}

// firstNode returns the ranks of the first node, if the list shows where the second
// begins and that the ranks are not dealt out to the nodes in turn. Otherwise it is 0.
func (r *run) firstNode() int {
	each := 1
	for r.hosts[each] == r.hosts[0] && r.hosts[each] != "" {
		each++
	}
	if each == 1 || r.hosts[each] == "" {
		return 0
	}
	return each
}

// A header says whether a table has the column "redop". In older versions only
// that tells an allgather from an alltoall.
type header uint8

const (
	noOperationColumn header = iota + 1
	operationColumn
)
