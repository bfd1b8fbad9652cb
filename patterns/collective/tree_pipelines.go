package collective

import (
	"slices"

	"simrun/patterns"
)

// The algorithms here stream a buffer up or down trees. A tree is a list of edges
// between places in a list of members.
type edge struct{ child, parent int32 }

// The tags of a pipeline's legs.
const (
	tagUp = iota
	tagDown
	tagIntoSwitch
	tagScatter
	tagGather
	tagOutOfSwitch
)

// addTree adds the legs that reduce up a tree on some members, spread down it, or
// both. A parent serves its children in the order of their edges.
func (p *pipeline) addTree(kind Kind, members []int32, edges []edge, share int16) {
	one := func(place int32) []int32 { return members[place : place+1] }
	if kind.Reduces() {
		for _, e := range edges {
			p.add(members[e.parent], one(e.child), leg{share: share, tag: tagUp})
		}
		for _, e := range edges {
			p.add(members[e.child], one(e.parent), leg{share: share, tag: tagUp, does: sends | combines})
		}
	}
	if !kind.spreads() {
		return
	}
	for _, e := range edges {
		p.add(members[e.child], one(e.parent), leg{share: share, tag: tagDown})
	}
	does := sends
	if kind == Broadcast && p.chunks.parts == 1 {
		does |= inTurn // so that the first child can pass it on while the second gets it
	}
	// These link each parent's children in order, by their places plus one.
	eldest, sibling := make([]int32, len(members)), make([]int32, len(members))
	for _, e := range slices.Backward(edges) {
		eldest[e.parent], sibling[e.child] = e.child+1, eldest[e.parent]
	}
	var children []int32
	for parent, child := range eldest {
		for children = children[:0]; child > 0; child = sibling[child-1] {
			children = append(children, members[child-1])
		}
		if len(children) > 0 {
			p.add(members[parent], children, leg{share: share, tag: tagDown, does: does})
		}
	}
}

// treePipeline returns the pipeline of one tree on the whole group, for one of
// several parts of the buffer.
func treePipeline(j job, part, parts int, edges []edge) *pipeline {
	p, members := newPipeline(j, part, parts, 1), identity(j.group.Size())
	return p.lay(func() { p.addTree(j.kind, members, edges, wholeChunk) })
}

// plainTree reports whether the job is a tree allreduce of whole buffers.
func (j job) plainTree() bool { return j.kind == Allreduce && j.channels() == 1 && j.chunks(1) == 1 }

func planTree(j job) patterns.Machine {
	if j.plainTree() {
		return &treeAllreduce{tree: j.Tree, buffer: j.buffer()}
	}
	var all strands
	for port, order := range j.orders(j.chainOrder) {
		edges := make([]edge, 0, len(order))
		for place := len(order) - 1; place > 0; place-- {
			edges = append(edges, edge{order[place], order[j.Tree.Parent(place)]})
		}
		// The root hands its data to the channel's gate, or takes the result from it.
		if j.kind != Allreduce && order[0] != 0 {
			edges = slices.DeleteFunc(edges, func(e edge) bool { return e.child == 0 })
			edges = slices.Insert(edges, 0, edge{order[0], 0})
		}
		p := treePipeline(j, len(all), j.channels(), edges)
		p.limitAhead(2 * log2(len(order)))
		all = append(all, strand{p, port})
	}
	return &all
}

func treeTraffic(k Kind, o Options, s patterns.Shape) Traffic {
	t := pipelineTraffic(o, s, o.channels(), 1, int(k.passes())*(s.Ranks-1))
	if k == Barrier || (job{Options: o, kind: k}).plainTree() {
		return Traffic{Messages: t.Messages, InFlight: float64(s.Ranks)}
	}
	if k == Reduce { // the leaves wait for nobody, and soon their parents follow
		t.Backlog = t.Messages
	}
	return t
}

func chainTraffic(_ Kind, o Options, s patterns.Shape) Traffic {
	t := pipelineTraffic(o, s, o.channels(), 1, s.Ranks-1)
	// A chunk is on one connection at a time, so most of a long chain only waits.
	const bytesForWaiting = 300
	moving := min(t.InFlight, t.Messages/float64(max(s.Ranks-1, 1)))
	t.InFlight, t.Bytes = moving, t.Bytes+bytesForWaiting*(t.InFlight-moving)
	t.Backlog = t.Messages / float64(s.Ranks) // of the first sender
	return t
}

// planChain opens each channel's ring at the root.
func planChain(j job) patterns.Machine {
	var all strands
	for port, order := range j.orders(j.ringOrder) {
		root := slices.Index(order, 0)
		edges := appendChain(make([]edge, 0, len(order)), slices.Concat(order[root:], order[:root]))
		all = append(all, strand{treePipeline(j, len(all), j.channels(), edges), port})
	}
	return &all
}

func appendChain(edges []edge, members []int32) []edge {
	for i := 1; i < len(members); i++ {
		edges = append(edges, edge{members[i], members[i-1]})
	}
	return edges
}

// chains returns a channel's gates, and the chain that hangs from each.
func (j job) chains(l *patterns.Layout, channel int) (gates []int32, chains []edge) {
	gates, chains = make([]int32, 0, l.Domains), make([]edge, 0, l.Ranks)
	order := j.chainOrder(l, channel)
	for _, node := range l.ByDomain {
		gates, chains, order = append(gates, order[0]), appendChain(chains, order[:len(node)]), order[len(node):]
	}
	return gates, chains
}

// planDoubleTree gives each channel two trees over its gates, each with half of
// its data and with a chain inside every node.
func planDoubleTree(j job) patterns.Machine {
	l := j.layout()
	var all strands
	for channel := range j.channels() {
		gates, chains := j.chains(l, channel)
		for half := range 2 {
			edges := doubleTree(len(gates), half)
			for i, e := range edges {
				edges[i] = edge{gates[e.child], gates[e.parent]}
			}
			p := treePipeline(j, 2*channel+half, 2*j.channels(), append(edges, chains...))
			p.limitAhead(2 * (l.PerDomain + log2(len(gates))))
			all = append(all, strand{p, j.port(l, channel)})
		}
	}
	return &all
}

func doubleTreeTraffic(_ Kind, o Options, s patterns.Shape) Traffic {
	return pipelineTraffic(o, s, 2*o.channels(), 1, 2*(s.Ranks-1))
}

// doubleTree returns one of NCCL's two binary trees over n places. In the
// first, a place's height is that of its lowest set bit, so odd places are leaves.
// The second mirrors it, or shifts it if the count is odd, so that even ones are.
func doubleTree(n, half int) []edge {
	at := func(place int) int32 {
		switch {
		case half == 0:
			return int32(place)
		case n%2 == 0:
			return int32(n - 1 - place)
		}
		return int32(wrap(place+1, n))
	}
	edges := make([]edge, 0, n)
	for place := 1; place < n; place++ {
		bit := place & -place
		parent := place ^ bit | bit<<1
		if parent >= n {
			parent = place ^ bit
		}
		edges = append(edges, edge{at(place), at(parent)})
	}
	return edges
}
