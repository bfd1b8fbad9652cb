package collective

import (
	"cmp"

	"simrun/patterns"
	"simrun/sim"
)

// Stages returns the allreduces that can run inside the nodes of a hierarchical
// one, and between them. The first of each is the usual one.
func Stages() (intra, inter []*Algorithm) {
	// Bruck's takes few rounds and moves the least data on any number of nodes.
	inter = []*Algorithm{Find(Allreduce, "bruck")}
	for _, a := range Algorithms(Allreduce) {
		if a.Has(splits) {
			intra = append(intra, a)
		}
		if !a.Has(TakesStages) && a != inter[0] {
			inter = append(inter, a)
		}
	}
	return intra, inter
}

func (o Options) stages() (intra, inter *Algorithm) {
	inside, between := Stages()
	return cmp.Or(o.Intra, inside[0]), cmp.Or(o.Inter, between[0])
}

// hierarchical is a reduce-scatter inside each node, an allreduce of each block
// along its rail, and an allgather inside each node. There are as many rails as
// the largest node has members; in a smaller node a member serves several.
type hierarchical struct {
	blocks blocks
	seats  []seat // by member
	nodes  []patterns.Group
	rails  []strand
	// inside holds the reduce-scatter and the allgather for each size of node.
	inside [][2]patterns.Machine
}

type seat struct{ node, place int32 }

func planHierarchical(j job) patterns.Machine {
	l := j.layout()
	intra, inter := j.stages()
	h := &hierarchical{blocks: cut(j.buffer(), l.most), seats: make([]seat, l.members), inside: make([][2]patterns.Machine, l.most+1)}
	rails := make([][]int32, l.most)
	for i, node := range l.nodes {
		group, blocks := j.subgroup(node), h.blocks.among(len(node))
		h.nodes = append(h.nodes, group)
		if len(node) > 1 && h.inside[len(node)][0] == nil {
			h.inside[len(node)] = [2]patterns.Machine{j.stage(intra, ReduceScatter, group, blocks), j.stage(intra, Allgather, group, blocks)}
		}
		for place, member := range node {
			h.seats[member] = seat{int32(i), int32(place)}
			for rail := blocks.firstPart(place); rail < blocks.firstPart(place+1); rail++ {
				rails[rail] = append(rails[rail], member)
			}
		}
	}
	for rail, members := range rails {
		if group := j.subgroup(members); len(members) > 1 {
			h.rails = append(h.rails, strand{machine: j.stage(inter, Allreduce, group, cut(h.blocks.of(rail), len(members))), group: group})
		}
	}
	return h
}

// stage plans another algorithm as a part of the job.
func (j job) stage(a *Algorithm, kind Kind, g patterns.Group, b blocks) patterns.Machine {
	j.Size = b.whole.Size
	j.Options, j.kind, j.group, j.blocks = a.taken(j.Options), kind, g, b
	return a.plan(j)
}

func hierarchicalTraffic(_ Kind, o Options, s Shape) Traffic {
	intra, inter := o.stages()
	inside := intra.traffic(Allgather, intra.taken(o), Shape{s.PerNode, s.PerNode})
	o.Size = (o.Size + sim.Bytes(s.PerNode-1)) / sim.Bytes(s.PerNode)
	between := inter.Traffic(o, Shape{s.nodes(), 1})
	nodes, rails := float64(s.nodes()), float64(s.PerNode)
	return Traffic{
		Messages: 2*nodes*inside.Messages + rails*between.Messages,
		InFlight: max(nodes*inside.InFlight, rails*between.InFlight),
		Bytes:    200*float64(s.Ranks) + rails*between.Bytes,
	}
}

func (h *hierarchical) React(c *patterns.Context, _ patterns.Wake) {
	const alongRails, stages = 1, 3
	seat := h.seats[c.Member()]
	node := h.nodes[seat.node]
	for !c.Waiting() && c.State().Step < stages {
		stage := c.State().Step
		c.State().Step++
		switch {
		case stage == alongRails && len(h.rails) > 0:
			blocks := h.blocks.among(node.Size())
			for _, rail := range h.rails[blocks.firstPart(int(seat.place)):blocks.firstPart(int(seat.place)+1)] {
				c.Call(rail.machine, rail.group)
			}
		case stage != alongRails && node.Size() > 1:
			c.Call(h.inside[node.Size()][stage/2], node)
		}
	}
}
