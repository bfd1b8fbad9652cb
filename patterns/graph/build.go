package graph

import (
	"fmt"
	"slices"
)

// MaxNodes is the size of the largest program.
const MaxNodes = 1 << 29

// A Builder makes one program after another. The zero value is ready.
type Builder struct {
	nodes        []Node
	dependencies []dependency
	// backwards is set once a node depends on a later one, which may close a cycle.
	backwards bool
}

type dependency struct {
	on ID
	edge
}

// Add appends a node that begins when some earlier ones have ended.
func (b *Builder) Add(n Node, after ...ID) ID {
	if len(b.nodes) == 0 {
		b.nodes = append(b.nodes, Node{})
	}
	id := ID(len(b.nodes))
	b.nodes = append(b.nodes, n)
	for _, on := range after {
		if on != 0 {
			b.Depend(id, on, false)
		}
	}
	return id
}

// Grow makes room for that many more nodes.
func (b *Builder) Grow(nodes int) {
	b.nodes, b.dependencies = slices.Grow(b.nodes, nodes+2), slices.Grow(b.dependencies, nodes+nodes/2)
}

// Node returns a node that was added, until the next is.
func (b *Builder) Node(id ID) *Node { return &b.nodes[id] }

// Depend makes a node wait for another's end, or only for its start.
func (b *Builder) Depend(id, on ID, onStart bool) {
	e := edge(id << 1)
	if onStart {
		e++
		b.nodes[on].Mode |= startAwaited
	}
	b.dependencies, b.backwards = append(b.dependencies, dependency{on, e}), b.backwards || on >= id
	b.nodes[id].needs++
}

// Signal gives an Await the node that it follows. Call it once the Repeats of both are built.
func (b *Builder) Signal(await, from ID) {
	b.nodes[await].Peer = int32(from)
	b.Depend(await, from, false)
}

// Repeat runs the nodes that body adds several times, each time once they have all
// ended. They may depend only on each other. It returns the end of the last time.
func (b *Builder) Repeat(times int, name int32, body func(), after ...ID) ID {
	head := b.Add(Node{Op: Repeat, Amount: int64(times), Name: name}, after...)
	outer := len(b.dependencies)
	body()
	awaited := make([]bool, len(b.nodes)-int(head))
	for _, d := range b.dependencies[outer:] {
		awaited[d.on-head] = awaited[d.on-head] || !d.onStart()
	}
	if !slices.ContainsFunc(b.nodes[head:], func(n Node) bool { return n.Op != Join && n.Op < Repeat }) {
		b.nodes[head].Amount = 1 // it would spin with no event, and so with no interrupt
	}
	end := b.Add(Node{Op: repeatEnd, Peer: int32(head)})
	for id := head + 1; id <= end; id++ {
		if id < end && !awaited[id-head] {
			b.Depend(end, id, false)
		}
		if b.nodes[id].needs == 0 {
			b.Depend(id, head, false)
		}
	}
	return end
}

// A Stream runs its nodes in the order in which they are added, as a CUDA stream or a
// host thread does.
type Stream struct {
	Builder *Builder
	// Last is the node that the next one waits for.
	Last ID
}

// Add appends a node, which also waits for some others.
func (s *Stream) Add(n Node, after ...ID) ID {
	id := s.Builder.Add(n, after...)
	if s.Last != 0 {
		s.Builder.Depend(id, s.Last, false)
	}
	s.Last = id
	return id
}

// Program returns the nodes added since the last call. It fails if they form a cycle.
func (b *Builder) Program() (*Program, error) {
	for id := 1; id < len(b.nodes); id++ {
		if b.nodes[id].needs == 0 {
			b.Depend(ID(id), 0, false)
		}
	}
	b.Add(Node{})
	p := &Program{slices.Clone(b.nodes), make([]edge, len(b.dependencies)), 1}
	// A counting sort files the edges under the nodes depended on, and keeps their order.
	for _, d := range b.dependencies {
		p.nodes[d.on].edges++
	}
	for id := 1; id < len(p.nodes); id++ {
		p.nodes[id].edges += p.nodes[id-1].edges
		p.lanes = max(p.lanes, int(p.nodes[id].Lane)+1)
	}
	for _, d := range slices.Backward(b.dependencies) {
		p.nodes[d.on].edges--
		p.edges[p.nodes[d.on].edges] = d.edge
	}
	backwards := b.backwards
	*b = Builder{nodes: b.nodes[:0], dependencies: b.dependencies[:0]}
	if backwards {
		return p, p.findCycle()
	}
	return p, nil
}

func (p *Program) findCycle() error {
	met, reached := make([]int32, len(p.nodes)), []ID{0}
	for i := 0; i < len(reached); i++ {
		for _, e := range p.dependants(reached[i]) {
			met[e.dependant()]++
			if met[e.dependant()] == p.nodes[e.dependant()].needs {
				reached = append(reached, e.dependant())
			}
		}
	}
	for id, n := range p.nodes {
		if met[id] < n.needs {
			return fmt.Errorf("a cycle of dependencies holds up %s", n.Describe(0))
		}
	}
	return nil
}
