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

// combine returns the cost of reducing a byte.
func (j job) combine() sim.PerByte {
	if j.NoLocalCost {
		return sim.PerByte{}
	}
	return j.topology.Cluster.GPU.Combine
}

// A planner plans for each group when it is first called on it.
type planner struct {
	algorithm *Algorithm
	options   Options
	topology  *topology.Topology
	plans     map[patterns.Group]patterns.Machine
}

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
		if p.options.chunks(1) > MaxChunks {
			c.Fail(fmt.Errorf("%v in chunks of %v passes the limit of %d chunks", p.options.Size, p.options.Chunk, MaxChunks))
			return
		}
		name := fmt.Sprintf("the %s %v", a.Name, a.Kind)
		m = a.plan(job{p.options, a.Kind, name, p.topology, g, cut(patterns.Span{Size: p.options.Size}, g.Size())})
		p.plans[g] = m
	}
	c.TailCall(m)
}

// unplanned returns the machine of an algorithm that needs no plan, or nil. At a
// million ranks the planner's own instances would double the memory.
func unplanned(a *Algorithm, o Options) patterns.Machine {
	j := job{Options: o, kind: a.Kind, blocks: cut(patterns.Span{Size: o.Size}, 1)}
	if a.Kind == Barrier || a.Has(TakesTree) && j.plainTree() {
		return a.plan(j)
	}
	return nil
}

// A strand is one of several rings or trees that share a buffer.
type strand struct {
	machine patterns.Machine
	group   patterns.Group
	channel int
}

// strands runs them all at once.
type strands []strand

func (s *strands) add(m patterns.Machine, g patterns.Group, channel int) {
	*s = append(*s, strand{m, g, channel})
}

func (s *strands) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason != patterns.Begin {
		return
	}
	if all := *s; len(all) == 1 && all[0].group == c.Group() {
		c.TailCall(all[0].machine)
		return
	}
	for _, one := range *s {
		c.Call(one.machine, one.group).On(uint8(one.channel))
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
