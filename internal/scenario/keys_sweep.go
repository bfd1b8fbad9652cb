package scenario

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"simrun/internal/table"
	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
)

// sizeAxis is the branch of the node or rank count.
const sizeAxis = "sweep.nnodes"

const whenSwept = "where no input file gives the ranks"

var (
	counts = integers(1, patterns.MaxRanks)
	// A stride is kept as text, since it is an increment, a factor or "auto".
	strides = texts.where(func(s string) bool { _, err := counts.parseStride(textValue(s)); return err == nil },
		`write "auto", an increment such as 4, or a factor such as "x2"`)

	seedKey = newKey("seed", integers(math.MinInt, math.MaxInt), "1", "Picks the noise and the generated loads.")

	startKey = newKey("sweep.start_nnodes", integers(0, patterns.MaxRanks), "1", "The first node count; 0 means 1.").
			only(whenSwept).displaces("sweep.nnodes", "sweep.ranks")
	endKey = newKey("sweep.end_nnodes", integers(0, patterns.MaxRanks), "(`cluster.nnodes`, or 16)", "The last node count; 0 means `cluster.nnodes`.").
		only(whenSwept).displaces("sweep.nnodes", "sweep.ranks")
	stepKey = newKey("sweep.step", strides, `"auto"`,
		"An increment (`4`), a factor (`\"x2\"`) or `\"auto\"`: by 1 to 64, by 8 to 128, by 32 to 512, by 128 to 2048, then by 512.").
		only(whenSwept).displaces("sweep.nnodes", "sweep.ranks")
	nodesKey = newKey("sweep.nnodes", listsOf(counts), "(none)", "Node counts, in place of the range.").
			only(whenSwept).displaces("sweep.start_nnodes", "sweep.end_nnodes", "sweep.step", "sweep.ranks")
	ranksKey = newKey("sweep.ranks", listsOf(counts), "(none)", "Rank counts, in place of the range. The last node may be partly used.").
			only(whenSwept).displaces("sweep.start_nnodes", "sweep.end_nnodes", "sweep.step", "sweep.nnodes")

	setsKey   = newKey("sweep.num_sets", integers(1, 1_000_000), "9", "Samples for each row.")
	timingKey = newKey("sweep.timing", names("loop", "single", "throughput"), "(`\"loop\"` where the pattern allows it)",
		"`loop` is the mean time of several operations; `single` is the time until the last rank finishes one; `throughput` lets operations overlap, as nccl-tests does.")
	opsKey = newKey("sweep.num_ops", integers(1, 1_000_000_000), "(20 below 16 ranks and for `throughput`, else 1)", "Timed operations in a set.").
		only(`with timing = "loop" or "throughput"`)
)

type countRange struct {
	first, last int
	step        string
}

// readSize gives the point its place in the sweep over node counts, unless it has
// its size already. A kind of pattern that needs the ranks calls it first.
func readSize(r *reader, p *Point) {
	if p.Ranks != 0 {
		return
	}
	list, each := []int(nil), p.Cluster.GPUsPerNode
	switch {
	case ranksKey.isSet(r):
		list, each = ranksKey.get(r), 1
	case nodesKey.isSet(r):
		list = nodesKey.get(r)
	default:
		list = readRange(r, p.Cluster.Nodes)
	}
	if len(list) == 0 {
		if !r.failed {
			r.refuse(sizeKeyName(r), "the list is empty; give it a count")
		}
		list = []int{1}
	}
	if last := list[len(list)-1:]; each*last[0] > patterns.MaxRanks {
		list = last // which is refused, without reading all the points before it
	}
	setSize(r, p, sizeKeyName(r), each*list[r.branch(sizeAxis, len(list))])
}

func sizeKeyName(r *reader) string {
	for _, k := range []*key[[]int]{ranksKey, nodesKey} {
		if k.isSet(r) {
			return k.name
		}
	}
	return endKey.name
}

func readRange(r *reader, machine int) []int {
	const usualEnd = 16
	span := countRange{first: max(startKey.get(r), 1), step: stepKey.get(r), last: machine}
	if machine == 0 {
		span.last = usualEnd
	}
	switch end := endKey.getOr(r, span.last); {
	case end == 0 && machine == 0:
		endKey.refuse(r, "0 means cluster.nnodes, which is not set; set that, or write the last node count here")
		return nil
	case end != 0:
		span.last = end
	}
	switch {
	case machine > 0 && span.first > machine:
		startKey.refuse(r, fmt.Sprintf("%d is outside the machine; write at most %d, or raise cluster.nnodes", span.first, machine))
	case machine > 0 && span.last > machine:
		endKey.refuse(r, fmt.Sprintf("%d is outside the machine; write at most %d, or raise cluster.nnodes", span.last, machine))
	case span.first > span.last:
		startKey.refuse(r, fmt.Sprintf("%d is past the end of the sweep; write at most %d, or raise sweep.end_nnodes", span.first, span.last))
	case r.counts[span] == nil:
		next, _ := counts.parseStride(textValue(span.step)) // the key's type has checked it
		values, err := counts.series(float64(span.first), float64(span.last), next)
		if err != nil {
			stepKey.refuse(r, err.Error())
		}
		for _, v := range values {
			n, _ := strconv.Atoi(v.text)
			r.counts[span] = append(r.counts[span], n)
		}
	}
	return r.counts[span]
}

// setSize lays the cluster out for so many ranks, which the named key asked for.
// After a mistake the point has one rank on the ideal machine, so that the rest
// of it can still be read.
func setSize(r *reader, p *Point, name string, ranks int) {
	nodes := sim.CeilDiv(ranks, p.Cluster.GPUsPerNode)
	var err error
	switch machine := p.Cluster.Nodes; {
	case ranks > patterns.MaxRanks:
		err = fmt.Errorf("%d ranks pass the limit of %d; use at most %d nodes", ranks, patterns.MaxRanks, patterns.MaxRanks/p.Cluster.GPUsPerNode)
	case machine > 0 && nodes > machine:
		err = fmt.Errorf("%d nodes (%d ranks) are outside the machine; use at most %d nodes, or raise cluster.nnodes", nodes, ranks, machine)
	default:
		p.Topology, err = topology.New(p.Cluster, ranks)
	}
	if p.Nodes, p.Ranks = nodes, ranks; err != nil {
		r.refuse(name, err.Error())
		p.Nodes, p.Ranks = 1, 1
		p.Topology, _ = topology.New(topology.Ideal(), 1)
	}
}

func readTiming(r *reader, p *Point) {
	p.Sets = setsKey.get(r)
	usual, obstacle := "single", ""
	switch {
	case !p.Workload.Repeatable:
		obstacle = p.Workload.Name + " is timed once from its start"
	case lateByKey.isSet(r):
		obstacle = "a repeated operation would hide noise.late_by"
	default:
		usual = "loop"
	}
	timing := timingKey.getOr(r, usual)
	if timing == "single" {
		return
	}
	if obstacle != "" {
		timingKey.refuse(r, obstacle+`; write "single", or leave this out`)
		return
	}
	ops := 1
	p.Throughput = timing == "throughput"
	if p.Ranks < 16 || p.Throughput {
		ops = 20
	}
	p.Ops = opsKey.getOr(r, ops)
}

// refuseLonely refuses a sweep of collectives in which no message is ever sent.
func refuseLonely(r *reader, points []*Point) {
	if !slices.ContainsFunc(points, func(p *Point) bool { return p.Ranks > 1 || !p.Workload.Repeatable }) {
		r.refuse(sizeKeyName(r), points[0].Workload.Name+" needs two ranks, and this sweep never has more than one; write 2 or more")
	}
}

// Identity returns the columns that say which point a row is about.
func (p *Point) Identity() []table.Field {
	return append(slices.Clip(p.Axes),
		table.Field{Name: "nodes", Cell: table.Count(p.Nodes)}, table.Field{Name: "ranks", Cell: table.Count(p.Ranks)})
}
