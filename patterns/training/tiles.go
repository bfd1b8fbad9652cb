package training

import (
	"slices"

	"simrun/sim"
	"simrun/topology"
)

// A tile is groups of one dimension that may share links, and so must be simulated together.
type tile struct {
	// gpus has those of one group after another.
	gpus    topology.Placement
	members int
	// signature is equal for tiles whose groups lie alike on like links.
	signature uint64
	// faulty is set if slow or failed links may matter to it.
	faulty bool
}

// A tileGroup is one of a tile's groups.
type tileGroup struct {
	*tile
	index int
}

// A tiling covers a dimension's groups with as few different tiles as it can.
type tiling struct {
	groups []tileGroup
	// groupOf has, for each rank, the index in groups of the one that represents its group.
	groupOf []int32
	// remote is set if any group needs a NIC, and mixesStages if a tile has groups of several stages.
	remote, mixesStages bool
	// inside is how fully a call loads the links inside a node, from 0 to 1.
	inside float64
}

// hardware is a machine with the links that are slow in one sample.
type hardware struct {
	*topology.Topology
	slow map[topology.LinkID]bool
	// blocking is set if groups with no NIC in common can still hold each other up.
	blocking bool
	hash     uint64
}

func newHardware(t *topology.Topology, slow []topology.LinkID) *hardware {
	s := &hardware{Topology: t, slow: map[topology.LinkID]bool{}, blocking: t.Blocking()}
	for _, id := range slow {
		s.slow[id], s.blocking, s.hash = true, s.blocking || t.InFabric(id), sim.Hash(s.hash, uint64(id))
	}
	return s
}

func (s *hardware) tile(g *grid, d dimension) *tiling {
	t := &tiling{groupOf: make([]int32, g.stages*g.places)}
	firstGroups := map[uint64]int{}
	cover := func(groups [][]int) {
		for _, together := range s.cluster(groups) {
			tile := s.newTile(together)
			first, known := firstGroups[tile.signature]
			if !known {
				first, firstGroups[tile.signature] = len(t.groups), len(t.groups)
				for i := range together {
					t.groups = append(t.groups, tileGroup{tile, i})
				}
			}
			for i, ranks := range together {
				stage, _ := g.locate(ranks[0])
				leading, _ := g.locate(together[0][0])
				t.remote, t.mixesStages, t.inside = t.remote || s.remote(ranks), t.mixesStages || stage != leading, max(t.inside, s.loadInside(ranks))
				if d == onward || d == backward {
					ranks = ranks[:1]
				}
				for _, rank := range ranks {
					t.groupOf[rank] = int32(first + i)
				}
			}
		}
	}
	var groups [][]int
	for stage := 0; stage < g.stages && (stage == 0 || d != ends); stage++ {
		for place := range g.places {
			if g.leader(d, place) == place {
				groups = append(groups, g.members(d, stage, place))
			}
		}
		if d.acrossStages() { // the stages take turns at sending
			cover(groups)
			groups = nil
		}
	}
	cover(groups)
	return t
}

func (s *hardware) broken() bool { return s.Intact() != s.Topology }

func (s *hardware) remote(ranks []int) bool {
	return slices.ContainsFunc(ranks, func(rank int) bool { return !s.Local(int32(rank), int32(ranks[0])) })
}

// loadInside is the share of a GPU's links in its node that a group's calls take. Data that has
// come through the members' NICs passes among them.
func (s *hardware) loadInside(ranks []int) float64 {
	if !s.remote(ranks) {
		return 1
	}
	neighbours := 0
	for _, rank := range ranks[1:] {
		if s.Local(int32(rank), int32(ranks[0])) {
			neighbours++
		}
	}
	return min(1, float64(neighbours)*float64(s.Cluster.NIC.Bandwidth)/float64(s.Cluster.Intra.Bandwidth))
}

// sharesInside reports whether two pairs of a node's GPUs may need the same link.
func (s *hardware) sharesInside() bool {
	return s.Cluster.Intra.Kind == topology.PCIe || s.Cluster.Intra.Kind == topology.IntraMesh
}

// cluster puts together the groups that may share a link.
func (s *hardware) cluster(groups [][]int) (tiles [][][]int) {
	type resource struct{ node, rail int32 }
	sets, users := newUnions(len(groups)), map[resource]int{}
	use := func(r resource, group int) {
		if first, used := users[r]; used {
			sets.join(first, group)
		} else {
			users[r] = group
		}
	}
	for i, ranks := range groups {
		var rails []int32 // a node may send on that of any member
		remote := s.remote(ranks)
		for _, rank := range ranks {
			if rail := s.rail(rank); remote && !slices.Contains(rails, rail) {
				rails = append(rails, rail)
			}
		}
		if s.sharesInside() {
			rails = []int32{0}
		}
		for _, rank := range ranks {
			for _, rail := range rails {
				use(resource{s.Node(int32(rank)), rail}, i)
			}
		}
		if remote && s.blocking {
			use(resource{node: -1}, i)
		}
	}
	numbers, count := sets.numbers()
	tiles = make([][][]int, count)
	for i, ranks := range groups {
		tiles[numbers[i]] = append(tiles[numbers[i]], ranks)
	}
	return tiles
}

func (s *hardware) rail(rank int) int32 { return s.NIC(int32(rank), 0) % int32(s.Cluster.NIC.PerNode) }

func (s *hardware) newTile(groups [][]int) *tile {
	t := &tile{members: len(groups[0]), signature: uint64(len(groups[0]))}
	// Domains, nodes and rails are numbered as they come, so that it does not matter which they are.
	var domains, nodes, rails renumbering
	for _, ranks := range groups {
		remote := s.remote(ranks)
		for i, rank := range ranks {
			rank, next := int32(rank), int32(ranks[(i+1)%len(ranks)])
			gpu := s.GPU(rank)
			t.gpus = append(t.gpus, gpu)
			faults := s.faults(rank, next, remote)
			t.note(domains.of(s.Domain(rank)), faults)
			t.faulty = t.faulty || faults != 0 || remote && s.blocking
			switch {
			case remote && s.blocking:
				t.note(uint64(gpu), s.hash)
			case s.sharesInside():
				t.note(nodes.of(s.Node(rank)), uint64(int(gpu)%s.Cluster.GPUsPerNode))
			case remote:
				t.note(nodes.of(s.Node(rank)), rails.of(s.rail(int(rank))))
			}
		}
	}
	return t
}

func (t *tile) note(a, b uint64) { t.signature = sim.Hash(sim.Hash(t.signature, a), b) }

// faults sums up which of a member's links are slow or have failed, as a hash that is 0 for none.
func (s *hardware) faults(rank, next int32, remote bool) (hash uint64) {
	if len(s.slow) == 0 && !s.broken() {
		return 0
	}
	flow := topology.Flow{Src: rank, Dst: next}
	links := s.Route(nil, flow)
	for channel := 0; remote && channel < sim.CeilDiv(s.Cluster.NIC.PerNode, s.Cluster.GPUsPerNode); channel++ {
		links = append(links, s.NICLink(int(s.NIC(rank, uint8(channel)))))
	}
	for i, id := range links {
		if s.slow[id] {
			hash = sim.Hash(hash, uint64(i+1))
		}
	}
	if path := s.Path(flow); path != s.Intact().Path(flow) {
		hash = sim.Hash(hash^uint64(path.Latency), uint64(path.Bandwidth))
	}
	return hash
}

type renumbering map[int32]uint64

func (r *renumbering) of(id int32) uint64 {
	if *r == nil {
		*r = renumbering{}
	}
	number, known := (*r)[id]
	if !known {
		number = uint64(len(*r))
		(*r)[id] = number
	}
	return number
}
