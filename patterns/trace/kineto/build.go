package kineto

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"simrun/patterns/graph"
	"simrun/patterns/trace"
	"simrun/sim"
)

// planned is what the builder works out of a task.
type planned struct {
	// issued orders the launches. It is the origin for a task with none.
	issued int64
	// leftOver is set if it was launched before the recording, or its first step, began.
	leftOver bool
	// hasRecord is set if the host's call of its collective is recorded.
	hasRecord bool
	call      int32
	// launched is the host's node at its launch, and id its own once it is built.
	launched, id graph.ID
	// named holds the waits of its stream that the trace names, and unnamed counts the others.
	named   []wait
	unnamed int
}

type stream struct {
	tasks []*task
	lane  uint8
	// built counts the tasks that have their nodes.
	built int
	// named holds the waits that the next task to be launched gets.
	named []wait
	// awaited holds the last task of each other stream that this one has waited for.
	awaited map[int32]*task
}

type thread struct {
	// unnamed counts the waits since its last launch. Their streams are not known.
	unnamed int
	// last is what it launched last, and lastWork the last that was no collective.
	last, lastWork *task
}

// A builder goes through a profile in the order of time, so that nothing waits for what
// came after it.
type builder struct {
	*profile
	graph.Builder
	origin  int64
	streams []stream
	threads []thread
	// byStart holds the tasks that are yet to be built, and ends when all ended, in order.
	byStart []*task
	ends    []int64
	// issued counts the tasks that have been launched so far.
	issued int

	host hostLine
	// first is the node at which the rank begins.
	first                    graph.ID
	launchDelay, streamDelay int32
}

func (p *profile) build() (*trace.Rank, error) {
	const longest = 24 * 60 * 60 * 1e9
	all := p.host
	for _, t := range p.tasks {
		all = all.cover(t.interval)
	}
	if all == empty {
		return nil, ErrNoWork
	}
	b := &builder{profile: p, origin: all.start, launchDelay: p.pool.Name([]byte("(launch latency)")), streamDelay: p.pool.Name([]byte("(gap between kernels)"))}
	if p.steps != empty {
		b.origin, all = p.steps.start, p.steps
	}
	collectives := b.arrange()
	if len(b.ends) > 0 {
		all.end = b.ends[len(b.ends)-1]
	}
	if all.end-b.origin > longest {
		return nil, errors.New("its events span more than a day")
	}
	rank := &trace.Rank{Rank: p.job.rank, World: p.job.world, Work: &trace.Work{}, Clocked: true, Origin: p.base + b.origin, Span: sim.Time(all.end-b.origin) * sim.Nanosecond}
	p.enclose(collectives)
	p.number(collectives, rank, b.origin)
	if err := p.check(rank); err != nil {
		return nil, err
	}
	b.Grow(3 * len(b.byStart))
	b.first = b.Add(graph.Node{Op: graph.Pause, Lane: trace.IdleLane, Name: p.pool.Name([]byte("(before its first step)"))})
	b.host = b.newHostLine()
	b.replay(all.end)
	var err error
	rank.Program, err = b.Program()
	return rank, err
}

func (p *profile) check(rank *trace.Rank) error {
	highest := rank.Rank
	for _, g := range rank.Groups {
		if len(g.Ranks) > 0 {
			highest = max(highest, g.Ranks[len(g.Ranks)-1])
		}
	}
	if rank.World <= 0 && highest > max(rank.Rank, 0) {
		rank.World = highest + 1
	}
	rank.World = max(rank.World, 0)
	switch {
	case max(rank.World-1, highest) >= trace.MaxRanks:
		return fmt.Errorf("its job passes the limit of %d ranks", trace.MaxRanks)
	case rank.World > 0 && highest >= rank.World:
		return fmt.Errorf("it names rank %d, in a job of %d ranks", highest, rank.World)
	}
	devices := map[int64]bool{}
	for key := range p.streams {
		devices[key[0]] = true
	}
	if len(devices) > 1 {
		rank.Note("a process of the trace drives several GPUs, whose streams are replayed as those of one")
	}
	if p.gloo {
		rank.Note("the trace's Gloo collectives have no kernels, so they count as the host's time and no network changes them")
	}
	if len(p.tasks) == 0 {
		rank.Note("the trace has no work on a GPU; profile with ProfilerActivity.CUDA to record it")
	}
	return nil
}

// arrange joins the tasks to their launches and puts them in their streams, within which
// none overlaps the next. It returns the collectives in the order of their launches.
func (b *builder) arrange() (collectives []*task) {
	slices.SortStableFunc(b.calls, func(x, y *call) int { return cmp.Compare(x.start, y.start) })
	launches := slices.DeleteFunc(slices.Clone(b.calls), func(c *call) bool { return c.kind > copiesAndWaits || c.correlation < 0 })
	slices.SortStableFunc(launches, func(x, y *call) int { return cmp.Compare(x.correlation, y.correlation) })
	b.byStart = slices.DeleteFunc(slices.Clone(b.tasks), func(t *task) bool { return t.end <= b.origin && t.start < b.origin })
	slices.SortStableFunc(b.byStart, func(x, y *task) int {
		return cmp.Or(cmp.Compare(x.start, y.start), cmp.Compare(x.correlation, y.correlation))
	})
	b.streams, b.threads = make([]stream, len(b.profile.streams)), make([]thread, len(b.profile.threads))
	none := &task{interval: interval{end: b.origin}, planned: planned{issued: b.origin, leftOver: len(launches) > 0}}
	busy := make([]int64, len(b.streams))
	for _, t := range b.byStart {
		s, before := &b.streams[t.stream], none
		if len(s.tasks) > 0 {
			before = s.tasks[len(s.tasks)-1]
		}
		t.start, t.end, t.issued, t.leftOver = max(t.start, before.end), max(t.end, before.end), before.issued, before.leftOver
		if i, found := slices.BinarySearchFunc(launches, t.correlation, func(c *call, id int64) int { return cmp.Compare(c.correlation, id) }); found {
			t.launch = launches[i]
		}
		if t.launch != nil && t.launch.start >= b.origin {
			t.issued, t.leftOver, t.launch.tasks = max(t.issued, t.launch.start), false, append(t.launch.tasks, t)
		}
		s.tasks, b.ends = append(s.tasks, t), append(b.ends, t.end)
		if t.collective != nil {
			collectives = append(collectives, t)
		} else {
			busy[t.stream] += t.end - t.start + 1
		}
	}
	slices.SortStableFunc(b.byStart, func(x, y *task) int { return cmp.Compare(x.start, y.start) })
	slices.SortStableFunc(collectives, func(x, y *task) int { return cmp.Compare(x.issued, y.issued) })
	slices.Sort(b.ends)
	busiest := make([]int, len(b.streams))
	for i := range busiest {
		busiest[i] = i
	}
	slices.SortStableFunc(busiest, func(x, y int) int { return cmp.Compare(busy[y], busy[x]) })
	for place, i := range busiest {
		b.streams[i].lane = trace.StreamLane(place)
	}
	return collectives
}

// A moment is where the host launches a call's tasks, or comes back from waiting.
type moment struct {
	at      int64
	call    *call
	returns bool
}

func (b *builder) moments() (all []moment) {
	last := int64(-1 << 63)
	all = make([]moment, 0, 2*len(b.calls))
	for _, c := range b.calls {
		switch {
		case len(c.tasks) > 0: // the two clocks may put a kernel before its launch
			all = append(all, moment{min(c.start, c.tasks[0].start), c, false}, moment{c.end, c, true})
			last = max(last, c.start)
		case c.kind == makesStreamWait:
			all = append(all, moment{c.start, c, false})
		case c.kind > makesStreamWait:
			all = append(all, moment{c.end, c, true})
		}
	}
	all = slices.DeleteFunc(all, func(m moment) bool { return m.at < b.origin || m.at > last })
	slices.SortStableFunc(all, func(x, y moment) int { return cmp.Compare(x.at, y.at) })
	return all
}

func (b *builder) replay(end int64) {
	for _, m := range b.moments() {
		for len(b.byStart) > 0 && (b.byStart[0].start < m.at || m.returns && b.byStart[0].end == m.at && b.byStart[0].launched != 0) {
			b.addTask()
		}
		switch {
		case m.returns:
			b.comeBack(m.call)
		case m.call.kind == makesStreamWait:
			b.noteWait(m.call)
		default:
			b.host.advance(m.at)
			b.launch(m.call)
		}
	}
	for len(b.byStart) > 0 {
		b.addTask()
	}
	if len(b.ends) == 0 {
		b.host.advance(end)
	}
}

// addTask builds the task that starts next. The delay before it goes after whatever let
// it start, so that it counts only while that is what the task waits for.
func (b *builder) addTask() {
	t := b.byStart[0]
	b.byStart = b.byStart[1:]
	s := &b.streams[t.stream]
	host, launchedAt := b.first, b.origin
	if t.launched != 0 {
		host, launchedAt = t.launched, min(t.launch.start, t.launch.tasks[0].start)
	}
	after := b.waitsOf(t, launchedAt)
	needs := append(make([]graph.ID, 0, 4), host)
	delayed, ready, name := 0, launchedAt, b.launchDelay
	for _, other := range after {
		needs = append(needs, other.id)
		if other.end >= ready {
			delayed, ready, name = len(needs)-1, other.end, b.streamDelay
		}
	}
	if t.start > ready {
		needs[delayed] = b.Add(graph.Node{Op: graph.Pause, Lane: trace.IdleLane, Name: name, Amount: picoseconds(t.start - ready)}, needs[delayed])
	}
	n := graph.Node{Op: graph.Compute, Lane: s.lane, Name: t.name, Amount: picoseconds(t.end - t.start)}
	if t.collective != nil {
		n = graph.Node{Op: graph.Call, Name: t.name, Peer: t.call}
	}
	t.id = b.Add(n, needs...)
	s.built++
}

func picoseconds(nanoseconds int64) int64 { return nanoseconds * int64(sim.Nanosecond) }

// A hostLine is the launching threads of a rank, merged into one. Its work is named by
// the innermost annotation.
type hostLine struct {
	graph.Stream
	at int64
	// ahead holds the annotations that have yet to begin, and open the others, outermost first.
	ahead, open []section
	names       func(annotation int32) int32
}

func (b *builder) newHostLine() hostLine {
	launching := map[int32]bool{}
	for _, c := range b.calls {
		if len(c.tasks) > 0 {
			launching[c.thread] = true
		}
	}
	ahead := slices.DeleteFunc(b.annotations, func(s section) bool { return len(launching) > 0 && !launching[s.thread] })
	slices.SortStableFunc(ahead, func(x, y section) int { return cmp.Or(cmp.Compare(x.start, y.start), cmp.Compare(y.end, x.end)) })
	names := map[int32]int32{0: b.pool.Name([]byte("host"))}
	return hostLine{Stream: graph.Stream{Builder: &b.Builder, Last: b.first}, at: b.origin, ahead: ahead, names: func(annotation int32) int32 {
		if names[annotation] == 0 {
			names[annotation] = b.pool.Name([]byte("host: " + b.texts[annotation]))
		}
		return names[annotation]
	}}
}

// advance has the host work until a time.
func (h *hostLine) advance(to int64) {
	for h.at < to {
		for len(h.ahead) > 0 && h.ahead[0].start <= h.at {
			h.open, h.ahead = append(h.open, h.ahead[0]), h.ahead[1:]
		}
		for len(h.open) > 0 && h.open[len(h.open)-1].end <= h.at {
			h.open = h.open[:len(h.open)-1]
		}
		end, name := to, int32(0)
		if len(h.open) > 0 {
			end, name = min(end, h.open[len(h.open)-1].end), h.open[len(h.open)-1].name
		}
		if len(h.ahead) > 0 {
			end = min(end, h.ahead[0].start)
		}
		h.Add(graph.Node{Op: graph.Compute, Lane: trace.HostLane, Name: h.names(name), Amount: picoseconds(end - h.at)})
		h.at = end
	}
}

// await has the host wait for some tasks, from a time on.
func (h *hostLine) await(from int64, tasks []*task) {
	if len(tasks) == 0 {
		return
	}
	h.advance(from)
	var ids []graph.ID
	for _, t := range tasks {
		ids, h.at = append(ids, t.id), max(h.at, t.end)
	}
	h.Add(graph.Node{Op: graph.Join}, ids...)
}
