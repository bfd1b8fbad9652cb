package timeline

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"simrun/patterns/graph"
	"simrun/sim"
	"simrun/topology/network"
)

// A StepTotal sums up the nodes of a graph that have one name.
type StepTotal struct {
	Name string
	// Critical is their part of the critical path.
	Critical sim.Time
	// Runs and Total count over all ranks. Total is in picoseconds.
	Runs  int64
	Total float64
	// pauses is set if they occupy nothing, and so are not drawn.
	pauses bool
}

// A span is a node's time on a rank.
type span struct {
	node       *graph.Node
	rank       int32
	start, end sim.Time
}

// A stepEnd ties a step to the activity that ended it.
type stepEnd struct {
	node     *graph.Node
	at       sim.Time
	rank     int32
	activity uint32
}

// A stepSurvey is what the first run tells of a graph.
type stepSurvey struct {
	run    *graph.Run
	totals map[string]*StepTotal
	ends   []stepEnd
	// critical is the critical path, step by step, once Steps has found it.
	critical []span
}

func (s *stepSurvey) idles(n *graph.Node) bool { return n.Op == graph.Pause && !s.run.BusyPauses }

// Follow has the survey take in a graph's steps.
func (s *Survey) Follow(r *graph.Run) {
	steps := &stepSurvey{run: r, totals: map[string]*StepTotal{}}
	s.steps = steps
	r.Follow(func(step graph.Step) {
		if !steps.idles(step.Node) {
			s.events[step.Rank]++
		}
		if step.Op == graph.Repeat {
			return
		}
		name := r.NameOf(step.Node)
		total := steps.totals[name]
		if total == nil {
			total = &StepTotal{Name: name, pauses: steps.idles(step.Node)}
			steps.totals[name] = total
		}
		total.Runs, total.Total = total.Runs+1, total.Total+float64(step.End-step.Start)
		if step.Cause <= mostTraced && step.End > step.Start {
			steps.ends = append(steps.ends, stepEnd{step.Node, step.End, int32(step.Rank), uint32(step.Cause)})
		}
	})
}

// Steps returns the totals of a graph, the most critical first, given the end of the
// critical path. Each stretch of that path counts for the next step that it ends.
// Call it once, before Choose and Timeline.
func (s *Survey) Steps(critical network.Mark) []StepTotal {
	steps := s.steps
	if steps == nil {
		return nil
	}
	onPath := make([]bool, len(s.causes)+1)
	for id := range s.chain(critical) {
		onPath[id] = true
	}
	var since sim.Time
	for _, e := range steps.ends {
		if int(e.activity) < len(onPath) && onPath[e.activity] && e.at > since {
			onPath[e.activity] = false // other steps may end on it in no time
			end := min(e.at, critical.End)
			steps.critical = append(steps.critical, span{e.node, e.rank, since, end})
			steps.totals[steps.run.NameOf(e.node)].Critical += end - since
			since = end
		}
	}
	steps.ends = nil
	return steps.sorted(func(a, b StepTotal) int { return cmp.Compare(b.Critical, a.Critical) })
}

// sorted breaks ties by the total time.
func (s *stepSurvey) sorted(compare func(a, b StepTotal) int) (all []StepTotal) {
	for _, total := range s.totals {
		all = append(all, *total)
	}
	slices.SortFunc(all, func(a, b StepTotal) int {
		return cmp.Or(compare(a, b), cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// kinds returns a rank for each program: the one with the most of the critical path.
// The most critical come first.
func (s *stepSurvey) kinds() (ranks []int) {
	critical := make([]sim.Time, len(s.run.Graph))
	for _, step := range s.critical {
		critical[step.rank] += step.end - step.start
	}
	places := map[*graph.Program]int{}
	for rank, program := range s.run.Graph {
		if program.Len() == 0 { // another rank is simulated in its place
			continue
		}
		if i, known := places[program]; !known {
			places[program], ranks = len(ranks), append(ranks, rank)
		} else if critical[rank] > critical[ranks[i]] {
			ranks[i] = rank
		}
	}
	if ranks == nil {
		return []int{0}
	}
	slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(critical[b], critical[a]) })
	return ranks
}

func (s *Survey) chooseKinds(most Limit) (ranks []int) {
	candidates := s.steps.kinds()
	for rank := 0; most.Columns == 0 && rank < min(len(s.events), most.Ranks); rank++ {
		candidates = append(candidates, rank)
	}
	var events int64
	for _, rank := range candidates {
		if slices.Contains(ranks, rank) {
			continue
		}
		events += s.events[rank]
		if len(ranks) == most.Ranks || len(ranks) > 0 && most.Columns == 0 && events > int64(most.Events) {
			break
		}
		ranks = append(ranks, rank)
	}
	slices.Sort(ranks)
	return ranks
}

// LeftOut completes "has room for" if the ranks that Choose gave do not stand for all.
func (s *Survey) LeftOut(chosen []int, most Limit) string {
	all, what := len(s.events), "ranks: the first ones and the latest"
	switch {
	case s.steps != nil && most.Columns > 0:
		all, what = len(s.steps.kinds()), "kinds of rank: those with the most of the critical path"
	case s.steps != nil:
		what = "ranks: one of each kind, and then the first ones"
	}
	if len(chosen) == all {
		return ""
	}
	return fmt.Sprintf("%d of the %d %s", len(chosen), all, what)
}

var qualifiers = regexp.MustCompile(`^void |(\w+|\(anonymous namespace\))::`)

// Brief cuts a name to so many letters. That of a C++ kernel first loses its namespaces.
func Brief(name string, longest int) string {
	if len(name) > longest && strings.Contains(name, "<") {
		name = qualifiers.ReplaceAllString(name, "")
	}
	if runes := []rune(name); len(runes) > longest {
		return string(runes[:longest-1]) + "…"
	}
	return name
}
