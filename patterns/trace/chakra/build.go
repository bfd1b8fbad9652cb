package chakra

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"simrun/patterns/collective"
	"simrun/patterns/graph"
	"simrun/patterns/nccl"
	"simrun/patterns/trace"
	"simrun/sim"
	"simrun/topology/network"
)

// operations holds those of each comm_type.
var operations = []trace.Operation{
	nccl.Allreduce, nccl.Reduce, nccl.Allgather, nccl.Gather, nccl.Scatter, nccl.Broadcast, nccl.Alltoall,
	nccl.ReduceScatter, nccl.ReduceScatter, trace.Operation(collective.Barrier),
}

// A builder makes a rank of a file.
type builder struct {
	*file
	graph.Builder
	rank   *trace.Rank
	listed func() (Groups, error)
	// slots holds the place of each group among the rank's, and counts its calls so far.
	slots  map[groupKey]int32
	counts []int64
	// streams holds the last node of each, and lanes those that compute.
	streams map[int64]graph.ID
	lanes   map[int64]uint8
}

type groupKey struct {
	name    string
	channel uint64
}

func (f *file) build(rank int, groups func() (Groups, error)) (*trace.Rank, error) {
	order, needs, err := f.order()
	if err != nil {
		return nil, err
	}
	b := builder{
		file: f, rank: &trace.Rank{Rank: rank, Work: &trace.Work{}}, listed: groups,
		slots: map[groupKey]int32{}, streams: map[int64]graph.ID{}, lanes: map[int64]uint8{},
	}
	b.Grow(len(f.nodes))
	ids := make([]graph.ID, len(f.nodes))
	for _, place := range order {
		n := &f.nodes[place]
		ids[place], err = b.add(n, place)
		if err != nil {
			return nil, fmt.Errorf("node %d: %w", n.id, err)
		}
		for _, on := range needs[place] {
			b.Depend(ids[place], ids[on], false)
		}
	}
	b.rank.Program, err = b.Program()
	b.rank.Work, b.rank.Span = f.pool.Share(b.rank.Work), f.span()
	if f.countsElements {
		b.rank.Note("the generator of this trace gives sizes in elements, and they are read as bytes, as ASTRA-sim does; real messages are 2 or 4 times as large")
	}
	return b.rank, err
}

// order sorts the nodes by their IDs. It returns their places in the order of issue, in
// which the lowest that is ready goes first, and the places that each waits for.
func (f *file) order() (order []int32, needs [][]int32, err error) {
	needs, err = f.dependencies()
	if err != nil {
		return nil, nil, err
	}
	lacking, dependants := make([]int, len(needs)), make([][]int32, len(needs))
	var ready sim.Heap
	push := func(place int32) { ready.Push(sim.Event{At: sim.Time(place), Ref: place}) }
	for place, all := range needs {
		for _, on := range all {
			dependants[on] = append(dependants[on], int32(place))
		}
		lacking[place] = len(all)
		if len(all) == 0 {
			push(int32(place))
		}
	}
	for len(ready) > 0 {
		place := ready.Pop().Ref
		order = append(order, place)
		for _, next := range dependants[place] {
			lacking[next]--
			if lacking[next] == 0 {
				push(next)
			}
		}
	}
	if len(order) < len(needs) {
		return nil, nil, f.cycle(needs, lacking)
	}
	return order, needs, nil
}

func (f *file) dependencies() ([][]int32, error) {
	slices.SortStableFunc(f.nodes, func(a, b node) int { return cmp.Compare(a.id, b.id) })
	places := make(map[uint64]int32, len(f.nodes))
	for place, n := range f.nodes {
		if place > 0 && n.id == f.nodes[place-1].id {
			return nil, fmt.Errorf("two nodes have the id %d", n.id)
		}
		places[n.id] = int32(place)
	}
	// In a converted trace the control dependency is the caller, which need not be in the file.
	callers := f.converted || len(f.data) > 0 && slices.ContainsFunc(f.nodes, func(n node) bool {
		return slices.ContainsFunc(n.control.of(f.control), func(id uint64) bool { _, ok := places[id]; return !ok || id == n.id })
	})
	needs, all := make([][]int32, len(f.nodes)), make([]int32, 0, len(f.data)+len(f.control))
	for place, n := range f.nodes {
		first := len(all)
		for _, id := range n.data.of(f.data) {
			on, ok := places[id]
			if !ok {
				return nil, fmt.Errorf("node %d depends on node %d, which the file does not have", n.id, id)
			}
			all = append(all, on)
		}
		for _, id := range n.control.of(f.control) {
			if on, ok := places[id]; ok && !callers {
				all = append(all, on)
			}
		}
		needs[place] = all[first:]
	}
	return needs, nil
}

// cycle walks back from a node that never became ready, until it comes round.
func (f *file) cycle(needs [][]int32, lacking []int) error {
	const shown = 8
	back := func(place int32) int32 {
		return needs[place][slices.IndexFunc(needs[place], func(on int32) bool { return lacking[on] > 0 })]
	}
	start, seen := int32(slices.IndexFunc(lacking, func(n int) bool { return n > 0 })), make([]bool, len(needs))
	for ; !seen[start]; start = back(start) {
		seen[start] = true
	}
	var ids []string
	for place := back(start); place != start && len(ids) < shown; place = back(place) {
		ids = append(ids, fmt.Sprint(f.nodes[place].id))
	}
	if len(ids) == shown {
		ids = append(ids, "...")
	}
	id := f.nodes[start].id
	return fmt.Errorf("node %d is in a cycle of dependencies: it waits for %s", id, strings.Join(append(ids, fmt.Sprint(id)), ", which waits for "))
}

// span is 0 unless the nodes have their times of start.
func (f *file) span() sim.Time {
	first, last := uint64(math.MaxUint64), uint64(0)
	for _, n := range f.nodes {
		if n.start > 0 {
			first, last = min(first, n.start), max(last, n.start+n.duration)
		}
	}
	if last < first || last-first > uint64(sim.EndOfTime/sim.Microsecond) {
		return 0
	}
	return sim.Time(last-first) * sim.Microsecond
}

// add appends a node. One with a stream follows the last of that stream, and the others take turns.
func (b *builder) add(n *node, place int32) (graph.ID, error) {
	g := graph.Node{Name: n.name, Line: place + 1, Mode: graph.Gated, Amount: int64(sim.Time(n.duration) * sim.Microsecond)}
	stream := n.stream
	if stream == absent {
		stream = n.thread // as older conversions have it
	}
	// A conversion marks the host's call of a collective as one too.
	onHost := n.onHost && (n.kind < sendNode || b.converted || n.kind == collectiveNode && n.operation == absent)
	sized := !onHost && n.duration == 0 && (n.flops > 0 || n.bytes > 0)
	switch {
	case n.kind >= sendNode && !onHost:
		if err := b.addCall(n); err != nil {
			return 0, err
		}
		g.Op, g.Peer, g.Amount = graph.Call, int32(len(b.rank.Calls)-1), 0
		if n.kind == receiveNode {
			g.Mode = 0
		}
	case n.kind <= metadataNode || n.duration == 0 && !sized:
		return b.Add(graph.Node{}), nil
	case onHost:
		g.Op, g.Lane = graph.Compute, trace.HostLane
		return b.Add(g), nil
	default:
		g.Op, g.Lane = graph.Compute, b.laneOf(stream)
	}
	if stream != absent {
		g.Mode = 0
	}
	id := b.Add(g, b.streams[stream])
	if stream != absent {
		b.streams[stream] = id
	}
	if sized && g.Op == graph.Compute {
		if !(n.flops >= 0 && n.bytes >= 0) || math.IsInf(n.flops+n.bytes, 0) {
			return 0, fmt.Errorf("it has %g operations and %g bytes", n.flops, n.bytes)
		}
		b.rank.Sized = append(b.rank.Sized, trace.Sized{ID: id, Flops: n.flops, Bytes: n.bytes})
	}
	return id, nil
}

func (b *builder) laneOf(stream int64) uint8 {
	if stream == absent {
		return network.DeviceLane
	}
	if _, known := b.lanes[stream]; !known {
		b.lanes[stream] = trace.StreamLane(len(b.lanes))
	}
	return b.lanes[stream]
}

func (b *builder) addCall(n *node) error {
	if n.size < absent || n.size > int64(sim.MaxBytes)/2 {
		return fmt.Errorf("its size is %d bytes", n.size)
	}
	read := b.message
	if n.kind == collectiveNode {
		read = b.collective
	}
	g, c, err := read(n)
	if err != nil {
		return err
	}
	key := groupKey{g.Name, g.Channel}
	slot, known := b.slots[key]
	if !known {
		slot = int32(len(b.counts))
		b.slots[key], b.counts, b.rank.Groups = slot, append(b.counts, 0), append(b.rank.Groups, g)
	}
	c.Name, c.Group, c.Number, c.Start = n.name, slot, b.counts[slot], -sim.Time(n.duration)*sim.Microsecond
	b.counts[slot]++
	b.rank.Calls = append(b.rank.Calls, c)
	return nil
}

var scopeNames = [...]string{trace.All: "all ranks", trace.Node: "each node", trace.Rail: "each rail"}

func (b *builder) collective(n *node) (g trace.Group, c trace.Call, err error) {
	c = trace.Call{Operation: trace.Unknown, Size: sim.Bytes(n.size)}
	switch {
	case n.operation < absent || n.operation >= int64(len(operations)):
		return g, c, fmt.Errorf("its comm_type, %d, is unknown", n.operation)
	case n.operation != absent:
		c.Operation = operations[n.operation]
	}
	c.Shard = c.Operation == nccl.Allgather || c.Operation == nccl.Gather
	if c.Operation == trace.Operation(collective.Barrier) {
		c.Size = 0
	}
	if n.group == "" || n.group == "0" {
		if n.scope == trace.Unclear {
			return g, c, errors.New("its involved_dim is neither the first dimension, nor all the others, nor all; name its group with pg_name")
		}
		return trace.Group{Name: scopeNames[n.scope], Scope: n.scope}, c, nil
	}
	g.Name = `group "` + n.group + `"`
	listed, err := b.listed()
	if err != nil {
		return g, c, err
	}
	ranks, known := listed[n.group]
	if !known {
		ranks, known = b.groups[n.group]
	}
	switch {
	case !known && listed == nil:
		err = fmt.Errorf("it uses %.80s, and no group file lies beside the trace; name one with pattern.groups", g.Name)
	case !known:
		err = fmt.Errorf("it uses %.80s, which the group file does not have", g.Name)
	case len(ranks) == 0:
		g.Scope = trace.All
	case ranks[0] < 0:
		err = fmt.Errorf("%.80s has rank %d", g.Name, ranks[0])
	}
	g.Ranks = ranks
	return g, c, err
}

func (b *builder) message(n *node) (g trace.Group, c trace.Call, err error) {
	own, peer := n.source, n.destination
	if n.kind == receiveNode {
		own, peer = peer, own
	}
	switch {
	case peer == absent: // a conversion gives none
		return trace.Group{Scope: trace.Unclear}, trace.Call{Operation: nccl.Scatter, Size: sim.Bytes(max(n.size, 0))}, nil
	case peer < 0 || peer >= trace.MaxRanks:
		return g, c, fmt.Errorf("its peer is rank %d", peer)
	case own != absent && own != int64(b.rank.Rank):
		return g, c, fmt.Errorf("it belongs to rank %d, but the file's name says rank %d", own, b.rank.Rank)
	}
	from, to := b.rank.Rank, int(peer)
	if n.kind == receiveNode {
		from, to = to, from
	}
	name := fmt.Sprintf("the message from rank %d to rank %d with tag %d", from, to, n.tag)
	g, c = trace.Message(name, from, to, sim.Hash(uint64(n.tag), uint64(n.size)), sim.Bytes(n.size))
	return g, c, nil
}
