package collective

import (
	"fmt"

	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
)

// A job is a collective on one group, for which an algorithm plans a machine.
type job struct {
	Options
	kind     Kind
	name     string // for the report of a stall
	topology *topology.Topology
	group    patterns.Group
	// blocks is the buffer, with a block for each member.
	blocks blocks
}

func (j job) buffer() patterns.Span { return j.blocks.whole }

// A planner plans for each group when it is first called on it.
type planner struct {
	algorithm *Algorithm
	options   Options
	topology  *topology.Topology
	plans     map[patterns.Group]patterns.Machine
}

// Synchronizes implements patterns.Synchronizer.
func (p *planner) Synchronizes() bool { return !p.algorithm.Kind.Rooted() }

func (p *planner) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason != patterns.Begin || c.Size() == 1 {
		return
	}
	if p.topology != c.Topology() {
		p.topology, p.plans = c.Topology(), map[patterns.Group]patterns.Machine{}
	}
	a, g := p.algorithm, c.Group()
	m := p.plans[g]
	if m == nil {
		o := a.For(p.options, patterns.ShapeOf(p.topology, g))
		if o.chunks(1) > MaxChunks {
			c.Fail(fmt.Errorf("%v in chunks of %v passes the limit of %d chunks", o.Size, o.Chunk, MaxChunks))
			return
		}
		name := fmt.Sprintf("the %s %v", a.Name, a.Kind)
		m = a.plan(job{o, a.Kind, name, p.topology, g, cut(patterns.Span{Size: o.Size}, g.Size())})
		p.plans[g] = m
	}
	c.TailCall(m)
}

// unplanned returns the machine of an algorithm that needs no plan, or nil. At a
// million ranks the planner's own instances would double the memory.
func unplanned(a *Algorithm, o Options) patterns.Machine {
	j := job{Options: o, kind: a.Kind, blocks: cut(patterns.Span{Size: o.Size}, 1)}
	if a.Kind == Barrier && !a.Has(Unproven) || a.Has(TakesTree) && j.plainTree() {
		return a.plan(j)
	}
	return nil
}

// A strand is one of several rings or trees that share a buffer.
type strand struct {
	machine patterns.Machine
	// channel is that of its messages, which picks among a GPU's NICs.
	channel int
}

// strands runs them all at once.
type strands []strand

func (s *strands) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason != patterns.Begin {
		return
	}
	if all := *s; len(all) == 1 {
		c.TailCall(all[0].machine)
		return
	}
	for _, one := range *s {
		c.Call(one.machine, c.Group()).On(uint8(one.channel))
	}
}

// blocks cuts a buffer into nearly equal parts, the longer ones first, and deals
// them out in runs to as many owners or fewer.
type blocks struct {
	whole         patterns.Span
	each, longer  sim.Bytes
	parts, owners int
}

func cut(whole patterns.Span, n int) blocks {
	return blocks{whole, whole.Size / sim.Bytes(n), whole.Size % sim.Bytes(n), n, n}
}

// among deals the parts out to fewer owners.
func (b blocks) among(owners int) blocks {
	b.owners = owners
	return b
}

// firstPart returns the first part that an owner has.
func (b *blocks) firstPart(owner int) int {
	if b.owners == b.parts {
		return owner
	}
	return owner * b.parts / b.owners
}

// run returns the blocks of the owners from first to before end.
func (b *blocks) run(first, end int) patterns.Span {
	from, to := sim.Bytes(b.firstPart(first)), sim.Bytes(b.firstPart(end))
	from, to = from*b.each+min(from, b.longer), to*b.each+min(to, b.longer)
	return patterns.Span{Offset: b.whole.Offset + from, Size: to - from}
}

func (b *blocks) of(owner int) patterns.Span { return b.run(owner, owner+1) }

// part returns an owner's block if each owner has one part. It is small enough to be inlined.
func (b *blocks) part(i int) patterns.Span {
	s := patterns.Span{Offset: b.whole.Offset + sim.Bytes(i)*b.each + min(sim.Bytes(i), b.longer), Size: b.each}
	if sim.Bytes(i) < b.longer {
		s.Size++
	}
	return s
}
