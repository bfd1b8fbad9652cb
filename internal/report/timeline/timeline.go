// Package timeline records what ranks did and when, for Perfetto and for a Gantt
// figure.
//
// It takes two runs of one simulation. A Survey of the first finds the critical
// path and how much each rank does, so that the second keeps only what fits.
package timeline

import (
	"fmt"
	"iter"
	"slices"

	"simrun/internal/experiment"
	"simrun/patterns/graph"
	"simrun/patterns/phases"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// mostTraced is the longest run, in activities, whose critical path is found.
const mostTraced = 1 << 25

// A Survey is the observer of the first run.
type Survey struct {
	events []int64 // by rank
	// causes holds that of each activity, by its ID less 1.
	causes []uint32
	// steps is nil unless the pattern is a graph with names.
	steps *stepSurvey
}

// NewSurvey prepares for a run on so many ranks.
func NewSurvey(ranks int) *Survey { return &Survey{events: make([]int64, ranks)} }

// onProcessor tells the activities of a rank from those of a message in flight.
func onProcessor(a network.Activity) bool { return !a.Message || a.Part == network.Overhead }

// Activity implements network.Observer.
func (s *Survey) Activity(a network.Activity) {
	if onProcessor(a) && (s.steps == nil || a.Part == network.Disturbance) {
		s.events[a.Rank]++
	}
	if a.ID <= mostTraced {
		s.causes = append(s.causes, make([]uint32, int(a.ID)-len(s.causes))...) // those of other jobs are left out
		s.causes[a.ID-1] = uint32(a.Cause)
	}
}

// Message implements network.Observer.
func (s *Survey) Message(f topology.Flow, _ sim.Bytes, _, _ sim.Time) {
	s.events[f.Src]++
	s.events[f.Dst]++
}

// A Limit is the most that a timeline holds.
type Limit struct {
	Ranks, Events int
	// Columns, if set, is how many moments can be told apart. A graph's steps and messages
	// that lie closer are then merged, so that any run fits.
	Columns int
}

// Choose returns the latest rank and as many of the first as fit, in order. Of a graph, a
// figure has one rank of each kind, and a trace has those first.
func (s *Survey) Choose(latest int, most Limit) []int {
	if s.steps != nil {
		return s.chooseKinds(most)
	}
	ranks, events := []int{latest}, s.events[latest]
	for rank, own := range s.events {
		if rank == latest {
			continue
		}
		events += own
		if events > int64(most.Events) || len(ranks) == most.Ranks {
			break
		}
		ranks = append(ranks, rank)
	}
	slices.Sort(ranks)
	return ranks
}

// A Timeline is the observer of the second run, and then what it saw.
type Timeline struct {
	// Cut says that the chosen ranks did more than the limit, so that the end is missing.
	Cut bool

	survey   *Survey
	topology *topology.Topology
	ranks    []int
	room     int
	// path holds the IDs of the critical activities that are yet to come, last first.
	path []uint32

	work, critical []network.Activity
	messages       []message
	// graph is nil unless the pattern is a graph with names.
	graph *graphLine
	// flight is the last stretch of a message's way; departures holds when each
	// one that is known to end at some time began.
	flight     network.Activity
	departures map[arrival]sim.Time
}

type message struct {
	topology.Flow
	size                      sim.Bytes
	issued, departed, arrived sim.Time
}

type arrival struct {
	topology.Flow
	at sim.Time
}

// Timeline prepares to record some ranks, which are in order, given the end of
// the first run's critical path.
func (s *Survey) Timeline(t *topology.Topology, critical network.Mark, ranks []int, most Limit) *Timeline {
	line := &Timeline{survey: s, topology: t, ranks: ranks, room: most.Events, departures: map[arrival]sim.Time{}}
	if s.steps != nil {
		line.graph = s.steps.line(ranks, critical.End, most)
	}
	line.path = slices.Collect(s.chain(critical))
	// The path gets room of its own, since it may be on other ranks.
	line.path = line.path[max(0, len(line.path)-2*most.Events):]
	return line
}

// chain yields the IDs of the activities that lead to a mark, last first.
func (s *Survey) chain(end network.Mark) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for id := end.ID; id != 0 && id <= uint64(len(s.causes)) && yield(uint32(id)); {
			id = uint64(s.causes[id-1])
		}
	}
}

// Watchers returns what must watch the second run.
func (t *Timeline) Watchers() experiment.Watchers {
	return experiment.Watchers{Observer: t, Graph: func(r *graph.Run) {
		if t.graph != nil {
			r.Follow(t.step)
		}
	}}
}

// row returns a rank's place among the chosen ones.
func (t *Timeline) row(rank int32) (place int, chosen bool) {
	return slices.BinarySearch(t.ranks, int(rank))
}

func (t *Timeline) has(rank int32) bool {
	_, chosen := t.row(rank)
	return chosen
}

func (t *Timeline) admit() bool {
	t.room--
	t.Cut = t.room < 0
	return !t.Cut
}

// Activity implements network.Observer.
func (t *Timeline) Activity(a network.Activity) {
	if t.graph.isSketch() {
		return
	}
	if last := len(t.path) - 1; last >= 0 && uint64(t.path[last]) < a.ID { // the wait for a job's start is left out
		t.path = t.path[:last]
	}
	if last := len(t.path) - 1; last >= 0 && uint64(t.path[last]) == a.ID {
		t.path = t.path[:last]
		if !t.Cut {
			t.critical = append(t.critical, a)
		}
	}
	switch {
	case t.Cut:
	case onProcessor(a):
		// A graph's steps show its computations, and its messages their overhead.
		if (t.graph == nil || a.Part == network.Disturbance) && t.has(a.Rank) && t.admit() {
			t.work = append(t.work, a)
		}
	case a.Rank == a.Flow.Src && t.has(a.Flow.Src) && t.has(a.Flow.Dst):
		if continues(t.flight, a) {
			delete(t.departures, arrival{a.Flow, a.Start})
			a.Start = t.flight.Start
		}
		t.flight, t.departures[arrival{a.Flow, a.End}] = a, a.Start
	}
}

// continues reports whether two activities are stretches of one message's way.
func continues(before, a network.Activity) bool {
	return before.Message && !onProcessor(before) && !onProcessor(a) &&
		a.Cause == before.ID && a.Flow == before.Flow && a.Rank == before.Rank && a.Part != network.Transfer
}

// Message implements network.Observer.
func (t *Timeline) Message(f topology.Flow, size sim.Bytes, issued, arrived sim.Time) {
	if t.graph.isSketch() {
		t.sketchMessage(f, issued, arrived)
		return
	}
	if (t.has(f.Src) || t.has(f.Dst)) && t.admit() {
		t.messages = append(t.messages, message{f, size, issued, max(issued, t.departures[arrival{f, arrived}]), arrived})
	}
	delete(t.departures, arrival{f, arrived})
}

func (m message) isMigration() bool { return m.Channel == phases.MigrationChannel }

// LaneName names one of a rank's processors. The Survey may be nil.
func (s *Survey) LaneName(lane uint8) string {
	switch {
	case s != nil && s.steps != nil && int(lane) < len(s.steps.run.Lanes):
		return s.steps.run.Lanes[lane]
	case lane == network.HostLane:
		return "host"
	case lane == network.DeviceLane:
		return "GPU"
	}
	return fmt.Sprint("lane ", lane)
}

// workName says what a processor was doing.
func workName(a network.Activity) string {
	if a.Part == network.Overhead && !a.Message {
		return "pause"
	}
	return a.Part.String()
}
