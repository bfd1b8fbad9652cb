package trace

import (
	"fmt"
	"slices"
	"strings"

	"simrun/sim"
)

// A Recording is the files of one trace.
type Recording struct {
	// Ranks are in order.
	Ranks []*Rank
	// Span is the recorded time from the first rank's beginning to the end of the last
	// work, or 0 if it is not known.
	Span  sim.Time
	names []string
	// starts holds when each of Ranks began.
	starts map[*Rank]sim.Time
	notes  []string
}

// New puts the ranks, which are distinct and in order, on one clock.
func New(ranks []*Rank, pool *Pool) (*Recording, error) {
	pool.Name(nil)
	r := &Recording{Ranks: ranks, names: pool.names.Names, starts: map[*Rank]sim.Time{}}
	for i, name := range r.names {
		r.names[i] = strings.ToValidUTF8(name, "?")
	}
	if ranks[0].Clocked {
		if err := r.align(); err != nil {
			return nil, err
		}
	}
	for _, rank := range ranks {
		r.Span = max(r.Span, r.starts[rank].Add(rank.Span))
		for _, note := range rank.Notes {
			if !slices.Contains(r.notes, note) {
				r.notes = append(r.notes, note)
			}
		}
	}
	return r, nil
}

// A moment names a collective on all its members.
type moment struct {
	group  string
	number int64
}

// An interval is in nanoseconds, on the clock of the ranks aligned so far.
type interval struct{ start, end int64 }

// align corrects the clock of a rank that left a collective before another entered it,
// so that their collectives end together. Other clocks are trusted.
func (r *Recording) align() error {
	const longest = 24 * 60 * 60 * 1e9
	known, origins := map[moment]interval{}, make([]int64, len(r.Ranks))
	var moved int
	waiting := make([]int, len(r.Ranks))
	for i := range waiting {
		waiting[i] = i
	}
	for len(waiting) > 0 {
		// A rank that shares a collective with those before it goes first.
		next := max(0, slices.IndexFunc(waiting, func(i int) bool { _, shares := r.Ranks[i].skew(known); return shares }))
		i := waiting[next]
		waiting = slices.Delete(waiting, next, next+1)
		skew, _ := r.Ranks[i].skew(known)
		if skew != 0 {
			moved++
		}
		origins[i] = r.Ranks[i].Origin - skew
		r.Ranks[i].eachMoment(origins[i], func(m moment, at interval) {
			if _, seen := known[m]; !seen {
				known[m] = at
			}
		})
	}
	first := slices.Min(origins)
	for i, rank := range r.Ranks {
		if late := origins[i] - first; late < 0 || late > longest {
			return fmt.Errorf("%s begins more than a day after %s; give the files of one run", rank.File, r.Ranks[slices.Index(origins, first)].File)
		}
		r.starts[rank] = sim.Time(origins[i]-first) * sim.Nanosecond
		rank.Program.Node(1).Amount = int64(r.starts[rank])
	}
	if moved > 0 {
		r.notes = append(r.notes, fmt.Sprintf("the clocks of the trace's ranks disagree, so %d of them were shifted to end their collectives with the others", moved))
	}
	return nil
}

// eachMoment goes through the collectives that nobody leaves before all have entered.
func (r *Rank) eachMoment(origin int64, visit func(moment, interval)) {
	// Calls that are known only by their order are the same if all in their group are.
	keys, series := make([]string, len(r.Groups)), make([]uint64, len(r.Groups))
	for _, c := range r.Calls {
		if !r.Groups[c.Group].Numbered {
			series[c.Group] = sim.Hash(series[c.Group], uint64(c.Operation))
		}
	}
	for i, g := range r.Groups {
		keys[i] = fmt.Sprint(g.Name, g.Scope, len(g.Ranks), g.Ranks[:min(len(g.Ranks), 2)], series[i])
	}
	for _, c := range r.Calls {
		if c.Operation.Synchronizes() && r.Groups[c.Group].Scope != Unclear {
			visit(moment{keys[c.Group], c.Number}, interval{origin + int64(c.Start/sim.Nanosecond), origin + int64(c.End/sim.Nanosecond)})
		}
	}
}

// skew returns by how much the rank's clock is ahead, and whether it has any of the collectives.
func (r *Rank) skew(known map[moment]interval) (ahead int64, shares bool) {
	const tolerance = 20_000
	var leads []int64
	impossible := false
	r.eachMoment(r.Origin, func(m moment, own interval) {
		if other, ok := known[m]; ok {
			leads = append(leads, own.end-other.end)
			impossible = impossible || own.start > other.end+tolerance || other.start > own.end+tolerance
		}
	})
	if impossible {
		slices.Sort(leads)
		ahead = leads[len(leads)/2]
	}
	return ahead, len(leads) > 0
}
