package collective

import (
	"cmp"

	"simrun/patterns"
	"simrun/sim"
)

// Stages returns the allreduces that can run inside the nodes of a hierarchical
// one, and between them. The first of each is the usual one.
func Stages() (intra, inter []*Algorithm) {
	inter = []*Algorithm{bruckAllreduce}
	for _, a := range Algorithms(Allreduce) {
		if a.Has(splits) {
			intra = append(intra, a)
		}
		if !a.Has(TakesStages|TakesLateRank) && a != inter[0] {
			inter = append(inter, a)
		}
	}
	return intra, inter
}

func (o Options) stages() (intra, inter *Algorithm) {
	return cmp.Or(o.Intra, ringAllreduce), cmp.Or(o.Inter, bruckAllreduce)
}

// hierarchical is a reduce-scatter inside each node, an allreduce of each block
// along its rail, and an allgather inside each node. There are as many rails as
// the largest node has members; in a smaller node a member serves several.
//
// Slices of the buffer follow one another through these stages, so that the links
// inside and between nodes work at once. State.Step counts the beats.
type hierarchical struct {
	seats        []seat // by member
	nodes, rails []patterns.Group
	slices       []slice
}

type seat struct{ node, firstRail, endRail int32 }

// A slice holds the stages' machines: those inside by the size of the node, and
// the others by rail.
type slice struct {
	scatter, allreduce, gather []patterns.Machine
}

// Each slice has its own plans, and more of them would gain under 3%.
const maxSlices = 32

func (o Options) slices(rails int) int { return min(o.chunks(rails), maxSlices) }

func planHierarchical(j job) patterns.Machine {
	l := j.layout()
	h := &hierarchical{seats: make([]seat, l.Ranks)}
	rails, examples := make([][]int32, l.PerDomain), make([]patterns.Group, l.PerDomain+1)
	for i, node := range l.ByDomain {
		h.nodes = append(h.nodes, j.subgroup(node))
		examples[len(node)] = h.nodes[i]
		dealt := cut(j.buffer(), l.PerDomain).among(len(node))
		for place, member := range node {
			first, end := dealt.firstPart(place), dealt.firstPart(place+1)
			h.seats[member] = seat{int32(i), int32(first), int32(end)}
			for rail := first; rail < end; rail++ {
				rails[rail] = append(rails[rail], member)
			}
		}
	}
	for _, members := range rails {
		h.rails = append(h.rails, j.subgroup(members))
	}
	intra, inter := j.stages()
	for i := range j.slices(l.PerDomain) {
		var s slice
		blocks := cut(j.buffer().Piece(i, j.slices(l.PerDomain)), l.PerDomain)
		for size, node := range examples {
			s.scatter = append(s.scatter, j.stage(intra, ReduceScatter, node, blocks.among(size)))
			s.gather = append(s.gather, j.stage(intra, Allgather, node, blocks.among(size)))
		}
		for rail, group := range h.rails {
			s.allreduce = append(s.allreduce, j.stage(inter, Allreduce, group, cut(blocks.of(rail), group.Size())))
		}
		h.slices = append(h.slices, s)
	}
	return h
}

// stage plans another algorithm as a part of the job. It returns nil if the group
// has nothing to do.
func (j job) stage(a *Algorithm, kind Kind, g patterns.Group, b blocks) patterns.Machine {
	if g.Size() < 2 {
		return nil
	}
	j.Size = b.whole.Size
	j.Options, j.kind, j.group, j.blocks = a.For(j.Options, patterns.ShapeOf(j.topology, g)), kind, g, b
	return a.plan(j)
}

func hierarchicalTraffic(_ Kind, o Options, s patterns.Shape) Traffic {
	intra, inter := o.stages()
	slices := o.slices(s.PerDomain)
	o.Size = sim.CeilDiv(o.Size, sim.Bytes(slices))
	node := patterns.Shape{Ranks: s.PerDomain, Domains: 1, PerDomain: s.PerDomain, Fewest: s.PerDomain, Rails: s.Rails, Mesh: s.Mesh}
	inside := intra.traffic(Allgather, intra.For(o, node), node)
	o.Size = sim.CeilDiv(o.Size, sim.Bytes(s.PerDomain))
	between := inter.Traffic(o, patterns.Shape{Ranks: s.Domains, Domains: s.Domains, PerDomain: 1, Fewest: 1, Rails: 1})
	nodes, rails := float64(s.Domains), float64(s.PerDomain)
	return Traffic{
		Messages:   float64(slices) * (2*nodes*inside.Messages + rails*between.Messages),
		InFlight:   nodes*inside.InFlight + rails*between.InFlight,
		InSwitches: between.InSwitches,
		Seconds:    float64(slices) * rails * between.Seconds,
		Bytes:      200*float64(s.Ranks) + float64(slices)*rails*between.Bytes,
	}
}

func (h *hierarchical) React(c *patterns.Context, _ patterns.Wake) {
	seat := h.seats[c.Member()]
	node := h.nodes[seat.node]
	has := func(slice int) bool { return slice >= 0 && slice < len(h.slices) }
	for !c.Waiting() && int(c.State().Step) < len(h.slices)+2 {
		beat := int(c.State().Step)
		c.State().Step++
		if has(beat) && node.Size() > 1 {
			c.Call(h.slices[beat].scatter[node.Size()], node)
		}
		for rail := seat.firstRail; has(beat-1) && len(h.nodes) > 1 && rail < seat.endRail; rail++ {
			c.Call(h.slices[beat-1].allreduce[rail], h.rails[rail])
		}
		if has(beat-2) && node.Size() > 1 {
			c.Call(h.slices[beat-2].gather[node.Size()], node)
		}
	}
}
