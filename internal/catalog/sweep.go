package catalog

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/patterns"
	"simrun/patterns/nccl"
	"simrun/sim"
	"simrun/topology"
)

const whenSwept = "where neither an input file nor placement.nodes gives the ranks"

var (
	counts = config.Integers(1, patterns.MaxRanks)
	// A stride is kept as text, since it is an increment, a factor or "auto".
	strides = config.Texts.Where(func(s string) bool { _, err := counts.Range(1, 1, s); return err == nil },
		`write "auto", an increment such as 4, or a factor such as "x2"`)

	seedKey = newKey("seed", config.Integers(math.MinInt, math.MaxInt), "1", "Picks the noise and the generated loads.")

	startKey = newKey("sweep.start_nnodes", config.Integers(0, patterns.MaxRanks), "1", "The first node count; 0 means 1.").
			Only(whenSwept).Displaces("sweep.nnodes", "sweep.ranks")
	endKey = newKey("sweep.end_nnodes", config.Integers(0, patterns.MaxRanks), "(`cluster.nnodes`, or 16)", "The last node count; 0 means `cluster.nnodes`.").
		Only(whenSwept).Displaces("sweep.nnodes", "sweep.ranks")
	stepKey = newKey("sweep.step", strides, `"auto"`,
		"An increment (`4`), a factor (`\"x2\"`) or `\"auto\"`: by 1 to 64, by 8 to 128, by 32 to 512, by 128 to 2048, then by 512.").
		Only(whenSwept).Displaces("sweep.nnodes", "sweep.ranks")
	nodesKey = newKey("sweep.nnodes", config.ListsOf(counts), "(none)", "Node counts, in place of the range.").
			Only(whenSwept).Displaces("sweep.start_nnodes", "sweep.end_nnodes", "sweep.step", "sweep.ranks")
	ranksKey = newKey("sweep.ranks", config.ListsOf(counts), "(none)", "Rank counts, in place of the range. The last node may be partly used.").
			Only(whenSwept).Displaces("sweep.start_nnodes", "sweep.end_nnodes", "sweep.step", "sweep.nnodes")

	setsKey   = newKey("sweep.num_sets", config.Integers(1, 1_000_000), "9", "Samples for each row.")
	timingKey = newKey("sweep.timing", config.Names("loop", "single", "throughput"), "(`\"loop\"` where the pattern allows it)",
		"`loop` is the mean time of several operations; `single` is the time until the last rank finishes one; `throughput` lets operations overlap, as nccl-tests does.")
	opsKey = newKey("sweep.num_ops", config.Integers(1, 1_000_000_000), "(20 below 16 ranks and for `throughput`, else 1)", "Timed operations in a set.").
		Only(`with timing = "loop" or "throughput"`)
)

// readSize gives the point its place in the sweep over node counts, unless it has
// its size already.
func readSize(r *Reader, p *experiment.Point) {
	if p.Ranks != 0 {
		return
	}
	list, each := []int(nil), p.Cluster.GPUsPerNode
	switch {
	case r.jobName != "" && jobNodesKey.IsSet(r):
		setSize(r, p, jobNodesKey.KeyInfo, each*jobNodesKey.Get(r))
		return
	case placedNodesKey.IsSet(r):
		setSize(r, p, placedNodesKey.KeyInfo, each*len(readNodeList(r, p.Cluster)))
		return
	case ranksKey.IsSet(r):
		list, each = ranksKey.Get(r), 1
	case nodesKey.IsSet(r):
		list = nodesKey.Get(r)
	default:
		list = readRange(r, p.Cluster)
	}
	if len(list) == 0 {
		if !r.Failed() {
			sizeKeyOf(r).Refuse(r, "the list is empty; give it a count")
		}
		list = []int{1}
	}
	if last := list[len(list)-1:]; each*last[0] > patterns.MaxRanks {
		list = last // which is refused, without reading all the points before it
	}
	p.Swept = true
	setSize(r, p, sizeKeyOf(r), each*list[r.BranchSize(sizeKeyOf(r), len(list))])
}

// usableNodes returns the most that one job can have, or 0 if the machine grows.
func usableNodes(r *Reader, c topology.Cluster) int {
	if r.jobName != "" { // it shares the machine, so the default sweep must not fill that
		return 0
	}
	if c.Hosts == nil {
		return c.Nodes
	}
	machine, err := layOut(r, c, 1)
	if err != nil { // which placing the job reports
		return 0
	}
	return len(machine.Islands(machine.Nodes())[0])
}

func sizeKeyOf(r config.Scope) *config.KeyInfo {
	if placedNodesKey.IsSet(r) {
		return placedNodesKey.KeyInfo
	}
	for _, k := range []*config.Key[[]int]{ranksKey, nodesKey} {
		if k.IsSet(r) {
			return k.KeyInfo
		}
	}
	return endKey.KeyInfo
}

func readRange(r *Reader, c topology.Cluster) []int {
	const usualEnd = 16
	machine := usableNodes(r, c)
	first, step := max(startKey.Get(r), 1), stepKey.Get(r)
	last := cmp.Or(endKey.GetOr(r, cmp.Or(machine, usualEnd)), machine)
	outside := "%d is outside the machine; write at most %d"
	if c.Hosts == nil {
		outside += ", or raise cluster.nnodes"
	}
	switch {
	case last == 0:
		endKey.Refuse(r, "0 means cluster.nnodes, which is not set; set that, or write the last node count here")
	case machine > 0 && first > machine:
		startKey.Refuse(r, fmt.Sprintf(outside, first, machine))
	case machine > 0 && last > machine:
		endKey.Refuse(r, fmt.Sprintf(outside, last, machine))
	case first > last:
		startKey.Refuse(r, fmt.Sprintf("%d is past the end of the sweep; write at most %d, or raise sweep.end_nnodes", first, last))
	default:
		list, _ := config.Remember(r, stepKey.KeyInfo, fmt.Sprint(first, last, step), func() ([]int, error) { return counts.Range(first, last, step) })
		return list
	}
	return nil
}

// setSize lays the cluster out for a given number of ranks, which a key asked for.
// After a mistake the point has one rank on the ideal machine, so that the rest
// of it can still be read.
func setSize(r *Reader, p *experiment.Point, from *config.KeyInfo, ranks int) {
	nodes := sim.CeilDiv(ranks, p.Cluster.GPUsPerNode)
	var err error
	switch machine := p.Cluster.Nodes; {
	case ranks > patterns.MaxRanks:
		err = fmt.Errorf("%d ranks pass the limit of %d; use at most %d nodes", ranks, patterns.MaxRanks, patterns.MaxRanks/p.Cluster.GPUsPerNode)
	case machine > 0 && nodes > machine && p.Cluster.Hosts == nil:
		err = fmt.Errorf("%d nodes (%d ranks) are outside the machine; use at most %d nodes, or raise cluster.nnodes", nodes, ranks, machine)
	case machine > 0 && nodes > machine:
		err = fmt.Errorf("%d nodes (%d ranks) are outside the machine; use at most the %d of its file", nodes, ranks, len(p.Cluster.Hosts.Nodes()))
	default:
		p.Topology, err = place(r, p, ranks)
	}
	p.Nodes, p.Ranks = nodes, ranks
	if err != nil {
		from.Refuse(r, err.Error())
		p.Nodes, p.Ranks = 1, 1
		p.Topology, _ = topology.New(topology.Ideal(), 1)
	}
}

func readTiming(r *Reader, p *experiment.Point) {
	p.Sets = setsKey.Get(r)
	usual, obstacle := "single", ""
	switch {
	case len(r.JobNames()) > 0:
		obstacle = "each job is timed once from its start"
	case !p.Workload.Repeatable:
		obstacle = p.Workload.Name + " is timed once from its start"
	case lateByKey.IsSet(r):
		obstacle = "a repeated operation would hide noise.late_by"
	case hasOutage(r):
		obstacle = "a repeated operation would hide noise.fail_at and noise.recover_at"
	default:
		usual = "loop"
	}
	timing := timingKey.GetOr(r, usual)
	if timing == "single" {
		return
	}
	if obstacle != "" {
		timingKey.Refuse(r, obstacle+`; write "single", or leave this out`)
		return
	}
	ops := 1
	p.Throughput = timing == "throughput"
	if p.Ranks < 16 || p.Throughput {
		ops = nccl.TimedCalls
	}
	p.Ops = opsKey.GetOr(r, ops)
}

// refuseLonely refuses a sweep of collectives in which no message is ever sent.
func refuseLonely(r config.Scope, points []*experiment.Point) {
	if !slices.ContainsFunc(points, func(p *experiment.Point) bool { return p.Ranks > 1 || !p.Workload.Repeatable }) {
		sizeKeyOf(r).Refuse(r, points[0].Workload.Name+" needs two ranks, and this sweep never has more than one; write 2 or more")
	}
}
