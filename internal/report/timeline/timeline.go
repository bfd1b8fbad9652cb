// Package timeline records what ranks did and when, for Perfetto and for a Gantt
// figure.
//
// It takes two runs of one simulation. A Survey of the first finds the critical
// path and how much each rank does, so that the second keeps only what fits.
package timeline

import (
	"fmt"
	"slices"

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
}

// NewSurvey prepares for a run on so many ranks.
func NewSurvey(ranks int) *Survey { return &Survey{events: make([]int64, ranks)} }

// onProcessor tells the activities of a rank from those of a message in flight.
func onProcessor(a network.Activity) bool { return !a.Message || a.Part == network.Overhead }

// Activity implements network.Observer.
func (s *Survey) Activity(a network.Activity) {
	if onProcessor(a) {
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
type Limit struct{ Ranks, Events int }

// Choose returns the latest rank and as many of the first as fit, in order.
func (s *Survey) Choose(latest int, most Limit) []int {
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

	topology *topology.Topology
	ranks    []int
	room     int
	// path holds the IDs of the critical activities that are yet to come, last first.
	path []uint32

	work, critical []network.Activity
	messages       []message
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
	line := &Timeline{topology: t, ranks: ranks, room: most.Events, departures: map[arrival]sim.Time{}}
	if critical.ID <= mostTraced {
		for id := uint32(critical.ID); id != 0 && int(id) <= len(s.causes); id = s.causes[id-1] {
			line.path = append(line.path, id)
		}
	}
	// The path gets room of its own, since it may be on other ranks.
	line.path = line.path[max(0, len(line.path)-2*most.Events):]
	return line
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
		if t.has(a.Rank) && t.admit() {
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
	if (t.has(f.Src) || t.has(f.Dst)) && t.admit() {
		t.messages = append(t.messages, message{f, size, issued, max(issued, t.departures[arrival{f, arrived}]), arrived})
	}
	delete(t.departures, arrival{f, arrived})
}

func (m message) isMigration() bool { return m.Channel == phases.MigrationChannel }

// LaneName names one of a rank's processors.
func LaneName(lane uint8) string {
	switch lane {
	case network.HostLane:
		return "host"
	case network.DeviceLane:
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
