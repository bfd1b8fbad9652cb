package trace

import (
	"fmt"
	"slices"
	"strings"

	"simrun/patterns"
	"simrun/sim"
)

// A Use is the collectives of one kind and size on one group.
type Use struct {
	Operation Operation
	Size      sim.Bytes
	Group     patterns.Group
	Count     int
}

// Uses returns all that can be simulated.
func (t *Trace) Uses() (uses []Use) {
	for _, team := range t.teams {
		places := map[Use]int{}
		for i, j := range team.joints {
			if team.broken || !team.simulable(&team.joints[i]) {
				continue
			}
			use := Use{j.operation, j.size, team.ranks, 0}
			if _, known := places[use]; !known {
				places[use], uses = len(uses), append(uses, use)
			}
			uses[places[use]].Count++
		}
	}
	return uses
}

// Size returns the nodes that all ranks run, and those that are stored.
func (t *Trace) Size() (run, stored float64) {
	seen := map[*Work]bool{}
	for _, p := range t.parts {
		run += float64(p.Program.Len())
		if !seen[p.Work] {
			seen[p.Work], stored = true, stored+float64(p.Program.Len())
		}
	}
	return run, stored
}

// Timed reports whether the calls have recorded times, or there are none.
func (r *Recording) Timed() bool {
	none := true
	for _, rank := range r.Ranks {
		if rank.Clocked || slices.ContainsFunc(rank.Calls, func(c Call) bool { return c.End > c.Start }) {
			return true
		}
		none = none && len(rank.Calls) == 0
	}
	return none
}

// NeedsGPU reports whether the time of some computation follows from the GPU.
func (r *Recording) NeedsGPU() bool {
	return slices.ContainsFunc(r.Ranks, func(rank *Rank) bool { return len(rank.Sized) > 0 })
}

// Notes returns what a user must know of a replay.
func (t *Trace) Notes() []string {
	notes := slices.Clone(t.notes)
	if have := len(t.Ranks); have < len(t.parts) {
		notes = append(notes, fmt.Sprintf("the trace has %d of %d ranks (%s); the missing ranks are taken to do the same", have, len(t.parts), t.rankList()))
	}
	if t.mismatch != "" {
		notes = append(notes, t.mismatch)
	}
	if !t.simulated {
		return notes
	}
	var all, unsized, unpaired, alone int
	awaits, both, seen := false, false, map[*Work]bool{}
	for _, rank := range t.Ranks {
		all += len(rank.Calls)
		for _, c := range rank.Calls {
			switch team := t.parts[rank.Rank].teams[c.Group]; {
			case team.simulable(team.joint(c.Number)):
			case team.ranks.Size() == 1:
				alone++
			case c.Size < 0 || c.Operation == Unknown:
				unsized++
			default:
				unpaired++
			}
		}
		if !seen[rank.Work] {
			a, b := rank.awaitsCalls()
			seen[rank.Work], awaits, both = true, awaits || a, both || b
		}
	}
	add := func(when bool, format string, args ...any) {
		if when {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	_, stated := t.World()
	add(unsized > 0, "%d of the %d collectives in the trace's files have no recorded size or kind, and keep their recorded time; "+
		"profile with record_shapes=True and CPU activity to record them", unsized, all)
	add(unpaired > 0, "%d of the %d collectives and messages in the trace's files have peers that are not known or not recorded, and keep their recorded time", unpaired, all)
	add(alone > 0 && len(t.parts) == 1 && !stated, "the trace has one rank and does not say how many the job had, so its %d collectives keep their recorded time; "+
		"set pattern.world_size to simulate them", alone)
	add(both && !awaits, "nothing in this trace waits for its communication, so a slower network seems free until it outlasts all computation")
	return notes
}

func (t *Trace) rankList() string {
	const shown = 8
	var names []string
	for _, rank := range t.Ranks[:min(shown, len(t.Ranks))] {
		names = append(names, fmt.Sprint(rank.Rank))
	}
	if len(t.Ranks) > shown {
		names = append(names, "...")
	}
	return "rank " + strings.Join(names, ", ")
}
