package kineto

import (
	"cmp"
	"slices"
	"sort"
)

// This file decides what waits for what. A wait that is left out makes a slow network
// seem free, and one that is a coincidence makes it seem dear.

// claimWaits marks the waits within a collective's call, which order it among the streams.
func (p *profile) claimWaits(record section) {
	first := sort.Search(len(p.calls), func(i int) bool { return p.calls[i].start >= record.start })
	for i := first; i < len(p.calls) && p.calls[i].start < record.end; i++ {
		p.calls[i].own = p.calls[i].own || p.calls[i].thread == record.thread
	}
}

func (b *builder) noteWait(c *call) {
	if w, ok := b.waits[c.correlation]; ok && w.stream >= 0 && w.on >= 0 {
		b.streams[w.stream].named = append(b.streams[w.stream].named, w)
	} else if !c.own {
		b.threads[c.thread].unnamed++
	}
}

// launch hands a call's tasks the waits that came before it.
func (b *builder) launch(c *call) {
	th := &b.threads[c.thread]
	for _, t := range c.tasks {
		s := &b.streams[t.stream]
		t.launched, t.named, s.named, th.last = b.host.Last, s.named, nil, t
		if !t.hasRecord {
			t.unnamed, th.unnamed = th.unnamed, 0
		}
		if t.collective == nil {
			th.lastWork = t
		}
		b.issued++
	}
}

// lastOf returns a stream's last task that was launched and had ended by some times, or nil.
func (s *stream) lastOf(launched, ended int64) *task {
	i := sort.Search(s.built, func(i int) bool { return s.tasks[i].issued > launched || s.tasks[i].end > ended })
	if i == 0 {
		return nil
	}
	return s.tasks[i-1]
}

// candidates returns lastOf each stream but one. The likeliest target of a wait comes
// first: a collective, and then the latest to be launched.
func (b *builder) candidates(but int32, launched, ended int64) (tasks []*task) {
	for i := range b.streams {
		if t := b.streams[i].lastOf(launched, ended); t != nil && int32(i) != but {
			tasks = append(tasks, t)
		}
	}
	isWork := func(t *task) int {
		if t.collective == nil {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(tasks, func(x, y *task) int { return cmp.Or(isWork(x)-isWork(y), cmp.Compare(y.issued, x.issued)) })
	return tasks
}

// recorded returns the last task before the event that a wait names, or nil.
func (b *builder) recorded(w wait, ended int64) *task {
	s := &b.streams[w.on]
	i := sort.Search(s.built, func(i int) bool { return s.tasks[i].correlation >= w.before || s.tasks[i].end > ended })
	if i == 0 {
		return nil
	}
	return s.tasks[i-1]
}

func latest(tasks []*task) *task {
	return slices.MaxFunc(tasks, func(x, y *task) int { return cmp.Compare(x.end, y.end) })
}

// waitsOf returns the tasks that one starts after.
func (b *builder) waitsOf(t *task, launchedAt int64) (after []*task) {
	// A task usually starts within these times of its launch, and of the task before it.
	const launchLatency, gap = 20_000, 4_000
	s, ready, usual := &b.streams[t.stream], launchedAt, launchedAt+launchLatency
	add := func(other *task) {
		if other == nil || s.awaited[other.stream] == other {
			return
		}
		if s.awaited == nil {
			s.awaited = map[int32]*task{}
		}
		after, s.awaited[other.stream] = append(after, other), other
		ready, usual = max(ready, other.end), max(usual, other.end+gap)
	}
	if s.built > 0 {
		add(s.tasks[s.built-1])
	}
	for _, w := range t.named {
		add(b.recorded(w, t.start))
	}
	followsWork := t.collective != nil && len(t.named) == 0
	if !followsWork && t.unnamed == 0 && t.start <= usual {
		return after
	}
	issued := t.issued
	if t.launched == 0 {
		issued = t.start
	}
	others := slices.DeleteFunc(b.candidates(t.stream, issued, t.start), func(other *task) bool { return s.awaited[other.stream] == other })
	for i, other := range others {
		if followsWork && other.collective == nil || t.collective == nil && i < t.unnamed {
			add(other)
		}
	}
	// A late start just after another stream's task has ended shows a wait for that.
	if len(others) > 0 && t.start > usual {
		if other := latest(others); t.start-other.end < other.end-ready {
			add(other)
		}
	}
	return after
}

// comeBack has the host wait for what held a call up, if anything could.
func (b *builder) comeBack(c *call) {
	// A launch blocks while the GPU's queue, of about a thousand tasks, is full.
	const crowded = 512
	var awaited []*task
	during := func() { // the task that ended last, if that was within the call
		if all := b.candidates(-1, c.start, c.end); len(all) > 0 && latest(all).end > c.start {
			awaited = append(awaited, latest(all))
		}
	}
	own := c.tasks
	switch w, named := b.waits[c.correlation]; {
	case len(own) > 0 && (c.kind == copiesAndWaits || own[0].blocks):
		awaited = append(awaited, b.streams[own[0].stream].lastOf(c.end, c.end))
	case len(own) > 0:
		if ended, _ := slices.BinarySearch(b.ends, c.start); b.issued-ended >= crowded {
			during()
		}
	case c.kind == waitsForDevice:
		awaited = b.candidates(-1, c.start, c.end)
	case named && w.on >= 0:
		awaited = append(awaited, b.recorded(w, c.end))
	default:
		during()
		awaited = append(awaited, b.synchronized(c, w, named && w.stream >= 0)...)
	}
	b.host.await(c.start, slices.DeleteFunc(awaited, func(t *task) bool { return t == nil }))
}

// synchronized returns what a wait for one stream takes in: that stream's work, and what the
// stream was told to wait for. Unless the trace names it, it is the one that the thread used last.
func (b *builder) synchronized(c *call, w wait, named bool) (awaited []*task) {
	th := &b.threads[c.thread]
	var streams []int32
	for _, t := range []*task{th.lastWork, th.last} {
		if t != nil {
			streams = append(streams, t.stream)
		}
	}
	if named {
		streams = []int32{w.stream}
	}
	for _, s := range streams {
		awaited = append(awaited, b.streams[s].lastOf(c.start, c.end))
		for _, w := range b.streams[s].named {
			awaited = append(awaited, b.recorded(w, c.end))
		}
	}
	all := b.candidates(-1, c.start, c.end)
	return append(awaited, all[:min(th.unnamed, len(all))]...)
}
