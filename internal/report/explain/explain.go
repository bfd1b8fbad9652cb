// Package explain says where the time of one simulation goes.
package explain

import (
	"cmp"
	"context"
	"slices"

	"simrun/internal/experiment"
	"simrun/internal/report/timeline"
	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/graph"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// An Explanation is one sample of a point, with every rank starting at time 0.
type Explanation struct {
	Point *experiment.Point
	patterns.Result
	// Metrics are the pattern's own figures.
	Metrics   []table.Field
	Shortcuts network.Shortcuts
	// Links holds the busiest few, and AsBusy counts all that equal the last of them.
	Links  []LinkUse
	AsBusy int
	// Bounds begins with the highest.
	Bounds []Bound
	// Steps is set for a graph whose nodes have names, and begins with the most critical.
	Steps []timeline.StepTotal
}

// LinkUse is what one direction of a cable carried.
type LinkUse struct {
	Name     string
	Bytes    float64
	Messages int64
	// Busy is how long those bytes take at the link's full bandwidth. It bounds the run
	// only where the model shares links.
	Busy sim.Time
}

// Largest returns the point with the most ranks and then the largest size. Of
// several such it returns the first.
func Largest(points []*experiment.Point) int {
	return slices.Index(points, slices.MaxFunc(points, func(a, b *experiment.Point) int {
		return cmp.Or(cmp.Compare(a.Ranks, b.Ranks), cmp.Compare(a.Workload.Size, b.Workload.Size))
	}))
}

// Run simulates one set of a point. The survey, if any, watches too.
func Run(ctx context.Context, p *experiment.Point, set int, survey *timeline.Survey) (*Explanation, error) {
	p, err := p.In(set)
	if err != nil {
		return nil, err
	}
	t := &tally{topology: p.Topology, reroutes: network.Reroutes(p.Topology, p.Noise), physics: p.Network.Physics, survey: survey, links: make([]linkTally, p.Topology.Links())}
	sample, result, err := p.Single(ctx, set, experiment.Watchers{Observer: t, Graph: func(r *graph.Run) {
		t.survey = cmp.Or(t.survey, timeline.NewSurvey(p.Ranks))
		t.survey.Follow(r)
	}})
	if err != nil {
		return nil, err
	}
	e := &Explanation{Point: p, Result: result, Metrics: sample.Metrics, Shortcuts: sample.Shortcuts}
	if !e.allRehearsed() {
		e.Links, e.AsBusy = t.busiestLinks()
	}
	e.Bounds = t.bounds(p, e.Links)
	if t.survey != nil {
		e.Steps = t.survey.Steps(result.Critical)
	}
	return e, nil
}

// allRehearsed reports whether the only messages left were those that keep the ranks in step.
func (e *Explanation) allRehearsed() bool {
	return e.Shortcuts&network.RehearsedCollectives != 0 && e.Bytes == 0
}

// A tally sums up what each resource was asked to do.
type tally struct {
	topology *topology.Topology
	physics  network.Physics
	survey   *timeline.Survey
	route    []topology.LinkID
	// reroutes is set if the model says which links each message crossed.
	reroutes bool

	links []linkTally
	// lanes and ports hold busy times, by lane or port and then by rank.
	lanes, ports busyTimes
	longest      sim.Time // of any message with the network to itself
	messages     int64
	inSwitches   bool
}

type linkTally struct {
	bytes    float64
	messages int64
}

type busyTimes [256][]sim.Time

func (b *busyTimes) add(i uint8, rank int32, ranks int, d sim.Time) {
	if b[i] == nil {
		b[i] = make([]sim.Time, ranks)
	}
	b[i][rank] = b[i][rank].Add(d)
}

func (b *busyTimes) busiest() (i, rank int, most sim.Time) {
	for j, times := range b {
		for r, d := range times {
			if d > most {
				i, rank, most = j, r, d
			}
		}
	}
	return i, rank, most
}

func (t *tally) Activity(a network.Activity) {
	// Other overheads are pauses, which occupy nothing.
	if a.Part == network.Compute && !a.Message || a.Part == network.Overhead && a.Message && t.physics.OverheadOnLane {
		t.lanes.add(a.Lane, a.Rank, t.topology.Ranks(), a.End-a.Start)
	}
	if t.survey != nil {
		t.survey.Activity(a)
	}
}

func (t *tally) Crossed(_ topology.Flow, route []topology.LinkID, bytes float64) {
	for _, link := range route {
		t.links[link].bytes += bytes
		t.links[link].messages++
	}
}

func (t *tally) Message(f topology.Flow, size sim.Bytes, issued, arrived sim.Time) {
	if !t.reroutes {
		t.route = t.topology.Route(t.route[:0], f)
		t.Crossed(f, t.route, float64(size))
	}
	t.messages++
	if f.Via != topology.Direct {
		t.inSwitches = true
	} else if t.physics.Price != nil && !t.reroutes { // another route may be quicker
		p := t.physics.Price(t.topology, f, size)
		t.longest = max(t.longest, p.Alone)
		t.ports.add(p.Port, f.Dst, t.topology.Ranks(), p.Receiving)
	}
	if t.survey != nil {
		t.survey.Message(f, size, issued, arrived)
	}
}

func (t *tally) busiestLinks() (busiest []LinkUse, asBusy int) {
	const shown = 5
	type use struct {
		id   topology.LinkID
		busy sim.Time
	}
	var used []use
	for id, link := range t.links {
		if link.messages > 0 {
			used = append(used, use{topology.LinkID(id), t.topology.Link(topology.LinkID(id)).Bandwidth.LeastTime(link.bytes)})
		}
	}
	compare := func(a, b use) int {
		return cmp.Or(cmp.Compare(b.busy, a.busy), cmp.Compare(t.links[b.id].messages, t.links[a.id].messages))
	}
	slices.SortFunc(used, func(a, b use) int { return cmp.Or(compare(a, b), cmp.Compare(a.id, b.id)) })
	for i, u := range used {
		if i < shown {
			busiest = append(busiest, LinkUse{t.topology.LinkName(u.id), t.links[u.id].bytes, t.links[u.id].messages, u.busy})
		}
		if compare(u, used[min(shown, len(used))-1]) == 0 {
			asBusy++
		}
	}
	return busiest, asBusy
}
