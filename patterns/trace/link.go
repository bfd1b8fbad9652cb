package trace

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/nccl"
	"simrun/sim"
)

// A Trace is a recording with a part for every rank of the job. It is read-only.
type Trace struct {
	*Recording
	parts     []part
	teams     []*team
	simulated bool
	// mismatch is the note on collectives that do not pair up, if any.
	mismatch string
}

// A part is what one rank of the job does.
type part struct {
	// Rank is its own file, or that of the rank that it stands in for.
	*Rank
	// teams holds one for each of its Groups.
	teams []*team
}

// A team is a group with its members' calls paired up.
type team struct {
	index int
	ranks patterns.Group
	// broken is set if the members are not known, or their calls do not pair up.
	broken bool
	// seats holds the members while the trace is linked.
	seats []seat
	// joints are in the order of their numbers. Teams whose members all do the same share them.
	joints []joint
}

// A seat is a rank's place in a team.
type seat struct {
	rank int
	*Rank
	slot int
}

// A joint is one collective, as all its members have it.
type joint struct {
	number    int64
	size      sim.Bytes
	operation Operation
	// entered is when the last member entered, and left when the first left.
	entered, left sim.Time
}

type teamKey struct {
	ranks   patterns.Group
	channel uint64
	// twin tells apart the groups of one rank that have the same members.
	twin int
}

// A linker makes a Trace.
type linker struct {
	*Trace
	world, perNode int
	byKey          map[teamKey]*team
	// listed holds the groups that are not evenly spaced, by their members.
	listed map[string]patterns.Group
	groups map[*int]patterns.Group // by the list that a file gave
	// calls holds those of each group of a Work, and alike the joints of a team that has only those.
	calls map[*Work][][]Call
	alike map[alikeKey][]joint
}

type alikeKey struct {
	work          *Work
	slot, members int
}

// World returns the size of the job, and whether the files state it.
func (r *Recording) World() (ranks int, stated bool) {
	return max(r.Ranks[0].World, r.Ranks[len(r.Ranks)-1].Rank+1), r.Ranks[0].World > 0
}

// Link makes the trace of a job of so many ranks, on nodes of so many, for collectives that
// are simulated or not.
//
// It fails if the files' collectives do not pair up, unless they are profiles of only some
// ranks. To be simulated, all ranks then follow the one that began first.
func (r *Recording) Link(world, perNode int, simulated bool) (*Trace, error) {
	l := linker{
		Trace: &Trace{Recording: r, simulated: simulated, parts: make([]part, world)}, world: world, perNode: perNode,
		byKey: map[teamKey]*team{}, listed: map[string]patterns.Group{}, groups: map[*int]patterns.Group{},
		calls: map[*Work][][]Call{}, alike: map[alikeKey][]joint{},
	}
	for rank := range l.parts {
		if err := l.seat(rank, r.model(rank)); err != nil {
			return nil, err
		}
	}
	var mismatch error
	for _, t := range l.teams {
		mismatch, t.seats = cmp.Or(mismatch, l.pair(t)), nil
	}
	switch {
	case mismatch == nil:
	case !r.Ranks[0].Clocked || len(r.Ranks) == world:
		return nil, mismatch
	case simulated:
		alone := *r
		alone.Ranks = []*Rank{slices.MinFunc(r.Ranks, func(a, b *Rank) int { return cmp.Compare(r.starts[a], r.starts[b]) })}
		alone.notes = append(slices.Clip(r.notes), fmt.Sprintf("%v; so only %s is used", mismatch, alone.Ranks[0].File))
		return alone.Link(world, perNode, simulated)
	default:
		l.mismatch = fmt.Sprintf("%v; so each rank keeps its own times", mismatch)
	}
	return l.Trace, nil
}

// model returns the file that a rank follows. The first ranks of a job are taken to
// repeat. Scattered ones, such as one of each pipeline stage, stand for those after them.
func (r *Recording) model(rank int) *Rank {
	n := len(r.Ranks)
	if r.Ranks[n-1].Rank == n-1 {
		return r.Ranks[rank%n]
	}
	return r.Ranks[max(0, sort.Search(n, func(i int) bool { return r.Ranks[i].Rank > rank })-1)]
}

func (l *linker) seat(rank int, model *Rank) error {
	p := part{model, make([]*team, len(model.Groups))}
	keys, twins := make([]teamKey, len(model.Groups)), map[teamKey][]string{}
	for slot, g := range model.Groups {
		if n := len(g.Ranks); n > 0 && g.Ranks[n-1] >= l.world {
			return fmt.Errorf("%s: %s needs rank %d, whose file is missing; add it, or set pattern.world_size to reuse the traces that you have for the missing ranks",
				model.File, g.Name, g.Ranks[sort.SearchInts(g.Ranks, l.world)])
		}
		if _, in := slices.BinarySearch(g.Ranks, model.Rank); g.Scope == Listed && !in {
			return fmt.Errorf("%s: rank %d uses %s, but is not a member of it", model.File, model.Rank, g.Name)
		}
		keys[slot] = teamKey{ranks: l.members(g, model.Rank, rank), channel: g.Channel}
		twins[keys[slot]] = append(twins[keys[slot]], g.Name)
	}
	for slot, key := range keys {
		for _, name := range twins[key] {
			if name < model.Groups[slot].Name {
				key.twin++
			}
		}
		if key.ranks.Size() == 0 {
			key.twin = 0
		}
		t := l.byKey[key]
		if t == nil {
			t = &team{index: len(l.teams), ranks: key.ranks, broken: key.ranks.Size() == 0}
			l.byKey[key], l.teams = t, append(l.teams, t)
		}
		if !t.broken {
			t.seats = append(t.seats, seat{rank, model, slot})
		}
		p.teams[slot] = t
	}
	l.parts[rank] = p
	return nil
}

// members returns those of the group that a rank has where its model has g. It is empty
// if they cannot be told.
func (l *linker) members(g Group, model, rank int) patterns.Group {
	switch n := len(g.Ranks); {
	case g.Scope == Unclear:
		return patterns.Group{}
	case g.Scope == All || n == l.world && g.Channel == 0:
		return patterns.Range(0, 1, l.world)
	case g.Scope == Node:
		first := rank - rank%l.perNode
		return patterns.Range(first, 1, min(l.perNode, l.world-first))
	case g.Scope == Rail:
		return patterns.Range(rank%l.perNode, l.perNode, sim.CeilDiv(l.world-rank%l.perNode, l.perNode))
	case n == 1:
		return patterns.Range(rank, 1, 1)
	}
	own := l.group(g.Ranks)
	if _, in := own.Member(rank); rank == model || in && g.Channel == 0 {
		return own
	}
	n, stride, first := len(g.Ranks), g.Ranks[1]-g.Ranks[0], g.Ranks[0]+rank-model
	if g.Channel == 0 { // groups like it must fill the job
		if own != patterns.Range(g.Ranks[0], stride, n) || g.Ranks[0]/stride%n != 0 {
			return patterns.Group{}
		}
		first = rank - rank/stride%n*stride
	}
	if first < 0 || first+(n-1)*stride >= l.world {
		return patterns.Group{}
	}
	return patterns.Range(first, stride, n)
}

// group gives equal values for equal members.
func (l *linker) group(ranks []int) patterns.Group {
	g, known := l.groups[&ranks[0]]
	if !known {
		g = patterns.List(ranks...)
		if stride := ranks[1] - ranks[0]; g != patterns.Range(ranks[0], stride, len(ranks)) {
			key := fmt.Sprint(ranks)
			g = cmp.Or(l.listed[key], g)
			l.listed[key] = g
		}
		l.groups[&ranks[0]] = g
	}
	return g
}

// callsOf returns a seat's calls, in the order of their numbers.
func (l *linker) callsOf(s seat) []Call {
	if l.calls[s.Work] == nil {
		all := make([][]Call, len(s.Groups))
		for _, c := range s.Calls {
			all[c.Group] = append(all[c.Group], c)
		}
		for _, calls := range all {
			slices.SortFunc(calls, func(a, b Call) int { return cmp.Compare(a.Number, b.Number) })
		}
		l.calls[s.Work] = all
	}
	return l.calls[s.Work][s.slot]
}

// pair finds a team's joints. A mismatch is an error between two files. With a rank that
// only stands in, it shows that the guess was wrong, and the team is broken.
func (l *linker) pair(t *team) error {
	if t.broken {
		return nil
	}
	// Those with files of their own come first, and each file is looked at once.
	slices.SortStableFunc(t.seats, func(a, b seat) int { return a.standsIn() - b.standsIn() })
	first := t.seats[0]
	if len(t.seats) < t.ranks.Size() {
		t.broken = true
		return l.absentee(t)
	}
	key := alikeKey{first.Work, first.slot, t.ranks.Size()}
	same := func(s seat) bool { return s.Work == first.Work && s.slot == first.slot }
	alike := !slices.ContainsFunc(t.seats, func(s seat) bool { return !same(s) })
	if t.joints = l.alike[key]; alike && t.joints != nil {
		return nil
	}
	t.joints = nil
	for _, c := range l.callsOf(first) {
		t.joints = append(t.joints, l.jointOf(first, c, t))
	}
	seen := map[alikeKey]bool{key: true}
	for _, s := range t.seats {
		key := alikeKey{s.Work, s.slot, t.ranks.Size()}
		if seen[key] {
			continue
		}
		seen[key] = true
		if err := l.merge(t, first, s); err != nil {
			t.broken = true
			return l.blame(t, s, err)
		}
	}
	if alike {
		l.alike[key] = t.joints
	}
	return nil
}

// standsIn is 1 for a rank with no file of its own, and else 0.
func (s seat) standsIn() int {
	if s.rank == s.Rank.Rank {
		return 0
	}
	return 1
}

// blame passes on an error that lies in the files. A profile does not show the peers of
// messages that are sent in a batch, so there a message may well lack its other end.
func (l *linker) blame(t *team, s seat, err error) error {
	first := t.seats[0]
	if first.standsIn() > 0 || s.standsIn() > 0 || first.Clocked && first.Groups[first.slot].Channel != 0 {
		return nil
	}
	return err
}

// absentee blames a member that never uses the group.
func (l *linker) absentee(t *team) error {
	first := t.seats[0]
	for member := range t.ranks.Size() {
		rank := t.ranks.Rank(member)
		if p := l.parts[rank]; p.Rank.Rank == rank && !slices.Contains(p.teams, t) {
			return l.blame(t, seat{rank: rank, Rank: p.Rank}, fmt.Errorf("%s has nothing to match %s in %s", p.File, l.describe(first, 0), first.File))
		}
	}
	return nil
}

func (l *linker) jointOf(s seat, c Call, t *team) joint {
	j := joint{c.Number, c.Size, c.Operation, l.starts[s.Rank] + c.Start, l.starts[s.Rank] + c.End}
	if c.Shard && c.Size > 0 {
		j.size = min(c.Size, sim.MaxBytes/sim.Bytes(t.ranks.Size())) * sim.Bytes(t.ranks.Size())
	}
	return j
}

// merge takes another member's calls into the joints.
func (l *linker) merge(t *team, first, s seat) error {
	calls, firsts := l.callsOf(s), l.callsOf(first)
	numbered := s.Groups[s.slot].Numbered && first.Groups[first.slot].Numbered
	kept := t.joints[:0]
	for _, j := range t.joints {
		i, found := slices.BinarySearchFunc(calls, j.number, byNumber)
		place, _ := slices.BinarySearchFunc(firsts, j.number, byNumber)
		if !found && numbered {
			continue
		} else if !found {
			return fmt.Errorf("%s has nothing to match %s in %s", s.File, l.describe(first, place), first.File)
		}
		other := l.jointOf(s, calls[i], t)
		uneven := j.operation.PointToPoint() || j.size < 0 || other.size < 0 || s.Clocked && (j.operation == nccl.Allgather || j.operation == nccl.ReduceScatter)
		if other.operation != j.operation && other.operation != Unknown && j.operation != Unknown || other.size != j.size && !uneven {
			return fmt.Errorf("the collectives do not match: %s has %s, but %s has %s", first.File, l.describe(first, place), s.File, l.describe(s, i))
		}
		kept = append(kept, joint{j.number, max(j.size, other.size), min(j.operation, other.operation), max(j.entered, other.entered), min(j.left, other.left)})
	}
	t.joints = kept
	if !numbered && len(calls) > len(firsts) {
		return fmt.Errorf("%s has nothing to match %s in %s", first.File, l.describe(s, len(firsts)), s.File)
	}
	return nil
}

func byNumber(c Call, number int64) int { return cmp.Compare(c.Number, number) }

func (l *linker) describe(s seat, i int) string { return l.Trace.describe(s.Rank, l.callsOf(s)[i]) }

// describe names a call in a message.
func (t *Trace) describe(r *Rank, c Call) string {
	g, what := r.Groups[c.Group], "a collective"
	switch {
	case g.Channel != 0:
		return fmt.Sprintf("%[2]s, number %[1]d (%.40[3]q, %v)", c.Number+1, g.Name, t.names[c.Name], c.Size/2)
	case c.Operation == Operation(collective.Barrier):
		what = "a barrier"
	case c.Operation != Unknown && c.Size >= 0:
		what = fmt.Sprintf("%v of %v", c.Operation, c.Size)
	case c.Operation != Unknown:
		what = c.Operation.String()
	}
	return fmt.Sprintf("collective %d of %s (%s, %.40q)", c.Number+1, g.Name, what, t.names[c.Name])
}

// joint returns the collective of which a call is a part, or nil if it has none.
func (t *team) joint(number int64) *joint {
	i, found := slices.BinarySearchFunc(t.joints, number, func(j joint, number int64) int { return cmp.Compare(j.number, number) })
	if !found || t.broken {
		return nil
	}
	return &t.joints[i]
}

// simulable reports whether enough is known of a collective, which may be nil.
func (t *team) simulable(j *joint) bool {
	return j != nil && j.size >= 0 && j.operation != Unknown && t.ranks.Size() > 1
}
