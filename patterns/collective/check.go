package collective

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/shuffle"
)

// Check runs m on all ranks of t under a random order of delivery, which the seed
// picks, and returns an error unless it computes a collective of that kind and
// size. The machine must say what its messages hold, with Send.Carry.
func Check(ctx context.Context, t *topology.Topology, seed sim.Seed, kind Kind, size sim.Bytes, m patterns.Machine) error {
	_, err := Audit(ctx, t, seed, kind, size, m)
	return err
}

// Audit is Check that also returns the count of messages.
func Audit(ctx context.Context, t *topology.Topology, seed sim.Seed, kind Kind, size sim.Bytes, m patterns.Machine) (int64, error) {
	a := newAudit(kind, size, patterns.Range(0, 1, t.Ranks()))
	config := network.Config{Topology: t, Model: shuffle.Spec{}, Seed: seed}
	r, err := patterns.Run(ctx, patterns.Config{Config: config, Auditor: a}, a.Watch(m))
	return r.Messages, cmp.Or(err, a.Err())
}

// An audit follows one collective on one group, and knows whose contributions
// each byte of each member's buffer holds. In an all-to-all, member i's buffer
// is named by the bytes from i times the size on.
type audit struct {
	kind    Kind
	group   patterns.Group
	blocks  blocks
	members []audited
	flying  map[network.OpID]*cargo
	err     error
}

type audited struct {
	memory memory
	// heard counts 1 for each member whose entry this one can know of.
	heard tally
	left  bool
}

// A cargo is what a message took with it when it was sent.
type cargo struct {
	from, to int
	heard    tally
	pieces   []carried
}

type carried struct {
	extent
	effect patterns.Effect
}

// newAudit returns a patterns.Auditor for a collective that runs under Watch.
func newAudit(kind Kind, size sim.Bytes, g patterns.Group) *audit {
	a := &audit{
		kind: kind, group: g, blocks: cut(patterns.Span{Size: size}, g.Size()),
		members: make([]audited, g.Size()), flying: map[network.OpID]*cargo{},
	}
	for member := range a.members {
		own, input := only(member, g.Size()), a.blocks.whole
		switch kind {
		case Allgather:
			input = a.blocks.of(member)
		case Alltoall:
			input.Offset = sim.Bytes(member) * size
		}
		a.members[member].heard = own
		a.members[member].memory.write(extent{input, own}, patterns.Replace)
	}
	return a
}

// Watch returns m, made to tell the audit when each member leaves.
func (a *audit) Watch(m patterns.Machine) patterns.Machine { return &watched{a, m} }

type watched struct {
	audit   *audit
	machine patterns.Machine
}

func (w *watched) React(c *patterns.Context, wake patterns.Wake) {
	if wake.Reason == patterns.Begin {
		c.Call(w.machine, c.Group())
	} else {
		w.audit.leave(c.Member())
	}
}

// Sent implements patterns.Auditor.
func (a *audit) Sent(id network.OpID, src, dst int) {
	from, inside := a.group.Member(src)
	to, alsoInside := a.group.Member(dst)
	if !inside || !alsoInside {
		a.fail("a message from rank %d to rank %d leaves the group", src, dst)
		from, to = 0, 0
	}
	a.flying[id] = &cargo{from: from, to: to, heard: a.members[from].heard}
}

// Carried implements patterns.Auditor.
func (a *audit) Carried(id network.OpID, piece patterns.Span, effect patterns.Effect) {
	message := a.flying[id]
	for _, e := range a.members[message.from].memory.read(piece) {
		message.pieces = append(message.pieces, carried{e, effect})
	}
}

// Received implements patterns.Auditor.
func (a *audit) Received(id network.OpID) {
	message := a.flying[id]
	delete(a.flying, id)
	to := &a.members[message.to]
	if a.kind == Barrier {
		to.heard = to.heard.plus(message.heard)
		return
	}
	for _, piece := range message.pieces {
		to.memory.write(piece.extent, piece.effect)
	}
}

// leave checks a member's result at the moment at which it leaves.
func (a *audit) leave(member int) {
	m, n := &a.members[member], len(a.members)
	m.left = true
	everyone := tally(slices.Repeat([]uint8{1}, n))
	switch a.kind {
	case Barrier:
		if missing := slices.Index(m.heard, 0); missing >= 0 {
			a.fail("member %d may leave the barrier before member %d enters it", member, missing)
		}
	case Allreduce:
		a.expect(member, a.blocks.whole, everyone)
	case Reduce:
		if member == 0 {
			a.expect(member, a.blocks.whole, everyone)
		}
	case Broadcast:
		a.expect(member, a.blocks.whole, only(0, n))
	case ReduceScatter:
		a.expect(member, a.blocks.of(member), everyone)
	case Allgather:
		for from := range n {
			a.expect(member, a.blocks.of(from), only(from, n))
		}
	case Alltoall:
		for from := range n {
			a.expect(member, a.blocks.parcel(from, member), only(from, n))
		}
	}
}

func (a *audit) expect(member int, span patterns.Span, want tally) {
	for _, e := range a.members[member].memory.read(span) {
		for from, count := range want {
			if got := e.holds.count(from); got != count {
				a.fail("bytes %d to %d of member %d hold the contribution of member %d %s, not %s",
					e.Offset, e.Offset+e.Size-1, member, from, times(got), times(count))
				return
			}
		}
	}
}

func times(count uint8) string {
	if count == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", count)
}

func (a *audit) fail(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf("wrong %v: %s", a.kind, fmt.Sprintf(format, args...))
	}
}

// Err returns the first fault, once the run has ended.
func (a *audit) Err() error {
	if member := slices.IndexFunc(a.members, func(m audited) bool { return !m.left }); member >= 0 {
		a.fail("member %d never ran it to its end", member)
	}
	return a.err
}
